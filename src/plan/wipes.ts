// When a disk may be wiped. A deleted server's successor is just as good, but a wipe for a bad
// template puts at risk the very server that the user has asked to keep.

import type { Member } from "./members";
import { isAvailable, isTerminating } from "./phases";
import { isToBeRebuilt } from "./rebuilds";
import type { RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import { hasSuccessor, type OutdatedSlot } from "./slots";

interface Situation {
  readonly plan: RolloutPlan;
  readonly run: RunState;
  readonly budget: { readonly hasRoom: boolean };
}

/** With a surge, a disk is to be wiped only for a template that a spare has joined from. */
export function lacksProof(slot: OutdatedSlot, { maxSurge }: RolloutPlan, run: RunState): boolean {
  const { outdated, upToDate } = slot;
  return isToBeRebuilt(outdated) && maxSurge > 0 && !run.canaryJoined && !isAvailable(upToDate);
}

/** Nothing is drained for a rebuild until a spare has joined, or none can. */
export function awaitsSpare(slot: OutdatedSlot, situation: Situation): boolean {
  const { plan, run } = situation;
  if (!lacksProof(slot, plan, run)) return false;
  // A stopped server has been started again in vain, so it has nothing left to lose. But the
  // failure that ends a run may be that of the very template.
  if (isTerminating(slot.outdated)) return run.windingDown;
  return run.windingDown || !isDownWithNoSpare(slot, situation);
}

/**
 * A rebuild that has failed is tried again at once, since its slot is a gap already. So is a dead
 * node whose outdated spare cannot be spared, and keeps another from being ordered.
 */
export function cannotWaitForSpare(slot: OutdatedSlot, situation: Situation): boolean {
  if (!isToBeRebuilt(slot.outdated) || !isDownWithNoSpare(slot, situation)) return false;
  return slot.outdated.pendingRebuild !== undefined || hasReadyExcess(slot);
}

function isDownWithNoSpare(slot: OutdatedSlot, { plan, budget }: Situation): boolean {
  const { outdated } = slot;
  if (outdated.ready || hasSuccessor(slot)) return false;
  if (plan.maxSurge > 0 && isOnItsWayBack(outdated)) return false;
  return !budget.hasRoom || hasReadyExcess(slot);
}

/** It has been rebuilt, and still has time to join. */
const isOnItsWayBack = ({ pendingRebuild, phase }: Member): boolean =>
  pendingRebuild !== undefined && (phase === "provisioning" || phase === "joining");

const hasReadyExcess = ({ excess }: OutdatedSlot): boolean => excess.some(({ ready }) => ready);
