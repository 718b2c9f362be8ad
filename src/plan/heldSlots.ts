// A server that a local volume holds may share its slot with another, as when it got the volume
// after its successor was launched. Left so, the two would take up the surge for good.

import { hasLocalVolumes, isGivenUp, isUpToDate, type Member } from "./members";
import { isAvailable, isRetiring } from "./phases";
import { membersOf, type Slot } from "./slots";

/**
 * Gives a slot to its member with a local volume, which makes the others excess. Any further member
 * that has one cannot go either, so it gets a slot of its own.
 */
export function settleHeldSlot(slot: Slot, paused: boolean): Slot[] {
  const members = membersOf(slot);
  // A slot of its own for a spare would be one too many, and cost the group an older server.
  const holders = members.filter((member) => hasLocalVolumes(member) && !member.isSpare);
  const [first, ...further] = holders;
  if (!first || members.length === 1) return [slot];

  if (first !== slot.upToDate && canServe(first) && !paused) {
    const excess = members.filter((member) => !holders.includes(member));
    return [{ ...slot, ...placeOf(first), excess }, ...further.map(ownSlot)];
  }
  const leaving = slot.excess.includes(first) ? [first, ...further] : further;
  const stays = (member: Member | undefined): boolean => !member || !leaving.includes(member);
  const rest: Slot = {
    ...slot,
    outdated: stays(slot.outdated) ? slot.outdated : undefined,
    excess: slot.excess.filter(stays),
  };
  return [rest, ...leaving.map(ownSlot)];
}

/** One whose drain has begun does again, once it is put back in service. */
const canServe = (member: Member): boolean =>
  member.ready && !isGivenUp(member) && (isAvailable(member) || isRetiring(member));

function placeOf(member: Member): Pick<Slot, "upToDate" | "outdated"> {
  return isUpToDate(member)
    ? { upToDate: member, outdated: undefined }
    : { upToDate: undefined, outdated: member };
}

const ownSlot = (member: Member): Slot => ({ ...placeOf(member), excess: [], launching: false });
