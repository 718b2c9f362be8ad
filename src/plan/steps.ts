// What a run may start now.

import type { PendingReplacement } from "../model/groupRecord";
import { DisruptionBudget } from "./budget";
import { hasTriedTemplate, pauseHoldsCanary, withinCanary } from "./canary";
import type { Launch } from "./launch";
import { leavesForUntried, withLocations } from "./launchLocations";
import { isFailedCanary, isGivenUp, replacementOf, type Member } from "./members";
import { hasNowhereToGo, isOwnNode } from "./ownNode";
import {
  isAvailable,
  isBusy,
  isPending,
  isRetiring,
  isTerminating,
  terminationStep,
  type TerminationStep,
} from "./phases";
import { isToBeRebuilt } from "./rebuilds";
import { partInEarlierRoll, slotsOf, unneededMembers, type RolloutPlan } from "./rollout";
import { knowsItsCluster, type RunState } from "./runState";
import {
  hasSuccessor,
  isAwayForRebuild,
  isSuccession,
  membersOf,
  type OutdatedSlot,
  type Slot,
} from "./slots";
import { outlastsSpare } from "./spares";
import { awaitsSpare, cannotWaitForSpare } from "./wipes";

export interface Termination {
  /** A failed canary that is to stay gets `keep` where another server would get `delete`. */
  readonly kind: TerminationStep | "keep";
  readonly member: Member;
  /** To be recorded first, because the slot's old server goes with no successor that is available. */
  readonly pendingReplacement?: PendingReplacement;
}

export type Step = Launch | Termination;

/** What each rule below decides on. The rules share the budget, so their order is their priority. */
interface Situation {
  readonly plan: RolloutPlan;
  readonly run: RunState;
  readonly budget: DisruptionBudget;
}

/** The steps that can start now, all at once. */
export function nextSteps(plan: RolloutPlan, run: RunState): Step[] {
  return withLocations(stepsWithinBudget(plan, run), plan, run);
}

function stepsWithinBudget(plan: RolloutPlan, run: RunState): Step[] {
  const situation = { plan, run, budget: new DisruptionBudget(plan, run) };

  const removals = removeUnneeded(situation);
  const terminations = [...removals, ...finishReplacements(situation)];
  if (run.windingDown || run.cannotLaunch || hasTriedTemplate(run)) return terminations;
  if (awaitsFailedCanary(plan)) return terminations;

  const allowed = run.canaryPassed ? situation : { ...situation, plan: withinCanary(plan, run) };
  const beginnings = needsCanary(situation)
    ? startCanary(allowed, terminations)
    : beginReplacements(allowed);
  return [...terminations, ...beginnings];
}

function removeUnneeded(situation: Situation): Termination[] {
  const { plan, run, budget } = situation;
  const mayBegin = knowsItsCluster(run) && !run.windingDown;
  const awaitsItsPods = (member: Member): boolean =>
    member.ready &&
    Boolean(member.awaitsPods) &&
    !run.inTheWay.has(member.server.id) &&
    partInEarlierRoll(member, plan) === "predecessor";
  return unneededMembers(plan, run.awaited)
    .filter((member) => mayBegin || isRetiring(member) || isGivenUp(member))
    .flatMap((member) => stepOut(member, !awaitsItsPods(member)) ?? [])
    .filter(({ member, kind }) => kind === "drain" || !outlastsSpare(member, plan))
    .filter(({ member, kind }) => budget.tryTerminate(member, kind))
    .map((step) => withGapLeft(step, plan))
    .map((step) => (isKeeping(step, run) ? { ...step, kind: "keep" } : step));
}

/** A successor may fail once its predecessor is being deleted. Nothing else would then hold the slot. */
function withGapLeft(step: Termination, { replace }: RolloutPlan): Termination {
  const slot = replace.find(({ excess }) => excess.includes(step.member));
  if (slot?.outdated.phase !== "deleting" || isAvailable(slot.upToDate)) return step;
  return { ...step, pendingReplacement: replacementOf(slot.outdated) };
}

const isKeeping = ({ kind, member }: Termination, { keptCanary }: RunState): boolean =>
  kind === "delete" && member.server.id === keptCanary;

/** One that an earlier run has kept goes before anything begins, so that a group never has two. */
const awaitsFailedCanary = (plan: RolloutPlan): boolean =>
  plan.trials.some(isFailedCanary) && unneededMembers(plan).some(isFailedCanary);

function finishReplacements(situation: Situation): Termination[] {
  const { plan, run, budget } = situation;
  const mustGoFirst = (slot: OutdatedSlot): boolean =>
    isStranded(slot, budget) || run.inTheWay.has(slot.outdated.server.id);
  return plan.replace
    .filter((slot) => isDue(slot, situation))
    .flatMap((slot) => stepOut(slot.outdated, mustGoFirst(slot), slot) ?? [])
    .filter(({ member, kind }) => budget.tryReplace(member, kind));
}

/** Whether a slot's outdated member should take its next step out. */
function isDue(slot: OutdatedSlot, situation: Situation): boolean {
  const { plan, run, budget } = situation;
  const { outdated, upToDate, pendingReplacement } = slot;
  if (awaitsSpare(slot, situation)) return false;
  if (isTerminating(outdated)) return true;
  if (!knowsItsCluster(run)) return false;
  // It finishes the canary's own replacement, which the next call would have to drain again.
  if (hasTriedTemplate(run) && outdated.phase !== "drained") return false;

  const isSucceeded = isAvailable(upToDate) && !pendingReplacement;
  if (!isRetiring(outdated)) {
    return (isSucceeded || cannotWaitForSpare(slot, situation)) && !run.windingDown;
  }
  if (hasNowhereToGo(outdated, run)) return isSucceeded;

  return isSucceeded || plan.maxUnavailable > 0 || !outdated.ready || isStranded(slot, budget);
}

/** With no successor and no room for one, a cordoned member would hold up the roll for ever. */
const isStranded = (slot: Slot, budget: DisruptionBudget): boolean =>
  isVacant(slot) && !budget.hasRoom;

/** A new group's servers start together, since there are no others to protect. */
function needsCanary({ plan, run }: Situation): boolean {
  if (run.canaryJoined) return false;
  return run.mode !== "rollout" || plan.replace.length > 0 || plan.keep.some(needsRefill);
}

function startCanary({ plan, run, budget }: Situation, terminations: readonly Step[]): Step[] {
  const slots = slotsOf(plan);
  const isJoining = (slot: Slot): boolean => isSuccession(slot) && !isAvailable(slot.upToDate);
  const isOnItsWay = run.launching.length > 0 || run.awaited.size > 0 || slots.some(isJoining);
  if (isOnItsWay) return [];

  const [wanted] = launchesWanted(plan);
  if (wanted && budget.tryLaunch()) return [{ ...wanted, canary: true }];

  const members = [...slots.flatMap(membersOf), ...plan.trials];
  const isMakingRoom = terminations.length > 0 || members.some(isBusy);
  if (isMakingRoom) return [];

  if (wanted) return run.foreignCluster ? [] : makeRoomForCanary({ plan, run, budget });
  const needsTrial = run.mode === "trial" && plan.hasRoomForTrial && !pauseHoldsCanary(plan);
  return needsTrial ? [{ kind: "launch", purpose: "trial", canary: true }] : [];
}

/** With no room for a surge, one outdated node makes way. */
function makeRoomForCanary(situation: Situation): Termination[] {
  for (const slot of situation.plan.replace) {
    const step = terminateEarly(slot, false, situation);
    if (step) return [step];
  }
  return [];
}

/** Uses the surge first, and then `maxUnavailable`. */
function beginReplacements(situation: Situation): Step[] {
  const { plan, budget } = situation;
  const launches = budget.hasRoom ? launchesWanted(plan).filter(() => budget.tryLaunch()) : [];
  const succeeded = new Set(launches.map(({ predecessor }) => predecessor?.serverId));
  const terminations = plan.replace
    .filter(({ upToDate }) => !isAvailable(upToDate))
    .flatMap((slot) => {
      const successorIsComing = hasSuccessor(slot) || succeeded.has(slot.outdated.server.id);
      return terminateEarly(slot, successorIsComing, situation) ?? [];
    });
  return [...launches, ...terminations];
}

/** Capacity that is missing comes before capacity to spare. */
function launchesWanted({ keep, replace, missing }: RolloutPlan): Launch[] {
  const launch = (purpose: Launch["purpose"], predecessor?: PendingReplacement): Launch => ({
    kind: "launch",
    purpose,
    predecessor,
    canary: false,
  });
  return [
    ...keep.filter(needsRefill).map((slot) => launch("refill", slot.pendingReplacement)),
    ...Array.from({ length: missing }, () => launch("addition")),
    ...replace
      .filter((slot) => isVacant(slot) && !slot.pendingReplacement)
      // One that is being wiped is back sooner than a spare could be there.
      .filter(({ outdated }) => !(isToBeRebuilt(outdated) && isTerminating(outdated)))
      .map(({ outdated }) => ({
        ...launch("surge", replacementOf(outdated)),
        ...(isToBeRebuilt(outdated) && { isSpare: true }),
      })),
  ];
}

/** An outdated member's first step out, before its successor is available. */
function terminateEarly(
  slot: OutdatedSlot,
  successorIsComing: boolean,
  situation: Situation,
): Termination | undefined {
  const { plan, run, budget } = situation;
  const { maxUnavailable, replace } = plan;
  const { outdated: member, pendingReplacement, excess } = slot;
  if (isRetiring(member) || pendingReplacement || excess.length > 0) return undefined;
  const isRetry = isToBeRebuilt(member) && isAwayForRebuild(member);
  if (isRetry || member.isSpare || awaitsSpare(slot, situation)) return undefined;
  // The node that the run's own pod would move to may be the very one that is drained beside it.
  const awaitsOthers = isOwnNode(member, run) && member.ready && replace.length > 1;
  if (awaitsOthers || hasNowhereToGo(member, run)) return undefined;

  // A broken node that waits for room could wait for ever: it is what holds the others up.
  const isInTheWay = !member.ready && !successorIsComing;
  const hasNothingToLose = !member.node && !isPending(member);
  let maxGaps = maxUnavailable;
  if (maxGaps > 1 && leavesForUntried(member, plan, run)) maxGaps = 1;
  if (isInTheWay) maxGaps = hasNothingToLose ? Infinity : Math.max(maxUnavailable, 1);
  // After a rebuild that has not served, its slot is one of the gaps already.
  if (isAwayForRebuild(member)) maxGaps = Infinity;

  const step = stepOut(member, false, slot);
  return step && budget.tryTerminateEarly(member, step.kind, maxGaps) ? step : undefined;
}

/** A member's next step out. `slot` is given when it is being replaced. */
function stepOut(
  member: Member,
  mustGoFirst: boolean,
  slot?: Slot,
): (Termination & { kind: TerminationStep }) | undefined {
  const { phase, node, isUnattended } = member;
  const keepsServer = slot !== undefined && isToBeRebuilt(member);
  const hasNode = node !== undefined;
  const kind = terminationStep(phase, { hasNode, mustGoFirst, keepsServer, isUnattended });
  if (!kind) return undefined;
  const leavesGap = kind === "delete" && slot !== undefined && !isAvailable(slot.upToDate);
  return leavesGap ? { kind, member, pendingReplacement: replacementOf(member) } : { kind, member };
}

/** It has no successor, and no excess member that must go before one is launched. */
const isVacant = (slot: Slot): boolean => !hasSuccessor(slot) && slot.excess.length === 0;

const needsRefill = (slot: Slot): boolean =>
  slot.pendingReplacement !== undefined && isVacant(slot);
