import type { PendingReplacement } from "../model/groupRecord";
import { isGivenUp, isUpToDate, predecessorId, type Member } from "./members";
import { isAvailable, isRetiring } from "./phases";
import { hasUnconfirmedRebuild, isToBeRebuilt } from "./rebuilds";
import type { RunState } from "./runState";
import { sortBy } from "./sortBy";
import { byInstall } from "./time";

/** One unit of a group's size: a server and its successor count once. */
export interface Slot {
  /** The member that stays or, beside one that is to be rebuilt, the spare. */
  readonly upToDate?: Member;
  /** The member that holds the slot until an up-to-date one is available. */
  readonly outdated?: Member;
  /** It stands in for `upToDate`, until that is available after its rebuild. */
  readonly spare?: Member;
  /** `upToDate` is another slot's spare, so it is no sign that this slot's turn has come. */
  readonly hasLoan?: boolean;
  /** Members that nothing needs, such as a successor that never joined. */
  readonly excess: readonly Member[];
  /** The slot's server is gone already, and its successor is not available yet. */
  readonly pendingReplacement?: PendingReplacement;
  /** A server for it has been requested, and is not listed yet. */
  readonly launching: boolean;
}

export interface OutdatedSlot extends Slot {
  readonly outdated: Member;
}

export function membersOf({ upToDate, outdated, spare, excess }: Slot): Member[] {
  const members = upToDate ? [upToDate] : [];
  if (outdated) members.push(outdated);
  if (spare) members.push(spare);
  return excess.length === 0 ? members : [...members, ...excess];
}

/** Whether a slot has its up-to-date server, or has one on order. */
export const hasSuccessor = ({ upToDate, launching }: Slot): boolean =>
  upToDate !== undefined || launching;

/** Whether a slot has given up its node before its successor is available. */
export function isGap({ upToDate, outdated, spare, pendingReplacement }: Slot): boolean {
  if (isAvailable(upToDate) || isAvailable(spare)) return false;
  if (isAwayForRebuild(upToDate) || isAwayForRebuild(outdated)) return true;
  return pendingReplacement !== undefined || (outdated !== undefined && isRetiring(outdated));
}

/** Whether a member has left service for a rebuild, and is not back. */
export const isAwayForRebuild = (member: Member | undefined): boolean =>
  member?.pendingRebuild !== undefined && !isAvailable(member);

/** Whether a slot's up-to-date member came after another, as opposed to outlasting it in a revert. */
export function isSuccession({ upToDate, outdated, pendingReplacement }: Slot): boolean {
  if (!upToDate) return false;
  if (pendingReplacement || upToDate.isSpare) return true;
  if (upToDate.pendingRebuild) return !hasUnconfirmedRebuild(upToDate);
  return outdated !== undefined && byInstall(outdated.server, upToDate.server) < 0;
}

/** A server and all that succeed it. */
interface Lineage {
  readonly members: Member[];
  pendingReplacement?: PendingReplacement;
  launching: boolean;
}

/** Groups members, and the servers that are gone or on order, by their `replaces` labels. */
export function findSlots(
  members: readonly Member[],
  pendingReplacements: readonly PendingReplacement[],
  { launching, rollingBack }: Pick<RunState, "launching" | "rollingBack">,
): Slot[] {
  const servers = new Map(members.map(({ server }) => [server.id, server]));
  const firstOfLineage = (id: number): number => {
    const server = servers.get(id);
    const before = server && predecessorId(server);
    // Ids grow, so a label that points forward was not written by a roll.
    return before !== undefined && before < id ? firstOfLineage(before) : id;
  };

  const lineages = new Map<number, Lineage>();
  const lineageOf = (id: number): Lineage => {
    const key = firstOfLineage(id);
    const lineage = lineages.get(key) ?? { members: [], launching: false };
    lineages.set(key, lineage);
    return lineage;
  };
  for (const member of members) lineageOf(member.server.id).members.push(member);
  for (const pending of pendingReplacements) {
    if (!servers.has(pending.serverId)) lineageOf(pending.serverId).pendingReplacement = pending;
  }
  for (const [index, { predecessor }] of launching.entries()) {
    // An addition has no lineage, so it gets a key that no server has.
    lineageOf(predecessor?.serverId ?? -1 - index).launching = true;
  }
  return [...lineages.values()].map(
    (lineage) => loneSlot(lineage) ?? sharedSlot(lineage, rollingBack),
  );
}

/** A spare never takes a slot from the server that it was ordered for. */
function sharedSlot(lineage: Lineage, rollingBack: boolean): Slot {
  const spares = lineage.members.filter(({ isSpare }) => isSpare);
  const members = lineage.members.filter(({ isSpare }) => !isSpare);
  const slot = toSlot({ ...lineage, members }, rollingBack);
  const usable = spares.filter(
    (each) => isUpToDate(each) && !isRetiring(each) && !each.scalingDown,
  );
  const serving = spares.filter((each) => each.ready && !isGivenUp(each));

  const placed = (place: "upToDate" | "outdated" | "spare", candidates: Member[]): Slot => {
    const chosen = slot[place] ?? best(candidates, isRetiring);
    const excess = [...slot.excess, ...spares.filter((each) => each !== chosen)];
    return { ...slot, [place]: chosen, excess };
  };
  if (spares.length === 0) return slot;
  if (slot.outdated) return placed("upToDate", usable);
  return usable.length > 0 ? placed("spare", usable) : placed("outdated", serving);
}

/** Nearly every slot has one member, and nothing to choose. */
function loneSlot({ members, pendingReplacement, launching }: Lineage): Slot | undefined {
  const [member] = members;
  if (!member || members.length > 1 || pendingReplacement || isGivenUp(member)) return undefined;
  const upToDate = isUpToDate(member) ? member : undefined;
  const outdated = upToDate ? undefined : member;
  return { upToDate, outdated, excess: [], pendingReplacement, launching };
}

function toSlot({ members, pendingReplacement, launching }: Lineage, rollingBack: boolean): Slot {
  const usable = members.filter((member) => !isGivenUp(member));
  // When a revert makes both up to date, the one that an earlier run had only cordoned stays.
  const upToDate = best(
    usable.filter(isUpToDate),
    (member) => isRetiring(member) && member.phase !== "waitingToDrain",
  );

  // A successor that is not Ready holds nothing: its predecessor still does, even if that is gone.
  const isSuccessor = ({ server }: Member): boolean =>
    pendingReplacement !== undefined || members.some((other) => other.server.id < server.id);
  const candidates = usable.filter(
    (member) => member !== upToDate && (member.ready || !isSuccessor(member)),
  );
  // When a further template has made both outdated, the predecessor stays unless its pods have moved.
  const isStillNeeded = (member: Member): boolean => {
    if (member.phase !== "waitingToDrain") return rollingBack && Boolean(member.awaitsPods);
    return (
      member.awaitsPods || !candidates.some((other) => other !== member && runsReadyPods(other))
    );
  };
  const outdated = best(candidates, (member) => isRetiring(member) && !isStillNeeded(member));

  const excess = members.filter((member) => member !== upToDate && member !== outdated);
  return { upToDate, outdated, excess, pendingReplacement, launching };
}

const runsReadyPods = ({ pods, unreadyPods = 0 }: Member): boolean => pods > unreadyPods;

function best(candidates: Member[], isLeaving: (member: Member) => boolean): Member | undefined {
  if (candidates.length < 2) return candidates[0];
  return sortBy(candidates, (member) => [!member.ready, isLeaving(member), member.server.id])[0];
}

/** A node that is drained with no successor yet is given up only if one can likely be had. */
export const needsSupplyCheck = ({ upToDate, outdated }: Slot): boolean =>
  upToDate === undefined && !(outdated && isToBeRebuilt(outdated));
