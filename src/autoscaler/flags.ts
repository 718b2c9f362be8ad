// The autoscaler's command line, and the ranks that its priority expander reads.

import { Label } from "../model/keys";
import { onePerGroup, poolId, type ScaledPool } from "./pools";

/** Flag names, without dashes in front, to values. A flag with several values is repeated. */
export type Flags = Readonly<Record<string, readonly string[]>>;

/** Names a taint's key. A node that has it counts as still starting, and no template gets it. */
const STARTUP_TAINT = "startup-taint";

/** Pools that agree in this label count as similar, whatever else they have. It is global. */
export const BALANCING_LABEL = "balancing-label";
/** The autoscaler ignores this flag beside the one above. */
export const BALANCING_IGNORE_LABEL = "balancing-ignore-label";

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
    ...balancingFlags(pools, theirs),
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
  };
}

function balancingFlags(pools: readonly ScaledPool[], theirs: Flags): Flags {
  const on = { "balance-similar-node-groups": ["true"] };
  // An empty pool is judged by its template, which is never similar enough to a live node.
  const hasSpreadGroup = onePerGroup(pools).length < pools.length;
  if (hasSpreadGroup && theirs[BALANCING_LABEL]?.length !== 0) {
    return { ...on, [BALANCING_LABEL]: [Label.name] };
  }
  // By similarity, a scale-up would be spread over groups of any rank.
  if (pools.length < 2 || priorities(pools)) return {};
  return { ...on, [BALANCING_IGNORE_LABEL]: PER_GROUP_LABELS };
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
 * Patterns of pool ids by rank, where there is a choice to make. Their ConfigMap has a fixed name:
 * a lone group must not ask for it, or its release would block the shared one that takes over.
 */
export function priorities(pools: readonly ScaledPool[]): Record<number, string[]> | undefined {
  const groups = onePerGroup(pools);
  if (groups.length < 2 || groups.every(({ priority }) => priority === undefined)) return undefined;
  const ranks: Record<number, string[]> = {};
  for (const pool of pools) (ranks[pool.priority ?? 0] ??= []).push(`^${poolId(pool)}$`);
  return ranks;
}
