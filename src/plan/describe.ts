// A roll in words: for the preview, and for `lastRollout`.

import { formatCost, monthlyCost } from "../template/cost";
import type { PriceList, Server } from "../model/hetzner";
import type { Summary } from "../model/groupRecord";
import type { Offer } from "../model/types";
import { rolesIn, serverEdit } from "./edits";
import { describeOffer } from "../template/catalogue";
import type { Member } from "./members";
import { nodeEdit } from "./nodeEdits";
import { spareMembers, stillToJoin, type Hold, type Roll } from "./rollout";
import { isTrial, membersOf, type Slot } from "./slots";

export const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const HOLDS: Readonly<Record<Hold, string>> = {
  paused: "rollingUpdate.paused is set",
  maxReplacements: "rollingUpdate.maxReplacements is reached",
  "delete protection": "it has delete protection, which hcloud server disable-protection lifts",
  "scale-down": "the autoscaler is removing it",
};

/** Why a member goes, or should. */
export function reasonsFor(member: Member, roll: Roll): string[] {
  const isSurplus = roll.remove.some((slot) => membersOf(slot).includes(member));
  if (isSurplus) return [`above maxSize ${roll.target}`];
  if (isTrial(member)) return ["it only tried the template"];
  if (member.failed) return ["it did not join"];
  if (member.reasons.length > 0) return member.reasons.map(({ message }) => message);
  const isPaired = [...roll.replace, ...roll.keep].some((slot) => membersOf(slot).includes(member));
  return [isPaired ? "another server has taken its place" : "it is not needed"];
}

const needsServer = ({ fresh, old, debt }: Slot): boolean => !fresh && Boolean(old ?? debt);

function serversToCreate(roll: Roll): number {
  return roll.missing + [...roll.keep, ...roll.replace].filter(needsServer).length;
}

/** One line for each thing that `up` would do. None means that there is nothing to do. */
export function describeChanges(
  summary: Summary,
  members: readonly Member[],
  roll: Roll,
): string[] {
  const going = (verb: string, member: Member): string =>
    `${verb} ${member.server.name}: ${reasonsFor(member, roll).join(", ")}`;
  const creations = serversToCreate(roll);
  const offer = describeOffer(summary.template.offers[0]);
  const lines = [
    ...roll.replace.flatMap(({ old }) => (old ? [going("replace", old)] : [])),
    ...spareMembers(roll, () => false).map((member) => going("remove", member)),
    ...(creations > 0 ? [`create ${count(creations, "server")} (${offer})`] : []),
    ...stillToJoin(roll, summary.settings.skipAwait).map(
      ({ server }) => `wait for ${server.name} to join`,
    ),
  ];

  const roleOf = rolesIn(roll, false);
  for (const member of members) {
    const role = roleOf(member);
    const edits = {
      node: member.node && nodeEdit(member.node, summary, role),
      server: role.going ? undefined : serverEdit(member, summary),
    };
    for (const [kind, edit] of Object.entries(edits)) {
      if (edit?.changes.length)
        lines.push(`${kind} ${member.server.name}: ${edit.changes.join(", ")}`);
    }
  }
  return lines;
}

/** What a person should know although `up` does nothing about it. */
export function describeLeft({ settings }: Summary, roll: Roll): string[] {
  const notes = roll.held.map(
    ({ member, hold }) =>
      `leave ${member.server.name} (${reasonsFor(member, roll).join(", ")}): ${HOLDS[hold]}`,
  );
  const extra = roll.target - settings.minSize;
  if (extra > 0) {
    notes.push(
      `keep ${count(extra, "server")} above minSize ${settings.minSize}. To remove servers, lower ` +
        `maxSize or run hcloud-nodegroup delete <server>`,
    );
  }
  return notes;
}

/** What one server costs a month, if the price list has it. */
export function costOf(prices: PriceList, server: Server): number | undefined {
  return monthlyCost(prices, {
    serverType: server.server_type?.name ?? "",
    location: server.location?.name ?? "",
    ipv4: Boolean(server.public_net.ipv4),
  });
}

/** The group's monthly cost now, after the roll, and at `maxSize`. */
export function describeCost(
  { settings, template }: Summary,
  members: readonly Member[],
  roll: Roll,
  prices: PriceList,
): string {
  const going = new Set([
    ...spareMembers(roll, () => false),
    ...roll.replace.map(({ old }) => old),
  ]);
  const offer: Offer = template.offers[0];
  const each = monthlyCost(prices, { ...offer, ipv4: template.publicIpv4 }) ?? NaN;
  const total = (some: readonly Member[], added: number): string => {
    const costs = some.map(({ server }) => costOf(prices, server) ?? NaN);
    const sum = costs.reduce((a, b) => a + b, added > 0 ? added * each : 0);
    return Number.isNaN(sum) ? "unknown" : formatCost(sum, prices.currency);
  };

  const staying = members.filter((member) => !going.has(member));
  // A successor that stands beside its predecessor is part of the change.
  const successors = new Set(roll.replace.map(({ fresh }) => fresh));
  const before = members.filter((member) => !successors.has(member));
  const created = serversToCreate(roll);
  const { maxSize = 0 } = settings;
  const atMost = total(staying, created + maxSize - roll.target);
  return (
    `monthly cost, net: ${total(before, 0)} → ${total(staying, created)}` +
    (maxSize > roll.target ? `, and ${atMost} at maxSize ${maxSize}` : "")
  );
}
