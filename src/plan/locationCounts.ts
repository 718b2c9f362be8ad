import type { Group } from "../model/groupRecord";
import { poolIdIn } from "../model/pools";
import { isRegular, predecessorId, type Member } from "./members";

export interface LocationCount {
  readonly name: string;
  /** The label `hcloud/node-group` of the servers there. */
  readonly pool: string;
  readonly servers: number;
}

/** How many servers each of a group's `locations` has. One that has a successor counts as that. */
export function countByLocation(group: Group, members: readonly Member[]): LocationCount[] {
  const regular = members.filter(isRegular).map(({ server }) => server);
  const succeeded = new Set(regular.map(predecessorId));
  const staying = regular.filter(({ id }) => !succeeded.has(id));
  return (group.settings.locations ?? []).map((name) => ({
    name,
    pool: poolIdIn(group, name),
    servers: staying.filter(({ location }) => location?.name === name).length,
  }));
}

/** By how many servers the fullest location is above the emptiest. One is as even as it gets. */
export function imbalanceOf(counts: readonly LocationCount[]): number {
  const sizes = counts.map(({ servers }) => servers);
  return sizes.length === 0 ? 0 : Math.max(...sizes) - Math.min(...sizes);
}
