import { clusterUid } from "../clients/kubernetes/cluster";
import type { Server } from "../model/hetzner";
import type { RolloutHistory } from "../model/rolloutStatus";
import { pauseHoldsCanary } from "../plan/canary";
import type { RemovalReason } from "../plan/reasons";
import { stoppedRepairs } from "../plan/repair";
import type { Hold } from "../plan/holds";
import { pausedByCommand, whyItGoes, type RolloutPlan } from "../plan/rollout";
import { adopt } from "./adopt";
import { ReconcileContext, type Clients, type Controls, type DesiredGroup } from "./context";
import type { Pass } from "./controllerDuties";
import { warnOfDeadNodes } from "./deadNodeWarnings";
import { dutiesOfUp } from "./dutiesOfUp";
import { GroupRecordStore } from "./groupRecordStore";
import { withdrawUserData } from "./handover";
import { Reconciler, type Goal } from "./reconciler";
import { noProgress, type RolloutProgress } from "./rolloutProgress";
import { RolloutRecorder, type HistoryOptions } from "./rolloutRecorder";

export interface ReconcileOptions
  extends Omit<Goal, "beforeSteps" | "isUp">, Controls, HistoryOptions {
  /** Set if the group comes from its record. The call then adopts nothing and accepts nothing. */
  readonly pass?: Pass;
  /** For the record of a group with a controller. */
  readonly secretKeys?: readonly string[];
  /** The `progress` of an earlier call with the same template, to go on from. */
  readonly progress?: RolloutProgress;
  /**
   * The template has yet to pass a canary. A call in the mode `rollout` then leaves it unaccepted,
   * and so does any other whose canary a pause holds.
   */
  readonly isOnTrial?: boolean;
}

export interface ReconcileResult {
  readonly servers: readonly Server[];
  /** What this call has done, on top of the progress that it was given. */
  readonly progress: RolloutProgress;
  /** The same with timings, and with what earlier runs have done toward the same roll. */
  readonly history: RolloutHistory;
  /** The servers that should go, and stayed. */
  readonly left: readonly {
    readonly name: string;
    readonly reasons: readonly RemovalReason[];
    readonly heldBy: Hold;
  }[];
  /** If not, the group's record and its old nodes are as they were, and nothing else may use it. */
  readonly isAccepted: boolean;
  /** The cluster that the members are in. */
  readonly clusterUid?: string;
}

interface Ending extends Pick<ReconcileResult, "isAccepted" | "clusterUid"> {
  readonly plan: RolloutPlan;
}

/**
 * Brings a group to its template and size. It knows nothing of Pulumi, and keeps nothing between
 * calls. It rejects with a `RolloutError` or a client's error, and the next call resumes from there.
 */
export function reconcile(
  desired: DesiredGroup,
  clients: Clients,
  options: ReconcileOptions,
): Promise<ReconcileResult> {
  const progress = structuredClone(options.progress) ?? noProgress();
  // Only a pause leaves a template on trial. Its canary is for the first call of a later command.
  const staysPaused = options.mode === "rollout" && options.isOnTrial;
  return ReconcileContext.run(desired, clients, { ...options, staysPaused }, async (context) => {
    const { kubernetes, inventory, report, events } = context;
    const { pass } = options;
    await pass?.confirm(context);
    const liveUid = await clusterUid(kubernetes);
    const store = await GroupRecordStore.open(kubernetes, desired, {
      servers: inventory.servers(),
      now: inventory.now().hetzner,
      isAccepted: options.mode === "rollout" && !options.isOnTrial,
      tokenFingerprint: clients.hetzner.tokenFingerprint,
      secretKeys: options.secretKeys,
      isAsStored: pass !== undefined,
      beforeControllerGoes: () => withdrawUserData(context),
    });
    const run = { context, clients, store, progress };
    const duties = pass ? pass.duties(run) : dutiesOfUp(run, options);
    const recorder = new RolloutRecorder(context, progress, options);
    await recorder.open({
      pendingReplacements: store.record.pendingReplacements,
      hasCanary: options.mode !== "rollout" || options.progress !== undefined,
    });

    const work = async (): Promise<Ending> => {
      if (!pass) progress.adopted.push(...(await adopt(context, () => recorder.begin())));
      const foreign = inventory.isForeign(desired.clusterUid, liveUid);
      const membersCluster = (): string | undefined =>
        foreign && !progress.canaryJoined ? desired.clusterUid : liveUid;
      await duties.begin?.(membersCluster());
      const goal = { ...options, isUp: !pass, beforeSteps: duties.beforeSteps };
      const plan = await new Reconciler(context, store, progress, recorder, goal, foreign).run();
      if (pausedByCommand(plan).length > 0) options.stop?.throwIfAborted();
      const isHeld = pauseHoldsCanary(plan) && !progress.canaryPassed;
      const isAccepted = !options.isOnTrial || (options.mode !== "rollout" && !isHeld);
      if (isAccepted) {
        await (options.mode === "rollout" ? store.close() : store.accept());
        await duties.finish?.(membersCluster(), plan);
      }
      return { plan, isAccepted, clusterUid: membersCluster() };
    };
    const { plan, isAccepted, ...ending } = await recorder.record(() =>
      work().catch(async (error: unknown) => {
        await duties.failed?.(error);
        throw error;
      }),
    );
    if (!isAccepted) {
      report.warn({ kind: "template not accepted", groupId: desired.id });
    } else if (options.mode === "trial" && !progress.canaryJoined) {
      report.warn({ kind: "template untried" });
    }
    // A node may have died since the preview. With `repairAfter`, a later run sees to that.
    if (options.mode === "rollout" && desired.settings.repairAfterMs === undefined) {
      for (const warning of warnOfDeadNodes(plan, desired.settings)) report.warn(warning);
    }
    const history = recorder.history();
    const left = leftBy(plan);
    if (options.mode === "rollout" && history.done.length > 0) {
      events.publish({ reason: "RunFinished", history, left: left.length });
    }
    return {
      servers: inventory.servers(),
      progress,
      history,
      isAccepted,
      left,
      clusterUid: ending.clusterUid,
    };
  });
}

function leftBy(plan: RolloutPlan): ReconcileResult["left"] {
  return [
    ...plan.held.map(({ member, hold }) => ({
      name: member.server.name,
      reasons: whyItGoes(member, plan),
      heldBy: hold,
    })),
    ...stoppedRepairs(plan).map(({ member, reason }) => ({
      name: member.server.name,
      reasons: [reason],
      heldBy: "outage" as const,
    })),
  ];
}
