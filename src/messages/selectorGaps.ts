import type { SelectorGap } from "../plan/selectorGaps";
import { someOf } from "./count";

export function describeSelectorGap({ resource, name, selector, poolIds }: SelectorGap): string {
  const gap =
    `the ${resource} ${name} selects the group's servers by ${selector}, which leaves out the new ` +
    `${poolIds.length === 1 ? "pool" : "pools"} ${someOf(poolIds)}`;
  return resource === "firewall"
    ? `${gap}. Servers there would run without it. Apply it to the group's output memberSelector, ` +
        `in a pulumi up before this one`
    : `${gap}. Target the group's output serverSelector, which covers every pool once the group ` +
        `has locations. A balancer gets a changed selector only after the canary, so to leave no ` +
        `gap, first run pulumi up with locations set and none added`;
}
