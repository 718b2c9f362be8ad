// Why a server needs replacing, and why a run creates or deletes one.

import type { Group } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Node } from "../model/kubernetes";
import { formatTaint } from "../model/labels";
import { drift, type Drift } from "../template/drift";
import { ageOf } from "./time";
import { differenceSince, type GroupWithChanges } from "./userDataChanges";

/** It makes way for a server in an emptier location. Like drift, that comes of a change of args. */
export interface Move {
  readonly kind: "balance";
  readonly from: string;
  readonly to: string;
}

export type ReplacementReason =
  | Drift
  | Move
  | { readonly kind: "marked"; readonly value: string }
  | { readonly kind: "expired"; readonly ageMs: number; readonly limitMs: number }
  | {
      readonly kind: "unhealthy";
      readonly downForMs: number;
      readonly limitMs: number;
      readonly wasReset?: boolean;
    }
  | { readonly kind: "never joined"; readonly hasNode: boolean; readonly waitedMs: number }
  /** This run created it and has given up on it, or it is a failed canary that `wasKept`. */
  | { readonly kind: "given up"; readonly wasKept?: boolean }
  /** An earlier run drained it and told it to shut down. */
  | { readonly kind: "interrupted" };

export type RemovalReason =
  | ReplacementReason
  | { readonly kind: "above maxSize"; readonly maxSize: number }
  | { readonly kind: "trial over" }
  | { readonly kind: "spare over" }
  | { readonly kind: "superseded" }
  | { readonly kind: "not needed" };

export type ArrivalReason =
  | { readonly kind: "below minSize" }
  | { readonly kind: "trial" }
  | { readonly kind: "spare" }
  /** `name` is missing once the predecessor is gone. */
  | { readonly kind: "successor"; readonly serverId: number; readonly name?: string }
  | { readonly kind: "adopted"; readonly selector: string };

/** The value of `needs-update` that a paused group sets itself. Any other is a person's request. */
export const OUTDATED_MARK = "outdated";

const NOT_DRIFT: Readonly<Record<Exclude<ReplacementReason, Drift | Move>["kind"], true>> = {
  marked: true,
  expired: true,
  unhealthy: true,
  "never joined": true,
  "given up": true,
  interrupted: true,
};

export const isDrift = ({ kind }: ReplacementReason): boolean => !(kind in NOT_DRIFT);

/** The hash that a server was made with. Autoscalers before 1.36 put it on the Node alone. */
export function hashOf(server: Server, node: Node | undefined): string | undefined {
  return server.labels[Label.userDataHash] ?? node?.metadata.labels?.[Label.userDataHash];
}

/** How a server differs from what its group declares. A `young` one still has time to join. */
export function mismatches(
  group: GroupWithChanges,
  server: Server,
  node: Node | undefined,
  young: boolean,
  isJustRebuilt = false,
): ReplacementReason[] {
  const { template, settings } = group;
  const hash = hashOf(server, node);
  // A server that is still joining may be yet to show its hash. One that was last seen before it
  // ran, as in the reply to its create, may be yet to show its network.
  const joining = young && !node;
  const unborn = server.status === "initializing" || (young && server.status !== "running");
  const yetToShow = ({ kind }: Drift): boolean =>
    (kind === "user data" && !hash && joining) ||
    (kind === "network" && !server.private_net?.length && (joining || unborn));

  // Put on a node that has pods, a NoExecute taint would evict them all, past every budget.
  const mayHavePods = !young || (server.labels[Label.origin] === "adopted" && !isJustRebuilt);
  const noExecute = settings.taints.filter(({ effect }) => effect === "NoExecute").map(formatTaint);
  const isMissing = (taint: string): boolean =>
    !node?.spec?.taints?.some((each) => formatTaint(each) === taint);
  const missingTaints = node && mayHavePods ? noExecute.filter(isMissing) : [];

  const explained = (each: Drift): Drift => {
    const difference = each.kind === "user data" && differenceSince(group, hash, node);
    return difference ? { ...each, difference } : each;
  };

  const value = server.labels[Label.needsUpdate];
  return [
    ...drift(server, hash, template)
      .filter((each) => !yetToShow(each))
      .map(explained),
    ...(value === undefined || value === OUTDATED_MARK ? [] : [{ kind: "marked", value } as const]),
    ...missingTaints.map((wanted): Drift => ({ kind: "taint", wanted })),
  ];
}

/** `at` is a time at Hetzner. */
export function expiry({ settings }: Group, server: Server, at: number): ReplacementReason[] {
  const limitMs = settings.expireAfterMs ?? Infinity;
  const ageMs = ageOf(server, { hetzner: at });
  return ageMs > limitMs ? [{ kind: "expired", ageMs, limitMs }] : [];
}
