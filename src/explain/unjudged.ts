import type { PodSpec } from "./podSpec";
import type { Unjudged } from "./types";
import type { Workload } from "./workload";

interface Constraint extends Unjudged {
  readonly isSet: (pod: PodSpec, workload: Workload) => boolean;
}

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

const CONSTRAINTS: readonly Constraint[] = [
  {
    code: "pod-affinity",
    message: "required pod affinity depends on where other pods run",
    isSet: ({ affinity }) => affinity.podAffinity[REQUIRED].length > 0,
  },
  {
    code: "pod-anti-affinity",
    message: "required pod anti-affinity depends on where other pods run",
    isSet: ({ affinity }) => affinity.podAntiAffinity[REQUIRED].length > 0,
  },
  {
    code: "topology-spread",
    message: "a DoNotSchedule spread constraint depends on where other pods run",
    isSet: (pod) =>
      pod.topologySpreadConstraints.some((spread) => spread.whenUnsatisfiable !== "ScheduleAnyway"),
  },
  {
    code: "volumes",
    message: "a persistent volume may tie the pod to one location or node",
    isSet: (pod, { hasClaimTemplates }) =>
      hasClaimTemplates ||
      pod.volumes.some((volume) => volume.persistentVolumeClaim || volume.ephemeral),
  },
  {
    code: "host-ports",
    message: "a host port may be taken by a DaemonSet",
    isSet: ({ containers, initContainers, hostNetwork }) =>
      [...containers, ...initContainers]
        .flatMap(({ ports }) => ports)
        .some(({ hostPort }) => hostNetwork || Number(hostPort) > 0),
  },
  {
    code: "resource-claims",
    message: "a resource claim depends on the devices that drivers publish",
    isSet: ({ resourceClaims }) => resourceClaims.length > 0,
  },
  {
    code: "scheduling-gates",
    message: "a scheduling gate holds the pod back until it is removed",
    isSet: ({ schedulingGates }) => schedulingGates.length > 0,
  },
  {
    code: "runtime-class",
    message: "a RuntimeClass may add a node selector, tolerations and overhead",
    isSet: ({ runtimeClassName }) => runtimeClassName !== "",
  },
  {
    code: "scheduler",
    message: "a scheduler other than the default one may have other rules",
    isSet: ({ schedulerName }) => !["", "default-scheduler"].includes(schedulerName),
  },
];

/** The pod's hard constraints that depend on more of the cluster than one new node. */
export function unjudgedConstraints(workload: Workload): Unjudged[] {
  return CONSTRAINTS.filter(({ isSet }) => isSet(workload.podSpec, workload)).map(
    ({ code, message }) => ({ code, message }),
  );
}
