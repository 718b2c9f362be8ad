// A spare is ordered as the successor of a server that is to be rebuilt. Once that server is back,
// each plan lends the spare to another slot. No loan is stored: the slots that are furthest on come
// first, so the next plan, or the next run, makes the same ones.

import type { Held, Hold } from "./holds";
import { replacementOf, type Member } from "./members";
import { isAvailable, isEmptied, isRetiring } from "./phases";
import { isToBeRebuilt } from "./rebuilds";
import type { RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import { hasSuccessor, membersOf, type OutdatedSlot, type Slot } from "./slots";
import { sortBy } from "./sortBy";

/** A spare, and the member that has no further use for it. */
export interface IdleSpare {
  readonly spare: Member;
  readonly owner: Member;
}

/** These hold a whole roll, which goes on with the same spares afterwards. */
const PASSING_HOLDS: readonly Hold[] = ["paused", "back-off", "outage", "background"];

/** Lends idle spares to the slots whose rebuild is under way. Holds are decided after this. */
export function lendToBegun(slots: readonly Slot[]): { slots: Slot[]; idle: IdleSpare[] } {
  const idle = sortBy(slots.flatMap(idleSpareIn), ({ spare }) => [!isAvailable(spare)]);
  if (idle.length === 0) return { slots: [...slots], idle };

  const owners = new Set<Member | undefined>(idle.map(({ owner }) => owner));
  const freed = slots.map((slot) => (owners.has(slot.upToDate) ? withoutSpare(slot) : slot));
  const begun = freed.filter((slot) => isUnderWay(borrowerIn(slot)));
  const furthestFirst = sortBy(begun, (slot) => {
    const member = borrowerIn(slot) as Member;
    return [member.ready, !isEmptied(member), member.phase !== "draining", member.server.id];
  });
  const { loans, left } = match(idle, furthestFirst);
  return { slots: freed.map((slot) => withLoan(slot, loans.get(slot))), idle: left };
}

/**
 * Lends the remaining spares to the slots that are next. One that nobody needs goes back to its
 * own slot as the outdated member, and so leaves as carefully as any node that is replaced.
 */
export function lendToNext(
  plan: RolloutPlan,
  idle: readonly IdleSpare[],
  run: RunState,
  holdOn: (slot: OutdatedSlot) => Held | undefined,
): RolloutPlan {
  if (idle.length === 0) return plan;
  // Only a node with pods can prove a template.
  const isOnTrial = run.verifies && !run.canaryPassed;
  const next = sortBy(plan.replace, ({ outdated }) => [isOnTrial && outdated.pods === 0]);
  const later = plan.held.filter(({ hold, isExcess }) => !isExcess && PASSING_HOLDS.includes(hold));
  const { loans, left } = match(idle, [...next, ...later.map(({ slot }) => slot)]);

  const unneeded = new Map<Member | undefined, Member>(left.map((it) => [it.owner, it.spare]));
  const superseded = plan.keep.flatMap((slot): OutdatedSlot[] => {
    const spare = unneeded.get(slot.upToDate);
    return spare ? [{ ...slot, outdated: spare }] : [];
  });
  return {
    ...plan,
    keep: plan.keep.filter(({ upToDate }) => !unneeded.has(upToDate)),
    replace: [
      ...plan.replace.map((slot) => withLoan(slot, loans.get(slot))),
      ...superseded.filter((slot) => !holdOn(slot)),
    ],
    held: [
      ...plan.held.map((held) => ({ ...held, slot: withLoan(held.slot, loans.get(held.slot)) })),
      ...superseded.flatMap((slot) => holdOn(slot) ?? []),
    ],
  };
}

/**
 * A shrink deletes a live server only after its spare, which would otherwise get a slot of its own,
 * and be kept in place of an older server.
 */
export function outlastsSpare(member: Member, { remove }: RolloutPlan): boolean {
  if (member.isSpare || !member.ready) return false;
  const members = remove.map(membersOf).find((each) => each.includes(member));
  return members?.some(({ isSpare }) => isSpare) ?? false;
}

function idleSpareIn({ upToDate: owner, spare }: Slot): IdleSpare[] {
  return owner && spare && isAvailable(owner) ? [{ spare, owner }] : [];
}

const withoutSpare = (slot: Slot): Slot => ({ ...slot, spare: undefined });

/** The member that a spare would stand in for. */
function borrowerIn(slot: Slot): Member | undefined {
  const { outdated, upToDate, spare, launching, pendingReplacement } = slot;
  if (spare || launching || pendingReplacement) return undefined;
  if (outdated) return isToBeRebuilt(outdated) && !hasSuccessor(slot) ? outdated : undefined;
  return upToDate?.pendingRebuild && !isAvailable(upToDate) ? upToDate : undefined;
}

const isUnderWay = (member: Member | undefined): boolean =>
  member !== undefined && (isRetiring(member) || member.pendingRebuild !== undefined);

/** Gives each slot in turn the first spare that can take its pods. */
function match(
  idle: readonly IdleSpare[],
  slots: readonly Slot[],
): { loans: Map<Slot, Member>; left: IdleSpare[] } {
  const loans = new Map<Slot, Member>();
  const left = [...idle];
  for (const slot of slots) {
    const borrower = left.length > 0 && borrowerIn(slot);
    const found = borrower && left.find((each) => canStandIn(each, borrower));
    if (!found) continue;
    loans.set(slot, found.spare);
    left.splice(left.indexOf(found), 1);
  }
  return { loans, left };
}

/** One that had to be ordered elsewhere still serves the location that was sold out. */
function canStandIn({ spare, owner }: IdleSpare, borrower: Member): boolean {
  const isNear = ({ server }: Member): boolean =>
    server.location?.name === borrower.server.location?.name;
  return isNear(spare) || (isNear(owner) && replacementOf(borrower).location === undefined);
}

function withLoan<S extends Slot>(slot: S, spare: Member | undefined): S {
  if (!spare) return slot;
  return slot.outdated ? { ...slot, upToDate: spare, hasLoan: true } : { ...slot, spare };
}
