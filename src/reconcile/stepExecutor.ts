import { hasCode, type HetznerError } from "../clients/hetzner/errors";
import type { Launch } from "../plan/launch";
import { replacementOf } from "../plan/members";
import type { ArrivalReason } from "../plan/reasons";
import { stillToJoin, whyItGoes, type RolloutPlan } from "../plan/rollout";
import type { RunState } from "../plan/runState";
import type { Step, Termination } from "../plan/steps";
import type { ReconcileContext } from "./context";
import type { Progress } from "./events";
import { errorFor, RolloutError, type FailedStep } from "./failures";
import type { GroupRecordStore } from "./groupRecordStore";
import { JoinTracker } from "./joinTracker";
import { Launcher, QUOTA_CODE } from "./launcher";
import type { RolloutProgress } from "./rolloutProgress";
import { Terminator } from "./terminator";

/** Carries out the planner's steps side by side, and keeps track of how they are going. */
export class StepExecutor {
  readonly joinTracker: JoinTracker;
  readonly terminator: Terminator;
  stepsUnderWay = 0;
  private readonly launcher: Launcher;
  /** How much surge the project's quota has turned out to allow. */
  private surgeLimit = Infinity;
  private readonly failures: (FailedStep & { readonly serverId?: number })[] = [];

  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly progress: RolloutProgress,
    userData: string,
  ) {
    this.launcher = new Launcher(context, userData);
    this.terminator = new Terminator(context);
    this.joinTracker = new JoinTracker(context, this.launcher, {
      onJoin: () => (progress.canaryPassed = true),
      onFailure: (failure) => this.failures.push({ error: new RolloutError(failure) }),
    });
  }

  get isIdle(): boolean {
    return this.stepsUnderWay === 0 && !this.joinTracker.isWaiting && !this.launcher.isBuilding;
  }

  /** The part of the run's state that its steps change. */
  state(): Omit<RunState, "mode" | "startedAt" | "foreignCluster" | "replacementLimit"> {
    return {
      canaryPassed: this.progress.canaryPassed,
      windingDown: this.failures.length > 0,
      surgeLimit: this.surgeLimit,
      launching: this.launcher.onOrder(),
      awaited: new Set(this.joinTracker.awaited().map(({ id }) => id)),
      givenUp: this.joinTracker.givenUp,
      phases: this.terminator.phases(),
      begun: new Set(this.progress.begun),
    };
  }

  /** A drain or a deletion that has failed is not tried twice. */
  hasFailedAt(step: Step): boolean {
    if (step.kind === "launch") return false;
    return this.failures.some(({ serverId }) => serverId === step.member.server.id);
  }

  failure(): unknown {
    return errorFor(this.failures);
  }

  /** The step shows in the very next plan, so that it is never started twice. */
  start(step: Step, plan: RolloutPlan): void {
    this.stepsUnderWay++;
    const task = step.kind === "launch" ? this.launch(step, plan) : this.terminate(step, plan);
    const noted = task.catch((error: unknown) => this.failures.push({ error }));
    this.context.tasks.spawn(noted.then(() => this.stepsUnderWay--));
  }

  activity(plan: RolloutPlan, { mode }: RunState): Progress {
    const { skipAwait } = this.context.group.settings;
    const joining = this.joinTracker.isWaiting
      ? this.joinTracker.awaited()
      : stillToJoin(plan, skipAwait).map(({ server }) => server);
    return {
      kind: "rolling",
      mode,
      replaced: this.progress.replaced.length,
      toReplace: plan.replace.length,
      terminating: this.terminator.activities(),
      creating: this.launcher.onOrder().length,
      joining: joining.map(({ name }) => name),
    };
  }

  private async launch(launch: Launch, plan: RolloutPlan): Promise<void> {
    const { purpose, predecessor } = launch;
    if (purpose === "surge" && predecessor) this.noteBegun(predecessor.serverId);
    const reasons = [this.reasonFor(launch)];
    try {
      await this.launcher.launch(launch, (server) => {
        this.joinTracker.expect(server, launch);
        this.progress.created.push({ name: server.name, reasons });
      });
    } catch (error) {
      if (!hasCode(error, QUOTA_CODE)) throw error;
      this.lowerSurge(launch, plan, error);
    }
  }

  private reasonFor({ purpose, predecessor }: Launch): ArrivalReason {
    if (!predecessor) return { kind: purpose === "trial" ? "trial" : "below minSize" };
    const { serverId } = predecessor;
    return { kind: "successor", serverId, name: this.context.inventory.get(serverId)?.name };
  }

  /** The quota is the true limit of the surge. The roll goes on if that leaves it any room. */
  private lowerSurge({ purpose }: Launch, plan: RolloutPlan, refusal: HetznerError): void {
    const servers = this.context.inventory.servers().length + this.launcher.onOrder().length;
    this.surgeLimit = Math.min(this.surgeLimit, Math.max(0, servers - plan.target));
    if (purpose === "surge" && this.surgeLimit + plan.maxUnavailable > 0) return;
    throw new RolloutError({ code: "quota", purpose, refusal });
  }

  private async terminate(step: Termination, plan: RolloutPlan): Promise<void> {
    const { member, pendingReplacement } = step;
    const { id, name } = member.server;
    const slot = plan.replace.find(({ outdated }) => outdated === member);
    if (slot) this.noteBegun(id);
    this.joinTracker.forget(id);
    try {
      if (step.kind === "drain") {
        const goesFirst = slot !== undefined && !slot.upToDate;
        const checkSupply = (): Promise<void> =>
          this.launcher.refuseHopeless(replacementOf(member).location);
        const before = goesFirst ? checkSupply : undefined;
        return await this.terminator.drain(member, { leaveLoadBalancers: true, before });
      }
      const record = pendingReplacement && (() => this.store.addPending(pendingReplacement));
      if (await this.terminator.delete(member, record)) {
        const entry = { name, reasons: whyItGoes(member, plan) };
        (slot ? this.progress.replaced : this.progress.removed).push(entry);
      }
    } catch (error) {
      this.failures.push({ error, serverId: id, kept: this.context.inventory.get(id)?.name });
    }
  }

  private noteBegun(serverId: number): void {
    if (!this.progress.begun.includes(serverId)) this.progress.begun.push(serverId);
  }
}
