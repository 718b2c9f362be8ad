// A selector that names a group's pools, as `hcloud/node-group=<group id>` does, misses a new one.

import type { Group } from "../model/groupRecord";
import type { Firewall, LoadBalancer } from "../model/hetzner";
import { Label } from "../model/keys";
import { poolIdIn } from "../model/pools";
import { selectorMatches } from "../model/selector";

/** A firewall or a load balancer that selects a group's servers, and not those of its new pools. */
export interface SelectorGap {
  readonly resource: "firewall" | "load balancer";
  readonly name: string;
  readonly selector: string;
  readonly poolIds: readonly string[];
}

const poolIdsOf = (group: Group): string[] => [
  ...new Set(group.template.offers.map(({ location }) => poolIdIn(group, location))),
];

export function addedPools(before: Group, after: Group): string[] {
  const known = poolIdsOf(before);
  return poolIdsOf(after).filter((id) => !known.includes(id));
}

export function findSelectorGaps(
  before: Group,
  after: Group,
  firewalls: readonly Firewall[],
  balancers: readonly LoadBalancer[],
): SelectorGap[] {
  const selects = (selector: string, { settings }: Group, poolId: string): boolean =>
    selectorMatches(selector, { ...settings.serverLabels, [Label.group]: poolId });

  const gapsIn = (
    resource: SelectorGap["resource"],
    name: string,
    targets: Firewall["applied_to"],
  ): SelectorGap[] => {
    const selectors = targets.flatMap(({ label_selector }) => label_selector?.selector ?? []);
    const selector = selectors.find((each) =>
      poolIdsOf(before).some((id) => selects(each, before, id)),
    );
    // By the old labels, since a change of `serverLabels` is no matter of pools.
    const poolIds = addedPools(before, after).filter(
      (id) => !selectors.some((each) => selects(each, before, id) || selects(each, after, id)),
    );
    return selector && poolIds.length > 0 ? [{ resource, name, selector, poolIds }] : [];
  };

  // The `up` extends the firewall of the arg `firewallRules` by itself.
  const isOwn = ({ labels }: Firewall): boolean =>
    labels?.[Label.cluster] === before.settings.clusterName &&
    labels[Label.name] === before.settings.name;
  return [
    ...firewalls
      .filter((firewall) => !isOwn(firewall))
      .flatMap(({ name, applied_to }) => gapsIn("firewall", name, applied_to)),
    ...balancers.flatMap(({ name, targets }) => gapsIn("load balancer", name, targets)),
  ];
}
