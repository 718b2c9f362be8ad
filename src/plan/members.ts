import type { Baseline, PendingRebuild, PendingReplacement } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Node } from "../model/kubernetes";
import type { Unfitness } from "./availability";
import { retiringMarks } from "./nodes";
import type { Phase } from "./phases";
import type { Move, ReplacementReason } from "./reasons";
import type { ResetState } from "./reset";

/** Too many nodes are down at once. */
export interface Outage {
  readonly scope: "group" | "cluster";
  readonly unhealthy: number;
  readonly total: number;
}

/** A repair that is due, and does not begin while the outage lasts. */
export interface StoppedRepair {
  readonly reason: ReplacementReason;
  readonly outage: Outage;
}

/** The record's entry for a server that succeeds itself. */
export interface OpenRebuild extends PendingReplacement {
  readonly rebuild: PendingRebuild;
}

/** A server of the group, with what the cluster knows of it. */
export interface Member {
  readonly server: Server;
  readonly node?: Node;
  readonly phase: Phase;
  /** Its Node is Ready, it is not `unfit`, and nothing is about to switch the server off. */
  readonly ready: boolean;
  /** What its own successor will be held to. */
  readonly baseline?: Baseline;
  /** What it is held to, for as long as it is a successor. */
  readonly inherited?: Baseline;
  readonly unfit?: Unfitness;
  /** The autoscaler is removing it. */
  readonly scalingDown: boolean;
  /** Why it must be replaced. None means that it is up to date. */
  readonly reasons: readonly ReplacementReason[];
  /** Its group rebuilds, and no unfinished roll has ordered it. `isToBeRebuilt` has the last word. */
  readonly mayBeRebuilt?: boolean;
  /** Set from just before a rebuild until the member is available again. */
  readonly pendingRebuild?: OpenRebuild;
  /** It is `rebuilding`, and this run is not at work on it. */
  readonly isUnattended?: boolean;
  /** It succeeds a server that stays, so it goes once no rebuild needs it. */
  readonly isSpare?: boolean;
  /** It was made from a template that the group has gone back on. */
  readonly isReverted?: boolean;
  /** Set while an outage keeps a roll from replacing it. */
  readonly outage?: Outage;
  /** Set only while it is `unhealthy`, in a group with a controller. */
  readonly reset?: ResetState;
  readonly stoppedRepair?: StoppedRepair;
  /** Its volume is where the template has no server. Set only in a group with a controller. */
  readonly isPinned?: boolean;
  /** One of its pods cannot run in another of the group's `locations`. Set once a plan needs it. */
  readonly isTied?: boolean;
  /** How many pods a drain would move. */
  readonly pods: number;
  /** How many of those are not Ready. */
  readonly unreadyPods?: number;
  /** Pods that it has given up are not known to be Ready elsewhere. */
  readonly awaitsPods?: boolean;
  /** The claims whose data is on its disk, and holds it. Set only once a plan has needed them. */
  readonly localVolumes?: readonly string[];
}

export const isUpToDate = ({ reasons }: Member): boolean => reasons.length === 0;

export const isGivenUp = ({ reasons }: Member): boolean =>
  reasons.some(({ kind }) => kind === "given up");

export const isProtected = ({ server }: Member): boolean => server.protection?.delete ?? false;

export const hasLocalVolumes = ({ localVolumes }: Member): boolean => localVolumes !== undefined;

export const locationOf = ({ server }: Member): string | undefined => server.location?.name;

export const moveOf = ({ reasons }: Member): Move | undefined =>
  reasons.find((reason) => reason.kind === "balance");

/** A throwaway server, which only tries a template. Data on its disk makes it a regular one. */
export const isTrial = (member: Member): boolean =>
  member.server.labels[Label.origin] === "trial" && !hasLocalVolumes(member);

/** A canary that has failed, and that a run has kept. Whatever becomes of its Node, it never serves. */
export const isFailedCanary = ({ server }: Pick<Member, "server">): boolean =>
  Label.failedCanary in server.labels;

/** It counts toward its group's size. */
export const isRegular = (member: Member): boolean => !isTrial(member) && !isFailedCanary(member);

export function predecessorId(server: Server): number | undefined {
  if (isFailedCanary({ server })) return undefined;
  return Number(server.labels[Label.replaces]) || undefined;
}

/** What a member's successor must know of it, even once it is gone. */
export function replacementOf(member: Member): PendingReplacement {
  const { server, node, isTied, pendingRebuild } = member;
  const wasMarked = node && retiringMarks(node).includes("volume");
  const hasVolume = isTied || server.volumes?.length || wasMarked || pendingRebuild?.location;
  // The Node of a rebuild that has failed is no measure.
  const baseline = pendingRebuild?.baseline ?? member.baseline;
  return { serverId: server.id, ...(hasVolume && { location: server.location?.name }), baseline };
}

/** It was created switched off, still has time to join, and has not been started. */
export const awaitsStart = ({ server, phase }: Member): boolean =>
  phase === "provisioning" &&
  Label.createdOff in server.labels &&
  (server.status === "off" || server.status === "initializing");
