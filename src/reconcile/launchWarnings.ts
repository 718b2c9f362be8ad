// The part of a preview that tells of throwaway servers, and of a token that no server will try.

import type { Group } from "../model/groupRecord";
import { firstChoices } from "../model/locations";
import type { Offer } from "../model/types";
import type { CanaryGoal } from "../plan/canaryGoal";
import type { Start } from "../plan/forecast";
import { offersIn } from "../plan/launch";
import { forecastCanary, forecastSupplyChecks, rebuiltAsCanary } from "../plan/launchForecast";
import { moveOf } from "../plan/members";
import { firstChoiceIn } from "../plan/orders";
import type { RolloutPlan } from "../plan/rollout";
import { availability } from "../template/catalogue";
import type { Clients } from "./context";
import type { Warning } from "./events";
import type { Findings } from "./findings";
import { Supply } from "./supply";

export async function launchWarnings(findings: Findings, clients: Clients): Promise<Warning[]> {
  const { record, members, plan, run, canary, deadlock } = findings;
  const { settings, pendingReplacements } = record;
  const start = { settings, members, pendingReplacements, run };
  const warnings = canary && !deadlock ? warnOfCanary(record, start, canary) : [];
  const offer =
    plan.replace.length > 0 && (await offerToProbe(record, start, canary !== undefined, clients));
  if (offer) warnings.push({ kind: "throwaway", tries: "stock", offer });
  for (const each of probesForMoves(record, plan)) {
    if (each !== offer) warnings.push({ kind: "throwaway", tries: "location", offer: each });
  }
  return warnings;
}

/** With no surge, a node moves only once an order has shown that its destination has stock. */
function probesForMoves({ template }: Group, { maxSurge, replace }: RolloutPlan): Offer[] {
  if (maxSurge > 0) return [];
  const destinations = new Set(replace.map(({ outdated }) => moveOf(outdated)?.to));
  return firstChoices(template).filter(({ location }) => destinations.has(location));
}

function warnOfCanary({ template }: Group, start: Start, goal: CanaryGoal): Warning[] {
  const launch = forecastCanary(start, goal);
  if (launch?.purpose === "trial") {
    const tries = goal.hasNewToken ? "join token" : goal.needsOwnCanary ? "subnet" : "template";
    return [{ kind: "throwaway", tries, offer: firstChoiceIn(template, launch.location) }];
  }
  if (launch || !goal.hasNewToken || rebuiltAsCanary(start, goal) !== undefined) return [];
  return [{ kind: "join token untried", hasMembers: start.members.length > 0 }];
}

/** The first offer that `Launcher.refuseHopeless` will order only to see whether it can be had. */
async function offerToProbe(
  group: Group,
  start: Start,
  hasCanaryRun: boolean,
  { hetzner: { catalogue, remoteClock }, kubernetes: { clock } }: Clients,
): Promise<Offer | undefined> {
  // The check of the template has just read the types, so the usual case costs no request.
  const types = await catalogue.serverTypes();
  const isSoldOut = ({ serverType, location }: Offer): boolean =>
    types.some(
      (type) =>
        type.name === serverType && availability(type, location, remoteClock.now()) === "sold out",
    );
  if (!group.template.offers.some(isSoldOut)) return undefined;

  const supply = new Supply({ catalogue, group, clock, hetznerClock: remoteClock });
  for (const pinned of forecastSupplyChecks(start, hasCanaryRun)) {
    const offers = offersIn(group.template, pinned);
    const listings = await Promise.all(offers.map((offer) => supply.lookUp(offer)));
    const doubtful = listings.find((listing) => supply.outlook(listing) === "doubtful");
    if (doubtful && !supply.hasHope(listings)) return doubtful.offer;
  }
  return undefined;
}
