// Packs pods into the room that there is. It is no scheduler: it looks for any way to fit them all.

import { sortBy } from "../plan/sortBy";
import type { Needs } from "./census";
import { admits } from "./placement";
import type { PodSpec } from "./podSpec";
import { amountOf, type Resources } from "./resources";
import type { Room } from "./room";

export interface Packable {
  readonly node: string;
  readonly needs: Needs;
}

/** One node, as it fills up. */
interface Bin {
  readonly room: Room;
  readonly free: Map<string, bigint>;
}

/**
 * The pods that find no room. Of pods that are alike, those that come first get it first.
 *
 * First fit can fail where there is a way, so `successors` are also tried as a roll fills them:
 * each with the pods of one old node. A roll to nodes that are no smaller thus raises no alarm.
 */
export function leftOver<T extends Packable>(
  pods: readonly T[],
  rooms: readonly Room[],
  successors: readonly Room[] = [],
): T[] {
  const left = firstFit(pods, binsOf(rooms, pods.length));
  if (left.length === 0 || successors.every(({ count }) => count === 0)) return left;

  const bins = binsOf(rooms, pods.length);
  const empty = bins.filter(({ room }) => successors.includes(room));
  const fullestFirst = sortBy(
    groupBy(pods, ({ node }) => node),
    ({ length }) => [-length],
  );
  const rest = fullestFirst.flatMap((own) => {
    // Successors differ in their location, which a pod may ask for.
    const index = empty.findIndex(({ room }) =>
      own.every(({ needs }) => admits(room, needs.placement)),
    );
    return firstFit(own, empty.splice(Math.max(0, index), 1));
  });
  const leftByNode = firstFit(rest, bins);
  return leftByNode.length < left.length ? leftByNode : left;
}

function binsOf(rooms: readonly Room[], atMost: number): Bin[] {
  return rooms.flatMap((room) =>
    Array.from({ length: Math.min(room.count, atMost) }, () => ({
      room,
      free: new Map(room.free),
    })),
  );
}

/** The pods with the least choice go first, and then the largest. */
function firstFit<T extends Packable>(pods: readonly T[], bins: readonly Bin[]): T[] {
  const batches = groupBy(pods, ({ needs }) => needs.placement).flatMap((placedAlike) => {
    const open = binsOpenTo(placedAlike[0].needs.placement, bins);
    return groupBy(placedAlike, ({ needs }) => needs.requests).map((alike) => ({ alike, open }));
  });
  const hardestFirst = sortBy(batches, ({ alike: [{ needs }], open }) => [
    open.length,
    -Number(amountOf(needs.requests, "memory")),
    -Number(amountOf(needs.requests, "cpu")),
  ]);
  return hardestFirst.flatMap(({ alike, open }) =>
    alike.slice(fill(open, alike[0].needs.requests, alike.length)),
  );
}

function binsOpenTo(placement: PodSpec, bins: readonly Bin[]): Bin[] {
  const rooms = [...new Set(bins.map(({ room }) => room))];
  const open = new Set(rooms.filter((room) => admits(room, placement)));
  return bins.filter(({ room }) => open.has(room));
}

/** Puts up to `wanted` pods into the bins, and returns how many went in. */
function fill(bins: readonly Bin[], requests: Resources, wanted: number): number {
  const amounts = [...requests].filter(([, amount]) => amount > 0n);
  let placed = 0;
  for (const { free } of bins) {
    while (placed < wanted && amounts.every(([name, amount]) => amount <= amountOf(free, name))) {
      for (const [name, amount] of amounts) free.set(name, amountOf(free, name) - amount);
      placed++;
    }
    if (placed === wanted) break;
  }
  return placed;
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): [T, ...T[]][] {
  const groups = new Map<unknown, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}
