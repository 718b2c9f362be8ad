// `location` or `locations`, and what cannot stand beside the latter.

import { TOPOLOGY_KEYS } from "../model/topology";
import type { GroupSpec, Labels } from "../model/types";
import { isKnown, UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";
import { formatPath, type Report } from "./check";

type Place = MaybeUnknown<Pick<GroupSpec, "location" | "locations" | "locationsAsListed">>;
type Given = MaybeUnknown<Pick<GroupSpec, "location" | "locations" | "fallbacks" | "nodeLabels">>;

export function readLocations(
  { location, locations, fallbacks, nodeLabels }: Given,
  clusterLabels: Labels | Unknown,
  report: Report,
): Place {
  if (locations === undefined) {
    const missing = `is required, such as "nbg1", unless locations is set`;
    return { location: location ?? report("location", missing) };
  }
  // An unknown may yet turn out to be undefined.
  if (locations === UNKNOWN) return { location, locations };
  if (location !== undefined && location !== UNKNOWN) {
    report("locations", "takes the place of location. Keep one");
    return { location: UNKNOWN, locations: UNKNOWN };
  }

  for (const [index, fallback] of (isKnown(fallbacks) ? fallbacks : []).entries()) {
    if (fallback.location === undefined) continue;
    report(
      `fallbacks[${index}].location`,
      "cannot be set beside locations, which stand in for each other. Add it to locations",
    );
  }
  refuseTopology("nodeLabels", nodeLabels, report);
  refuseTopology("cluster.nodeLabels", clusterLabels, report);
  return { location, locations: [...locations].sort(), locationsAsListed: locations };
}

/** What is wrong with an autoscaled group's `maxSize`, which is split among its locations. */
export function tooFewForLocations(
  maxSize: number | Unknown | undefined,
  locations: readonly string[] | Unknown | undefined,
): string | undefined {
  if (typeof maxSize !== "number" || !locations || locations === UNKNOWN) return undefined;
  if (maxSize >= locations.length) return undefined;
  return (
    `is ${maxSize}, but the autoscaler needs room for a server in each of locations. ` +
    `Raise it to ${locations.length}, or list fewer locations`
  );
}

function refuseTopology(path: string, labels: Labels | Unknown, report: Report): void {
  for (const key of TOPOLOGY_KEYS) {
    if (labels === UNKNOWN || !(key in labels)) continue;
    report(
      formatPath(path, [key]),
      "cannot be set beside locations: each node gets that of its own location. Remove it",
    );
  }
}
