// What is to become of each slot. The preview describes this plan, and a run steps toward it.

import type { PendingReplacement } from "../model/groupRecord";
import { Label } from "../model/keys";
import type { GroupSettings } from "../model/types";
import { locationOfSlot, takeFromFullest, tallyOf } from "./balance";
import { settleHeldSlot } from "./heldSlots";
import { hasBegun, holdOn, type Held, type Policy } from "./holds";
import type { LocalData } from "./localVolumes";
import {
  hasLocalVolumes,
  isFailedCanary,
  isGivenUp,
  isProtected,
  isRegular,
  isTrial,
  isUpToDate,
  locationOf,
  type Member,
  type Outage,
} from "./members";
import { isOwnNode } from "./ownNode";
import { isAvailable, isRetiring, isTerminating } from "./phases";
import type { RemovalReason } from "./reasons";
import { hasUnconfirmedRebuild, isToBeRebuilt } from "./rebuilds";
import { knowsItsCluster, type RunState } from "./runState";
import { limitsFor, type Limits } from "./size";
import {
  findSlots,
  hasSuccessor,
  isAwayForRebuild,
  isGap,
  membersOf,
  type OutdatedSlot,
  type Slot,
} from "./slots";
import { sortBy, type Scores } from "./sortBy";
import { lendToBegun, lendToNext } from "./spares";
import { hasBeenRebuilt } from "./time";

export interface RolloutPlan extends Limits {
  /** The number of slots, raised to `minSize` and cut to `maxSize`. */
  readonly target: number;
  /** Slots that have nothing to replace, although one may be yet to fill. */
  readonly keep: readonly Slot[];
  /** Slots whose outdated member goes in this run, in order. */
  readonly replace: readonly OutdatedSlot[];
  /** Slots above `maxSize`, which go whole. */
  readonly remove: readonly Slot[];
  readonly held: readonly Held[];
  /** Slots to add to reach `minSize`. */
  readonly missing: number;
  /** Throwaway servers, and the failed canaries that are not `kept` any longer. They are in no slot. */
  readonly trials: readonly Member[];
  /** Failed canaries that stay until the next `up`. They take up neither a slot nor the surge. */
  readonly kept: readonly Member[];
  /** A throwaway takes the room of the surge, or that which the group may grow into. */
  readonly hasRoomForTrial: boolean;
  /** The slots that are missing or yet to fill stay so in this run. */
  readonly cannotLaunch?: boolean;
  /** Set if the group is spread over these. */
  readonly locations?: readonly string[];
}

type Sizing = Pick<GroupSettings, "minSize" | "maxSize" | "rollingUpdate" | "locations">;

export function planRollout(
  { minSize, maxSize = Infinity, rollingUpdate, locations }: Sizing,
  members: readonly Member[],
  pendingReplacements: readonly PendingReplacement[],
  run: RunState,
): RolloutPlan {
  const regular = members.filter(isRegular);
  // Its Node may be in the saved cluster, where this run could not drain it.
  const mayBeElsewhere = ({ node }: Member): boolean => !node && !knowsItsCluster(run);
  const isKept = (member: Member): boolean =>
    isFailedCanary(member) &&
    (!run.isUp || member.server.id === run.keptCanary || mayBeElsewhere(member));
  const launching = run.launching.filter(({ purpose }) => purpose !== "trial");
  const slots = findSlots(regular, pendingReplacements, { ...run, launching }).flatMap((slot) =>
    settleHeldSlot(slot, rollingUpdate.paused || run.paused),
  );
  const target = Math.min(Math.max(slots.length, minSize), maxSize);
  const limits = limitsFor(rollingUpdate, target);

  const surplus = chooseSurplus(slots, target, run, locations);
  const { slots: staying, idle } = lendToBegun(slots.filter((slot) => !surplus.has(slot)));
  const outdated = staying.filter((slot): slot is OutdatedSlot => slot.outdated !== undefined);
  const removals = planRemovals(surplus);
  const policy = { ...rollingUpdate, ...limits };
  const replacements = planReplacements(outdated, policy, run);

  const plan = {
    target,
    ...limits,
    keep: staying.filter((slot) => !slot.outdated),
    replace: replacements.going,
    remove: removals.going,
    held: [
      ...removals.held.map((held) => ({ ...held, isSurplus: true })),
      ...replacements.held,
      ...(run.paused
        ? slots.filter((slot) => !removals.going.includes(slot)).flatMap(pauseExcess)
        : []),
    ],
    missing: Math.max(0, target - slots.length),
    trials: members.filter((member) => !isRegular(member) && !isKept(member)),
    kept: members.filter(isKept),
    hasRoomForTrial: regular.length < Math.max(target + limits.maxSurge, maxSize),
    ...(run.cannotLaunch && { cannotLaunch: true }),
    ...(locations && { locations }),
  };
  return lendToNext(plan, idle, run, (slot) => heldIn(slot, policy, run, 0));
}

/** Gives up first what costs least: a slot that is going anyway, is broken, or is outdated. */
function chooseSurplus(
  slots: readonly Slot[],
  target: number,
  run: RunState,
  locations: Sizing["locations"],
): Set<Slot> {
  if (slots.length <= target) return new Set();
  // After a revert, a good server is cordoned only because of the roll that has been called off.
  const isRevert = slots.flatMap(membersOf).some(({ isReverted }) => isReverted);
  const isGoing = (member: Member): boolean =>
    member.scalingDown ||
    (isRetiring(member) && !(isRevert && member.phase === "waitingToDrain" && isUpToDate(member)));
  const risk = (slot: Slot): Scores => {
    const members = membersOf(slot);
    // With a held node that is down among those that stay, the group could spare no other.
    const servesItsData = members.some((member) => hasLocalVolumes(member) && member.ready);
    return [
      slot.launching || members.some(isProtected) || servesItsData,
      !members.every(isGoing),
      members.some(({ ready }) => ready),
      members.some(hasLocalVolumes),
      members.some((member) => isOwnNode(member, run)),
    ];
  };
  const cheapestFirst = sortBy(slots, (slot) => {
    const members = membersOf(slot);
    return [
      ...risk(slot),
      slot.upToDate !== undefined,
      members.some(hasLocalVolumes) ? 0 : members.reduce((sum, { pods }) => sum + pods, 0),
      -(members[0]?.server.id ?? 0),
    ];
  });
  const count = slots.length - target;
  if (!locations) return new Set(cheapestFirst.slice(0, count));
  const tally = tallyOf(locations, slots, run, locationOfSlot);
  return new Set(takeFromFullest(cheapestFirst, count, tally, risk));
}

interface Verdicts<S extends Slot> {
  readonly going: S[];
  readonly held: Held[];
}

function planRemovals(surplus: Iterable<Slot>): Verdicts<Slot> {
  const verdicts: Verdicts<Slot> = { going: [], held: [] };
  for (const slot of surplus) {
    const member = membersOf(slot).find(isProtected);
    const withData = membersOf(slot).find(hasLocalVolumes);
    if (member) verdicts.held.push({ slot, member, hold: "delete protection" });
    else if (withData) verdicts.held.push({ slot, member: withData, hold: "local volume" });
    else verdicts.going.push(slot);
  }
  return verdicts;
}

function planReplacements(
  slots: readonly OutdatedSlot[],
  policy: Policy,
  run: RunState,
): Verdicts<OutdatedSlot> {
  const counted = new Set(run.begun);

  // What has begun finishes first. Then broken nodes go, then those whose unready pods may be using
  // up a budget, then the emptiest. The run's own goes last, so that it is evicted only once.
  // A location in which successors fail holds up no other.
  const queue = sortBy(slots, (slot) => {
    const { ready, unreadyPods, pods, server } = slot.outdated;
    return [
      !hasBegun(slot, run),
      run.failingIn?.has(locationOf(slot.outdated) ?? "") ?? false,
      isOwnNode(slot.outdated, run),
      ready,
      !unreadyPods,
      pods,
      server.id,
    ];
  });
  const verdicts: Verdicts<OutdatedSlot> = { going: [], held: [] };
  for (const slot of queue) {
    const held = heldIn(slot, policy, run, counted.size);
    if (held) {
      verdicts.held.push(held);
    } else {
      verdicts.going.push(slot);
      if (!slot.outdated.isSpare) counted.add(slot.outdated.server.id);
    }
  }
  return verdicts;
}

function heldIn(
  slot: OutdatedSlot,
  policy: Policy,
  run: RunState,
  ahead: number,
): Held | undefined {
  const hold = holdOn(slot, policy, run, ahead);
  const byCommand = hold === "paused" && run.paused && { isPausedByCommand: true };
  return hold && { slot, member: slot.outdated, hold, ...byCommand };
}

/** Whether an excess member serves, and goes only to settle an unfinished replacement. */
export const isLeftByRoll = (member: Member): boolean =>
  member.ready && !isGivenUp(member) && !isTerminating(member) && mayGo(member);

const mayGo = (member: Member): boolean => !isProtected(member) && !hasLocalVolumes(member);

const pauseExcess = (slot: Slot): Held[] =>
  slot.excess
    .filter(isLeftByRoll)
    .map((member) => ({ slot, member, hold: "paused", isExcess: true, isPausedByCommand: true }));

/** What `hcloud-nodegroup pause` holds. */
export function pausedByCommand({ held }: RolloutPlan): Held[] {
  return held.filter(({ isPausedByCommand }) => isPausedByCommand);
}

/** Every slot of a plan, whatever becomes of it. */
export function slotsOf({ keep, replace, remove, held }: RolloutPlan): Slot[] {
  const heldSlots = held.filter(({ isExcess }) => !isExcess).map(({ slot }) => slot);
  return [...keep, ...replace, ...remove, ...heldSlots];
}

/** Those of them that no shrink takes. */
export function stayingSlots(plan: RolloutPlan): Slot[] {
  const surplus = new Set(plan.remove);
  return slotsOf(plan).filter((slot) => !surplus.has(slot));
}

/** Every member that is in a slot. It runs at each step, and `flatMap` is several times slower. */
export function membersIn(plan: RolloutPlan): Member[] {
  const members: Member[] = [];
  for (const slot of slotsOf(plan)) members.push(...membersOf(slot));
  return members;
}

/** The members that go with no successor: the surplus, the excess, and trials that are over. */
export function unneededMembers(plan: RolloutPlan, awaited?: ReadonlySet<number>): Member[] {
  const surplus = new Set(plan.remove);
  const paused = new Set(pausedByCommand(plan).map(({ member }) => member));
  return [
    ...slotsOf(plan)
      .filter((slot) => surplus.has(slot) || slot.excess.length > 0)
      .flatMap((slot) => (surplus.has(slot) ? membersOf(slot) : slot.excess)),
    ...plan.trials.filter(({ server }) => !awaited?.has(server.id)),
  ].filter((member) => mayGo(member) && !paused.has(member));
}

/**
 * The members whose drain counted on a successor that has since failed or is outdated. They serve
 * meanwhile. Where the group may be a node short, they do so only to take a successor's pods back.
 */
export function reprievedMembers(plan: RolloutPlan): Member[] {
  const { replace, maxUnavailable } = plan;
  const hasLostSuccessor = (slot: Slot): boolean =>
    maxUnavailable > 0
      ? slot.excess.some(({ ready }) => ready)
      : hasSuccessor(slot) || slot.excess.length > 0;
  // A spare that was on loan leaves from its own slot.
  const hasLostSpare = ({ outdated }: OutdatedSlot): boolean =>
    outdated.ready &&
    (maxUnavailable === 0 || unneededMembers(plan).some(({ isSpare, ready }) => isSpare && ready));
  return replace
    .filter(isGap)
    .filter((slot) => (isToBeRebuilt(slot.outdated) ? hasLostSpare(slot) : hasLostSuccessor(slot)))
    .map(({ outdated }) => outdated);
}

/** A member's part in an unfinished replacement, when the other one has been chosen to hold the slot. */
export function partInEarlierRoll(
  member: Member,
  plan: RolloutPlan,
): "predecessor" | "successor" | undefined {
  const holder = slotsOf(plan).find(({ excess }) => excess.includes(member))?.outdated;
  if (!holder) return undefined;
  return member.server.id < holder.server.id ? "predecessor" : "successor";
}

/** The successors that a rollback removes: those whose predecessor can serve again. */
export function rolledBackMembers({ held }: RolloutPlan): Member[] {
  return held
    .filter(
      ({ hold, member }) => hold === "rollback" && member.ready && member.phase !== "draining",
    )
    .flatMap(({ slot, member }) =>
      membersOf(slot).filter(
        (each) => each.server.id > member.server.id || (each.isSpare && !member.isSpare),
      ),
    )
    .filter((member) => !isGivenUp(member) && !hasBeenRebuilt(member.server));
}

/** The successor that a rollback blames, which is the first that stands beside a live node. */
export function canaryIn({ replace }: RolloutPlan): Member | undefined {
  const successors = replace.flatMap(({ upToDate, outdated }) =>
    upToDate && outdated.ready && upToDate.server.id > outdated.server.id ? [upToDate] : [],
  );
  return sortBy(successors.filter(mayGo), ({ server }) => [server.id])[0];
}

/** The failed canaries that an `up` would remove, were they not held. */
export const heldCanaries = ({ trials }: RolloutPlan): Member[] =>
  trials.filter((member) => isFailedCanary(member) && !mayGo(member));

/** The members whose drain should not go on, because the roll is rolled back or held. */
export function interruptedMembers({ held }: RolloutPlan): Member[] {
  return held
    .filter(
      ({ hold, member }) =>
        member.phase === "draining" &&
        (hold === "rollback" || hold === "outage" || hold === "paused"),
    )
    .map(({ member }) => member);
}

/** The outage for which a plan holds members, if it does. */
export function outageIn({ held }: RolloutPlan): Outage | undefined {
  return held.find(({ hold }) => hold === "outage")?.member.outage;
}

/** Every member that a plan deletes or rebuilds. */
export function goingMembers(plan: RolloutPlan): Set<Member> {
  return new Set([...unneededMembers(plan), ...plan.replace.map(({ outdated }) => outdated)]);
}

/** Whether local volumes could change a plan that was made without them. */
export function needsLocalVolumes({ rollingUpdate }: Sizing, plan: RolloutPlan): boolean {
  if (rollingUpdate.deleteLocalVolumes) return false;
  // An `up` says that the controller will replace them, which must be true.
  if (plan.held.some(({ hold }) => hold === "background")) return true;
  // Its power is cut while it waits for a successor, unless its pods can run nowhere else.
  if (plan.held.some(({ hold, member }) => hold === "back-off" && !member.ready)) return true;
  return goingMembers(plan).size > 0 || slotsOf(plan).some((slot) => membersOf(slot).length > 1);
}

/** The servers that a plan keeps for their local volumes. */
export function heldData({ held }: RolloutPlan): LocalData[] {
  return held
    .filter(({ hold }) => hold === "local volume")
    .map(({ member }) => ({ server: member.server.name, claims: member.localVolumes ?? [] }));
}

export const needsServer = ({ upToDate, outdated, pendingReplacement }: Slot): boolean =>
  !upToDate && (outdated ? !isToBeRebuilt(outdated) : pendingReplacement !== undefined);

/** The members that a plan reinstalls in place. */
export function rebuiltMembers({ replace }: RolloutPlan): Member[] {
  return replace.map(({ outdated }) => outdated).filter(isToBeRebuilt);
}

/** The servers that stay once they are created, which spares do not. */
export function serversToCreate({ keep, replace, missing }: RolloutPlan): number {
  return missing + [...keep, ...replace].filter(needsServer).length;
}

/** Whether a plan would launch or rebuild a server, if it could. */
export const wantsLaunch = (plan: RolloutPlan): boolean =>
  serversToCreate(plan) + rebuiltMembers(plan).length > 0 ||
  plan.held.some(({ hold }) => hold === "back-off");

/** A killed run's servers, which the next one waits for. The autoscaler's are its own affair. */
export function stillToJoin(plan: RolloutPlan, skipAwait: boolean): Member[] {
  return plan.keep.flatMap(({ upToDate: member, pendingReplacement }) => {
    if (!member || isAvailable(member)) return [];
    const isNew = member.phase === "provisioning" || member.phase === "joining";
    const isOurs = isNew && !member.ready && member.server.labels[Label.origin] === "pulumi";
    return pendingReplacement || member.pendingRebuild || (isOurs && !skipAwait) ? [member] : [];
  });
}

/** Those whose successor is available, whose slot is cut, or whose server stays after all. */
export function settledReplacements(
  plan: RolloutPlan,
  pendingReplacements: readonly PendingReplacement[],
  run?: RunState,
): PendingReplacement[] {
  if (pendingReplacements.length === 0) return [];
  const open = new Set<number | undefined>();
  for (const slot of slotsOf(plan)) {
    const members = membersOf(slot);
    for (const member of members) {
      // One is recorded just before its server is deleted.
      const isAway = member.phase === "deleting" || isAwayForRebuild(member);
      if (isAway || (run && isRebuildInDoubt(member, run))) open.add(member.server.id);
    }
    const settled = plan.remove.includes(slot) || members.some(isAvailable);
    if (!settled) open.add(slot.pendingReplacement?.serverId);
  }
  return pendingReplacements.filter(({ serverId }) => !open.has(serverId));
}

/** Whether a rebuild stays on record although its server is available. */
function isRebuildInDoubt(member: Member, { windingDown, mode, canaryPassed }: RunState): boolean {
  // A run that fails may have lost the reply, and leaves that to the next.
  if (hasUnconfirmedRebuild(member)) return windingDown;
  // If a canary dies, the template is to blame, and no repair must take its server.
  const isOnTrial = mode !== "rollout" && !canaryPassed;
  return isOnTrial && member.pendingRebuild !== undefined && isUpToDate(member);
}

/** Why a member goes, or should. */
export function whyItGoes(member: Member, plan: RolloutPlan): readonly RemovalReason[] {
  const holdsIt = (slot: Slot): boolean => membersOf(slot).includes(member);
  const isHeldSurplus = plan.held.some(({ slot, isSurplus }) => isSurplus && holdsIt(slot));
  if (plan.remove.some(holdsIt) || isHeldSurplus)
    return [{ kind: "above maxSize", maxSize: plan.target }];
  if (isFailedCanary(member)) return member.reasons;
  if (isTrial(member)) return [{ kind: "trial over" }];
  if (isGivenUp(member)) return [{ kind: "given up" }];
  if (member.reasons.length > 0) return member.reasons;
  if (member.isSpare) return [{ kind: "spare over" }];
  return [{ kind: [...plan.replace, ...plan.keep].some(holdsIt) ? "superseded" : "not needed" }];
}
