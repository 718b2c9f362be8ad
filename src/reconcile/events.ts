// What work on a group tells its host as it goes, as data. `messages/` puts it into words.

import type { InstallationRef } from "../installation/objects";
import type { FailedCheck } from "../plan/healthChecks";
import type { Deselected } from "../explain/deselected";
import type { Stranded } from "../explain/stranded";
import type { InstalledController } from "../model/installedController";
import type { Runner } from "../model/runner";
import type { HealthCheck, Offer, RollingUpdate } from "../model/types";
import type { CostlyReplacements } from "../plan/costlyReplacements";
import type { DeadNode } from "../plan/deadNodes";
import type { LocalData } from "../plan/localVolumes";
import type { ExhaustedBudget } from "../plan/evictees";
import type { Blockage, DrainObstacle } from "../plan/obstacles";
import type { Phase } from "../plan/phases";
import type { Outage } from "../plan/members";
import type { SelectorGap } from "../plan/selectorGaps";
import type { PausedServers } from "../plan/pause";
import type { Hold } from "../plan/holds";
import type { Shortfall } from "../plan/workloads";
import type { Objection } from "../template/fit";
import type { DrainWarning } from "./drainWarnings";
import type { DrainTimeout, RebuildSetback, Setback, Shortage } from "./failures";
import type { SkewWarning } from "./versionSkew";

/** A server that a run is at work on. */
export interface Activity {
  /** The Node's name while it drains, and the server's after that. */
  readonly name: string;
  readonly phase: Phase;
  readonly obstacle?: DrainObstacle;
}

/** What keeps a run from its group, or from its turn. */
export type TurnWait =
  | {
      readonly kind: "awaiting lease";
      readonly lease: string;
      readonly holder: string;
      readonly runner?: Runner;
      /** The holder is a controller, which hands it over as soon as it can. */
      readonly yields?: boolean;
    }
  /** A group of the same stack goes first. It has no name while it is yet to start. */
  | { readonly kind: "awaiting group"; readonly group?: string };

export type Progress =
  | {
      readonly kind: "rolling";
      readonly isCanary: boolean;
      /** It is `pausing` while replacements that have begun are brought to the safe point. */
      readonly pause?: "pausing" | "paused";
      /** What the roll is at, unless that is replacing servers. */
      readonly stage?: "rebuilding" | "removing spares";
      /** Rebuilt servers count too. */
      readonly replaced: number;
      readonly toReplace: number;
      readonly terminating: readonly Activity[];
      readonly creating: number;
      readonly joining: readonly string[];
      readonly shortfalls: readonly Shortfall[];
      readonly failedCheck?: FailedCheck;
      readonly soaking: readonly string[];
      /** The dead servers that a reset may yet bring back. */
      readonly resetting?: readonly string[];
    }
  | {
      readonly kind: "deleting";
      readonly left: number;
      readonly terminating: readonly Activity[];
      /** The whole group is being deleted, with drains that a person may skip. */
      readonly skippable: boolean;
    }
  | {
      readonly kind: "awaiting displaced pods";
      readonly left: number;
      readonly shortfall: Shortfall;
    }
  | { readonly kind: "adopting"; readonly server: string }
  /** `blocked` are the steps for which the run has given way. */
  | (TurnWait & { readonly blocked?: readonly Activity[] })
  | { readonly kind: "awaiting controller"; readonly deployment: InstallationRef }
  | { readonly kind: "awaiting autoscaler"; readonly pod: string }
  | { readonly kind: "awaiting cluster"; readonly error: Error }
  | { readonly kind: "awaiting cluster to drain" };

/** How long a blocked drain waits, and what it does then. */
export type DrainLimit = Pick<
  RollingUpdate,
  "drainTimeoutMs" | "deleteAfterDrainTimeout" | "strategy"
>;

/** Dead nodes that stay for the same reason: a `hold`, or else `repairAfter`. */
export interface DeadNodes {
  readonly nodes: readonly DeadNode[];
  readonly hold?: Hold;
  readonly repairAfterMs?: number;
}

/** A server that is ordered only to try something, and deleted again. */
export interface Throwaway {
  readonly tries: "template" | "join token" | "subnet" | "stock" | "location";
  readonly offer: Offer;
}

/** A group that has left the program, and that a new one may be meant to continue. */
export interface Rename {
  readonly groupId: string;
  readonly nodes: number;
  readonly formerName: string;
  /** With those of its parents, as its URN has it. Set only if it differs from the new group's. */
  readonly formerType?: string;
}

export type Warning =
  | { readonly kind: "gave up"; readonly server: string; readonly setback: Setback }
  | { readonly kind: "rebuild repeated"; readonly server: string; readonly setback: RebuildSetback }
  | ({ readonly kind: "drain cut short"; readonly strategy?: "rebuild" } & DrainTimeout)
  | DrainWarning
  | { readonly kind: "order refused"; readonly shortage: Shortage }
  | {
      readonly kind: "location passed over";
      readonly location: string;
      /** Missing if servers can be had there, and fail. */
      readonly shortages?: readonly Shortage[];
      /** Servers were to move there, and now stay. */
      readonly endsMoves: boolean;
    }
  | { readonly kind: "cannot move"; readonly servers: readonly string[] }
  | { readonly kind: "volume left behind"; readonly location: string }
  | ({ readonly kind: "local volumes held" | "local volumes lost" } & LocalData)
  | { readonly kind: "restarting for local volumes"; readonly server: string }
  | {
      readonly kind: "may not list";
      readonly resource: "persistentvolumes" | "persistentvolumeclaims";
    }
  | { readonly kind: "may not get csinodes" }
  | { readonly kind: "may not get workload"; readonly resource: string; readonly workload: string }
  | { readonly kind: "template untried" }
  | { readonly kind: "template not accepted"; readonly groupId: string }
  | ({ readonly kind: "paused" } & PausedServers)
  | { readonly kind: "deleting undrained"; readonly groupId: string; readonly error: Error }
  | { readonly kind: "repair stopped"; readonly outage: Outage }
  | ({ readonly kind: "nodes down" } & DeadNodes)
  | ({ readonly kind: "costly replacement" } & CostlyReplacements)
  | { readonly kind: "no spare"; readonly shortages: readonly Shortage[] }
  | {
      readonly kind: "cannot rebuild";
      readonly servers: readonly string[];
      readonly objection: Objection;
    }
  | ({ readonly kind: "throwaway" } & Throwaway)
  | { readonly kind: "join token untried"; readonly hasMembers: boolean }
  | ({ readonly kind: "label selected" } & Deselected)
  | { readonly kind: "daemon sets not previewed" }
  | ({ readonly kind: "renamed without alias" } & Rename)
  | { readonly kind: "unknown kind"; readonly check: HealthCheck }
  | { readonly kind: "may not delete pods"; readonly isForRebuild?: boolean }
  | { readonly kind: "may not delete node passwords"; readonly bootstrapKind: string }
  | { readonly kind: "may not create events" }
  | { readonly kind: "may not create nodes"; readonly server: string }
  | { readonly kind: "may not write status" }
  | { readonly kind: "may not get pause" }
  | { readonly kind: "may not keep user data" }
  | { readonly kind: "controller not told"; readonly waitMs: number }
  | {
      readonly kind: "nowhere to go";
      readonly stranded: readonly Stranded[];
      /** A roll will wait for some of them, in vain. Anything else goes on without them. */
      readonly stopsRoll: boolean;
    }
  | { readonly kind: "found nowhere to go"; readonly shortfall: Shortfall }
  | ({
      readonly kind: "budgets exhausted";
      readonly budgets: readonly ExhaustedBudget[];
    } & DrainLimit)
  | ({ readonly kind: "not safe to evict"; readonly pods: readonly string[] } & DrainLimit)
  | { readonly kind: "budgets not previewed" }
  | SkewWarning
  | { readonly kind: "namesake"; readonly groupId: string; readonly poolIds: readonly string[] }
  | ({ readonly kind: "pools not selected" } & SelectorGap)
  | { readonly kind: "no SSH key"; readonly hasSudo: boolean }
  | { readonly kind: "nothing to adopt" }
  | {
      readonly kind: "controller unavailable";
      readonly controller: InstalledController;
      /** The group leaves its rolls to it. */
      readonly isBackground: boolean;
    }
  | { readonly kind: "deadlock"; readonly blockage: Blockage };

export interface Reporter {
  /** Each call overrides the last. */
  progress(progress: Progress): void;
  warn(warning: Warning): void;
}
