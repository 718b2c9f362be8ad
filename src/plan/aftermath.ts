// What a group's nodes will be once a plan has been carried out.

import type { GroupRecord } from "../model/groupRecord";
import type { Node, NodePatch } from "../model/kubernetes";
import type { Labels } from "../model/types";
import { rolesIn } from "./edits";
import type { Deadlock } from "./forecast";
import type { Member } from "./members";
import { nodeEdit } from "./nodeEdits";
import { isReady } from "./nodes";
import {
  goingMembers,
  rebuiltMembers,
  serversToCreate,
  stillToJoin,
  type RolloutPlan,
} from "./rollout";

export interface Outlook {
  readonly record: GroupRecord;
  /** All of the cluster's. */
  readonly nodes: readonly Node[];
  readonly members: readonly Member[];
  readonly plan: RolloutPlan;
  readonly deadlock?: Deadlock;
}

export interface Aftermath {
  /** The Nodes that are drained. */
  readonly drained: readonly Node[];
  /** All of the cluster's, with the labels and taints that the run gives to the members that stay. */
  readonly nodes: readonly Node[];
  /** How many nodes take pods then, and do not yet. */
  readonly arriving: number;
}

export function aftermathOf({ record, nodes, members, plan, deadlock }: Outlook): Aftermath {
  const isReached = ({ server }: Member): boolean => deadlock?.deleted.has(server.id) ?? true;
  const drained = [...goingMembers(plan)].filter(isReached).flatMap(({ node }) => node ?? []);
  const rebuilt = rebuiltMembers(plan).filter(isReached);
  const roleOf = rolesIn(plan, false);
  const patches = new Map(
    members.map((member) => {
      const { node } = member;
      const stays = node && !roleOf(member).going;
      return [
        node?.metadata.name,
        stays ? nodeEdit(node, record, roleOf(member))?.patch : undefined,
      ];
    }),
  );
  const successors = plan.replace.flatMap(({ upToDate }) => upToDate ?? []);
  const joining = [...stillToJoin(plan, false), ...successors].filter(
    ({ node }) => !node || !isReady(node),
  );
  return {
    drained,
    nodes: nodes.map((node) => patched(node, patches.get(node.metadata.name))),
    arriving: (deadlock?.created ?? serversToCreate(plan)) + rebuilt.length + joining.length,
  };
}

function patched(node: Node, patch: NodePatch | undefined): Node {
  if (!patch) return node;
  const merged = Object.entries({ ...node.metadata.labels, ...patch.metadata?.labels });
  const labels = Object.fromEntries(merged.filter(([, value]) => value !== null)) as Labels;
  return { ...node, metadata: { ...node.metadata, labels }, spec: { ...node.spec, ...patch.spec } };
}
