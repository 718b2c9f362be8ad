// What a Node says about itself.

import type { Server } from "../model/hetzner";
import { Annotation, TaintKey } from "../model/keys";
import { readyCondition, type Node } from "../model/kubernetes";
import { isNamedAfter } from "../model/pools";
import type { Labels } from "../model/types";
import type { Now } from "./time";

/** The autoscaler gives a drain ten minutes. A mark far older is from one that has died. */
const SCALE_DOWN_TAKES_MS = 30 * 60_000;

export function hasTaint(node: Node, key: string): boolean {
  return node.spec?.taints?.some((taint) => taint.key === key) ?? false;
}

export function isReady(node: Node): boolean {
  return (
    readyCondition(node)?.status === "True" &&
    !hasTaint(node, TaintKey.notReady) &&
    !hasTaint(node, TaintKey.uninitialized)
  );
}

/**
 * No kubelet reports for it, so the cluster counts on none of its pods. A node that reports that it
 * is not Ready is not unreachable, and its pods may well be running.
 */
export const isUnreachable = (node: Node | undefined): boolean =>
  !node || readyCondition(node)?.status === "Unknown";

export function isScalingDown(node: Node, now: Now): boolean {
  const taint = node.spec?.taints?.find(({ key }) => key === TaintKey.toBeDeleted);
  return taint !== undefined && !(now.cluster - Number(taint.value) * 1000 > SCALE_DOWN_TAKES_MS);
}

const PROVIDER_ID = /^hcloud:\/\/\d+$/;

/** The id in an `hcloud://<id>` provider id. */
export function serverIdOf(node: Node): number | undefined {
  const id = node.spec?.providerID ?? "";
  return PROVIDER_ID.test(id) ? Number(id.slice("hcloud://".length)) : undefined;
}

/** A Node that still waits for the cloud controller is yet to get its provider id. */
export function lacksProviderId(node: Node): boolean {
  return serverIdOf(node) === undefined && !hasTaint(node, TaintKey.uninitialized);
}

/** The id of a Node's server, as far as the Node or an earlier run says. */
export function knownServerId(node: Node): number | undefined {
  return serverIdOf(node) ?? (Number(node.metadata.annotations?.[Annotation.server]) || undefined);
}

/** Finds a server's Node as Hetzner's cloud controller does: by id, else by name. */
export function nodeFinder(nodes: readonly Node[]): (server: Server) => Node | undefined {
  const index = new Map<number | string, Node>();
  for (const node of nodes) {
    const key = knownServerId(node) ?? node.metadata.name;
    // A machine that has changed its hostname leaves a dead twin behind.
    if (!index.has(key) || isReady(node)) index.set(key, node);
  }
  return (server) => index.get(server.id) ?? index.get(server.name.toLowerCase());
}

/** What a group has put on a Node. Its JSON is the annotation `hcloud-nodegroup/owned`. */
export interface Owned {
  readonly group: string;
  readonly labels: Labels;
  readonly taints: readonly string[];
}

export function ownedOn(node: Node): Owned | undefined {
  const text = node.metadata.annotations?.[Annotation.owned];
  if (text === undefined) return undefined;
  try {
    const { group, labels, taints } = JSON.parse(text) as Owned;
    return { group, labels: { ...labels }, taints: [...taints] };
  } catch {
    return undefined;
  }
}

/** Whether a Node came from a group. This can be told after its server is gone. */
export function cameFrom(node: Node, groupId: string): boolean {
  const owner = ownedOn(node)?.group;
  return owner ? owner === groupId : isNamedAfter(groupId, node.metadata.name);
}

/** The words in the annotation `hcloud-nodegroup/retiring`. They are stored: never change one. */
export type RetiringMark =
  /** These two record the phases `waitingToDrain` and `stopping`. */
  | "draining"
  | "stopping"
  /** These two say what to undo if the retirement is called off. */
  | "cordoned"
  | "excluded"
  /** The server had a volume, which ties its successor to this location. */
  | "volume";

export function retiringMarks(node: Node): RetiringMark[] {
  return (node.metadata.annotations?.[Annotation.retiring]?.split(",") ?? []) as RetiringMark[];
}
