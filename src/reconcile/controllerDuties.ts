// What a run does besides its work, because its group has a controller or because it is one.

import type { RolloutPlan } from "../plan/rollout";
import type { Step } from "../plan/steps";
import type { Clients, ReconcileContext } from "./context";
import type { GroupRecordStore } from "./groupRecordStore";
import type { RolloutProgress } from "./rolloutProgress";

/** In the order in which a run comes to them. `clusterUid` is that of the members' cluster. */
export interface Duties {
  readonly begin?: (clusterUid: string | undefined) => Promise<void>;
  /** True outdates the steps. */
  readonly beforeSteps?: (plan: RolloutPlan, steps: readonly Step[]) => Promise<boolean>;
  /** The run has done its work, and the record has its template as accepted. */
  readonly finish?: (clusterUid: string | undefined, plan: RolloutPlan) => Promise<void>;
  readonly failed?: (error: unknown) => Promise<void>;
}

export interface Run {
  readonly context: ReconcileContext;
  readonly clients: Clients;
  readonly store: GroupRecordStore;
  readonly progress: RolloutProgress;
}

/** A controller's call of `reconcile`. */
export interface Pass {
  /** The first thing under the lease. It throws unless the record is still the one that was read. */
  confirm(context: ReconcileContext): Promise<void>;
  duties(run: Run): Duties;
}
