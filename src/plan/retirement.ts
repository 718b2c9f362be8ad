// The patches that record on a Node how far its retirement has come.

import { Annotation, Label } from "../model/keys";
import type { Node, NodePatch } from "../model/kubernetes";
import { retiringMarks, type RetiringMark } from "./nodes";

/** Cordons a node, noting what a person had not done already, so that only that is undone. */
export function cordonPatch(
  node: Node,
  { leaveLoadBalancers, hasVolume }: { leaveLoadBalancers: boolean; hasVolume: boolean },
): NodePatch | undefined {
  const marks = new Set<RetiringMark>([...retiringMarks(node), "draining"]);
  const exclude =
    leaveLoadBalancers && node.metadata.labels?.[Label.excludeFromLoadBalancers] === undefined;
  if (node.spec?.unschedulable && !exclude && retiringMarks(node).length > 0) return undefined;
  if (!node.spec?.unschedulable) marks.add("cordoned");
  if (exclude) marks.add("excluded");
  // The drain detaches it, and it still ties the successor to this location.
  if (hasVolume) marks.add("volume");
  return {
    metadata: {
      labels: exclude ? { [Label.excludeFromLoadBalancers]: "" } : {},
      annotations: { [Annotation.retiring]: [...marks].join(",") },
    },
    spec: { unschedulable: true },
  };
}

/** Records, or takes back, that a drained node's server is being shut down. */
export function stoppingPatch(node: Node, stopping: boolean): NodePatch | undefined {
  const marks = retiringMarks(node);
  if (marks.includes("stopping") === stopping) return undefined;
  const next = stopping ? [...marks, "stopping"] : marks.filter((mark) => mark !== "stopping");
  return { metadata: { annotations: { [Annotation.retiring]: next.join(",") || null } } };
}
