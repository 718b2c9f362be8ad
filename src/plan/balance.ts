// How many of a group's slots each of its `locations` has, and which one gives or takes the next.

import { locationOf, moveOf, replacementOf } from "./members";
import type { RunState } from "./runState";
import { membersOf, type Slot } from "./slots";
import { sortBy, type Scores } from "./sortBy";

/** Counts by location. What is in none of the group's is not counted. */
export class Tally {
  private readonly counts: Map<string, number>;

  constructor(
    readonly locations: readonly string[],
    taken: Iterable<string | undefined> = [],
  ) {
    this.counts = new Map(locations.map((location) => [location, 0]));
    for (const location of taken) this.move(undefined, location);
  }

  has(location: string | undefined): location is string {
    return location !== undefined && this.counts.has(location);
  }

  of(location: string): number {
    return this.counts.get(location) ?? 0;
  }

  move(from: string | undefined, to: string | undefined): void {
    if (this.has(from)) this.counts.set(from, this.of(from) - 1);
    if (this.has(to)) this.counts.set(to, this.of(to) + 1);
  }

  /** A tie goes to the first, as in `sharesOf`, so that the autoscaler's pools agree. */
  emptiest(among = this.locations): string | undefined {
    return sortBy(among, (location) => [this.of(location)])[0];
  }
}

/** Where the server that a slot ends up with is, or is due. */
export function locationOfSlot({
  upToDate,
  outdated,
  pendingReplacement,
}: Slot): string | undefined {
  const member = upToDate?.isSpare ? outdated : (upToDate ?? outdated);
  if (member) return locationOf(member);
  return pendingReplacement?.location ?? pendingReplacement?.preferredLocation;
}

/** The same, once it has been moved. */
export function destinationOf(slot: Slot): string | undefined {
  const move = slot.outdated && !slot.upToDate ? moveOf(slot.outdated) : undefined;
  return move?.to ?? locationOfSlot(slot);
}

/** A slot whose server is on order counts where that was ordered. */
export function tallyOf(
  locations: readonly string[],
  slots: readonly Slot[],
  { launching }: Pick<RunState, "launching">,
  whereIs: (slot: Slot) => string | undefined,
): Tally {
  return new Tally(locations, [
    ...slots.filter((slot) => !slot.launching).map(whereIs),
    ...launching.filter(({ purpose }) => purpose !== "trial").map(({ location }) => location),
  ]);
}

/**
 * The `count` slots that a shrink gives up. Of those that are the least `risk` to lose, it takes from
 * a location that the group has left, and then from the fullest. A tie goes to the last.
 */
export function takeFromFullest(
  cheapestFirst: readonly Slot[],
  count: number,
  tally: Tally,
  risk: (slot: Slot) => Scores,
): Slot[] {
  const queues = new Map<string | undefined, Slot[]>();
  // The moves were chosen among the slots that stay, and must not change which those are.
  for (const slot of sortBy(cheapestFirst, (each) => [isYetToMove(each)])) {
    const location = locationOfSlot(slot);
    const queue = queues.get(location) ?? [];
    queues.set(location, queue);
    queue.push(slot);
  }
  const rank = (slot: Slot): Scores => {
    const location = locationOfSlot(slot);
    if (!tally.has(location)) return [isYetToMove(slot), ...risk(slot), -Infinity, false, 0];
    const strandsVolume = tally.of(location) === 1 && isTiedDown(slot);
    const index = tally.locations.indexOf(location);
    return [isYetToMove(slot), ...risk(slot), -tally.of(location), strandsVolume, -index];
  };

  const taken: Slot[] = [];
  while (taken.length < count) {
    const heads = [...queues.values()].flatMap((queue) => queue[0] ?? []);
    const [next] = sortBy(heads, rank);
    if (!next) break;
    queues.get(locationOfSlot(next))?.shift();
    tally.move(locationOfSlot(next), undefined);
    taken.push(next);
  }
  return taken;
}

const isYetToMove = ({ upToDate, outdated }: Slot): boolean =>
  !upToDate && outdated !== undefined && moveOf(outdated) !== undefined;

const isTiedDown = (slot: Slot): boolean =>
  membersOf(slot).some((member) => replacementOf(member).location !== undefined);
