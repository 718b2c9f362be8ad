// Which servers move when a location is added. Nothing else moves one: imbalance is not drift.

import type { Group, GroupRecord } from "../model/groupRecord";
import { Label } from "../model/keys";
import { locationsIn } from "../model/locations";
import { locationOfSlot, tallyOf, type Tally } from "./balance";
import {
  hasLocalVolumes,
  isGivenUp,
  isProtected,
  isUpToDate,
  locationOf,
  moveOf,
  replacementOf,
  type Member,
} from "./members";
import { isRetiring } from "./phases";
import type { Move } from "./reasons";
import { isToBeRebuilt, withSpares } from "./rebuilds";
import { membersIn, planRollout, slotsOf, stayingSlots, type RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import { membersOf, type Slot } from "./slots";
import { sortBy, type Scores } from "./sortBy";

type Rebalancing = Pick<GroupRecord, "settings" | "pendingReplacements" | "rebalancing">;

/** The `rebalancing` of a group's next record. An added location opens all of them to moves. */
export function nextRebalancing(
  { locations }: Group["settings"],
  previous: GroupRecord | undefined,
): GroupRecord["rebalancing"] {
  if (!locations || !previous) return undefined;
  const before = locationsIn(previous.settings);
  if (locations.length > 1 && locations.some((each) => !before.includes(each))) return locations;
  return previous.rebalancing?.filter((each) => locations.includes(each));
}

/** A slot that has a server in one of the group's locations. */
interface Candidate {
  readonly slot: Slot;
  /** The oldest of its members. */
  readonly holder: Member;
  readonly from: string;
  /** Where its successor is, or has been ordered. */
  readonly successorIn?: string;
  /** That successor is for a move, and no fallback or spare. */
  readonly hasBegunMove: boolean;
}

/**
 * Gives the reason `balance` to the fewest members that bring the counts within one of each other.
 * `created` are the run's own servers, which it does not replace again.
 */
export function withMoves(
  members: Member[],
  record: Rebalancing,
  run: RunState,
  created: readonly { readonly id: number }[] = [],
): Member[] {
  const { moves } = planMoves(members, record, run, created);
  if (moves.size === 0) return members;
  const withMove = (member: Member): Member => {
    const move = moves.get(member.server.id);
    return move ? { ...member, reasons: [...member.reasons, move] } : member;
  };
  return withSpares(members.map(withMove));
}

/** The members that keep the locations uneven, because they cannot move. */
export const unmovable = (members: Member[], record: Rebalancing, run: RunState): Member[] =>
  planMoves(members, record, run, []).stuck;

function planMoves(
  members: readonly Member[],
  { settings, pendingReplacements, rebalancing }: Rebalancing,
  run: RunState,
  created: readonly { readonly id: number }[],
): { moves: Map<number, Move>; stuck: Member[] } {
  const { locations } = settings;
  const moves = new Map<number, Move>();
  if (!locations || !rebalancing) return { moves, stuck: [] };
  // Until its predecessor has its reason, the successor of a move looks like a spare to lend out.
  const unlent = members.map((each) => (each.isSpare ? { ...each, isSpare: false } : each));
  const plan = planRollout(settings, unlent, pendingReplacements, run);
  const slots = stayingSlots(plan);
  const candidates = slots.flatMap((slot) => candidateIn(slot, locations, run) ?? []);
  const tally = tallyBeforeMoves(locations, slots, candidates, run);
  // The servers that the group is getting anyway fill the emptiest locations first.
  const unplaced = slots.filter((slot) => isUnplaced(slot, tally)).length + plan.missing;
  for (let each = 0; each < unplaced; each++) {
    tally.move(undefined, tally.emptiest(rebalancing) ?? tally.emptiest());
  }

  for (const { holder, from, successorIn: to, hasBegunMove } of candidates) {
    if (to === from || !tally.has(to)) continue;
    const isMove = hasBegunMove && mayMove(holder) && evensOut(tally, from, to);
    if (isMove) moves.set(holder.server.id, { kind: "balance", from, to });
    if (isMove || isReplacedAnyway(holder)) tally.move(from, to);
  }

  const own = new Set(created.map(({ id }) => id));
  const movable = candidates.filter(
    ({ slot, holder, from, successorIn = from }) =>
      successorIn === from &&
      !slot.launching &&
      !holder.pendingRebuild &&
      holder.phase !== "rebuilding" &&
      membersOf(slot).every((each) => isGivenUp(each) || !own.has(each.server.id)) &&
      membersOf(slot).every(mayMove),
  );
  for (const [{ slot, from }, to] of chooseMoves(movable, tally, rebalancing)) {
    // A successor that an earlier run has put beside it is in the wrong place too.
    const going = membersOf(slot).filter((each) => locationOf(each) === from && !isGivenUp(each));
    for (const member of going) moves.set(member.server.id, { kind: "balance", from, to });
  }

  const emptiest = tally.emptiest(rebalancing);
  const stuck = candidates
    .filter(({ holder, from }) => emptiest && evensOut(tally, from, emptiest) && !mayMove(holder))
    .map(({ holder }) => holder);
  return { moves, stuck };
}

/** Whether no server is left to move, and none is in the middle of a replacement that could hide one. */
export function isRebalanced(plan: RolloutPlan): boolean {
  const isAtRest = (slot: Slot): boolean => {
    // One that nothing needs but that is protected may stay for good.
    const lingering = slot.excess.filter(isProtected).length;
    return !slot.launching && !slot.pendingReplacement && membersOf(slot).length - lingering === 1;
  };
  return slotsOf(plan).every(isAtRest) && !membersIn(plan).some(moveOf);
}

function candidateIn(
  slot: Slot,
  locations: readonly string[],
  { launching }: RunState,
): Candidate | undefined {
  const usable = membersOf(slot).filter((member) => !isGivenUp(member));
  const [holder, ...later] = sortBy(usable, ({ server }) => [server.id]);
  const from = holder && locationOf(holder);
  if (!holder || !from || !locations.includes(from) || slot.pendingReplacement) return undefined;
  const successor = later.findLast(isUpToDate);
  const order = launching.find(({ predecessor }) => predecessor?.serverId === holder.server.id);
  const successorIn = successor ? locationOf(successor) : order?.location;
  const movedFrom = successor ? successor.server.labels[Label.movedFrom] : order?.movedFrom;
  return { slot, holder, from, successorIn, hasBegunMove: movedFrom === from };
}

/** Each candidate counts where its holder is, wherever its successor may be. */
function tallyBeforeMoves(
  locations: readonly string[],
  slots: readonly Slot[],
  candidates: readonly Candidate[],
  { launching }: RunState,
): Tally {
  const counted = new Set(candidates.map(({ slot }) => slot));
  const holders = new Set<unknown>(candidates.map(({ holder }) => holder.server.id));
  const tally = tallyOf(
    locations,
    slots.filter((slot) => !counted.has(slot)),
    { launching: launching.filter(({ predecessor }) => !holders.has(predecessor?.serverId)) },
    locationOfSlot,
  );
  for (const { from } of candidates) tally.move(undefined, from);
  return tally;
}

/** It is due a server, which may go anywhere. */
const isUnplaced = (slot: Slot, tally: Tally): boolean =>
  !slot.launching && !tally.has(locationOfSlot(slot)) && membersOf(slot).every(mayMove);

const mayMove = (member: Member): boolean =>
  !isProtected(member) && !hasLocalVolumes(member) && !replacementOf(member).location;

const isReplacedAnyway = (member: Member): boolean => !isUpToDate(member) && !isToBeRebuilt(member);

const evensOut = (tally: Tally, from: string, to: string): boolean =>
  tally.of(from) - tally.of(to) > 1;

/**
 * What has begun goes on. The newest go before the oldest, which may be on an earlier price. Pods do
 * not count, since they come and go, and a preview must name the servers that a run will move.
 */
function costOfMoving({ holder, successorIn }: Candidate): Scores {
  return [
    successorIn !== undefined,
    holder.scalingDown,
    !(isRetiring(holder) && isUpToDate(holder)),
    !isReplacedAnyway(holder),
    -holder.server.id,
  ];
}

/** From the fullest location to the emptiest, for as long as that evens them out. */
function* chooseMoves(
  movable: readonly Candidate[],
  tally: Tally,
  open: readonly string[],
): Generator<[Candidate, string]> {
  const cheapestFirst = sortBy(movable, costOfMoving);
  const queues = new Map(
    tally.locations.map((name) => [name, cheapestFirst.filter(({ from }) => from === name)]),
  );
  for (;;) {
    const heads = [...queues.values()].flatMap((queue) => queue[0] ?? []);
    const [next] = sortBy(heads, (each) => [-tally.of(each.from), ...costOfMoving(each)]);
    const to = tally.emptiest(open);
    if (!next || !to || !evensOut(tally, next.from, to)) return;
    queues.get(next.from)?.shift();
    tally.move(next.from, to);
    yield [next, to];
  }
}
