// How long ago things happened. No two clocks are taken to agree: each time is compared only with
// the clock that it was read from.

import type { Server } from "../model/hetzner";
import { readyCondition, type ManagedFields, type Node } from "../model/kubernetes";
import { provisionedAt } from "../model/provisionedAt";

/** One moment, by three clocks. */
export interface Now {
  /** This machine's, for what a run has seen for itself. */
  readonly own: number;
  readonly hetzner: number;
  /** The API server's. */
  readonly cluster: number;
}

export { provisionedAt };

export const hasBeenRebuilt = (server: Server): boolean => provisionedAt(server) !== undefined;

/** When a server's disk was written, by Hetzner's clock. */
export const installedAt = (server: Server): number =>
  provisionedAt(server) ?? Date.parse(server.created);

/** The age of a server's install. */
export const ageOf = (server: Server, now: Pick<Now, "hetzner">): number =>
  now.hetzner - installedAt(server);

/** Puts the earlier install first. Ids grow, and tell unless one of the two has been rebuilt. */
export function byInstall(a: Server, b: Server): number {
  const byTime = hasBeenRebuilt(a) || hasBeenRebuilt(b) ? installedAt(a) - installedAt(b) : 0;
  return byTime || a.id - b.id;
}

/** Since a Node's readiness last changed, if that is known. */
export function unchangedFor(node: Node, now: Now): number | undefined {
  const seenAt = node.transition?.seenAt;
  if (seenAt !== undefined) return now.own - seenAt;
  const at = lastTransition(node);
  return at === undefined ? undefined : now.cluster - at;
}

/**
 * When the Ready condition last changed, by the API server's clock, if the Node says.
 *
 * A kubelet stamps the condition by its own clock. It stamps its heartbeats alike, and the API server
 * notes when the last one came, so the two times of that heartbeat tell how far the kubelet is off.
 */
export function lastTransition(node: Node): number | undefined {
  if (node.transition) return node.transition.at;
  const { status, lastTransitionTime, lastHeartbeatTime } = readyCondition(node) ?? {};
  const { managedFields, creationTimestamp } = node.metadata;
  const [stamped, sent] = [parse(lastTransitionTime), parse(lastHeartbeatTime)];
  // `Unknown` is the control plane's word.
  if (status === "Unknown" || !managedFields || !stamped || !sent) return stamped;

  // The first heartbeat comes with the Node itself, and has no entry.
  const received = parse(managedFields.find(ownsHeartbeat)?.time ?? creationTimestamp) ?? sent;
  // The bounds hold even if the kubelet's clock was set in between.
  return Math.max(received - Math.max(0, sent - stamped), parse(creationTimestamp) ?? 0);
}

const parse = (timestamp: string | undefined): number | undefined =>
  Date.parse(timestamp ?? "") || undefined;

const ownsHeartbeat = ({ fieldsV1 }: ManagedFields): boolean =>
  fieldsV1?.["f:status"]?.["f:conditions"]?.['k:{"type":"Ready"}']?.["f:lastHeartbeatTime"] !==
  undefined;
