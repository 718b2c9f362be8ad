// What a replacement gives up that a new order may not bring back: a price, or the type itself.

import type { PriceList, Server, ServerType } from "../model/hetzner";
import { availability, type Availability } from "../template/catalogue";
import { priceIn } from "../template/cost";
import type { Member } from "./members";
import { isToBeRebuilt, reasonsAgainstRebuild } from "./rebuilds";
import type { RolloutPlan } from "./rollout";

/** Servers that were ordered before this are reported to keep their price. The API does not say. */
export const PRICE_RISE = Date.UTC(2026, 5, 15);

/** Servers of one type in one location. */
export interface Lot {
  readonly serverType: string;
  readonly location: string;
  readonly servers: readonly string[];
  /** Those that were created before `PRICE_RISE`. */
  readonly old: readonly string[];
  readonly state: Availability;
  /** Net, a month, without the address. Missing if it is not listed, or the list has not been read. */
  readonly listPrice?: { readonly amount: number; readonly currency: string };
}

export interface CostlyReplacements {
  readonly lots: readonly Lot[];
  /** How many of their servers the strategy `rebuild` would keep. */
  readonly rebuildable: number;
}

export interface Market {
  readonly types: readonly ServerType[];
  readonly prices?: PriceList;
  /** By Hetzner's clock. */
  readonly now: number;
}

/** The members that a plan deletes in favour of a new server. */
export function replacedMembers({ replace }: RolloutPlan): Member[] {
  return replace
    .map(({ outdated }) => outdated)
    .filter((member) => !member.isSpare && !isToBeRebuilt(member));
}

export function findCostlyReplacements(
  replaced: readonly Member[],
  market: Market,
): CostlyReplacements | undefined {
  const costly = replaced.filter(
    ({ server }) => isOld(server) || listingOf(server, market).state !== "available",
  );
  if (costly.length === 0) return undefined;

  const lots = new Map<string, Lot & { servers: string[]; old: string[] }>();
  for (const { server } of costly) {
    const listing = listingOf(server, market);
    const key = `${listing.serverType} ${listing.location}`;
    const lot = lots.get(key) ?? { ...listing, servers: [], old: [] };
    lots.set(key, lot);
    lot.servers.push(server.name);
    if (isOld(server)) lot.old.push(server.name);
  }
  return { lots: [...lots.values()], rebuildable: costly.filter(couldBeKept).length };
}

/** A rebuild leaves `created` as it is, and so, as far as is known, the price. */
const isOld = ({ created }: Server): boolean => Date.parse(created) < PRICE_RISE;

const couldBeKept = (member: Member): boolean =>
  member.reasons.length > 0 && reasonsAgainstRebuild(member).length === 0;

/** A type that Hetzner does not list counts as withdrawn. */
function listingOf(server: Server, { types, prices, now }: Market): Omit<Lot, "servers" | "old"> {
  const [serverType, location] = [server.server_type?.name ?? "", server.location?.name ?? ""];
  const type = types.find(({ name }) => name === serverType);
  const amount = priceIn(type?.prices ?? [], location);
  return {
    serverType,
    location,
    state: type ? availability(type, location, now) : "withdrawn",
    ...(prices && amount !== undefined && { listPrice: { amount, currency: prices.currency } }),
  };
}
