// What a preview expects a plan's new servers to be: a type and a location for each.

import type { Offer, Template } from "../model/types";
import { Tally } from "./balance";
import { offersIn } from "./launch";
import { destinationsOf } from "./launchLocations";
import { serversToCreate, type RolloutPlan } from "./rollout";

export function firstChoiceIn(template: Template, location: string | undefined): Offer {
  return offersIn(template, location)[0] ?? template.offers[0];
}

/** The first choice or, where one of `locations` has withdrawn that, the first fallback. */
export function likelyOfferIn(template: Template, location: string | undefined): Offer {
  const isWithdrawn = template.pools?.withdrawn?.includes(location ?? "");
  return (isWithdrawn && offersIn(template, location)[1]) || firstChoiceIn(template, location);
}

/** The locations that have withdrawn the group's only type. The others take their share. */
export function closedLocations(template: Template): string[] {
  return template.pools?.withdrawn?.filter((each) => offersIn(template, each).length === 1) ?? [];
}

/** An offer for each of the first `count` servers that a plan creates, the additions first. */
export function plannedOffers(
  template: Template,
  plan: RolloutPlan,
  count = serversToCreate(plan),
): Offer[] {
  const destinations = destinationsOf(plan, closedLocations(template));
  return Array.from({ length: count }, (_, index) => likelyOfferIn(template, destinations[index]));
}

/** An offer for each of `count` more servers, in a group whose servers are in `taken`. */
export function offersToGrow(
  template: Template,
  taken: readonly (string | undefined)[],
  count: number,
): Offer[] {
  const tally = new Tally(template.pools?.locations ?? [], taken);
  return Array.from({ length: count }, () => {
    const location = tally.emptiest();
    tally.move(undefined, location);
    return firstChoiceIn(template, location);
  });
}

/** How often each of a template's offers is among `offers`, in the template's order. */
export function countOffers(
  template: Template,
  offers: readonly Offer[],
): { readonly offer: Offer; readonly count: number }[] {
  return template.offers
    .map((offer) => ({ offer, count: offers.filter((each) => each === offer).length }))
    .filter(({ count }) => count > 0);
}
