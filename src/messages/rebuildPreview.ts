// What a preview says of rebuilds, and of the replacements that cost more than one.

import { PRICE_RISE, type CostlyReplacements, type Lot } from "../plan/costlyReplacements";
import type { ReplacementReason } from "../plan/reasons";
import type { Shortage } from "../reconcile/failures";
import { describeOffer } from "../template/catalogue";
import { formatCost } from "../template/cost";
import { describeObjection, type Objection } from "../template/fit";
import { count, someOf } from "./count";
import { WITHOUT_SPARE } from "./rebuildFailures";

const STRATEGY = 'rollingUpdate.strategy: "rebuild"';
const BROKEN: readonly ReplacementReason["kind"][] = ["unhealthy", "never joined", "given up"];

/** Why a server is replaced in a group that rebuilds. */
export function describeWhyNotRebuilt(reasons: readonly ReplacementReason[]): string {
  if (reasons.length === 0) return "an unfinished roll has ordered it";
  const fixed = reasons
    .filter(({ kind }) => !BROKEN.includes(kind))
    .map(({ kind }) => (kind === "balance" ? "location" : kind));
  return fixed.length > 0
    ? `a rebuild cannot change the ${[...new Set(fixed)].join(" or ")}`
    : "the fault may be with the server itself";
}

export function describeCostlyReplacements(costly: CostlyReplacements): string {
  const losses = [
    ...describeOldPrices(costly.lots.filter(({ old }) => old.length > 0)),
    ...costly.lots.flatMap(describeLostType),
  ];
  return `replacing ${losses.join(". Replacing ")}. ${pointToRebuild(costly)}`;
}

const them = (servers: number): string => (servers === 1 ? "it" : "them");

function describeOldPrices(lots: readonly Lot[]): string[] {
  const old = lots.flatMap((lot) => lot.old);
  if (old.length === 0) return [];
  const day = new Date(PRICE_RISE).toISOString().slice(0, 10);
  const listed = lots.flatMap(({ listPrice: price, ...lot }) =>
    price ? `${formatCost(price.amount, price.currency)} for ${describeOffer(lot)}` : [],
  );
  const sentences = [
    `${count(old.length, "server")} created before ${day} may give up an earlier price: ${someOf(old)}`,
    listed.length > 0 &&
      `Today's monthly list price, net and without an address, is ${listed.join(", and ")}`,
    `Hetzner's API does not tell what a server is billed, so the monthly cost uses list prices ` +
      `before and after: check your invoice`,
  ];
  return [sentences.filter(Boolean).join(". ")];
}

function describeLostType({ state, servers, ...lot }: Lot): string[] {
  if (state === "available") return [];
  const outlook = state === "sold out" ? "may be hard to order" : "cannot be ordered";
  return [
    `${count(servers.length, "server")} gives up ${describeOffer(lot)}, which is ` +
      `${describeObjection({ kind: state })} and ${outlook} again: ${someOf(servers)}`,
  ];
}

function pointToRebuild({ lots, rebuildable }: CostlyReplacements): string {
  const servers = lots.flatMap((lot) => lot.servers).length;
  if (rebuildable === 0) {
    return (
      `A rebuild cannot keep ${them(servers)}: ${STRATEGY} covers only a change of image or ` +
      `user data, an expiry or a mark`
    );
  }
  const kept = rebuildable < servers ? `${rebuildable} of them` : them(servers);
  const advice = `To keep ${kept}, set ${STRATEGY}, which reinstalls a server in place`;
  return lots.every(({ state }) => state === "available")
    ? advice
    : `${advice}. With maxSurge: 0 and maxUnavailable: 1, that takes no new server`;
}

export function describeNoSpare(shortages: readonly Shortage[]): string {
  const evidence = shortages.map(
    ({ offer, objection }) =>
      `${describeOffer(offer)} is ${objection ? describeObjection(objection) : "refused"}`,
  );
  const isHint = shortages.some(({ objection }) => objection?.kind === "sold out");
  return (
    `${isHint ? "it may be that " : ""}no spare can be ordered for the rebuilds: ` +
    `${evidence.join(", and ")}. Without one the roll fails, and wipes no disk. ${WITHOUT_SPARE}, ` +
    `or add fallbacks`
  );
}

export const describeCannotRebuild = (servers: readonly string[], objection: Objection): string =>
  `${someOf(servers)} cannot be rebuilt: ${describeObjection(objection)}. The roll fails before ` +
  `it drains such a server. Choose another image`;
