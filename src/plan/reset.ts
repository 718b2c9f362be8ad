// A dead server gets one reset before it is replaced, since that is quick and keeps its disk.

import { DAY, MINUTE } from "../model/duration";
import type { Server } from "../model/hetzner";
import { Annotation } from "../model/keys";
import type { Node, NodePatch } from "../model/kubernetes";
import type { GroupSettings } from "../model/types";
import type { Now } from "./time";

export type ResetState =
  | "due"
  /** The server is booting from its reset, or cannot be reset just now. */
  | "awaited"
  /** It has had its reset, and is still down or is down again. */
  | "failed";

/** A boot takes about a minute, and a file system check may add to that. */
const LONGEST_BOOT = 5 * MINUTE;
/** A node that dies again within this time has not been cured. */
const PROBATION = DAY;

/** How long a node has to come back from a reset. */
export const resetTimeoutOf = ({ rollingUpdate }: Pick<GroupSettings, "rollingUpdate">): number =>
  Math.min(LONGEST_BOOT, rollingUpdate.joinTimeoutMs);

/** A node that is due for repair. */
interface Patient {
  readonly server: Server;
  readonly node: Node;
  readonly downForMs: number;
  /** For how long its repair has been due. */
  readonly dueForMs: number;
}

/** Undefined if the server goes without a reset. */
export function resetStateOf(
  { server, node, downForMs, dueForMs }: Patient,
  settings: GroupSettings,
  now: Now,
): ResetState | undefined {
  if (!settings.controller) return undefined;
  const timeoutMs = resetTimeoutOf(settings);
  const sinceReset = now.cluster - (lastResetOf(node) ?? -Infinity);
  // The cluster's clock is known only to the second, so a new reset may seem to lie ahead.
  if (Math.abs(sinceReset) < timeoutMs) return "awaited";
  if (sinceReset > 0 && sinceReset - downForMs < PROBATION) return "failed";
  if (canBeReset(server)) return "due";
  return dueForMs < timeoutMs ? "awaited" : undefined;
}

/** Not while Hetzner is at work on it, nor into the rescue system that a person has asked for. */
export const canBeReset = ({ status, locked, rescue_enabled: isRescued }: Server): boolean =>
  (status === "running" || status === "off") && !locked && !isRescued;

/** By the cluster's clock. */
export function lastResetOf(node: Node): number | undefined {
  return Date.parse(node.metadata.annotations?.[Annotation.resetAt] ?? "") || undefined;
}

/** Records a reset, or with no time takes that back. */
export function resetPatch(node: Node, at: number | undefined): NodePatch | undefined {
  if (at === lastResetOf(node)) return undefined;
  const value = at === undefined ? null : new Date(at).toISOString();
  return { metadata: { annotations: { [Annotation.resetAt]: value } } };
}
