import { forEachLimited } from "../clients/concurrency";
import { serverEdit } from "../plan/edits";
import type { Member } from "../plan/members";
import { nodeEdit, type NodeRole } from "../plan/nodeEdits";
import { NodeGroupError } from "../model/errors";
import { Label } from "../model/keys";
import type { Summary } from "../model/groupRecord";
import type { Shift } from "./context";

const EDITS_AT_ONCE = 10;
/** A node has a handful of roles in a run. Far more edits than that mean that they do not stick. */
const MAX_EDITS = 25;

/** Makes the in-place edits to members' Nodes and servers. */
export class Editor {
  /** The role in which a Node or a server was last found right. A change makes a new object. */
  private readonly checked = new WeakMap<object, number>();

  private readonly editCounts = new Map<string, number>();

  constructor(private readonly shift: Shift) {}

  /** Returns whether anything was edited, which outdates the members. */
  async apply(
    members: readonly Member[],
    roleOf: (member: Member) => NodeRole,
    summary: Summary,
  ): Promise<boolean> {
    const { inventory } = this.shift;
    const edits: (() => Promise<void>)[] = [];
    for (const member of members) {
      if (member.stage === "removing") continue;
      const { server, node } = member;
      const role = roleOf(member);
      const stamp = stampOf(role, node !== undefined);
      const isWrong = (object: object, edit: () => unknown): boolean => {
        if (this.checked.get(object) === stamp) return false;
        if (edit()) return true;
        this.checked.set(object, stamp);
        return false;
      };

      if (node && isWrong(node, () => nodeEdit(node, summary, role))) {
        const { name } = node.metadata;
        this.countEdit(name, nodeEdit(node, summary, role)?.changes);
        edits.push(() => inventory.nodes.edit(name, (n) => nodeEdit(n, summary, role)?.patch));
      }
      if (!role.going && isWrong(server, () => serverEdit(member, summary))) {
        edits.push(() =>
          inventory.relabel(server.id, (latest) =>
            latest.labels[Label.group] === summary.id
              ? serverEdit({ ...member, server: latest }, summary)?.labels
              : undefined,
          ),
        );
      }
    }
    await forEachLimited(edits, EDITS_AT_ONCE, (edit) => edit());
    return edits.length > 0;
  }

  private countEdit(node: string, changes: readonly string[] = []): void {
    const edits = (this.editCounts.get(node) ?? 0) + 1;
    this.editCounts.set(node, edits);
    if (edits <= MAX_EDITS) return;
    throw new NodeGroupError(
      `something keeps undoing this edit of the node ${node}: ${changes.join(", ") || "its annotations"}. ` +
        `The run stopped there. Find the controller or the admission webhook, or drop the label or taint.`,
    );
  }
}

function stampOf({ going, shielded, current, rolling }: NodeRole, hasNode: boolean): number {
  return [going, shielded, current, rolling, hasNode].reduce((bits, bit) => 2 * bits + +bit, 0);
}
