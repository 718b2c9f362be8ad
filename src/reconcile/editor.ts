import { forEachLimited } from "../clients/concurrency";
import { serverEdit } from "../plan/edits";
import type { Member } from "../plan/members";
import { nodeEdit, type EditChange, type NodeRole } from "../plan/nodeEdits";
import { isPastRecall } from "../plan/phases";
import { isMemberOf } from "../model/pools";
import type { GroupRecord } from "../model/groupRecord";
import type { ReconcileContext } from "./context";
import { RolloutError } from "./failures";

const EDITS_AT_ONCE = 10;
/** A node has a handful of roles in a run. Far more edits than that mean that they do not stick. */
const MAX_EDITS = 25;

/** Makes the in-place edits to members' Nodes and servers. */
export class Editor {
  /** The role in which a Node or a server was last found right. A change makes a new object. */
  private readonly checked = new WeakMap<object, number>();

  private readonly editCounts = new Map<string, number>();

  /** The Nodes, by name, and the servers, by id, whose edit has failed. */
  private readonly passedOver = new Set<string | number>();

  constructor(
    private readonly context: ReconcileContext,
    private readonly onFailure?: (error: unknown) => void,
  ) {}

  /** Returns whether anything was edited, which outdates the members. */
  async apply(
    members: readonly Member[],
    roleOf: (member: Member) => NodeRole,
    record: GroupRecord,
  ): Promise<boolean> {
    const { inventory } = this.context;
    const edits = new Map<string | number, () => Promise<void>>();
    for (const member of members) {
      if (isPastRecall(member)) continue;
      const { server, node } = member;
      const role = roleOf(member);
      const stamp = stampOf(role, node !== undefined);

      if (node && this.isWrong(node, stamp, () => nodeEdit(node, record, role))) {
        const { name } = node.metadata;
        edits.set(name, () => {
          this.countEdit(name, nodeEdit(node, record, role)?.changes);
          return inventory.nodes.edit(name, (n) => nodeEdit(n, record, role)?.patch);
        });
      }
      if (!role.going && this.isWrong(server, stamp, () => serverEdit(member, record))) {
        edits.set(server.id, () =>
          inventory.relabel(server.id, (latest) =>
            isMemberOf(record.id, latest)
              ? serverEdit({ ...member, server: latest }, record)?.labels
              : undefined,
          ),
        );
      }
    }
    const due = [...edits].filter(([target]) => !this.passedOver.has(target));
    await forEachLimited(due, EDITS_AT_ONCE, ([target, edit]) => this.attempt(target, edit));
    return due.length > 0;
  }

  private async attempt(target: string | number, edit: () => Promise<void>): Promise<void> {
    try {
      await edit();
    } catch (error) {
      if (!this.onFailure || this.context.tasks.signal.aborted) throw error;
      this.passedOver.add(target);
      this.onFailure(error);
    }
  }

  private isWrong(object: object, stamp: number, edit: () => unknown): boolean {
    if (this.checked.get(object) === stamp) return false;
    if (edit()) return true;
    this.checked.set(object, stamp);
    return false;
  }

  private countEdit(node: string, changes: readonly EditChange[] = []): void {
    const edits = (this.editCounts.get(node) ?? 0) + 1;
    this.editCounts.set(node, edits);
    if (edits > MAX_EDITS) throw new RolloutError({ code: "edit-undone", node, changes });
  }
}

function stampOf(role: NodeRole, hasNode: boolean): number {
  const { going, shielded, upToDate, rolling, isFailedCanary = false } = role;
  return [going, shielded, upToDate, rolling, isFailedCanary, hasNode].reduce(
    (bits, bit) => 2 * bits + +bit,
    0,
  );
}
