// The node on which a controller runs. If its drain left the pod Pending, nobody would go on.

import type { Node } from "../model/kubernetes";
import { formatTaint } from "../model/labels";
import type { Member } from "./members";
import { isReady } from "./nodes";

export interface OwnNode {
  readonly name: string;
  /** No other node is known to take the controller's pod. */
  readonly isOnlyHome: boolean;
}

interface Run {
  readonly ownNode?: OwnNode;
}

const CONTROL_PLANE = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

/** The pod tolerates the control plane's taints, and evidently those of the node that it is on. */
export function findOwnNode(name: string | undefined, nodes: readonly Node[]): OwnNode | undefined {
  const own = name === undefined ? undefined : nodes.find((node) => node.metadata.name === name);
  if (!own) return undefined;
  const tolerated = new Set(own.spec?.taints?.map(formatTaint));
  const takesPod = (node: Node): boolean =>
    isReady(node) &&
    !node.spec?.unschedulable &&
    (node.spec?.taints ?? []).every(
      (taint) =>
        taint.effect === "PreferNoSchedule" ||
        CONTROL_PLANE.includes(taint.key) ||
        tolerated.has(formatTaint(taint)),
    );
  const isOnlyHome = !nodes.some((node) => node !== own && takesPod(node));
  return { name: own.metadata.name, isOnlyHome };
}

export const isOwnNode = ({ node }: Member, { ownNode }: Run): boolean =>
  ownNode !== undefined && node?.metadata.name === ownNode.name;

/** Whether the member's drain would evict the run itself, with no node to start again on. */
export const hasNowhereToGo = (member: Member, run: Run): boolean =>
  isOwnNode(member, run) && run.ownNode?.isOnlyHome === true;
