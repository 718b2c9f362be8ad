import { Label } from "../model/keys";
import type { Debt } from "../model/groupRecord";
import type { Amount, GroupSettings } from "../model/types";
import type { Member } from "./members";
import { findSlots, isTrial, membersOf, sortBy, type Slot } from "./slots";

/** Why a server that should go stays for now. */
export type Hold = "paused" | "maxReplacements" | "delete protection" | "scale-down";

/** What is to become of each slot. The preview describes it, and the loop steps toward it. */
export interface Roll {
  /** The number of slots, raised to `minSize` and cut to `maxSize`. */
  readonly target: number;
  readonly maxSurge: number;
  readonly maxUnavailable: number;
  /** Slots that have nothing to replace, although one may be yet to fill. */
  readonly keep: readonly Slot[];
  /** Slots whose old member goes in this run, in order. */
  readonly replace: readonly Slot[];
  /** Slots above `maxSize`, which go whole. */
  readonly remove: readonly Slot[];
  readonly held: readonly { readonly slot: Slot; readonly member: Member; readonly hold: Hold }[];
  /** Slots to add to reach `minSize`. */
  readonly missing: number;
  /** Throwaway servers, which are in no slot. */
  readonly trials: readonly Member[];
  /** A throwaway takes the room of the surge, or that which the group may grow into. */
  readonly hasRoomForTrial: boolean;
}

/** What a run has under way. A preview has nothing. */
export interface UnderWay {
  /** For each server being requested, the id of its predecessor, if it has one. */
  readonly launching: readonly (number | undefined)[];
  /** The servers whose replacement this run has begun, gone ones too. */
  readonly begun: ReadonlySet<number>;
  readonly replacementLimit: number;
}

type Sizing = Pick<GroupSettings, "minSize" | "maxSize" | "rollingUpdate">;

export const isProtected = ({ server }: Member): boolean => server.protection?.delete ?? false;

/** Past this point a server is drained and told to shut down, and nothing calls it back. */
export const isDoomed = ({ stage }: Member): boolean =>
  stage === "stopping" || stage === "removing";

/** Whether the autoscaler can have the group as a pool that grows. */
export function mayGrow({ minSize, maxSize }: Pick<Sizing, "minSize" | "maxSize">): boolean {
  return maxSize !== undefined && maxSize > minSize;
}

/** Percentages round as a Deployment's do, and never leave a roll with no room at all. */
export function budgetFor(
  { maxSurge, maxUnavailable }: Pick<Sizing["rollingUpdate"], "maxSurge" | "maxUnavailable">,
  target: number,
): Pick<Roll, "maxSurge" | "maxUnavailable"> {
  const count = (amount: Amount, round: (x: number) => number): number =>
    "count" in amount ? amount.count : round((amount.percent * target) / 100);
  const surge = count(maxSurge, Math.ceil);
  const unavailable = count(maxUnavailable, Math.floor);
  return { maxSurge: surge, maxUnavailable: surge === 0 ? Math.max(1, unavailable) : unavailable };
}

export function planRoll(
  settings: Sizing,
  members: readonly Member[],
  owed: readonly Debt[],
  underWay?: UnderWay,
): Roll {
  const { minSize, maxSize = Infinity, rollingUpdate } = settings;
  const regular = members.filter((member) => !isTrial(member));
  const slots = findSlots(regular, owed, underWay?.launching ?? []);
  const target = Math.min(Math.max(slots.length, minSize), maxSize);
  const surplus = new Set(
    slots.length > target ? sortBy(slots, surplusOrder).slice(0, slots.length - target) : [],
  );

  const held: Roll["held"][number][] = [];
  const remove = [...surplus].filter((slot) => {
    const member = membersOf(slot).find(isProtected);
    if (member) held.push({ slot, member, hold: "delete protection" });
    return !member;
  });

  const staying = slots.filter((slot) => !surplus.has(slot));
  const outdated = staying.filter((slot): slot is Slot & { old: Member } => slot.old !== undefined);
  const limit = Math.min(
    rollingUpdate.maxReplacements ?? Infinity,
    underWay?.replacementLimit ?? Infinity,
  );
  const counted = new Set(underWay?.begun);
  const isBegun = ({ old, fresh, launching }: Slot & { old: Member }): boolean =>
    fresh !== undefined || launching || old.stage !== "active" || counted.has(old.server.id);
  const holdOn = (slot: Slot & { old: Member }): Hold | undefined => {
    if (isProtected(slot.old)) return "delete protection";
    if (isDoomed(slot.old)) return undefined;
    if (rollingUpdate.paused) return "paused";
    if (slot.old.scalingDown) return "scale-down";
    return isBegun(slot) || counted.size < limit ? undefined : "maxReplacements";
  };
  // What has begun finishes first. Then broken nodes go, then the emptiest.
  const queue = sortBy(outdated, (slot) => {
    const { ready, pods, server } = slot.old;
    return [!isBegun(slot), ready, pods, server.id];
  });
  const replace = queue.filter((slot) => {
    const hold = holdOn(slot);
    if (hold) held.push({ slot, member: slot.old, hold });
    else counted.add(slot.old.server.id);
    return !hold;
  });

  const window = budgetFor(rollingUpdate, target);
  return {
    target,
    ...window,
    hasRoomForTrial: regular.length < Math.max(target + window.maxSurge, maxSize),
    keep: staying.filter((slot) => !slot.old),
    replace,
    remove,
    held,
    missing: Math.max(0, target - slots.length),
    trials: members.filter(isTrial),
  };
}

/** Gives up first what costs least: a slot that is going anyway, is broken, or is outdated. */
function surplusOrder(slot: Slot): (number | boolean)[] {
  const members = membersOf(slot);
  return [
    slot.launching || members.some(isProtected),
    members.some(({ stage, scalingDown }) => stage === "active" && !scalingDown),
    members.some(({ ready }) => ready),
    slot.fresh !== undefined,
    members.reduce((sum, { pods }) => sum + pods, 0),
    -(members[0]?.server.id ?? 0),
  ];
}

/** Every slot of a roll, whatever becomes of it. */
export function slotsOf({ keep, replace, remove, held }: Roll): Slot[] {
  return [...keep, ...replace, ...remove, ...held.map(({ slot }) => slot)];
}

/** The members that go whatever else happens: the surplus, junk, and trials that are over. */
export function spareMembers(roll: Roll, isAwaited: (member: Member) => boolean): Member[] {
  const junk = slotsOf(roll).flatMap((slot) =>
    roll.remove.includes(slot) ? membersOf(slot) : slot.junk,
  );
  return [...junk, ...roll.trials.filter((trial) => !isAwaited(trial))].filter(
    (member) => !isProtected(member),
  );
}

/** A killed run's servers, which the next one waits for. The autoscaler's are its own affair. */
export function stillToJoin(roll: Roll, skipAwait: boolean): Member[] {
  return roll.keep.flatMap(({ fresh, debt }) => {
    if (!fresh || fresh.serving) return [];
    const isOurs = fresh.joining && fresh.server.labels[Label.origin] === "pulumi";
    return debt || (isOurs && !skipAwait) ? [fresh] : [];
  });
}

/** A debt is settled when its successor serves, its slot is cut, or its server stays after all. */
export function settledDebts(roll: Roll, owed: readonly Debt[]): Debt[] {
  if (owed.length === 0) return [];
  const standing = new Set<number | undefined>();
  for (const slot of slotsOf(roll)) {
    const members = membersOf(slot);
    // A debt is recorded just before its server is deleted.
    for (const { stage, server } of members) if (stage === "removing") standing.add(server.id);
    const settled = roll.remove.includes(slot) || members.some(({ serving }) => serving);
    if (!settled) standing.add(slot.debt?.serverId);
  }
  return owed.filter(({ serverId }) => !standing.has(serverId));
}
