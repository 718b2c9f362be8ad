// The spares that a preview expects a plan to order.

import type { Offer, Template } from "../model/types";
import { locationOf, type Member } from "./members";
import { countOffers, firstChoiceIn } from "./orders";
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
  const offerFor = (member: Member): Offer =>
    firstChoiceIn(template, plan.locations && locationOf(member));
  const served = plan.replace.filter(hasSpare).map(({ outdated }) => offerFor(outdated));
  return countOffers(template, wantingSpares(plan).map(offerFor))
    .map(({ offer, count }) => {
      const room = plan.maxSurge - served.filter((each) => each === offer).length;
      return { offer, count: Math.min(count, room) };
    })
    .filter(({ count }) => count > 0);
}

export const hasSpare = ({ outdated, upToDate }: OutdatedSlot): boolean =>
  isToBeRebuilt(outdated) && upToDate !== undefined;
