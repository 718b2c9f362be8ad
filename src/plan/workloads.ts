// Which workloads a drain takes Ready pods from, and whether they have them back.

import { selects } from "../model/budgets";
import type { Displaced, Workload } from "../model/groupRecord";
import type { Node, Pod, SpreadConstraint } from "../model/kubernetes";
import { controllerOf, belongsToNode, ignoresCordon } from "./pods";
import {
  isActive,
  isPodReady,
  isUnschedulable,
  waitedFor,
  whyUnready,
  type UnreadyPod,
} from "./pods";

/** A workload that has fewer Ready pods than it should. */
export interface Shortfall {
  readonly workload: Workload;
  readonly ready: number;
  readonly wanted: number;
  /** Missing when its controller has made none. */
  readonly pod?: UnreadyPod;
  /** Its pods cannot be scheduled while an emptied Node still counts toward their spread. */
  readonly awaitsNodeDeletion: boolean;
  /** Pods that were Pending before have filled the successor, and the next one will have room. */
  readonly awaitsRoom?: boolean;
}

export interface WorkloadTimeout {
  readonly shortfall: Shortfall;
  readonly timeoutMs: number;
  /** They had come back, and have failed since. */
  readonly duringSoak?: boolean;
  /** The servers that the pods were taken from, and that are still there. */
  readonly kept: readonly string[];
}

export const workloadKey = ({ kind, namespace, name }: Workload): string =>
  `${kind} ${namespace}/${name}`;

/** A Deployment stands for its ReplicaSets, so that its own rollout is no loss. */
export function workloadOf(pod: Pod): Workload | undefined {
  const owner = controllerOf(pod);
  if (!owner || owner.kind === "Job" || belongsToNode(pod)) return undefined;
  const { apiVersion, kind, name } = owner;
  const { namespace = "", labels } = pod.metadata;
  const suffix = `-${labels?.["pod-template-hash"]}`;
  return kind === "ReplicaSet" && name.endsWith(suffix)
    ? { apiVersion, kind: "Deployment", namespace, name: name.slice(0, -suffix.length) }
    : { apiVersion, kind, namespace, name };
}

/** The active pods of each workload, by its key. */
export function podsByWorkload(pods: readonly Pod[]): Map<string, Pod[]> {
  const groups = new Map<string, Pod[]>();
  for (const pod of pods.filter(isActive)) {
    const workload = workloadOf(pod);
    if (!workload) continue;
    const group = groups.get(workloadKey(workload)) ?? [];
    groups.set(workloadKey(workload), group);
    group.push(pod);
  }
  return groups;
}

/** One that tolerates the cordon may come straight back, so it says nothing of other nodes. */
export function workloadsLosing(evicted: readonly Pod[]): Workload[] {
  const lost = evicted.filter((pod) => isPodReady(pod) && !ignoresCordon(pod));
  const workloads = lost.flatMap((pod) => workloadOf(pod) ?? []);
  return [...new Map(workloads.map((each) => [workloadKey(each), each])).values()];
}

/** The nodes whose pods a group will not always have room for. */
export interface PassingRoom {
  /** They go with no successor. */
  readonly leaving: readonly Node[];
  /** They stand beside their predecessor. */
  readonly surge: readonly Node[];
}

/** How many Ready pods a workload can expect to keep. */
export function countLasting(pods: readonly Pod[], { leaving, surge }: PassingRoom): number {
  const isPassing = (pod: Pod): boolean =>
    leaving.some((node) => runsOn(pod, node)) ||
    surge.some((node) => runsOn(pod, node) && waitedFor(pod, node));
  return pods.filter((pod) => isPodReady(pod) && !isPassing(pod)).length;
}

/**
 * How many Ready pods a workload must get back. That includes those that have failed on `newNodes`
 * since it had `most`, or a template that kills pods slowly would lower the bar at each drain.
 */
export function countExpected(
  pods: readonly Pod[],
  room: PassingRoom,
  { newNodes, most }: { readonly newNodes: ReadonlySet<string>; readonly most: number },
): number {
  const lasting = countLasting(pods, room);
  const failing = pods.filter((pod) => !isPodReady(pod) && newNodes.has(pod.spec?.nodeName ?? ""));
  return Math.max(lasting, Math.min(most, lasting + failing.length));
}

const runsOn = ({ spec }: Pod, node: Node): boolean => spec?.nodeName === node.metadata.name;

/** Where drains overlap, the count from before the first one stands. */
export function withDisplaced(
  before: readonly Displaced[],
  added: readonly Displaced[],
): Displaced[] {
  const merged = new Map(before.map((each) => [workloadKey(each.workload), each]));
  for (const { workload, ready, serverIds, template } of added) {
    const known = merged.get(workloadKey(workload));
    merged.set(workloadKey(workload), {
      workload,
      template,
      ready: Math.max(ready, known?.ready ?? 0),
      serverIds: [...new Set([...(known?.serverIds ?? []), ...serverIds])],
    });
  }
  return [...merged.values()];
}

/** Strikes off the servers whose pods are back, and the workloads that then have none left. */
export function withoutRecovered(
  before: readonly Displaced[],
  recovered: readonly Displaced[],
): Displaced[] {
  const back = new Map(recovered.map((each) => [workloadKey(each.workload), each.serverIds]));
  return before
    .map((each) => {
      const ids = back.get(workloadKey(each.workload)) ?? [];
      return { ...each, serverIds: each.serverIds.filter((id) => !ids.includes(id)) };
    })
    .filter(({ serverIds }) => serverIds.length > 0);
}

/** `pods` are the workload's active ones, and `replicas` is how many it wants now, if known. */
export function findShortfall(
  { workload, ready: before }: Pick<Displaced, "workload" | "ready">,
  pods: readonly Pod[],
  replicas = Infinity,
): Shortfall | undefined {
  const unready = pods.filter((pod) => !isPodReady(pod));
  const ready = pods.length - unready.length;
  const wanted = Math.min(before, replicas);
  if (ready >= wanted) return undefined;

  // The newest is the most likely to be the one that the drain displaced.
  const created = (pod: Pod): string => pod.metadata.creationTimestamp ?? "";
  const [newest] = unready.toSorted((a, b) => created(b).localeCompare(created(a)));
  const awaitsNodeDeletion = unready.length > 0 && unready.every(isHeldBySpread);
  return { workload, ready, wanted, pod: newest && whyUnready(newest), awaitsNodeDeletion };
}

/** Whether a node that runs `others` has all of a pod's kind that its spread allows for now. */
export function spreadKeepsOff(pod: Pod, others: readonly Pod[]): boolean {
  const neighbours = others.filter(
    (other) => isActive(other) && other.metadata.namespace === pod.metadata.namespace,
  );
  return hardSpreads(pod).some(({ labelSelector, maxSkew = 1 }) => {
    const alike = neighbours.filter(
      ({ metadata }) => labelSelector && selects(labelSelector, metadata.labels ?? {}),
    );
    return alike.length >= maxSkew;
  });
}

const isHeldBySpread = (pod: Pod): boolean => isUnschedulable(pod) && hardSpreads(pod).length > 0;

/** Unless it is told to honour taints, the scheduler counts a cordoned Node as an empty domain. */
function hardSpreads({ spec }: Pod): SpreadConstraint[] {
  return (spec?.topologySpreadConstraints ?? []).filter(
    ({ topologyKey, whenUnsatisfiable, nodeTaintsPolicy }) =>
      topologyKey === "kubernetes.io/hostname" &&
      whenUnsatisfiable === "DoNotSchedule" &&
      nodeTaintsPolicy !== "Honor",
  );
}
