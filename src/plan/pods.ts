// What a Pod says about itself.

import { Annotation, TaintKey } from "../model/keys";
import { tolerates, type Node, type OwnerReference, type Pod } from "../model/kubernetes";

export const podName = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

export const controllerOf = ({ metadata }: Pod): OwnerReference | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);

export const isFinished = ({ status }: Pod): boolean =>
  status?.phase === "Succeeded" || status?.phase === "Failed";

/** Its controller counts it as one of its replicas. */
export const isActive = (pod: Pod): boolean => !isFinished(pod) && !pod.metadata.deletionTimestamp;

export function isPodReady(pod: Pod): boolean {
  const ready = pod.status?.conditions?.find(({ type }) => type === "Ready");
  return isActive(pod) && ready?.status === "True";
}

/** DaemonSet pods and static pods belong to the node, and go with it. */
export function belongsToNode(pod: Pod): boolean {
  const isStatic = "kubernetes.io/config.mirror" in (pod.metadata.annotations ?? {});
  return isStatic || controllerOf(pod)?.kind === "DaemonSet";
}

export const mustFinish = (pod: Pod): boolean =>
  pod.metadata.annotations?.[Annotation.safeToEvict] === "false" && !isFinished(pod);

export function ignoresCordon({ spec }: Pod): boolean {
  const cordon = { key: TaintKey.unschedulable, effect: "NoSchedule" } as const;
  return spec?.tolerations?.some((toleration) => tolerates(toleration, cordon)) ?? false;
}

/** A pod that is older than its node had no room until that came. */
export const waitedFor = ({ metadata }: Pod, node: Node): boolean =>
  (metadata.creationTimestamp ?? "") < (node.metadata.creationTimestamp ?? "");

export const isUnschedulable = (pod: Pod): boolean => whyUnready(pod).state === "unschedulable";

/** Of the pods that a drain would move off a node. */
export interface PodCount {
  readonly pods: number;
  readonly unreadyPods: number;
}

/** A pod that is not Ready, with the scheduler's or the kubelet's own words for why. */
export interface UnreadyPod {
  readonly pod: string;
  readonly state: "unschedulable" | "not Ready";
  readonly says?: string;
}

export function whyUnready(pod: Pod): UnreadyPod {
  const { conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const unmet = (wanted: string): (typeof conditions)[number] | undefined =>
    conditions.find(({ type, status }) => type === wanted && status === "False");
  const unscheduled = unmet("PodScheduled");
  if (unscheduled) return { pod: podName(pod), state: "unschedulable", says: unscheduled.message };

  const [waiting] = [...initContainerStatuses, ...containerStatuses].flatMap(
    ({ state }) => state?.waiting ?? [],
  );
  const says = waiting && [waiting.reason, waiting.message].filter(Boolean).join(": ");
  return { pod: podName(pod), state: "not Ready", says: says ?? unmet("Ready")?.message };
}
