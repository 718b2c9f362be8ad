// Where the new servers of a group with `locations` go.

import { destinationOf, locationOfSlot, tallyOf, type Tally } from "./balance";
import type { Launch } from "./launch";
import { locationOf, moveOf, replacementOf, type Member } from "./members";
import { isAvailable } from "./phases";
import { membersIn, needsServer, stayingSlots, type RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import type { Step, Termination } from "./steps";

type Knowledge = Pick<RunState, "launching" | "soldOutIn" | "failingIn">;

/** Gives each launch its location, and has each pending replacement remember its own. */
export function withLocations(steps: Step[], plan: RolloutPlan, run: Knowledge): Step[] {
  const { locations } = plan;
  if (!locations || steps.length === 0) return steps;
  const place = placer(locations, plan, run);
  return steps.map((step) => (step.kind === "launch" ? place(step) : remember(step, locations)));
}

/**
 * A location for each of `serversToCreate`, if none is sold out. None without `locations`. Those that
 * are `closed` will refuse every order.
 */
export function destinationsOf(plan: RolloutPlan, closed: readonly string[] = []): string[] {
  const { locations, keep, replace, missing } = plan;
  if (!locations) return [];
  const tally = tallyOf(locations, stayingSlots(plan), { launching: [] }, destinationOf);
  const vacant = [...keep, ...replace].filter(needsServer);
  return [...Array.from({ length: missing }, () => undefined), ...vacant].flatMap((slot) => {
    const own = slot && destinationOf(slot);
    const predecessor = slot?.outdated ? replacementOf(slot.outdated) : slot?.pendingReplacement;
    if (tally.has(own) && (!closed.includes(own) || tally.has(predecessor?.location))) return own;
    const emptiest = bestIn(tally, { soldOutIn: new Set(closed) });
    tally.move(own, emptiest);
    return emptiest ?? [];
  });
}

/** The same for the spare of a member. */
export function spareLocationOf(
  member: Member,
  plan: RolloutPlan,
  closed: readonly string[],
): string | undefined {
  const { locations } = plan;
  const own = locations && locationOf(member);
  if (!own || !closed.includes(own) || replacementOf(member).location) return own;
  const tally = tallyOf(locations, stayingSlots(plan), { launching: [] }, destinationOf);
  return bestIn(tally, { soldOutIn: new Set(closed) });
}

/**
 * Whether a member's successor may go where no node of the group shows that servers can join, as
 * they do not behind a firewall or a route that knows only the other locations.
 */
export function leavesForUntried(member: Member, plan: RolloutPlan, run: Knowledge): boolean {
  const { locations } = plan;
  if (!locations) return false;
  const from = locationOf(member) ?? "";
  const stays = locations.includes(from) && !moveOf(member) && !run.soldOutIn?.has(from);
  if (stays) return false;
  const tried = new Set(membersIn(plan).filter(isAvailable).map(locationOf));
  return locations.some((location) => !tried.has(location) && !run.soldOutIn?.has(location));
}

/** Each launch that it places counts for the next. */
function placer(
  locations: readonly string[],
  plan: RolloutPlan,
  run: Knowledge,
): (launch: Launch) => Launch {
  const slots = stayingSlots(plan);
  const tally = tallyOf(locations, slots, run, destinationOf);
  const byPredecessor = new Map(
    slots.map((slot) => [slot.pendingReplacement?.serverId ?? slot.outdated?.server.id, slot]),
  );

  return (launch) => {
    const { purpose, predecessor } = launch;
    const slot = predecessor && byPredecessor.get(predecessor.serverId);
    const move = slot?.outdated && purpose === "surge" ? moveOf(slot.outdated) : undefined;
    if (move) return { ...launch, location: move.to, movedFrom: move.from };

    const own = slot && locationOfSlot(slot);
    const isTied = tally.has(predecessor?.location);
    // A live node is not given up for another location's, only because its successors fail.
    const fleesFailures = slot?.outdated?.ready === false && run.failingIn?.has(own ?? "");
    const stays = tally.has(own) && (isTied || !(run.soldOutIn?.has(own) || fleesFailures));
    const location = stays ? own : bestIn(tally, run);
    if (purpose !== "trial" && !launch.isSpare) tally.move(own, location);
    return { ...launch, location };
  };
}

/** The emptiest location of those that are the least in doubt. */
function bestIn(
  tally: Tally,
  { soldOutIn, failingIn }: Omit<Knowledge, "launching">,
): string | undefined {
  const inStock = tally.locations.filter((location) => !soldOutIn?.has(location));
  const working = inStock.filter((location) => !failingIn?.has(location));
  return tally.emptiest(working) ?? tally.emptiest(inStock) ?? tally.emptiest();
}

/** The successor of a server that moves, or whose location was removed, goes to the emptiest. */
function remember(step: Termination, locations: readonly string[]): Termination {
  const { member, pendingReplacement } = step;
  const preferredLocation = locationOf(member) ?? "";
  if (!pendingReplacement || moveOf(member) || !locations.includes(preferredLocation)) return step;
  return { ...step, pendingReplacement: { ...pendingReplacement, preferredLocation } };
}
