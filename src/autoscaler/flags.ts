// The autoscaler's command line, and the ranks that its priority expander reads.

import { Label } from "../model/keys";
import type { ScaledPool } from "./config";

/** Flag names, without dashes in front, to values. A flag with several values is repeated. */
export type Flags = Readonly<Record<string, readonly string[]>>;

/** Names a taint's key. A node that has it counts as still starting, and no template gets it. */
const STARTUP_TAINT = "startup-taint";

/** Labels that tell our groups apart, and so would keep any two from counting as similar. */
const PER_GROUP_LABELS = [
  Label.group,
  Label.name,
  Label.userDataHash,
  "csi.hetzner.cloud/location",
];

/** The user's flags over ours. Their startup taints add to the groups', unless the list is empty. */
export function flagsFor(pools: readonly ScaledPool[], theirs: Flags): Flags {
  const declared = pools.flatMap(({ startupTaints = [] }) => startupTaints.map(({ key }) => key));
  const given = theirs[STARTUP_TAINT];
  const keys = given?.length === 0 ? [] : new Set([...(given ?? []), ...declared.sort()]);
  return {
    ...defaultFlags(pools),
    ...theirs,
    ...(declared.length > 0 && { [STARTUP_TAINT]: [...keys] }),
  };
}

function defaultFlags(pools: readonly ScaledPool[]): Flags {
  const ranked = priorities(pools) !== undefined;
  const slowestJoinMs = Math.max(0, ...pools.map((pool) => pool.joinTimeoutMs));
  return {
    v: ["2"],
    expander: [ranked ? "priority,least-waste" : "least-waste"],
    // The autoscaler deletes a member that has not joined by then, even one that a roll waits for.
    "max-node-provision-time": [`${Math.max(15, Math.ceil(slowestJoinMs / 60_000) + 5)}m`],
    // A roll evicts these pods too. Left on, a CoreDNS pod or an emptyDir pins its node for good.
    "skip-nodes-with-local-storage": ["false"],
    "skip-nodes-with-system-pods": ["false"],
    // Balancing would spread a scale-up over groups of any rank.
    ...(pools.length > 1 &&
      !ranked && {
        "balance-similar-node-groups": ["true"],
        "balancing-ignore-label": PER_GROUP_LABELS,
      }),
  };
}

/** The chart's `extraArgs`, which repeats a flag for each `_suffix`. */
export function extraArgs(flags: Flags): Record<string, string> {
  return Object.fromEntries(
    Object.entries(flags).flatMap(([name, values]) =>
      values.map((value, index) => [index === 0 ? name : `${name}_${index}`, value]),
    ),
  );
}

/**
 * Patterns of group ids by rank, where there is a choice to make. Their ConfigMap has a fixed name:
 * a lone group must not ask for it, or its release would block the shared one that takes over.
 */
export function priorities(pools: readonly ScaledPool[]): Record<number, string[]> | undefined {
  if (pools.length < 2 || pools.every((pool) => pool.priority === undefined)) return undefined;
  const ranks: Record<number, string[]> = {};
  for (const { groupId, priority = 0 } of pools) (ranks[priority] ??= []).push(`^${groupId}$`);
  return ranks;
}
