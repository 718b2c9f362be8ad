import type { Group } from "../model/groupRecord";
import type { PriceList, Server } from "../model/hetzner";
import { monthlyCost } from "../template/cost";
import type { Member } from "./members";
import { goingMembers, serversToCreate, type RolloutPlan } from "./rollout";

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
  const each = monthlyCost(prices, { ...template.offers[0], ipv4: template.publicIpv4 }) ?? NaN;
  const total = (some: readonly Member[], added: number): number | undefined => {
    const costs = some.map(({ server }) => costOf(prices, server) ?? NaN);
    const sum = costs.reduce((a, b) => a + b, added > 0 ? added * each : 0);
    return Number.isNaN(sum) ? undefined : sum;
  };

  const going = goingMembers(plan);
  const staying = members.filter((member) => !going.has(member));
  // A successor that stands beside its predecessor is part of the change.
  const successors = new Set(plan.replace.map(({ upToDate }) => upToDate));
  const today = members.filter((member) => !successors.has(member));
  const created = serversToCreate(plan);
  const { maxSize = 0 } = settings;
  const headroom = maxSize - plan.target;
  return {
    currency: prices.currency,
    before: total(today, 0),
    after: total(staying, created),
    atMaxSize: headroom > 0 ? { maxSize, amount: total(staying, created + headroom) } : undefined,
  };
}
