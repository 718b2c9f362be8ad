// The part of a preview that tells what stands in the way of a rebuild, and when one would pay.

import type { ValidationIssue } from "../model/errors";
import type { Group } from "../model/groupRecord";
import { findCostlyReplacements, replacedMembers } from "../plan/costlyReplacements";
import { offersIn } from "../plan/launch";
import { replacementOf, type Member } from "../plan/members";
import { objectionToRebuild, rebuildImage } from "../plan/reinstall";
import { rebuiltMembers, type RolloutPlan } from "../plan/rollout";
import { hasSpare, wantingSpares } from "../plan/spareOrders";
import { describeObjection, type Objection } from "../template/fit";
import type { Clients } from "./context";
import type { Warning } from "./events";
import type { Findings } from "./findings";
import { Supply, type Listing } from "./supply";

/** The check of the template has just read the types, so this costs no request. */
export async function warnOfCostlyReplacements(
  { plan, deadlock, prices }: Findings,
  { catalogue, remoteClock }: Clients["hetzner"],
): Promise<Warning[]> {
  const replaced = replacedMembers(plan).filter(
    ({ server }) => deadlock?.deleted.has(server.id) ?? true,
  );
  if (replaced.length === 0) return [];
  const market = { types: await catalogue.serverTypes(), prices, now: remoteClock.now() };
  const found = findCostlyReplacements(replaced, market);
  return found ? [{ kind: "costly replacement", ...found }] : [];
}

/**
 * An image that does not suit a server is refused if an `up` changes to that image. Otherwise it is
 * only warned of, since what Hetzner has withdrawn must not block other edits.
 */
export async function forecastRebuilds(
  group: Group,
  plan: RolloutPlan,
  clients: Clients,
  isPass = false,
): Promise<{ warnings: Warning[]; issues: ValidationIssue[] }> {
  const warnings = await warnOfSpares(group, plan, clients);
  const issues: ValidationIssue[] = [];
  for (const [objection, members] of await findObjections(group, plan, clients)) {
    const servers = members.map(({ server }) => server.name);
    if (!isPass && members.some(({ reasons }) => reasons.some(({ kind }) => kind === "image"))) {
      const others = servers.length > 1 ? ` and ${servers.length - 1} more` : "";
      const message = `${servers[0]}${others} cannot be rebuilt: ${describeObjection(objection)}`;
      issues.push({ path: "image", message });
    } else {
      warnings.push({ kind: "cannot rebuild", servers, objection });
    }
  }
  return { warnings, issues };
}

async function findObjections(
  { template }: Group,
  plan: RolloutPlan,
  { hetzner: { catalogue, remoteClock } }: Clients,
): Promise<[Objection, Member[]][]> {
  const found = new Map<string, [Objection, Member[]]>();
  for (const member of rebuiltMembers(plan)) {
    const image = rebuildImage(member.server, template);
    const images = image === undefined ? [] : await catalogue.images(image);
    const shelf = { types: [], images, now: remoteClock.now() };
    const objection = objectionToRebuild(member.server, shelf);
    if (!objection) continue;
    const key = JSON.stringify(objection);
    found.set(key, [objection, [...(found.get(key)?.[1] ?? []), member]]);
  }
  return [...found.values()];
}

/** A roll that has a spare gets by with that one. */
async function warnOfSpares(
  group: Group,
  plan: RolloutPlan,
  { hetzner: { catalogue, remoteClock }, kubernetes: { clock } }: Clients,
): Promise<Warning[]> {
  if (plan.replace.some(hasSpare)) return [];
  const supply = new Supply({ catalogue, group, clock, hetznerClock: remoteClock });
  const ties = new Set(wantingSpares(plan).map((member) => replacementOf(member).location));
  for (const location of ties) {
    const offers = offersIn(group.template, location);
    const shortages = await Promise.all(offers.map((offer) => supply.lookUp(offer)));
    if (shortages.length > 0 && shortages.every(lacksType))
      return [{ kind: "no spare", shortages }];
  }
  return [];
}

const lacksType = ({ objection }: Listing): boolean =>
  ["sold out", "withdrawn", "not offered"].includes(objection?.kind ?? "");
