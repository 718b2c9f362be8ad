// A group's `servers`, `lastRollout` and `tolerations` outputs.

import type { Server } from "./hetzner";
import { provisionedAt } from "./provisionedAt";

/** A server of the group. */
export interface ServerInfo {
  readonly id: number;
  readonly name: string;
  readonly serverType: string;
  readonly location: string;
  readonly ipv4?: string;
  /** The server's /64 network. */
  readonly ipv6?: string;
  readonly privateIp?: string;
  /** When it was last rebuilt, as an ISO 8601 time. Left out if it never was. */
  readonly provisionedAt?: string;
}

/**
 * A server that a run did something about, or did not, and why.
 *
 * Its times are ISO 8601, by the cluster's clock. One is left out if the step did not happen, or if
 * no run saw it happen, as after a kill.
 */
export interface RolloutEntry {
  readonly name: string;
  readonly reasons: readonly string[];
  /** When Hetzner accepted the order. Only in `created`. */
  readonly orderedAt?: string;
  /** When its node was Ready and could take pods. Only in `created` and `rebuilt`. */
  readonly availableAt?: string;
  /** When its drain began, however many runs that took. Only in `rebuilt`, `replaced` and `removed`. */
  readonly drainStartedAt?: string;
  /** When its last pod had left. Only in `rebuilt`, `replaced` and `removed`. */
  readonly drainedAt?: string;
  /** When Hetzner accepted its deletion. Only in `replaced` and `removed`. */
  readonly deletedAt?: string;
  /** When Hetzner had reinstalled it. Only in `rebuilt`. */
  readonly rebuiltAt?: string;
}

/**
 * What one `pulumi up` did to a group's servers, with what failed or interrupted ones had done toward
 * the same template since the last report. What the controller has done since then is in it too.
 */
export interface RolloutReport {
  /** When the first of those runs began, as an ISO 8601 time. Release 0.1.0 saved none. */
  readonly startedAt?: string;
  /** An ISO 8601 time. */
  readonly finishedAt: string;
  readonly created: readonly RolloutEntry[];
  readonly adopted: readonly RolloutEntry[];
  /** Reinstalled in place. Left out when there are none. Spares are in `created` and `removed`. */
  readonly rebuilt?: readonly RolloutEntry[];
  /** Deleted, with a successor in their place. */
  readonly replaced: readonly RolloutEntry[];
  /** Deleted, with none. */
  readonly removed: readonly RolloutEntry[];
  /** Should go, and stayed. `heldBy` says what for, such as `paused` or `background`. */
  readonly left: readonly (RolloutEntry & { readonly heldBy: string })[];
}

export function serverInfo(server: Server): ServerInfo {
  const rebuiltAt = provisionedAt(server);
  return {
    id: server.id,
    name: server.name,
    serverType: server.server_type?.name ?? "",
    location: server.location?.name ?? "",
    ipv4: server.public_net.ipv4?.ip,
    ipv6: server.public_net.ipv6?.ip,
    privateIp: server.private_net?.[0]?.ip,
    ...(rebuiltAt !== undefined && { provisionedAt: new Date(rebuiltAt).toISOString() }),
  };
}

/** A pod's toleration of one of a group's taints. */
export interface Toleration {
  readonly key: string;
  readonly operator: "Equal";
  readonly value: string;
  readonly effect: string;
}
