// Which workloads a drain takes Ready pods from, and whether they have them back.

import type { Displaced, Workload } from "../model/groupRecord";
import type { Node, Pod } from "../model/kubernetes";
import { controllerOf, belongsToNode, ignoresCordon } from "./pods";
import { isActive, isPodReady, whyUnready, type UnreadyPod } from "./pods";

/** A workload that has fewer Ready pods than it should. */
export interface Shortfall {
  readonly workload: Workload;
  readonly ready: number;
  readonly wanted: number;
  /** Missing when its controller has made none. */
  readonly pod?: UnreadyPod;
  /** Its pods cannot be scheduled while an emptied Node still counts toward their spread. */
  readonly awaitsNodeDeletion: boolean;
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
  const isPassing = ({ metadata, spec }: Pod): boolean => {
    const isItsNode = (node: Node): boolean => node.metadata.name === spec?.nodeName;
    // A pod that is older than its node had no room until the surge made some.
    const nodeCreated = surge.find(isItsNode)?.metadata.creationTimestamp ?? "";
    return leaving.some(isItsNode) || (metadata.creationTimestamp ?? "") < nodeCreated;
  };
  return pods.filter((pod) => isPodReady(pod) && !isPassing(pod)).length;
}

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

/** Unless it is told to honour taints, the scheduler counts a cordoned Node as an empty domain. */
function isHeldBySpread(pod: Pod): boolean {
  const hasHardSpread = pod.spec?.topologySpreadConstraints?.some(
    ({ topologyKey, whenUnsatisfiable, nodeTaintsPolicy }) =>
      topologyKey === "kubernetes.io/hostname" &&
      whenUnsatisfiable === "DoNotSchedule" &&
      nodeTaintsPolicy !== "Honor",
  );
  return Boolean(hasHardSpread) && whyUnready(pod).state === "unschedulable";
}
