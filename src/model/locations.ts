import type { Labels } from "./types";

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
