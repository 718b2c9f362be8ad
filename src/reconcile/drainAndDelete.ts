import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { assess } from "../plan/assess";
import { isProtected, type Member } from "../plan/members";
import type { ReconcileContext } from "./context";
import { errorFor, type FailedStep } from "./failures";
import { refuseProtected, Terminator, type DrainOptions } from "./terminator";

export function currentMembers({ group, inventory }: ReconcileContext): Member[] {
  return assess(group, inventory.observe()).members;
}

export interface DeletionOptions extends DrainOptions {
  /** Delete without draining. */
  readonly force: boolean;
}

/** Drains and deletes members all at once, with no successor. One that cannot go stops no other. */
export async function drainAndDelete(
  context: ReconcileContext,
  members: readonly Member[],
  options: DeletionOptions,
): Promise<void> {
  const { tasks, report } = context;
  const terminator = new Terminator(context);
  const terminate = async (member: Member): Promise<void> => {
    refuseProtected(member.server);
    // Even with force: a run that is killed must not leave Ready, uncordoned Nodes with no server.
    await terminator.cordon(member, options);
    if (!options.force) await terminator.drain(member, options);
    while (!context.mayAct) await tasks.sleep(SECOND);
    await terminator.delete(member);
  };

  // Every node is cordoned before any pod moves, so that none moves twice.
  const unprotected = members.filter((member) => !isProtected(member));
  await forEachLimited(unprotected, 10, (member) => terminator.cordon(member, options));

  const failures: FailedStep[] = [];
  let left = members.length;
  for (const member of members) {
    const task = terminate(member).catch((error: unknown) =>
      failures.push({ error, kept: member.server.name }),
    );
    tasks.spawn(task.then(() => left--));
  }
  const skippable = Boolean(options.deletingGroup) && !options.force;
  while (left > 0) {
    report.progress({ kind: "deleting", left, terminating: terminator.activities(), skippable });
    await tasks.nextEvent(SECOND / 20, 2 * SECOND);
  }
  if (failures.length > 0) throw errorFor(failures);
}
