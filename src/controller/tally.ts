import type { Tally } from "../messages/controller";
import type { Hold } from "../plan/holds";
import { isUpToDate } from "../plan/members";
import type { GroupSnapshot } from "./observer";

export function tallyOf({ members, plan }: GroupSnapshot): Tally {
  const held: Partial<Record<Hold, number>> = {};
  for (const hold of plan.held.map(({ hold }) => hold).sort()) held[hold] = (held[hold] ?? 0) + 1;
  const outdated = members.filter((member) => !isUpToDate(member)).length;
  return { servers: members.length, outdated, held };
}
