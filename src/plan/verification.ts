// How the wait for displaced pods and health checks fits into a roll.

import { DEFAULT_WORKLOAD_TIMEOUT, MINUTE } from "../model/duration";
import type { Displaced } from "../model/groupRecord";
import type { Node } from "../model/kubernetes";
import type { GroupSettings } from "../model/types";
import { hasTriedTemplate } from "./canary";
import type { FailedCheck } from "./healthChecks";
import { isUpToDate, type Member } from "./members";
import { isAvailable, isPastRecall, isRetiring } from "./phases";
import {
  goingMembers,
  membersIn,
  partInEarlierRoll,
  pausedByCommand,
  slotsOf,
  unneededMembers,
  type RolloutPlan,
} from "./rollout";
import type { RunState } from "./runState";
import { hasSuccessor, isGap, membersOf, type OutdatedSlot, type Slot } from "./slots";
import { byInstall, hasBeenRebuilt } from "./time";
import type { PassingRoom } from "./workloads";

export function workloadTimeoutOf({ rollingUpdate }: Pick<GroupSettings, "rollingUpdate">): number {
  return rollingUpdate.workloadTimeoutMs ?? DEFAULT_WORKLOAD_TIMEOUT;
}

/** Whether displaced pods or health checks are waited for at all. */
export const verifiesRoll = (settings: Pick<GroupSettings, "rollingUpdate">): boolean =>
  workloadTimeoutOf(settings) > 0 || settings.rollingUpdate.healthChecks !== undefined;

export interface HealthTimeout {
  readonly failed: FailedCheck;
  readonly timeoutMs: number;
  /** It had held, and has failed since. */
  readonly duringSoak: boolean;
}

/** Long enough for a container's restart, and short, since the old nodes stand ready. */
const SOAK_GRACE = MINUTE;

/** How long a workload or a health check may go on failing. */
export function patienceFor(
  settings: Pick<GroupSettings, "rollingUpdate">,
  duringSoak: boolean,
): number {
  return Math.min(workloadTimeoutOf(settings), duringSoak ? SOAK_GRACE : Infinity);
}

/** Health checks gate the replacement of live nodes, and the canary once it has taken pods. */
export function wantsHealthChecks(plan: RolloutPlan, run: RunState): boolean {
  if (run.windingDown) return false;
  if (hasTriedTemplate(run))
    return plan.replace.some(({ outdated }) => outdated.phase === "drained");
  const canaryAwaitsThem = run.hasMovedPods && !run.canaryPassed;
  return canaryAwaitsThem || plan.replace.some(({ outdated }) => outdated.ready);
}

/** The members that a run is keeping for `soakTime`. */
export function soakingMembers({ replace }: RolloutPlan, run: RunState): Member[] {
  if (hasTriedTemplate(run)) return [];
  return replace
    .map(({ outdated }) => outdated)
    .filter(
      ({ phase, server }) =>
        phase === "soaking" || (phase === "verifying" && run.soakingSince.has(server.id)),
    );
}

export function passingRoom(plan: RolloutPlan): PassingRoom {
  const nodesOf = (members: (Member | undefined)[]): Node[] =>
    members.flatMap((member) => member?.node ?? []);
  const isHandingOver = (member: Member): boolean =>
    partInEarlierRoll(member, plan) === "predecessor";
  return {
    leaving: nodesOf(unneededMembers(plan).filter((member) => !isHandingOver(member))),
    surge: nodesOf(plan.replace.map(({ upToDate }) => upToDate)),
  };
}

/** From the names of servers to those of their Nodes, which may differ. */
export function nodesOfServers(plan: RolloutPlan, names: ReadonlySet<string>): Set<string> {
  const members = membersIn(plan);
  const named = members.filter(({ server }) => names.has(server.name));
  return new Set(named.flatMap(({ node }) => node?.metadata.name ?? []));
}

/** The nodes that stand ready to take the pods of these servers. */
export function successorNodes({ replace }: RolloutPlan, serverIds: readonly number[]): Node[] {
  const slots = replace.filter(({ outdated }) => serverIds.includes(outdated.server.id));
  return slots.flatMap(({ upToDate }) => (isAvailable(upToDate) && upToDate?.node) || []);
}

/**
 * The names of the Nodes on which these servers' pods have found no lasting place. A paused member
 * goes too, only later, but may have its own pods back.
 */
export function leavingNodes(plan: RolloutPlan, serverIds: readonly number[]): Set<string> {
  const paused = pausedByCommand(plan)
    .map(({ member }) => member)
    .filter(({ server }) => !serverIds.includes(server.id));
  const leaving = [...goingMembers(plan), ...paused];
  return new Set(leaving.flatMap(({ node }) => node?.metadata.name ?? []));
}

/** The node that shows best what the template makes. */
export function newestNode(plan: RolloutPlan): Node | undefined {
  const members = slotsOf(plan).flatMap(({ upToDate }) => (upToDate?.ready ? [upToDate] : []));
  return members.sort((a, b) => byInstall(b.server, a.server))[0]?.node;
}

export interface DueWorkload {
  /** With only those servers that have given up all its pods. */
  readonly displaced: Displaced;
  /** The servers that are still giving some up. */
  readonly draining: readonly number[];
  /** The clock stands while a successor is still to come. */
  readonly isTimed: boolean;
}

export function dueForLook(
  displaced: readonly Displaced[],
  members: readonly Member[],
  plan: RolloutPlan,
  { heldByBudget }: RunState,
): DueWorkload[] {
  if (displaced.length === 0) return [];
  const phases = new Map(members.map(({ server, phase }) => [server.id, phase]));
  const isDraining = (id: number): boolean => phases.get(id) === "draining";
  const isEmptied = (id: number): boolean => !isDraining(id) && phases.get(id) !== "waitingToDrain";
  // A successor that waits for a drain, whose budget waits for the pods, is not coming.
  const isDeadlocked = (slot: Slot): boolean =>
    !hasSuccessor(slot) && slot.outdated !== undefined && heldByBudget.has(slot.outdated.server.id);
  const isTimed = slotsOf(plan).filter(isGap).every(isDeadlocked);
  return displaced
    .map((each) => ({
      displaced: { ...each, serverIds: each.serverIds.filter(isEmptied) },
      draining: each.serverIds.filter(isDraining),
      isTimed,
    }))
    .filter((each) => each.displaced.serverIds.length + each.draining.length > 0);
}

/**
 * What another template's roll has displaced from servers that now stay, as after a revert. Those
 * pods may be crashing on the very servers that have to go, or on the one that was rebuilt.
 */
export function calledOff(
  displaced: readonly Displaced[],
  template: Displaced["template"],
  { replace }: RolloutPlan,
): Displaced[] {
  const isStillGivingUp = ({ outdated }: OutdatedSlot): boolean =>
    isRetiring(outdated) || !hasBeenRebuilt(outdated.server);
  const stays = (id: number): boolean =>
    !replace.some((slot) => slot.outdated.server.id === id && isStillGivingUp(slot));
  return displaced
    .filter((each) => each.template !== template)
    .map((each) => ({ ...each, serverIds: each.serverIds.filter(stays) }))
    .filter(({ serverIds }) => serverIds.length > 0);
}

/** What has been displaced from servers that a rollback has left in service, and alone. */
export function rolledBack(displaced: readonly Displaced[], plan: RolloutPlan): Displaced[] {
  const alone = slotsOf(plan).flatMap((slot) => {
    const members = membersOf(slot);
    return members.length === 1 && members.every(isAvailable) ? members : [];
  });
  // A rebuilt server is its own successor, and its pods still have to prove the template.
  const untouched = alone.filter((each) => !(isUpToDate(each) && hasBeenRebuilt(each.server)));
  const isBack = (id: number): boolean => untouched.some(({ server }) => server.id === id);
  return displaced.filter(({ serverIds }) => serverIds.every(isBack));
}

/** How many more live nodes may give up their pods to be replaced. */
export function drainsAllowed(plan: RolloutPlan, run: RunState): number {
  const members = membersIn(plan);
  const waiting = members.filter((member) => isRetiring(member) && !isPastRecall(member));
  const waitingIds = new Set(waiting.map(({ server }) => server.id));
  // Their node could not wait for these pods, so the next one does.
  const isOverdue = ({ serverIds }: Displaced): boolean =>
    !serverIds.every((id) => waitingIds.has(id));
  if (!run.checksHold || run.displaced.some(isOverdue)) return 0;
  if (run.canaryPassed || !run.verifies) return Infinity;

  const isMoving = members.some(({ phase, pods }) => phase === "draining" && pods > 0);
  return isMoving || run.displaced.length > 0 ? 0 : 1;
}
