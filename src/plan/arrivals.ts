// Where the nodes that a plan brings may be, for a forecast of the room that pods will find.

import { sharesOf } from "../model/pools";
import type { Member } from "./members";
import { goingMembers, type RolloutPlan } from "./rollout";

/**
 * A location may get a successor for each server that is replaced there, or what it lacks of its
 * share. Which it will be depends on stock, so the larger counts, and a forecast raises no false alarm.
 */
export function arrivalsByLocation(
  count: number,
  locations: readonly string[],
  members: readonly Member[],
  plan: RolloutPlan,
): Map<string, number> {
  const going = goingMembers(plan);
  const staying = members.filter((member) => member.ready && !going.has(member));
  const replaced = plan.replace.map(({ outdated }) => outdated);
  const sizeIn = (location: string, some: readonly Member[]): number =>
    some.filter(({ server }) => server.location?.name === location).length;
  const size = locations.reduce((sum, location) => sum + sizeIn(location, staying), count);
  return new Map(
    [...sharesOf(size, locations)].map(([location, share]) => {
      const most = Math.max(share - sizeIn(location, staying), sizeIn(location, replaced));
      return [location, Math.min(count, most)];
    }),
  );
}
