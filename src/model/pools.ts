// The autoscaler knows a pool by the label `hcloud/node-group`, and a pool has one location. So a
// group has a pool for each of its locations, and a member is a server in any of them.

import { groupId as makeGroupId, idInLocation } from "./groupId";
import type { Group } from "./groupRecord";
import type { Server } from "./hetzner";
import { Label } from "./keys";
import { POOL_LOCATIONS } from "./locations";

/**
 * Every pool id that a group can have. Nothing stored is needed to know them, so a server is found
 * even if the `up` that added its location was killed before it saved anything.
 */
export function possiblePoolIds(groupId: string): string[] {
  return [groupId, ...locationPoolIds(groupId)];
}

/** The possible pools that are named after a location, which is all but the group's own id. */
export function locationPoolIds(groupId: string): string[] {
  return POOL_LOCATIONS.map((location) => idInLocation(groupId, location));
}

/** The Hetzner label selector for the servers in these pools. */
export function poolSelector(poolIds: readonly string[]): string {
  const list = poolIds.join(",");
  return poolIds.length === 1 ? `${Label.group}=${list}` : `${Label.group} in (${list})`;
}

/** Selects every member, whatever locations the group has or had. */
export const memberSelector = (groupId: string): string => poolSelector(possiblePoolIds(groupId));

/** For people to read and use: a group that has never had `locations` needs only its id. */
export function shortMemberSelector(groupId: string, hasPools: boolean): string {
  return hasPools ? memberSelector(groupId) : poolSelector([groupId]);
}

/** The location that a pool id ends in. A group's own id ends in a longer, random word. */
export function locationOfPool(poolId: string): string | undefined {
  const word = poolId.slice(poolId.lastIndexOf("-") + 1);
  return POOL_LOCATIONS.includes(word) ? word : undefined;
}

export function isPoolOf(groupId: string, poolId: string): boolean {
  if (poolId === groupId) return true;
  const location = locationOfPool(poolId);
  return location !== undefined && poolId === idInLocation(groupId, location);
}

/** The group that has a pool. The names are needed for an id that was cut to make room. */
export function groupIdOfPool(poolId: string, clusterName: string, name: string): string {
  if (locationOfPool(poolId) === undefined) return poolId;
  const words = poolId.split("-").slice(0, -1);
  const whole = makeGroupId(clusterName, name, words.at(-1) ?? "");
  return isPoolOf(whole, poolId) ? whole : words.join("-");
}

export function isMemberOf(groupId: string, { labels }: Pick<Server, "labels">): boolean {
  const poolId = labels[Label.group];
  return poolId !== undefined && isPoolOf(groupId, poolId);
}

/** Whether a name is `<pool id>-<random>`, as ours and the autoscaler's servers are named. */
export function isNamedAfter(groupId: string, name: string): boolean {
  if (name.startsWith(`${groupId}-`)) return true;
  // A node's name may have a domain behind it.
  const poolId = /^([^.]+)-[^.-]+(\.|$)/.exec(name)?.[1];
  return poolId !== undefined && isPoolOf(groupId, poolId);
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

/** The pool that a member belongs in. One in a location that was removed stays where it is. */
export function properPoolId(
  group: Pick<Group, "id" | "template">,
  server: Pick<Server, "location">,
): string | undefined {
  const { pools, offers } = group.template;
  const name = server.location?.name ?? "";
  const isRemoved = pools && !offers.some(({ location }) => location === name);
  return isRemoved ? undefined : poolIdIn(group, name);
}

/** How many of `size` servers each location gets. The first ones get what is left over. */
export function sharesOf(size: number, locations: readonly string[]): Map<string, number> {
  const { length } = locations;
  const shareOf = (index: number): number =>
    Math.floor(size / length) + (index < size % length ? 1 : 0);
  return new Map(locations.map((name, index) => [name, shareOf(index)]));
}
