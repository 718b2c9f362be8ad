// A template's pools, which follow from the group's locations and from where it was before.

import type { ValidationIssue } from "../model/errors";
import { locationsIn, POOL_LOCATIONS } from "../model/locations";
import type { GroupSettings, Pools, Template } from "../model/types";

/** A group that has had `locations` keeps its pools for good, so that no pool id changes. */
export function nextPools(
  settings: Pick<GroupSettings, "location" | "locations">,
  last: Template | undefined,
): Pools | undefined {
  if (!settings.locations && !last?.pools) return undefined;
  const home = last?.pools ? last.pools.home : last?.offers[0].location;
  return { locations: locationsIn(settings), ...(home && { home }) };
}

/** Servers in a pool that no list asks for would be lost. `locations` is checked as an arg. */
export function poolIssue({ locations, home }: Pools): ValidationIssue | undefined {
  const stray = locations.find((name) => name !== home && !POOL_LOCATIONS.includes(name));
  if (stray === undefined) return undefined;
  const message =
    `a group that has had locations can be only in ${POOL_LOCATIONS.join(", ")}. ` +
    `For "${stray}", upgrade the package or add another group`;
  return { path: "location", message };
}
