// The patches that record on a Node how far its retirement has come.

import { Annotation, Label } from "../model/keys";
import type { Node, NodePatch } from "../model/kubernetes";
import { hasHooks } from "./hooks";
import { retiringMarks, type RetiringMark } from "./nodes";
import type { Phase } from "./phases";

/** The values of the annotation `hcloud-nodegroup/phase`. Users' hooks read them: never change one. */
export type AnnouncedPhase = Extract<
  Phase,
  "waitingToDrain" | "draining" | "verifying" | "drained" | "stopping"
>;

export interface Cordon {
  readonly phase: "waitingToDrain" | "draining";
  readonly leaveLoadBalancers: boolean;
  readonly hasVolume: boolean;
}

const announces = (node: Node, phase: AnnouncedPhase): boolean =>
  node.metadata.annotations?.[Annotation.phase] === phase;

/** Cordons a node, noting what a person had not done already, so that only that is undone. */
export function cordonPatch(
  node: Node,
  { phase, leaveLoadBalancers, hasVolume }: Cordon,
): NodePatch | undefined {
  const marks = new Set<RetiringMark>([...retiringMarks(node), "draining"]);
  // A hook can take long, and the node's pods go on serving meanwhile.
  const isHeld = phase === "waitingToDrain" && hasHooks(node, "pre-drain");
  const isExcluded = node.metadata.labels?.[Label.excludeFromLoadBalancers] !== undefined;
  const exclude = leaveLoadBalancers && !isHeld && !isExcluded;
  const isRecorded = retiringMarks(node).length > 0 && announces(node, phase);
  if (node.spec?.unschedulable && !exclude && isRecorded) return undefined;
  if (!node.spec?.unschedulable) marks.add("cordoned");
  if (exclude) marks.add("excluded");
  // The drain detaches it, and it still ties the successor to this location.
  if (hasVolume) marks.add("volume");
  return {
    metadata: {
      labels: exclude ? { [Label.excludeFromLoadBalancers]: "" } : {},
      annotations: { [Annotation.retiring]: [...marks].join(","), [Annotation.phase]: phase },
    },
    spec: { unschedulable: true },
  };
}

/** For a change of phase that no other patch goes with. */
export function phasePatch(node: Node, phase: AnnouncedPhase): NodePatch | undefined {
  if (announces(node, phase)) return undefined;
  return { metadata: { annotations: { [Annotation.phase]: phase } } };
}

/** Records, or takes back, that a drained node's server is being shut down. */
export function stoppingPatch(node: Node, stopping: boolean): NodePatch | undefined {
  const marks = retiringMarks(node);
  if (marks.includes("stopping") === stopping) return undefined;
  const next = stopping ? [...marks, "stopping"] : marks.filter((mark) => mark !== "stopping");
  const phase: AnnouncedPhase = stopping ? "stopping" : "waitingToDrain";
  const annotations =
    next.length > 0
      ? { [Annotation.retiring]: next.join(","), [Annotation.phase]: phase }
      : { [Annotation.retiring]: null, [Annotation.phase]: null };
  return { metadata: { annotations } };
}
