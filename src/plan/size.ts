// What a group's size and rolling-update settings come to in servers.

import type { Amount, GroupSettings } from "../model/types";

export interface Limits {
  readonly maxSurge: number;
  readonly maxUnavailable: number;
}

/** Whether the autoscaler can have the group as a pool that grows. */
export function mayGrow({ minSize, maxSize }: Pick<GroupSettings, "minSize" | "maxSize">): boolean {
  return maxSize !== undefined && maxSize > minSize;
}

/** Percentages round as a Deployment's do, and never leave a roll with no room at all. */
export function limitsFor(
  { maxSurge, maxUnavailable }: Record<keyof Limits, Amount>,
  target: number,
): Limits {
  const count = (amount: Amount, round: (x: number) => number): number =>
    "count" in amount ? amount.count : round((amount.percent * target) / 100);
  const surge = count(maxSurge, Math.ceil);
  const unavailable = count(maxUnavailable, Math.floor);
  return { maxSurge: surge, maxUnavailable: surge === 0 ? Math.max(1, unavailable) : unavailable };
}
