// What stands in the way of a drain, of a join, or of a whole roll.

import { JOIN_UNIT } from "../bootstrap/shared/joinOnce";
import type { Group } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import type { Bootstrap } from "../model/types";
import { TaintKey } from "../model/keys";
import { readyCondition } from "../model/kubernetes";
import type { Unfitness } from "./availability";
import type { Route } from "./loadBalancers";
import type { Member, Outage } from "./members";
import { hasTaint } from "./nodes";
import { hasDied } from "./outage";
import type { UnreadyPod } from "./pods";
import { sortBy } from "./sortBy";

/** The pods of a budget that allows no disruption. */
export interface BudgetCounts {
  readonly healthy: number;
  readonly needed: number;
  /** Only the budget itself tells, and not the answer to an eviction. */
  readonly expected?: number;
}

export interface BudgetObstacle {
  readonly kind: "budget";
  readonly pod: string;
  readonly budget: string;
  /** The API server's own words. */
  readonly answer: string;
  readonly counts?: BudgetCounts;
  /** The budget's pods that are not Ready, once they have been looked at. */
  readonly unready?: readonly UnreadyPod[];
}

/** Pods and budgets are named as `namespace/name`. */
export type PodObstacle =
  | BudgetObstacle
  /** It is annotated `safe-to-evict: "false"`. */
  | { readonly kind: "must finish"; readonly pod: string }
  /** The API server refused the eviction, and named no budget. */
  | { readonly kind: "refused"; readonly pod: string; readonly answer: string }
  | { readonly kind: "terminating"; readonly pod: string; readonly others: number };

/** What a node waits for, from its cordon to its shutdown. */
export type DrainObstacle =
  | PodObstacle
  | { readonly kind: "volumes" | "connections" }
  | { readonly kind: "hooks"; readonly hooks: readonly string[] }
  | { readonly kind: "load balancers"; readonly routes: readonly Route[] };

const MOST_PRESSING_FIRST: readonly PodObstacle["kind"][] = ["budget", "must finish", "refused"];

/** The obstacle that a person would most want to hear of. It is the same from look to look. */
export function mostPressing(obstacles: readonly PodObstacle[]): PodObstacle | undefined {
  const byPod = obstacles.toSorted((a, b) => (a.pod < b.pod ? -1 : 1));
  return sortBy(byPod, ({ kind }) => [MOST_PRESSING_FIRST.indexOf(kind)])[0];
}

/** How far a server got toward a node that takes pods. */
export type JoinObstacle =
  | { readonly kind: "never started"; readonly status: string }
  | { readonly kind: "no Node"; readonly address?: string; readonly bootstrap: Bootstrap["kind"] }
  | { readonly kind: "uninitialized" }
  | { readonly kind: "unfit"; readonly node: string; readonly unfit: Unfitness }
  | { readonly kind: "flapping"; readonly node: string }
  | { readonly kind: "not Ready" | "died"; readonly node: string; readonly kubeletSays?: string };

/** What it takes to read the logs of a server that has not joined. */
export interface Login {
  readonly address?: string;
  readonly bootstrap: Bootstrap["kind"];
  readonly hasSshKeys: boolean;
  /** Its user data has the unit that joins after cloud-init. */
  readonly hasJoinUnit: boolean;
}

export function loginTo(server: Server, { settings, template }: Group, userData: string): Login {
  return {
    address: addressOf(server),
    bootstrap: settings.bootstrapKind,
    hasSshKeys: template.sshKeyIds.length > 0,
    hasJoinUnit: userData.includes(JOIN_UNIT),
  };
}

/** A server has the first address of its IPv6 network. */
function addressOf({ public_net: { ipv4, ipv6 }, private_net }: Server): string | undefined {
  return ipv4?.ip ?? private_net?.[0]?.ip ?? ipv6?.ip.replace("::/64", "::1");
}

export function findJoinObstacle(
  { server, node, unfit }: Pick<Member, "server" | "node" | "unfit">,
  bootstrap: Bootstrap["kind"],
): JoinObstacle {
  if (!node) {
    if (server.status !== "running") return { kind: "never started", status: server.status };
    return { kind: "no Node", address: addressOf(server), bootstrap };
  }
  if (hasTaint(node, TaintKey.uninitialized)) return { kind: "uninitialized" };

  const { name } = node.metadata;
  if (unfit) return { kind: "unfit", node: name, unfit };
  const { status, message } = readyCondition(node) ?? {};
  return status === "True" && !hasTaint(node, TaintKey.notReady)
    ? { kind: "flapping", node: name }
    : { kind: hasDied(node) ? "died" : "not Ready", node: name, kubeletSays: message };
}

/** Why a roll that has work left can take no step. */
export type Blockage =
  /** No old server may go before a canary has joined, and there is no room for one. */
  | { readonly kind: "foreign cluster" }
  /** So many nodes are down that the cause is likely elsewhere. */
  | { readonly kind: "outage"; readonly outage: Outage }
  /** Servers that are held fill the room that a new one needs. */
  | { readonly kind: "no room"; readonly held: number }
  /** `servers` are down, so taking another node would leave fewer than `floor` Ready. */
  | {
      readonly kind: "too few Ready";
      readonly servers: readonly string[];
      readonly floor: number;
      /** One of them is held for it, so marking that one does not help. */
      readonly hasLocalVolume?: boolean;
    };
