// Whether a run would find anything to do. The planner says so, on what a controller has cached.

import type { GroupRecord } from "../model/groupRecord";
import { listChanges } from "./changes";
import type { Launch } from "./launch";
import type { Member } from "./members";
import { hasUnconfirmedRebuild } from "./rebuilds";
import { repairSteps, type RepairStep } from "./repairSteps";
import { settledReplacements, type RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import { nextSteps, type Step } from "./steps";

/** Something that a run would start with. It stays the same for as long as it is not done. */
export interface Task {
  /**
   * `resume` ends a roll whose run was killed, and `give up` records that a destroy which cannot
   * reach the cluster is deleting the group. `check record` is for one that seems older than its servers.
   */
  readonly kind:
    | Exclude<Step["kind"], "keep">
    | RepairStep["kind"]
    | "await"
    | "edit"
    | "delete Node"
    | "settle"
    | "resume"
    | "give up"
    | "check record";
  /** The name of a server or a Node, or what else tells it from others of its kind. */
  readonly subject: string;
  /** Of a launch. */
  readonly purpose?: Launch["purpose"] | "spare";
}

export const keyOf = ({ kind, subject }: Task): string => `${kind} ${subject}`;

/** Unlike a preview's changes, these leave out what has to wait for something else. */
export function findTasks(
  record: GroupRecord,
  members: readonly Member[],
  plan: RolloutPlan,
  run: RunState,
): Task[] {
  const steps = nextSteps(plan, run).flatMap((step): Task | [] => {
    if (step.kind === "keep") return [];
    if (step.kind !== "launch") return { kind: step.kind, subject: step.member.server.name };
    const { kind, purpose, predecessor, isSpare } = step;
    const subject = `${purpose} ${predecessor?.serverId ?? ""}`.trim();
    return { kind, purpose: isSpare ? "spare" : purpose, subject };
  });
  const repairs = repairSteps(record.settings, members, plan, run).map(
    ({ kind, member }): Task => ({ kind, subject: member.server.name }),
  );
  const inPlace = listChanges(record, members, plan).flatMap((change): Task[] =>
    change.kind === "edit" || change.kind === "await"
      ? [{ kind: change.kind, subject: change.server }]
      : [],
  );
  // A run that was killed may have left one that is yet to be started.
  const successors = plan.replace.flatMap(({ upToDate }): Task[] =>
    upToDate?.phase === "provisioning" ? [{ kind: "await", subject: upToDate.server.name }] : [],
  );
  const settled = settledReplacements(plan, record.pendingReplacements).map(
    ({ serverId }): Task => ({ kind: "settle", subject: `${serverId}` }),
  );
  // Only a pass asks Hetzner whether a killed run's rebuild took place.
  const inDoubt = members
    .filter(hasUnconfirmedRebuild)
    .map(({ server }): Task => ({ kind: "rebuild", subject: server.name }));
  const all = [...steps, ...repairs, ...inPlace, ...successors, ...settled, ...inDoubt];
  return [...new Map(all.map((task) => [keyOf(task), task])).values()];
}
