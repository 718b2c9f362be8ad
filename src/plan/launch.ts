// A new server: what it is for, and where it goes.

import type { PendingReplacement } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import type { Offer, Template } from "../model/types";
import { SERVERS_PER_PLACEMENT_GROUP } from "./placement";
import type { Limits } from "./size";
import { sortBy } from "./sortBy";

export interface Launch {
  readonly kind: "launch";
  /** A `refill` stands in for a server that is gone, a `surge` for one that is still there. */
  readonly purpose: "addition" | "refill" | "surge" | "trial";
  readonly predecessor?: PendingReplacement;
  /** The predecessor of this `surge` is to be rebuilt, so the new server is only for the roll. */
  readonly isSpare?: boolean;
  /** It goes alone, to try the template. */
  readonly canary: boolean;
  /** Set in a group with `locations`. If that one is sold out, the next plan names another. */
  readonly location?: string;
  /** Its predecessor's location, if that moves. A server in any other than `location` is of no use. */
  readonly movedFrom?: string;
}

/** The offers to try, in order. Volumes cannot move, so they can pin a successor to `location`. */
export function offersIn({ offers }: Template, location: string | undefined): Offer[] {
  return offers.filter((offer) => location === undefined || offer.location === location);
}

/** Only a group with no surge may have a throwaway beyond its limit. */
export function hasRoomForProbe(
  { target, maxSurge }: Limits & { readonly target: number },
  servers: number,
): boolean {
  return maxSurge === 0 || servers < target + maxSurge;
}

/**
 * The emptiest of as few placement groups as can hold all servers, since two servers that are in
 * different ones may share a host. `pending` has those of servers on order.
 */
export function placementGroupFor(
  { placementGroupIds }: Template,
  servers: readonly Server[],
  pending: readonly (number | undefined)[],
): number | undefined {
  if (placementGroupIds.length < 2) return placementGroupIds[0];
  const taken = [...servers.map((server) => server.placement_group?.id), ...pending];
  const enough = Math.ceil((taken.length + 1) / SERVERS_PER_PLACEMENT_GROUP);
  return sortBy(placementGroupIds.slice(0, enough), (id) => [
    taken.filter((each) => each === id).length,
  ])[0];
}
