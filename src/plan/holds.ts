// Why a server that should go stays for now.

import { hasLocalVolumes, isProtected, type Member } from "./members";
import { hasDied } from "./outage";
import { hasNowhereToGo } from "./ownNode";
import { isAvailable, isRetiring, isTerminating } from "./phases";
import { isDrift, type ReplacementReason } from "./reasons";
import { hasRebuildProtection, isToBeRebuilt } from "./rebuilds";
import type { Deferral, RunState } from "./runState";
import { hasSuccessor, isAwayForRebuild, type OutdatedSlot, type Slot } from "./slots";

/** `lastRollout` stores these words. */
export type Hold =
  | Deferral
  | "paused"
  | "run limit"
  | "delete protection"
  | "rebuild protection"
  | "local volume"
  | "volume"
  | "scale-down"
  | "rollback"
  | "outage"
  | "reset"
  | "own node";

export interface Held {
  readonly slot: Slot;
  readonly member: Member;
  readonly hold: Hold;
  /** It is above `maxSize`. */
  readonly isSurplus?: boolean;
  /** It is one of its slot's `excess`, and the slot has a place of its own in the plan. */
  readonly isExcess?: boolean;
  /** It is held by `hcloud-nodegroup pause`, which may come and go in the middle of a run. */
  readonly isPausedByCommand?: boolean;
}

/** A group's `rollingUpdate`, with its limits worked out. */
export interface Policy {
  readonly paused: boolean;
  readonly maxReplacements?: number;
  readonly maxSurge: number;
}

export const hasBegun = (slot: OutdatedSlot, run: RunState): boolean =>
  (hasSuccessor(slot) && !slot.hasLoan) ||
  isRetiring(slot.outdated) ||
  isAwayForRebuild(slot.outdated) ||
  Boolean(slot.outdated.isSpare) ||
  run.begun.has(slot.outdated.server.id);

/** What keeps a slot's outdated member, once the run has taken on `ahead` other replacements. */
export function holdOn(
  slot: OutdatedSlot,
  { paused, maxReplacements = Infinity, maxSurge }: Policy,
  run: RunState,
  ahead: number,
): Hold | undefined {
  const { outdated } = slot;
  if (outdated.phase === "rebuilding" && !outdated.isUnattended) return undefined;
  // A rebuild takes the user data, just as a launch does.
  const cannotRebuild = run.cannotLaunch && isToBeRebuilt(outdated);
  if (!paused && awaitsReset(slot, run)) return "reset";
  if (hasRebuildProtection(outdated) && isToBeRebuilt(outdated)) return "rebuild protection";
  if (isProtected(outdated)) return "delete protection";
  if ((paused && !isTerminating(outdated)) || stopsForPause(slot, run)) return "paused";
  if (hasLocalVolumes(outdated)) return "local volume";
  if (isTerminating(outdated)) return cannotRebuild ? "back-off" : undefined;
  if (run.rollingBack) return "rollback";
  if (outdated.scalingDown) return "scale-down";
  const mustGoFirst = !hasSuccessor(slot) && Math.min(maxSurge, run.surgeLimit) === 0;
  if (mustGoFirst && hasNowhereToGo(outdated, run)) return "own node";
  // What has failed is not taken up again at once, although it has begun.
  if (run.deferral === "back-off" && isDeferred(outdated, run)) return "back-off";
  if (!hasBegun(slot, run)) {
    if (isDeferred(outdated, run)) return run.deferral;
    if (ahead >= maxReplacements) return "maxReplacements";
    if (ahead >= run.replacementLimit) return "run limit";
  }
  if (outdated.outage) return "outage";
  if (outdated.isPinned) return "volume";
  return cannotRebuild || (run.cannotLaunch && !isAvailable(slot.upToDate))
    ? "back-off"
    : undefined;
}

/** A reset keeps the disk, so it serves a member that may not go. One that goes anyway needs none. */
function awaitsReset(slot: OutdatedSlot, run: RunState): boolean {
  const { outdated } = slot;
  if (outdated.reset !== "due" && outdated.reset !== "awaited") return false;
  if (run.paused || run.rollingBack || outdated.outage) return false;
  if (outdated.scalingDown || isRetiring(outdated)) return false;
  if (isProtected(outdated) || hasLocalVolumes(outdated) || outdated.isPinned) return true;
  const reasons = outdated.reasons.filter(({ kind }) => kind !== "unhealthy");
  const wouldStay = run.cannotLaunch || isDeferred({ ...outdated, reasons }, run);
  return !hasBegun(slot, run) && (reasons.length === 0 || wouldStay);
}

/** Nothing is wrong with the node, so its replacement can wait. */
export const isPlanned = (reason: ReplacementReason): boolean =>
  isDrift(reason) || reason.kind === "expired" || reason.kind === "marked";

export const hasOnlyPlannedReasons = ({ reasons }: Member): boolean => reasons.every(isPlanned);

function isDeferred({ reasons, node, server }: Member, { deferral }: RunState): boolean {
  if (!deferral) return false;
  // A mark and an `up` are how a person repairs a dead node before `repairAfter`.
  const isDead = hasDied(node) || server.status === "off";
  const isMarked = reasons.some(({ kind }) => kind === "marked");
  if (deferral === "background" && isDead && isMarked) return false;
  return reasons.every(deferral === "maxReplacements" ? isDrift : isPlanned);
}

/**
 * The safe point. A shutdown is finished, and so is a rollback. An emptied node stays cordoned until
 * its pods have been judged, unless they need it back or it would have to go first.
 */
function stopsForPause({ outdated, upToDate }: OutdatedSlot, run: RunState): boolean {
  if (!run.paused || run.rollingBack || isTerminating(outdated)) return false;
  const canWait = isAvailable(upToDate) && !run.inTheWay.has(outdated.server.id);
  return !(outdated.phase === "verifying" && canWait);
}
