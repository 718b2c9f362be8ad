import { someBackOffs, type BackOffs } from "../model/backOff";
import { sameJson } from "../model/json";
import { afterFailure, afterPass, beforeLaunching } from "../plan/backOff";
import { hasOnlyPlannedReasons } from "../plan/holds";
import type { RolloutPlan } from "../plan/rollout";
import type { Step } from "../plan/steps";
import { StepAside, type ReconcileContext } from "./context";
import { evidenceOf } from "./evidence";
import type { GroupRecordStore } from "./groupRecordStore";
import { Yielded } from "./takeover";

/** Counts a run's failure against the controller's next attempt. The record keeps the count. */
export class BackOffKeeper {
  private readonly before?: BackOffs;
  private hasPlanned = false;
  private hasLaunchedNeeded = false;
  private hasLaunched = false;

  /** An `up` is its user's to repeat, so only a controller's launches are counted. */
  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly countsLaunches: boolean,
  ) {
    this.before = store.record.backOff;
  }

  /** Takes each plan, and the steps that are about to start. True says that it had to write. */
  async writesAhead(plan: RolloutPlan, steps: readonly Step[]): Promise<boolean> {
    const planned = plan.replace.map(({ outdated }) => outdated).filter(hasOnlyPlannedReasons);
    this.hasPlanned ||= planned.length > 0;
    const launches = steps.filter((step) => step.kind === "launch");
    if (!this.countsLaunches || launches.length === 0) return false;

    this.hasLaunchedNeeded ||= launches.some(
      ({ predecessor }) => !planned.some(({ server }) => server.id === predecessor?.serverId),
    );
    if (this.hasLaunched) return false;
    this.hasLaunched = true;
    await this.save(beforeLaunching(this.before, this.now));
    return true;
  }

  /** For a controller's pass that has come to its end. */
  passed(plan: RolloutPlan): Promise<void> {
    return this.save(afterPass(this.before, plan));
  }

  /** It never throws, since the run's own error says more. */
  async failed(error: unknown): Promise<void> {
    const { tasks, holdsGroup, events } = this.context;
    const isCutShort = error instanceof StepAside || error instanceof Yielded;
    if (isCutShort || tasks.signal.aborted || !holdsGroup) return;

    const { before, hasPlanned, hasLaunchedNeeded, now } = this;
    const begun = afterFailure(before, evidenceOf(error), { hasPlanned, hasLaunchedNeeded }, now);
    if (!begun) return;
    const counted = this.countsLaunches ? begun : { replacements: begun.replacements };
    try {
      await this.save({ ...before, ...someBackOffs(counted) });
    } catch {
      return;
    }
    for (const scope of ["launches", "replacements"] as const) {
      const backOff = counted[scope];
      if (!backOff) continue;
      events.publish({ reason: "BackingOff", scope, backOff, waitMs: backOff.until - now, error });
    }
  }

  private get now(): number {
    return this.context.kubernetes.remoteClock.now();
  }

  private async save(backOffs: BackOffs | undefined): Promise<void> {
    const backOff = backOffs && someBackOffs(backOffs);
    if (!sameJson(backOff, this.store.record.backOff)) await this.store.amend({ backOff });
  }
}
