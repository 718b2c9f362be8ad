// In a third of the months the first group has `locations`, or gets them.

import type { Random } from "../../../src/testing";
import { drawList } from "../locationDraw";
import type { Happening, Kind, Month } from "./draw";

export type LocationKind =
  "up with other locations" | "a location is sold out" | "a volume is attached";

/** After these, the counts may rightly be apart, even if no node was lost. */
export const UNBALANCING: readonly Kind[] = [
  "a location is sold out",
  "the type is sold out",
  "the join token expires",
  "up with a template that never joins",
  "up with a template whose pods crash",
  "destroy is killed",
  "a local volume is bound",
  "a server is protected",
];

export function withLocations(month: Month, random: Random): Month {
  if (!random.chance(1 / 3)) return month;
  const [first, ...others] = month.groups;
  const locations = drawList(random);
  const sometimes = (chance: number, kind: Kind): Happening[] =>
    random.chance(chance) ? [{ kind, group: 0, afterMs: 0 }] : [];
  const incidents = month.incidents.map((incident) => {
    // It comes while the group is at rest, so that no plan is older than the volume.
    const volume = sometimes(first.args.expireAfter ? 0 : 0.25, "a volume is attached");
    const change = sometimes(0.5, "up with other locations");
    const drawn = change.length > 0 && random.chance(0.3) ? [] : incident.happenings;
    const stockOut = sometimes(0.15, "a location is sold out");
    return { ...incident, happenings: [...volume, ...drawn, ...change, ...stockOut] };
  });
  const groups = [{ ...first, args: { ...first.args, locations }, hasLocations: true }, ...others];
  return { ...month, groups, incidents };
}
