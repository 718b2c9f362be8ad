// The spares that a preview expects a plan to order.

import type { Offer, Template } from "../model/types";
import { spareLocationOf } from "./launchLocations";
import { locationOf, type Member } from "./members";
import { closedLocations, countOffers, likelyOfferIn } from "./orders";
import { isTerminating } from "./phases";
import { isToBeRebuilt } from "./rebuilds";
import type { RolloutPlan } from "./rollout";
import type { OutdatedSlot } from "./slots";

/** The members to be rebuilt that have no spare yet, and can still use one. */
export function wantingSpares({ replace, maxSurge }: RolloutPlan): Member[] {
  if (maxSurge === 0) return [];
  return replace
    .filter(({ outdated, upToDate }) => isToBeRebuilt(outdated) && !upToDate)
    .map(({ outdated }) => outdated)
    .filter((member) => !isTerminating(member));
}

/** The most spares that each location gets. They serve one rebuild after another. */
export function spareOrders(
  template: Template,
  plan: RolloutPlan,
): { readonly offer: Offer; readonly count: number }[] {
  const homeOf = (member: Member): string | undefined => plan.locations && locationOf(member);
  const served = plan.replace.filter(hasSpare).map(({ outdated }) => homeOf(outdated));
  const wanting = wantingSpares(plan);
  const ordering = [...new Set(wanting.map(homeOf))].flatMap((home) => {
    const room = plan.maxSurge - served.filter((each) => each === home).length;
    return wanting.filter((member) => homeOf(member) === home).slice(0, Math.max(0, room));
  });
  const closed = closedLocations(template);
  return countOffers(
    template,
    ordering.map((member) => likelyOfferIn(template, spareLocationOf(member, plan, closed))),
  );
}

export const hasSpare = ({ outdated, upToDate }: OutdatedSlot): boolean =>
  isToBeRebuilt(outdated) && upToDate !== undefined;
