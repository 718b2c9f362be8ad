// What a live successor and its pods show about the pods that are meant to move to it.

import type { Node, Pod } from "../model/kubernetes";
import { belongsToNode, isPodReady, isUnschedulable, waitedFor } from "../plan/pods";
import { Census } from "./census";
import { roomOn, type Room } from "./room";
import { findStranded, type Stranded } from "./stranded";

export interface NodeWithPods {
  readonly node: Node;
  readonly pods: readonly Pod[];
}

/** The room that a node has if it runs these pods and no others. */
export function roomBeside({ node, pods }: NodeWithPods): Room {
  const nodeName = node.metadata.name;
  const census = new Census(new Set());
  for (const pod of pods) census.count({ ...pod, spec: { ...pod.spec, nodeName } });
  return roomOn(node, census);
}

/** Those of these pods that do not fit, when all of them want the same rooms. */
export function strandedAmong(pods: readonly Pod[], rooms: readonly Room[]): Stranded[] {
  const census = new Census(new Set());
  const movers = pods.map((pod) => census.toMover(pod));
  return findStranded(movers, { rooms });
}

/**
 * Whether displaced pods lack room only because pods that were Pending before have taken it, and
 * one more such successor would hold all the pods that are still `unscheduled`.
 */
export function isCrowdedOut(
  displaced: readonly Pod[],
  unscheduled: readonly Pod[],
  { node, pods }: NodeWithPods,
): boolean {
  const wasPending = (pod: Pod): boolean => waitedFor(pod, node) && !belongsToNode(pod);
  if (!displaced.every(isUnschedulable) || !pods.filter(wasPending).some(isPodReady)) return false;

  const fit = (wanting: readonly Pod[], room: Room): boolean =>
    strandedAmong(wanting, [room]).length === 0;
  const withoutThem = roomBeside({ node, pods: pods.filter((pod) => !wasPending(pod)) });
  const next = roomBeside({ node, pods: pods.filter(belongsToNode) });
  const rivals = unscheduled.filter((pod) => fit([pod], next));
  return fit(displaced, withoutThem) && fit(rivals, next);
}
