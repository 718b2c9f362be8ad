// How the pods of a group that is being deleted move to other nodes.

import { MINUTE } from "../model/duration";
import type { Pod } from "../model/kubernetes";
import type { RollingUpdate } from "../model/types";
import type { Evictee } from "./evictees";
import type { Member } from "./members";
import { isPodReady } from "./pods";
import { limitsFor } from "./size";

/** With no node to come, a pod that the scheduler has refused for this long stays refused. */
const SCHEDULER_DECIDES_IN = MINUTE;

/** As many nodes as a roll of the group would have out of service at once. */
export function windowSize(rollingUpdate: RollingUpdate, size: number): number {
  const { maxSurge, maxUnavailable } = limitsFor(rollingUpdate, size);
  return maxSurge + maxUnavailable;
}

/**
 * The members that give up their pods next. Empty nodes go first, since a spread constraint counts
 * them as domains. Those with no `awaited` pod are in no window, so their pods serve to the end.
 */
export function nextWindow(
  members: readonly Member[],
  pods: { readonly all: readonly Evictee[]; readonly awaited: readonly Evictee[] },
  size: number,
): Member[] {
  const hosting = (evictees: readonly Evictee[]): Member[] => {
    const names = new Set<string | undefined>(evictees.map(({ node }) => node));
    return members.filter(({ node }) => names.has(node?.metadata.name));
  };
  const queue = hosting(pods.awaited);
  if (queue.length === 0) return [];
  const occupied = new Set(hosting(pods.all));
  const empty = members.filter((member) => !occupied.has(member));
  return empty.length > 0 ? empty : queue.slice(0, size);
}

export interface Wait {
  readonly waitedMs: number;
  readonly timeoutMs: number;
  /** The names of the nodes that are about to go. */
  readonly leaving: ReadonlySet<string>;
  /** Whether an autoscaler can add a node. */
  readonly mayGrow: boolean;
}

/**
 * What follows from a workload's lack of Ready pods. A pod that gets no node has nowhere to go. Nor
 * has one that gets no sandbox, as when a teardown has already removed the CNI or a Secret.
 */
export function judgeShortfall(
  pods: readonly Pod[],
  { waitedMs, timeoutMs, leaving, mayGrow }: Wait,
): "wait" | "nowhere to go" | "failed" {
  const unready = pods.filter((pod) => !isPodReady(pod));
  const placed = unready.filter(({ spec }) => spec?.nodeName && !leaving.has(spec.nodeName));
  const lacksNode = unready.length > 0 && placed.length === 0;
  const patienceMs = lacksNode && !mayGrow ? Math.min(SCHEDULER_DECIDES_IN, timeoutMs) : timeoutMs;
  if (waitedMs < patienceMs) return "wait";
  return unready.length > 0 && placed.every(lacksSandbox) ? "nowhere to go" : "failed";
}

const lacksSandbox = ({ status }: Pod): boolean =>
  status?.conditions?.some(
    ({ type, status }) => type === "PodReadyToStartContainers" && status === "False",
  ) ?? false;
