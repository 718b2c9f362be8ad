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

/** With a surge, nothing is drained for a rebuild until a spare has joined, or none can. */
export function awaitsSpare(slot: OutdatedSlot, situation: Situation): boolean {
  const { outdated, upToDate } = slot;
  if (!isToBeRebuilt(outdated) || isTerminating(outdated) || isAvailable(upToDate)) return false;
  const { plan, run } = situation;
  return plan.maxSurge > 0 && !run.canaryJoined && !isDownWithNoSpare(slot, situation);
}

/**
 * The servers that an earlier run has shut down for a template that no spare now vouches for, as
 * after a further change. They are started again, once, since their disks may well be intact.
 */
export function stoppedWithNoSpare({ replace, maxSurge }: RolloutPlan, run: RunState): Member[] {
  if (maxSurge === 0 || run.canaryJoined || run.windingDown) return [];
  return replace
    .filter(({ outdated, upToDate }) => isToBeRebuilt(outdated) && !isAvailable(upToDate))
    .map(({ outdated }) => outdated)
    .filter(({ phase, isUnattended }) => phase === "stopping" || isUnattended);
}

/**
 * A rebuild that has failed is tried again at once, since its slot is a gap already. So is a dead
 * node whose outdated spare cannot be spared, and keeps another from being ordered.
 */
export function cannotWaitForSpare(slot: OutdatedSlot, situation: Situation): boolean {
  if (!isToBeRebuilt(slot.outdated) || !isDownWithNoSpare(slot, situation)) return false;
  return slot.outdated.pendingRebuild !== undefined || hasReadyExcess(slot);
}

const isDownWithNoSpare = (slot: OutdatedSlot, { budget }: Situation): boolean =>
  !slot.outdated.ready && !hasSuccessor(slot) && (!budget.hasRoom || hasReadyExcess(slot));

const hasReadyExcess = ({ excess }: OutdatedSlot): boolean => excess.some(({ ready }) => ready);
