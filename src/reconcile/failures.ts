// The ways in which work on a group fails, as data. `messages/failures.ts` puts them into words.

import type { Stranded } from "../explain/stranded";
import type { ProjectResource } from "../model/hetzner";
import type { Offer, GroupSettings } from "../model/types";
import type { HookPoint } from "../plan/hooks";
import type { Launch } from "../plan/launch";
import type { EditChange } from "../plan/nodeEdits";
import type { Blockage, JoinObstacle, Login, PodObstacle } from "../plan/obstacles";
import type { SignOfServers } from "../plan/project";
import type { ReplacementReason } from "../plan/reasons";
import type { HealthTimeout } from "../plan/verification";
import type { WorkloadTimeout } from "../plan/workloads";
import type { Objection } from "../template/fit";

export interface JoinTimeout {
  readonly server: string;
  /** It joined, and has since been out of service for the time. */
  readonly hasRelapsed?: boolean;
  /** It has been rebuilt, and so is never deleted for this. */
  readonly isRebuilt?: boolean;
  readonly timeoutMs: number;
  readonly obstacle: JoinObstacle;
}

export interface DrainTimeout {
  readonly server: string;
  readonly node: string;
  readonly timeoutMs: number;
  readonly obstacle: PodObstacle;
}

export interface HookTimeout {
  readonly server: string;
  readonly node: string;
  readonly timeoutMs: number;
  readonly point: HookPoint;
  /** The keys of the annotations. */
  readonly hooks: readonly string[];
}

/** Why a run gives up on a server that it has created. */
export type Setback =
  | { readonly kind: "vanished" }
  | {
      readonly kind: "create failed";
      readonly code: string;
      readonly detail: string;
      /** It was ordered before a shortage came to light that another server has met too. */
      readonly isRepeat?: boolean;
    }
  | ({ readonly kind: "join timeout" } & JoinTimeout)
  | { readonly kind: "outdated"; readonly reasons: readonly ReplacementReason[] };

interface HetznerAnswer {
  readonly code: string;
  readonly answer: string;
}

/** Why a server could not be rebuilt. */
export type RebuildFault =
  | { readonly kind: "image"; readonly objection: Objection }
  | { readonly kind: "stays on" }
  | { readonly kind: "Node stays"; readonly node: string; readonly timeoutMs: number }
  /** Only a request that is `refused` is known to have left the disk as it was. */
  | ({ readonly kind: "refused" | "unanswered" | "action failed" } & HetznerAnswer)
  | { readonly kind: "unfinished"; readonly timeoutMs: number }
  | {
      readonly kind: "still outdated";
      readonly attempts: number;
      readonly reasons: readonly ReplacementReason[];
    };

/** Why a run rebuilds a server a second time. */
export type RebuildSetback =
  | ({ readonly kind: "action failed" } & HetznerAnswer)
  | ({ readonly kind: "join timeout" } & JoinTimeout);

/** Why an offer cannot be had: the catalogue's word, Hetzner's answer to a create, or both. */
export interface Shortage {
  readonly offer: Offer;
  readonly objection?: Objection;
  readonly answer?: string;
  /** The answer may be about something else than the offer. */
  readonly isUnexplained?: boolean;
}

/** Why a controller has no user data. A `stale` one belongs to another template than the record's. */
export type UserDataFault = "missing" | "stale" | "forbidden";

export type Failure =
  | { readonly code: "blocked"; readonly blockage: Blockage }
  | { readonly code: "not-up"; readonly server: string; readonly obstacle: JoinObstacle }
  | ({
      readonly code: "join-timeout" | "canary-failed" | "canary-elsewhere" | "successor-lost";
    } & JoinTimeout)
  | {
      readonly code: "too-many-setbacks";
      readonly count: number;
      readonly server: string;
      readonly setback: Setback;
    }
  | {
      readonly code: "version-skew";
      readonly wanted: GroupSettings["kubernetesVersion"];
      readonly apiServer: string;
    }
  | {
      /** It is `order-refused` when a shortage is unexplained. */
      readonly code: "sold-out" | "order-refused";
      readonly purpose: Launch["purpose"];
      readonly shortages: readonly Shortage[];
      /** The location that a volume ties the server to. */
      readonly pinned?: string;
      /** The group has `locations`, where a pod that selects its own ties the server too. */
      readonly isSpread?: boolean;
      readonly isSpare?: boolean;
    }
  | {
      readonly code: "quota";
      readonly purpose: Launch["purpose"];
      readonly refusal: Error;
      readonly isSpare?: boolean;
    }
  | ({ readonly code: "drain-timeout"; readonly deletingGroup: boolean } & DrainTimeout)
  | ({ readonly code: "hook-timeout"; readonly deletingGroup: boolean } & HookTimeout)
  | ({ readonly code: "workload-timeout" } & WorkloadTimeout)
  | ({ readonly code: "pods-stranded"; readonly stranded: Stranded } & Pick<
      WorkloadTimeout,
      "kept"
    >)
  | ({ readonly code: "health-check-timeout" } & HealthTimeout & Pick<WorkloadTimeout, "kept">)
  | {
      readonly code: "not-attached";
      readonly server: string;
      readonly serverId: number;
      readonly subnet?: string;
      readonly answer: string;
    }
  | { readonly code: "no-user-data"; readonly groupId: string; readonly fault: UserDataFault }
  | { readonly code: "delete-protection" | "rebuild-protection"; readonly server: string }
  | { readonly code: "rebuild-failed"; readonly server: string; readonly fault: RebuildFault }
  | { readonly code: "edit-undone"; readonly node: string; readonly changes: readonly EditChange[] }
  | {
      readonly code: "another-project";
      readonly selector: string;
      /** What the group uses, and the token cannot see. */
      readonly missing: readonly ProjectResource[];
      readonly sign?: SignOfServers;
    }
  /** These five stop the deletion of a group. */
  | ({ readonly code: "evacuation-timeout" } & WorkloadTimeout)
  | { readonly code: "another-cluster" }
  | { readonly code: "cluster-unreachable"; readonly error: Error }
  | { readonly code: "autoscaler-running"; readonly pod: string }
  | { readonly code: "never-empty"; readonly selector: string; readonly rounds: number };

/** The canary that `keepFailedCanary` asks for, and how far its keeping has come. */
export interface KeptCanary {
  readonly name: string;
  /** It is chosen as it fails. Once it is drained, its server gets the label, and its Node the taint. */
  readonly state: "chosen" | "unmarked" | "labelled" | "tainted";
}

/** What a failure leaves for a person to look at. */
export interface Remains {
  /** For the server that the failure is about. */
  readonly login?: Login;
  readonly keptCanary?: KeptCanary;
}

export class RolloutError extends Error {
  constructor(
    readonly failure: Failure,
    readonly remains: Remains = {},
  ) {
    super(failure.code);
  }
}

/** Several steps have failed. The first is the `cause`, and `servers` are those that others kept. */
export class ServersKeptError extends Error {
  constructor(
    cause: unknown,
    readonly servers: readonly string[],
  ) {
    super("servers-kept", { cause });
  }
}

export interface FailedStep {
  readonly error: unknown;
  /** The server that the step should have drained or deleted. */
  readonly kept?: string;
}

/** The error that began a failure. */
export const rootCause = (error: unknown): unknown =>
  error instanceof ServersKeptError ? error.cause : error;

/** The one error that stands for all the steps that have failed. */
export function errorFor([first, ...later]: readonly FailedStep[]): unknown {
  const servers = later.flatMap(({ kept }) => kept ?? []);
  return servers.length > 0 ? new ServersKeptError(first?.error, servers) : first?.error;
}
