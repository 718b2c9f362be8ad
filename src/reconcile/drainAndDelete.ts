import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { assess } from "../plan/assess";
import { isProtected, type Member } from "../plan/members";
import type { ReconcileContext } from "./context";
import { errorFor, type FailedStep } from "./failures";
import { refuseProtected } from "./shutdown";
import { Terminator, type DrainOptions } from "./terminator";

export function currentMembers({ group, inventory }: ReconcileContext): Member[] {
  return assess(group, inventory.observe()).members;
}

export interface DeletionOptions extends DrainOptions {
  /** Delete without draining. */
  readonly force: boolean;
  /** How many more servers are to go after these, for the progress line. */
  readonly others?: number;
  /** Called once, when every drain has ended. No server is deleted until then, nor if it throws. */
  readonly beforeDeletion?: () => Promise<void>;
}

/**
 * Drains and deletes members all at once, with no successor. One that cannot go stops no other. One
 * whose Node appears meanwhile stays in the inventory, undrained, for the caller's next round.
 */
export async function drainAndDelete(
  context: ReconcileContext,
  members: readonly Member[],
  options: DeletionOptions,
): Promise<void> {
  const { tasks, report, turn, events } = context;
  const { force, deletingGroup = false, others = 0, beforeDeletion } = options;
  const terminator = new Terminator(context);
  const drain = async (member: Member): Promise<void> => {
    refuseProtected(member.server);
    // Even with force: a run that is killed must not leave Ready, uncordoned Nodes with no server.
    await terminator.cordon(member, options);
    if (!force) await terminator.drain(member, { ...options, isVerified: !!beforeDeletion });
  };
  const remove = async (member: Member): Promise<void> => {
    while (!context.mayAct) await tasks.sleep(SECOND);
    await terminator.delete(member);
    left--;
  };

  const failures: FailedStep[] = [];
  const skippable = deletingGroup && !force;
  let left = members.length + others;
  /** Takes a step for each member that has not failed, side by side. */
  const forEachMember = async (step: (member: Member) => Promise<void>): Promise<void> => {
    const failed = new Set(failures.map(({ kept }) => kept));
    let running = 0;
    for (const member of members.filter(({ server }) => !failed.has(server.name))) {
      running++;
      const task = step(member).catch((error: unknown) => {
        events.failed(error, member);
        failures.push({ error, kept: member.server.name });
        left--;
      });
      tasks.spawn(task.then(() => running--));
    }
    while (running > 0) {
      const terminating = terminator.activities();
      if (!turn.isAwaited) report.progress({ kind: "deleting", left, terminating, skippable });
      await turn.giveWayIfBlocked(terminating.length === running ? terminating : []);
      await tasks.nextEvent(SECOND / 20, 2 * SECOND);
    }
  };

  // Every node is cordoned before any pod moves, so that none moves twice.
  const unprotected = members.filter((member) => !isProtected(member));
  const kind = deletingGroup ? "group deletion" : "request";
  for (const member of unprotected) events.retiring(member, { kind });
  await forEachLimited(unprotected, 10, (member) => terminator.cordon(member, options));

  if (beforeDeletion) {
    await forEachMember(drain);
    if (failures.length < members.length) await beforeDeletion();
    await forEachMember(remove);
  } else {
    await forEachMember((member) => drain(member).then(() => remove(member)));
  }
  if (failures.length > 0) throw errorFor(failures);
}
