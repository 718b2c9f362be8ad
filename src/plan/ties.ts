// Which nodes run a pod that cannot follow to another location. Hetzner shows a volume only while
// it is attached, and knows nothing of a pod that selects its zone.

import type { Pod } from "../model/kubernetes";
import { ZONES } from "../model/locations";
import type { NodeSelectorRequirement, NodeSelectorTerm, PersistentVolume } from "../model/volumes";
import { locationOf, type Member } from "./members";
import { belongsToNode, isFinished } from "./pods";

const LOCATION_KEYS = [
  "topology.kubernetes.io/region",
  "failure-domain.beta.kubernetes.io/region",
  "csi.hetzner.cloud/location",
];
const ZONE_KEYS = ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];

/** What a pod needs, as far as that may keep it in a location. */
export interface Needs {
  readonly selectsLocation: boolean;
  /** As `namespace/name`. */
  readonly claims: readonly string[];
}

/** None for a pod that a drain does not move, or that needs nothing of the kind. */
export function needsOf(pod: Pod, locations: readonly string[]): Needs | undefined {
  if (belongsToNode(pod) || isFinished(pod)) return undefined;
  const { nodeSelector = {}, affinity, volumes = [] } = pod.spec ?? {};
  const matchExpressions = Object.entries(nodeSelector).map(([key, value]) => ({
    key,
    operator: "In",
    values: [value],
  }));
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const selectsLocation =
    rulesOutAny([{ matchExpressions }], locations) ||
    rulesOutAny(required?.nodeSelectorTerms, locations);
  const claims = volumes.flatMap(({ persistentVolumeClaim: claim }) =>
    claim ? `${pod.metadata.namespace}/${claim.claimName}` : [],
  );
  return selectsLocation || claims.length > 0 ? { selectsLocation, claims } : undefined;
}

/** The claims whose volume cannot be used in all of `locations`. */
export function zonalClaims(
  volumes: readonly PersistentVolume[],
  locations: readonly string[],
): Set<string> {
  const zonal = volumes.filter(({ spec }) =>
    rulesOutAny(spec?.nodeAffinity?.required?.nodeSelectorTerms, locations),
  );
  const claims = zonal.flatMap(({ spec }) => spec?.claimRef ?? []);
  return new Set(claims.map(({ namespace, name }) => `${namespace}/${name}`));
}

/** In a location that the group has left, a tie holds nothing, and the roll's verification decides. */
export function withTies(
  members: Member[],
  tiedNodes: ReadonlySet<string>,
  locations: readonly string[] = [],
): Member[] {
  if (tiedNodes.size === 0) return members;
  const isTied = (member: Member): boolean =>
    tiedNodes.has(member.node?.metadata.name ?? "") && locations.includes(locationOf(member) ?? "");
  return members.map((member) => (isTied(member) ? { ...member, isTied: true } : member));
}

/** Terms are alternatives. */
function rulesOutAny(
  terms: readonly NodeSelectorTerm[] | undefined,
  locations: readonly string[],
): boolean {
  const admits = ({ matchExpressions = [] }: NodeSelectorTerm, location: string): boolean =>
    matchExpressions.every((each) => holdsIn(each, location));
  return (
    terms !== undefined && !locations.every((name) => terms.some((term) => admits(term, name)))
  );
}

/** A requirement on anything else than the place is taken to hold. */
function holdsIn({ key, operator, values = [] }: NodeSelectorRequirement, name: string): boolean {
  const isZone = ZONE_KEYS.includes(key);
  if (!isZone && !LOCATION_KEYS.includes(key)) return true;
  const isListed = values.includes((isZone && ZONES[name]) || name);
  return operator === "In" ? isListed : !(operator === "NotIn" && isListed);
}
