import type { Tally } from "../messages/controller";
import { isPlanned, type Hold } from "../plan/holds";
import { hasDied } from "../plan/outage";
import type { GroupSnapshot } from "./observer";

export function tallyOf({ members: all, plan }: GroupSnapshot): Tally {
  const members = all.filter((member) => !plan.kept.includes(member));
  const held: Partial<Record<Hold, number>> = {};
  for (const hold of plan.held.map(({ hold }) => hold).sort()) held[hold] = (held[hold] ?? 0) + 1;
  const outdated = members.filter(({ reasons }) => reasons.some(isPlanned)).length;
  const dead = members.filter(
    ({ node, phase, scalingDown }) => (hasDied(node) || phase === "failed") && !scalingDown,
  ).length;
  return { servers: members.length, dead, outdated, held };
}
