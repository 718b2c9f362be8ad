// A restore of etcd takes a group's record back in time, and leaves its servers as they are. So each
// server says which revision of the record it was launched under.

import { SECOND } from "../model/duration";
import type { Group, GroupRecord } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { sameJson } from "../model/json";
import { Label } from "../model/keys";

const latestOf = (servers: readonly Server[]): number =>
  Math.max(0, ...servers.map(({ labels }) => Number(labels[Label.revision]) || 0));

/** Whether a server comes from a later `up` than the record does. */
export const isBehind = ({ revision = 0 }: GroupRecord, servers: readonly Server[]): boolean =>
  latestOf(servers) > revision;

/**
 * The revision under which an `up` works. A new one is Hetzner's time in seconds, and so is also
 * above that of a record which the group has left in another cluster.
 */
export function revisionFor(
  { settings, template }: Group,
  stored: GroupRecord | undefined,
  servers: readonly Server[],
  now: number,
): number {
  const isSame = sameJson([stored?.settings, stored?.template], [settings, template]);
  if (isSame && stored?.revision && !isBehind(stored, servers)) return stored.revision;
  return Math.max(Math.floor(now / SECOND), latestOf(servers) + 1, (stored?.revision ?? 0) + 1);
}
