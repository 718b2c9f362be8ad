import type { Group } from "../model/groupRecord";
import type { PriceList, Server } from "../model/hetzner";
import type { Offer } from "../model/types";
import { monthlyCost } from "../template/cost";
import { locationOf, type Member } from "./members";
import { countOffers, offersToGrow, plannedOffers } from "./orders";
import { goingMembers, rebuiltMembers, type RolloutPlan } from "./rollout";

/** A group's net monthly cost. An amount is missing if the price list lacks one of its prices. */
export interface CostChange {
  readonly currency: string;
  readonly before?: number;
  readonly after?: number;
  /** Set when the group may grow. */
  readonly atMaxSize?: { readonly maxSize: number; readonly amount?: number };
}

/** What one server costs a month, if the price list has it. */
export function costOf(prices: PriceList, server: Server): number | undefined {
  return monthlyCost(prices, {
    serverType: server.server_type?.name ?? "",
    location: server.location?.name ?? "",
    ipv4: Boolean(server.public_net.ipv4),
  });
}

export function costChange(
  { settings, template }: Group,
  members: readonly Member[],
  plan: RolloutPlan,
  prices: PriceList,
): CostChange {
  const total = (some: readonly Member[], added: readonly Offer[]): number | undefined => {
    const ordered = countOffers(template, added).map(
      ({ offer, count }) =>
        count * (monthlyCost(prices, { ...offer, ipv4: template.publicIpv4 }) ?? NaN),
    );
    const costs = some.map(({ server }) => costOf(prices, server) ?? NaN);
    const sum = [...ordered, ...costs].reduce((a, b) => a + b, 0);
    return Number.isNaN(sum) ? undefined : sum;
  };

  const going = goingMembers(plan);
  const rebuilt = new Set(rebuiltMembers(plan));
  // A spare is billed for hours, and is in neither amount.
  const lasting = members.filter(({ isSpare }) => !isSpare);
  const staying = lasting.filter((member) => !going.has(member) || rebuilt.has(member));
  // A successor that stands beside its predecessor is part of the change.
  const successors = new Set(
    plan.replace.filter(({ outdated }) => !outdated.isSpare).map(({ upToDate }) => upToDate),
  );
  const today = lasting.filter((member) => !successors.has(member));
  const created = plannedOffers(template, plan);
  const { maxSize = 0 } = settings;
  const taken = [...staying.map(locationOf), ...created.map(({ location }) => location)];
  const headroom = offersToGrow(template, taken, Math.max(0, maxSize - plan.target));
  return {
    currency: prices.currency,
    before: total(today, []),
    after: total(staying, created),
    atMaxSize:
      headroom.length > 0
        ? { maxSize, amount: total(staying, [...created, ...headroom]) }
        : undefined,
  };
}
