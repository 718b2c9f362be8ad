// The labels that say where a node is, spelled as Hetzner's cloud controller spells them.

import { ZONES } from "./locations";
import type { GroupSettings, Labels } from "./types";

export const REGION_LABEL = "topology.kubernetes.io/region";
export const ZONE_LABEL = "topology.kubernetes.io/zone";
export const TOPOLOGY_KEYS: readonly string[] = [REGION_LABEL, ZONE_LABEL];

/** The region is the location's name, which is also what the CSI driver calls it. */
export function topologyOf(location: string): Labels {
  return { [REGION_LABEL]: location, [ZONE_LABEL]: ZONES[location] ?? location };
}

/** What a group gives its nodes in a location. One without `locations` gives them none. */
export function topologyLabels(
  { locations }: Pick<GroupSettings, "locations">,
  location: string | undefined,
): Labels {
  return locations && location !== undefined ? topologyOf(location) : {};
}
