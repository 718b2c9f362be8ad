import { someBackOffs, type BackOffs } from "../model/backOff";
import { sameJson } from "../model/json";
import { afterFailure, afterPass, beforeLaunching, untilWindow } from "../plan/backOff";
import { hasOnlyPlannedReasons } from "../plan/holds";
import { isAvailable } from "../plan/phases";
import { membersIn, type RolloutPlan } from "../plan/rollout";
import type { Step } from "../plan/steps";
import { StepAside } from "./context";
import type { Run } from "./controllerDuties";
import { evidenceOf } from "./evidence";
import { Yielded } from "./takeover";

/** Counts a run's failure against the controller's next attempt. The record keeps the count. */
export class BackOffKeeper {
  private readonly before?: BackOffs;
  /** An `up` is its user's to repeat, so its launches are not counted. */
  private readonly countsLaunches: boolean;
  private hasPlanned = false;
  private hasLaunchedNeeded = false;
  private launches: "none" | "in doubt" | "proven" = "none";

  constructor(
    private readonly run: Run,
    host: "up" | "controller",
  ) {
    this.before = run.store.record.backOff;
    this.countsLaunches = host === "controller";
  }

  /** Takes each plan, and the steps that are about to start. True says that it had to write. */
  async writesAhead(plan: RolloutPlan, steps: readonly Step[]): Promise<boolean> {
    const planned = plan.replace.map(({ outdated }) => outdated).filter(hasOnlyPlannedReasons);
    this.hasPlanned ||= planned.length > 0;
    if (!this.countsLaunches) return false;

    const launches = steps.filter((step) => step.kind === "launch");
    this.hasLaunchedNeeded ||= launches.some(
      ({ predecessor }) => !planned.some(({ server }) => server.id === predecessor?.serverId),
    );
    // A server that an earlier rebuild has left with no node is one that the group lacks.
    const rebuilt = steps.flatMap((step) => (step.kind === "rebuild" ? [step.member] : []));
    this.hasLaunchedNeeded ||= rebuilt.some(
      (each) => each.pendingRebuild ?? !planned.includes(each),
    );
    if (this.launches === "none" && launches.length + rebuilt.length > 0) {
      this.launches = "in doubt";
      await this.save(beforeLaunching(this.before, this.now));
      return true;
    }
    if (this.launches === "in doubt" && this.hasNewServer(plan)) {
      // A roll may go on for hours yet. Should it fail, the count goes on from `before`.
      this.launches = "proven";
      await this.save({ ...this.before, launches: undefined });
      return true;
    }
    return false;
  }

  /** For a controller's pass that has come to its end. */
  passed(plan: RolloutPlan): Promise<void> {
    return this.save(afterPass(this.before, plan));
  }

  /** It never throws, since the run's own error says more. */
  async failed(error: unknown): Promise<void> {
    const { tasks, holdsGroup, events, group } = this.run.context;
    const isCutShort = error instanceof StepAside || error instanceof Yielded;
    if (isCutShort || tasks.signal.aborted || !holdsGroup) return;

    const { before, hasPlanned, hasLaunchedNeeded, now } = this;
    const attempt = { hasPlanned, hasLaunchedNeeded, failedIn: this.run.progress.failedIn };
    const begun = afterFailure(before, evidenceOf(error), attempt, now);
    if (!begun) return;
    const { maintenanceWindows } = group.settings;
    const counted: BackOffs = {
      launches: this.countsLaunches ? begun.launches : undefined,
      replacements: begun.replacements && untilWindow(begun.replacements, maintenanceWindows),
    };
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

  private hasNewServer(plan: RolloutPlan): boolean {
    const { created, successors } = this.run.progress;
    const installed = new Set([...created.map(({ id }) => id), ...successors]);
    return membersIn(plan).some((member) => installed.has(member.server.id) && isAvailable(member));
  }

  private get now(): number {
    return this.run.context.kubernetes.remoteClock.now();
  }

  private async save(backOffs: BackOffs | undefined): Promise<void> {
    const backOff = backOffs && someBackOffs(backOffs);
    if (!sameJson(backOff, this.run.store.record.backOff)) await this.run.store.amend({ backOff });
  }
}
