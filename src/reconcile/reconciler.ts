import { MINUTE, SECOND } from "../clients/clock";
import { countPods } from "../clients/kubernetes/pods";
import { InvalidArgsError } from "../model/errors";
import { assess, type Memo } from "../plan/assess";
import { canaryPasses, hasAvailableSuccessor } from "../plan/canary";
import { isFromCandidate, rolesIn } from "../plan/edits";
import type { Member } from "../plan/members";
import { findJoinObstacle, loginTo } from "../plan/obstacles";
import { findOwnNode } from "../plan/ownNode";
import { isPausable, pausedServers } from "../plan/pause";
import { isEmptied } from "../plan/phases";
import type { PodCount } from "../plan/pods";
import {
  interruptedMembers,
  planRollout,
  rolledBackMembers,
  settledReplacements,
  type RolloutPlan,
} from "../plan/rollout";
import type { Deferral, Mode, RunState, RunTerms } from "../plan/runState";
import { findBlockage, firstNotUp, standing } from "../plan/status";
import { nextSteps, type Step } from "../plan/steps";
import { beginsAnother, isWatched, needsTurn } from "../plan/turns";
import {
  soakingMembers,
  verifiesRoll,
  wantsHealthChecks,
  workloadTimeoutOf,
} from "../plan/verification";
import { volumeIssues } from "../plan/volumes";
import { Balancer } from "./balancer";
import { CanaryKeeper } from "./canaryKeeper";
import type { ReconcileContext } from "./context";
import { DaemonProbe } from "./daemonProbe";
import { Editor } from "./editor";
import { RolloutError } from "./failures";
import type { GroupRecordStore } from "./groupRecordStore";
import { LocalVolumeGuard } from "./localVolumeGuard";
import { Repairer } from "./repairer";
import { Restarter } from "./restarter";
import { hasCreated, type RolloutProgress } from "./rolloutProgress";
import type { RolloutRecorder } from "./rolloutRecorder";
import { SilenceWatch } from "./silenceWatch";
import { StepExecutor } from "./stepExecutor";
import { Yielded } from "./takeover";
import { YieldingTurn } from "./yieldingTurn";

/** What a host keeps a run from doing. A preview takes it too. */
export interface Restraint {
  /** Asked at each plan. While it gives a reason, no planned replacement begins. */
  readonly defers?: () => Deferral | undefined;
  /** Asked at each plan. While it is true, no server is ordered. */
  readonly cannotLaunch?: () => boolean;
  /** The Node that the host runs on. */
  readonly ownNode?: string;
  /** The location in which the host's last run has failed to get a server. */
  readonly failedIn?: string;
}

/** What a run is to achieve, besides what the group declares. */
export interface Goal extends Restraint {
  readonly mode: Mode;
  readonly userData: string;
  /** False for a controller's pass, which neither keeps a failed canary nor removes one. */
  readonly isUp: boolean;
  /** Only a server that this run creates counts as a canary, as when the join token has changed. */
  readonly needsOwnCanary?: boolean;
  /** Fail unless `minSize` nodes are Ready at the end. */
  readonly mustBeUp?: boolean;
  /** With it, a Node or a server that cannot be edited is passed over, and fails no run. */
  readonly onFailedEdit?: (error: unknown) => void;
  /** A server that its volume keeps from being replaced is held, and fails no run. */
  readonly holdsPinned?: boolean;
  /** Given each plan, and the steps that are about to start. True outdates them. */
  readonly beforeSteps?: (plan: RolloutPlan, steps: readonly Step[]) => Promise<boolean>;
}

interface View {
  readonly members: readonly Member[];
  readonly plan: RolloutPlan;
  readonly run: RunState;
  /** What the plan has next. */
  readonly due: readonly Step[];
  /** Those of them that the run may take, with or without the turn as it is. */
  readonly steps: readonly Step[];
  readonly stepsUnderWay: number;
}

const lacksTurn = ({ due, steps }: View): boolean => steps.length < due.length;

/** The autoscaler adds and removes servers meanwhile, so a run that seems finished looks again. */
const MAX_LAST_LOOKS = 5;
/** Deadlines and health checks are looked at no more seldom than this. */
const LONGEST_TICK = 5 * SECOND;
const LIST_EVERY = 5 * MINUTE;
const LIST_EVERY_WHEN_IDLE = 20 * SECOND;

/** Observes, plans and acts, until nothing is left to do. */
export class Reconciler {
  private readonly executor: StepExecutor;
  private readonly editor: Editor;
  private readonly repairer: Repairer;
  /** Missing when the group waits for no pod. */
  private readonly probe?: DaemonProbe;
  /** Only with a controller, which promises to notice a deleted server within 90 seconds. */
  private readonly silences?: SilenceWatch;
  private readonly localVolumes: LocalVolumeGuard;
  private readonly balancer: Balancer;
  private readonly restarter: Restarter;
  private readonly terms: RunTerms;
  private readonly memo: Memo = new WeakMap();
  private podCounts?: Map<string, PodCount>;
  private lastLooks = 0;
  private busyAt: number;

  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly progress: RolloutProgress,
    private readonly recorder: RolloutRecorder,
    private readonly goal: Goal,
    foreignCluster: boolean,
  ) {
    const { inventory, group } = context;
    const keepsCanary = goal.isUp && group.settings.rollingUpdate.keepFailedCanary;
    const keeper = keepsCanary ? new CanaryKeeper(context) : undefined;
    this.executor = new StepExecutor(context, store, progress, goal.userData, keeper);
    this.editor = new Editor(context, goal.onFailedEdit);
    this.repairer = new Repairer(context);
    if (workloadTimeoutOf(group.settings) > 0) this.probe = new DaemonProbe(context);
    if (group.settings.controller) this.silences = new SilenceWatch(context.clock);
    this.localVolumes = new LocalVolumeGuard(context);
    this.executor.locations.recall(goal.failedIn);
    this.balancer = new Balancer(context, store, progress, this.executor.locations);
    // A killed run's request for a rebuild may have reached Hetzner only after this one had asked.
    this.restarter = new Restarter(context, (members) => this.executor.resumeRebuilds(members));
    this.busyAt = inventory.listedAt;
    this.terms = {
      mode: goal.mode,
      isUp: goal.isUp,
      startedAt: inventory.now().hetzner,
      verifies: verifiesRoll(group.settings),
      foreignCluster,
      replacementLimit: 2 * inventory.servers().length + 10,
    };
  }

  /** Returns the last plan, which has only what was left on purpose. */
  async run(): Promise<RolloutPlan> {
    const { context, executor } = this;
    const { group, inventory, clock, pause } = context;
    await pause.read();
    const first = this.observe();
    await this.localVolumes.prepare(first.members, first.plan);
    const issues = volumeIssues(this.observe().plan, group.template);
    if (issues.length > 0 && !this.goal.holdsPinned) throw new InvalidArgsError("it", issues);
    executor.resumeLaunches(first.members);
    executor.resumeRebuilds(first.members);
    context.events.takeOver(this.progress.handedOn ?? []);

    for (;;) {
      if (context.wantedBy) {
        if (executor.isAtSafePoint) throw new Yielded(context.wantedBy);
      } else if (context.mayAct) {
        if (clock.now() - inventory.listedAt >= LIST_EVERY) await inventory.list();
        await this.silences?.check(inventory, executor.rebuilder.underWay());
        await this.repairer.orphans.collect();
        const view = await this.observeWithPause();
        // Steps are only ever chosen from a view that nothing has outdated.
        if ((await this.tidy(view)) || view.stepsUnderWay !== executor.stepsUnderWay) continue;
        if (context.mayAct && (await this.act(view))) return this.finish(view.plan);
      }
      await this.nextEvent();
    }
  }

  private finish(plan: RolloutPlan): RolloutPlan {
    const { progress } = this;
    progress.handedOn = plan.replace
      .map(({ outdated }) => outdated.server.id)
      .filter((id) => progress.begun.includes(id));
    this.context.events.callOffTheRest(progress.handedOn);
    return plan;
  }

  /** Planning costs more in a larger group, so it is done less often, with or without an event. */
  private nextEvent(): Promise<void> {
    const { group, inventory, tasks } = this.context;
    const size = inventory.servers().length;
    const tick = Math.min(Math.max(2 * SECOND, 20 * size), LONGEST_TICK);
    const { joinTimeoutMs } = group.settings.rollingUpdate;
    // A plan's cost grows with the size, and so does the number of events.
    const gathers = 10 + Math.min(size ** 2 / 200, 3 * size);
    return tasks.nextEvent(Math.round(gathers), Math.min(tick, joinTimeoutMs / 10));
  }

  /** A step that a pause would forbid is only ever planned right after a read of the pause. */
  private async observeWithPause(): Promise<View> {
    const view = this.observe();
    if (!view.steps.some((step) => isPausable(step, view.plan))) return view;
    await this.context.pause.read();
    return this.observe();
  }

  private observe(): View {
    const { podCounts, executor } = this;
    const { group, inventory, pause, turn } = this.context;
    const { record } = this.store;
    const { pendingReplacements } = record;
    for (const name of executor.rebuilder.erasedNodes) podCounts?.delete(name);
    const seen = {
      ...inventory.observe(),
      podCounts,
      pendingReplacements,
      daemons: this.probe?.seen,
    };
    const run: RunState = {
      ...this.terms,
      ...executor.state(),
      deferral: this.goal.defers?.(),
      cannotLaunch: this.goal.cannotLaunch?.(),
      ownNode: findOwnNode(this.goal.ownNode, seen.nodes),
    };
    pause.follow(run.paused);

    const assessed = this.localVolumes.mark(assess(record, seen, run, this.memo).members);
    const members = this.balancer.mark(assessed, run);
    if (this.probe?.hasMetSuccessors(members) ?? true) this.context.phases.observe(members);
    const plan = planRollout(group.settings, members, pendingReplacements, run);
    const due = nextSteps(plan, run).filter((step) => !executor.isRepeat(step));
    const hasTurnFor = (step: Step): boolean =>
      turn.isHeld && !(turn.isWanted && beginsAnother(step, plan, run));
    const steps = due.filter((step) => hasTurnFor(step) || !needsTurn(step, members));
    return { members, plan, run, due, steps, stepsUnderWay: executor.stepsUnderWay };
  }

  /** Does the next thing that disrupts nothing. It returns whether that has outdated the view. */
  private async tidy(view: View): Promise<boolean> {
    if ((await this.follow(view)) || this.judgeCanary(view)) return true;
    return (await this.repairer.apply(view.members, view.plan, view.run)) || this.editInPlace(view);
  }

  /** Keeps up with new servers, displaced pods and health checks, and reads what the plan needs. */
  private async follow({ members, plan, run }: View): Promise<boolean> {
    const { executor } = this;
    // First, since a successor seems fit until its daemons have been looked at.
    if (await this.probe?.meet(members)) return true;
    this.probe?.poll(members);
    if (!run.canaryJoined && !this.goal.needsOwnCanary && hasAvailableSuccessor(plan)) {
      this.progress.canaryJoined = true;
      return true;
    }
    executor.canaryKeeper?.follow(plan);
    if (await executor.joinTracker.check(members, plan, run)) return true;
    if (await executor.verifier.check(members, plan, run)) return true;
    if (await this.localVolumes.prepare(members, plan)) return true;
    if (await this.restarter.apply(members, plan, run)) return true;
    if (await this.balancer.follow(plan, run)) return true;
    if (!this.podCounts && plan.replace.length + plan.remove.length > 0) {
      this.podCounts = await countPods(this.context.kubernetes);
      return true;
    }

    const soaking = soakingMembers(plan, run);
    executor.timeSoaks(soaking);
    return executor.healthGate.check({
      areWanted: wantsHealthChecks(plan, run),
      isBusy: !executor.isIdle || this.context.turn.isAwaited,
      isSoaking: soaking.length > 0,
    });
  }

  private judgeCanary({ plan, run }: View): boolean {
    if (run.canaryPassed || !canaryPasses(plan, run)) return false;
    this.progress.canaryPassed = true;
    return true;
  }

  /** Gives Nodes, servers and the record what the plan has in store for them. */
  private async editInPlace({ members, plan, run }: View): Promise<boolean> {
    const { executor, editor } = this;
    const { record, accepted } = this.store;
    for (const { server } of interruptedMembers(plan)) executor.terminator.interrupt(server.id);
    const rolledBack = rolledBackMembers(plan);
    for (const { server } of rolledBack) executor.joinTracker.discard(server.id);
    const steers = (run.canaryJoined || plan.replace.length === 0) && !run.windingDown;
    const roleOf = rolesIn(plan, steers);
    const spared = members.filter((member) => isEmptied(member) && !roleOf(member).going);
    for (const member of spared) executor.callOff(member);
    if (rolledBack.length + spared.length > 0) return true;

    // Until the canary has passed, only its own kind gets the new labels and taints.
    const isNew = (member: Member): boolean =>
      accepted === record ||
      hasCreated(this.progress, member.server.name) ||
      isFromCandidate(member, accepted.template);
    const others = members.filter((member) => !isNew(member));
    if (await editor.apply(others, roleOf, accepted)) return true;
    if (await editor.apply(members.filter(isNew), roleOf, record)) return true;

    const settled = settledReplacements(plan, record.pendingReplacements, run);
    if (settled.length > 0) await this.store.settle(settled);
    return settled.length > 0;
  }

  /** Starts the next steps. It returns true when the run is over. */
  private async act(view: View): Promise<boolean> {
    const { context, executor, recorder } = this;
    const { plan, run, due, steps } = view;
    recorder.follow(plan, due);
    if (await this.prepareSteps(view)) {
      context.tasks.wake();
      return false;
    }
    for (const step of steps) executor.start(step, plan, run);
    const activity = recorder.noteActivity(executor.activity(plan, run));
    const wait = executor.isIdle && context.turn instanceof YieldingTurn && context.turn.wait;
    context.report.progress(wait && lacksTurn(view) ? wait : activity);

    const hasWorkLeft = executor.isDisrupting || lacksTurn(view) || this.repairer.isWaiting;
    if (run.windingDown && !hasWorkLeft) throw executor.failure();
    if (this.isAtRest(view) && !lacksTurn(view)) return this.conclude(view);
    if (await context.turn.giveWayIfBlocked(executor.soleWork(view.members))) context.tasks.wake();
    this.busyAt = context.clock.now();
    return false;
  }

  private isAtRest({ plan, run }: View): boolean {
    const { isIdle, healthGate } = this.executor;
    const isWaiting = healthGate.failed !== undefined || this.repairer.isWaiting;
    return isIdle && soakingMembers(plan, run).length === 0 && !isWaiting;
  }

  /** Does the next thing that must come before the steps. True outdates the view. */
  private async prepareSteps(view: View): Promise<boolean> {
    if (await this.seekTurn(view)) return true;
    if (await this.balancer.looksAgain(view.plan, view.steps)) return true;
    if (await this.goal.beforeSteps?.(view.plan, view.steps)) return true;
    if (await this.recorder.writesAhead()) return true;
    return this.localVolumes.looksAgain(view.members, view.steps);
  }

  /** A run waits for its turn only once it has no work that needs none. True outdates the view. */
  private async seekTurn(view: View): Promise<boolean> {
    const { members, run, steps } = view;
    const { context, executor } = this;
    const { turn } = context;
    if (turn instanceof YieldingTurn) {
      const isJudging = members.some(isWatched) || executor.healthGate.failed !== undefined;
      const isBetweenNodes = steps.length === 0 && executor.isIdle && !isJudging;
      return turn.pursue({ isLacking: lacksTurn(view), isBetweenNodes });
    }
    if (!lacksTurn(view)) return false;
    if (steps.length > 0 || executor.isAtWork) {
      if (!turn.isWorthATry) return false;
      await turn.tryTake();
    } else {
      const hasNothingToLose = executor.isIdle && !run.windingDown && run.givenUp.size === 0;
      await (hasNothingToLose ? context.takeTurnOrStepAside() : turn.take());
    }
    return true;
  }

  /** With nothing under way, a run waits for others' servers, looks again, fails, or is over. */
  private async conclude({ members, plan, run }: View): Promise<boolean> {
    const { group, inventory, clock, tasks, pause, report } = this.context;
    const { settings } = group;
    const { joinTimeoutMs, minReadyTimeMs } = settings.rollingUpdate;
    const state = standing(plan, run, settings.skipAwait);
    // A node that flaps is never overdue, so there is a limit to waiting for others' servers.
    if (state === "waiting" && clock.now() - this.busyAt < 2 * (joinTimeoutMs + minReadyTimeMs)) {
      if (clock.now() - inventory.listedAt >= LIST_EVERY_WHEN_IDLE) await inventory.list();
      return false;
    }
    if (inventory.listedAt < this.busyAt && this.lastLooks++ < MAX_LAST_LOOKS) {
      await inventory.list();
      tasks.wake();
      return false;
    }
    // Whoever has resumed the group by now expects this run to go on.
    if (run.paused && !(await pause.read())) {
      tasks.wake();
      return false;
    }

    if (state !== "finished") {
      throw new RolloutError({ code: "blocked", blockage: findBlockage(plan, run) });
    }
    const notUp = this.goal.mustBeUp && firstNotUp(members, settings);
    if (notUp) {
      const obstacle = findJoinObstacle(notUp, settings.bootstrapKind);
      const login = loginTo(notUp.server, group, this.goal.userData);
      throw new RolloutError({ code: "not-up", server: notUp.server.name, obstacle }, { login });
    }
    const left = pausedServers(group.id, pause.current, plan);
    if (left && run.mode === "rollout") report.warn({ kind: "paused", ...left });
    return true;
  }
}
