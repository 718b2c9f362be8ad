import { setsProviderId } from "../bootstrap";
import { sameJson } from "../model/json";
import { Label } from "../model/keys";
import { firstChoices } from "../model/locations";
import { TOPOLOGY_KEYS } from "../model/topology";
import { isKnown } from "../model/unknown";
import { BALANCING_IGNORE_LABEL, BALANCING_LABEL, flagsFor, priorities, type Flags } from "./flags";
import { poolsOf, type Group } from "./group";
import type { ScaledPool } from "./pools";
import { FIRST_WITH, supports } from "./release";
import type { Setup } from "./review";

/** What works, but not as the program may lead one to expect. */
export function findWarnings({ groups, release }: Setup, flags: Flags = {}): string[] {
  const warnings: string[] = [];
  for (const group of groups) {
    const { name, userData } = group;
    warnings.push(...warnOfWithdrawal(group));
    if (mayLackProviderId(group)) {
      warnings.push(
        `node group "${name}": its user data does not mention hcloud://. The autoscaler deletes ` +
          `servers undrained unless their nodes have that provider id. Pass the kubelet ` +
          `--provider-id, or run Hetzner's cloud controller and set cluster.externalCloudProvider.`,
      );
    }
    if (!isKnown(userData) || userData.registers) continue;
    // A plain function is trusted when the program starts, so it brings no labeler.
    if (group.registers) {
      warnings.push(
        `node group "${name}": its userData function ignores the nodeLabels that it is given, so ` +
          `the autoscaler's nodes may lack them. Pass them and the taints to the kubelet, or give ` +
          `userData as a string, which installs the node labeler.`,
      );
    }
    if (isKnown(release) && !supports(release, "serverLabels")) {
      warnings.push(
        `node group "${name}": autoscaler ${release} does not label its servers, and the custom ` +
          `userData does not label its nodes. What such a server was made from cannot be ` +
          `known, so the next pulumi up replaces it. Make userData a function that passes on ` +
          `its nodeLabels, or set version to ${FIRST_WITH.serverLabels} or later.`,
      );
    }
  }
  return [...warnings, ...warnOfBalancing(groups, flags)];
}

function warnOfWithdrawal({ name, withdrawn, template }: Group): string[] {
  if (!isKnown(template)) return [];
  const gone = firstChoices(template).filter(
    ({ location }) => withdrawn === true || template.pools?.withdrawn?.includes(location),
  );
  if (gone.length === 0) return [];
  const types = [...new Set(gone.map(({ serverType }) => serverType))].join(" and ");
  const places = gone.map(({ location }) => location).join(", ");
  return [
    withdrawn === true
      ? `node group "${name}" is left out of the autoscaler, because ${types} can no longer ` +
        `be ordered in ${places}. It keeps its servers, and other groups keep scaling. ` +
        `Give it another serverType.`
      : `node group "${name}" is not autoscaled in ${places}, because ${types} can no longer be ` +
        `ordered there. It keeps its servers, and its other locations grow to their own shares ` +
        `of maxSize. Give it another serverType, or take ${places} out of locations.`,
  ];
}

/** One group with `locations` changes how the autoscaler balances all of them. */
function warnOfBalancing(groups: readonly Group[], theirs: Flags): string[] {
  const pools = groups.flatMap((group) => poolsOf(group) ?? []);
  if (theirs[BALANCING_LABEL] || !flagsFor(pools, theirs)[BALANCING_LABEL]) return [];
  const why = `With a group that has locations, it balances by the label ${Label.name} alone.`;
  const warnings: string[] = [];
  if (theirs[BALANCING_IGNORE_LABEL]?.length) {
    warnings.push(`the autoscaler ignores the flag ${BALANCING_IGNORE_LABEL}. ${why} Remove it.`);
  }
  const alike = priorities(pools) ? [] : lookalikes(pools);
  if (alike.length > 0) {
    warnings.push(
      `the autoscaler does not keep the node groups ${alike.map((name) => `"${name}"`).join(", ")} ` +
        `even with each other, though they are alike. ${why} Make them one group with locations, ` +
        `give them priorities, or set the flag ${BALANCING_LABEL}.`,
    );
  }
  return warnings;
}

/** The names of the groups that an autoscaler would balance by similarity. */
function lookalikes(pools: readonly ScaledPool[]): string[] {
  const traitsOf = ({ template, nodeLabels, taints }: ScaledPool): unknown => [
    template.offers[0].serverType,
    Object.entries(nodeLabels).filter(([key]) => ![Label.name, ...TOPOLOGY_KEYS].includes(key)),
    taints,
  ];
  const alike = pools.filter((pool) =>
    pools.some((other) => other.name !== pool.name && sameJson(traitsOf(other), traitsOf(pool))),
  );
  return [...new Set(alike.map(({ name }) => name))];
}

/** Custom user data can set the id in ways that cannot be seen, so this is no more than a doubt. */
function mayLackProviderId({ parsed, userData }: Group): boolean {
  if (setsProviderId(parsed) !== undefined || parsed.externalCloudProvider !== false) return false;
  return isKnown(userData) && !userData.text.includes("hcloud://");
}
