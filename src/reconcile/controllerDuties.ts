// What a run does besides its work, because its group has a controller or because it is one.

import type { RolloutPlan } from "../plan/rollout";
import type { Step } from "../plan/steps";
import { BackOffKeeper } from "./backOffKeeper";
import type { Clients, ReconcileContext } from "./context";
import type { GroupRecordStore } from "./groupRecordStore";
import { Handover, type HandoverOptions } from "./handover";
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

export function dutiesOfUp(run: Run, options: HandoverOptions): Duties {
  if (!run.context.group.settings.controller) return {};
  const handover = new Handover(run, options);
  // What fails with a template on trial says nothing of the one that the controller has.
  const backOff = options.isOnTrial ? undefined : new BackOffKeeper(run, "up");
  return {
    begin: (clusterUid) => handover.begin(clusterUid),
    beforeSteps: backOff && ((plan, steps) => backOff.writesAhead(plan, steps)),
    finish: (clusterUid) => handover.finish(clusterUid),
    failed: backOff && ((error) => backOff.failed(error)),
  };
}
