// The autoscaler knows a pool by the label `hcloud/node-group`, and a pool has one location. So a
// group has a pool for each of its locations, and a member is a server in any of them.

import { idInLocation } from "./groupId";
import type { Group } from "./groupRecord";
import type { Server } from "./hetzner";
import { Label } from "./keys";
import { POOL_LOCATIONS } from "./locations";

/**
 * Every pool id that a group can have. Nothing stored is needed to know them, so a server is found
 * even if the `up` that added its location was killed before it saved anything.
 */
export function possiblePoolIds(groupId: string): string[] {
  return [groupId, ...POOL_LOCATIONS.map((location) => idInLocation(groupId, location))];
}

export function isMemberOf(groupId: string, { labels }: Pick<Server, "labels">): boolean {
  const poolId = labels[Label.group];
  if (poolId === undefined) return false;
  return poolId === groupId || possiblePoolIds(groupId).includes(poolId);
}

/** The pool for a server in `location`. One that a fallback has put elsewhere counts for the first. */
export function poolIdIn(
  { id, template }: Pick<Group, "id" | "template">,
  location: string,
): string {
  if (!template.pools) return id;
  const { locations, home } = template.pools;
  const own = locations.includes(location) ? location : template.offers[0].location;
  return own === home ? id : idInLocation(id, own);
}

/** How many of `size` servers each location gets. The first ones get what is left over. */
export function sharesOf(size: number, locations: readonly string[]): Map<string, number> {
  const { length } = locations;
  return new Map(locations.map((name, index) => [name, Math.ceil((size - index) / length) || 0]));
}
