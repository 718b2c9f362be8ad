import type { GroupSettings, Labels, Offer, Template } from "./types";

/** The fixed zone that Hetzner's cloud controller gives each location. */
export const ZONES: Labels = {
  ash: "ash-dc1",
  fsn1: "fsn1-dc14",
  hel1: "hel1-dc2",
  hil: "hil-dc1",
  nbg1: "nbg1-dc3",
  sin: "sin-dc1",
};

/** The locations that a group can have a pool in. Membership rests on this list: never shorten it. */
export const POOL_LOCATIONS: readonly string[] = Object.keys(ZONES);

/** Where a group means to be, sorted. A fallback's location is not among them. */
export function locationsIn({
  location,
  locations,
}: Pick<GroupSettings, "location" | "locations">): readonly string[] {
  return locations ?? (location === undefined ? [] : [location]);
}

/** The offer that is tried first in each of a group's locations. */
export function firstChoices({ offers, pools }: Pick<Template, "offers" | "pools">): Offer[] {
  if (!pools) return [offers[0]];
  return pools.locations.flatMap((name) => offers.find(({ location }) => location === name) ?? []);
}
