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

export function describeCostlyReplacements({ lots, rebuildable }: CostlyReplacements): string {
  const servers = lots.flatMap((lot) => lot.servers).length;
  return [
    `a new order may not match ${count(servers, "server")} that will be replaced`,
    ...describeOldPrices(lots.filter(({ old }) => old.length > 0)),
    ...lots.flatMap(describeLostType),
    pointToRebuild(rebuildable, servers),
  ].join(". ");
}

function describeOldPrices(lots: readonly Lot[]): string[] {
  const old = lots.flatMap((lot) => lot.old);
  if (old.length === 0) return [];
  const day = new Date(PRICE_RISE).toISOString().slice(0, 10);
  const listed = lots.flatMap(({ listPrice: price, ...lot }) =>
    price ? `${formatCost(price.amount, price.currency)} for ${describeOffer(lot)}` : [],
  );
  return [
    `Created before ${day}, and so perhaps on an earlier price: ${someOf(old)}`,
    `Hetzner's API does not tell what a server is billed, so the monthly cost uses list prices ` +
      `before and after: check your invoice`,
    ...(listed.length > 0 ? [`Today's net list price is ${listed.join(", and ")}`] : []),
  ];
}

function describeLostType({ state, servers, ...lot }: Lot): string[] {
  if (state === "available") return [];
  const outlook = state === "sold out" ? "may not" : "cannot";
  return [
    `The type ${describeOffer(lot)} is ${describeObjection({ kind: state })}, and ${outlook} be ` +
      `ordered again: ${someOf(servers)}`,
  ];
}

function pointToRebuild(rebuildable: number, servers: number): string {
  if (rebuildable === 0) {
    return (
      `${STRATEGY} keeps a server through a change of image or user data, an expiry or a mark, ` +
      `but not through this`
    );
  }
  const them = rebuildable < servers ? `${rebuildable} of them` : servers === 1 ? "it" : "them";
  return `To keep ${them}, set ${STRATEGY}, which reinstalls a server in place`;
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
