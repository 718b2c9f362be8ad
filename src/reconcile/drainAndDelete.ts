import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { count } from "../plan/describe";
import { assess, type Member } from "../plan/members";
import { NodeGroupError } from "../model/errors";
import { refuseProtected, Retirer, type DrainOptions } from "./terminator";
import type { Shift } from "./context";

export function currentMembers({ group, inventory }: Shift): Member[] {
  return assess(group, inventory.observe()).members;
}

export interface Dismissal extends DrainOptions {
  /** Delete without draining. */
  readonly force: boolean;
  /** Ends the progress line. */
  readonly hint?: string;
}

/** Drains and deletes members all at once, with no successor. One that cannot go stops no other. */
export async function dismiss(
  shift: Shift,
  members: readonly Member[],
  how: Dismissal,
): Promise<void> {
  const retirer = new Retirer(shift);
  const errors: unknown[] = [];
  let left = members.length;
  const retire = async (member: Member): Promise<void> => {
    refuseProtected(member.server);
    // Even with force: a run that is killed must not leave Ready, uncordoned Nodes with no server.
    await retirer.cordon(member, how);
    if (!how.force) await retirer.drain(member, how);
    while (!shift.mayAct) await shift.sleep(SECOND);
    await retirer.remove(member);
  };

  // Every node is cordoned before any pod moves, so that none moves twice.
  const unprotected = members.filter(({ server }) => !server.protection?.delete);
  await forEachLimited(unprotected, 10, (member) => retirer.cordon(member, how));
  for (const member of members) {
    const task = retire(member).catch((error: unknown) => errors.push(error));
    shift.spawn(task.then(() => left--));
  }
  while (left > 0) {
    const line = [`deleting ${count(left, "server")}`, retirer.describe()]
      .filter(Boolean)
      .join(": ");
    shift.session.report.progress(line + (how.hint ?? ""));
    await shift.nextEvent(SECOND / 20, 2 * SECOND);
  }

  const [first] = errors;
  if (first instanceof NodeGroupError && errors.length > 1) {
    first.message += ` ${count(errors.length - 1, "other server")} could not be deleted either.`;
  }
  if (errors.length > 0) throw first;
}
