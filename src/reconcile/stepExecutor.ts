import { hasCode, type HetznerError } from "../clients/hetzner/errors";
import { isAtCanary } from "../plan/canary";
import { removal, replacement } from "../plan/departures";
import type { Launch } from "../plan/launch";
import { awaitsStart, isGivenUp, moveOf, replacementOf, type Member } from "../plan/members";
import { isReady } from "../plan/nodes";
import { loginTo } from "../plan/obstacles";
import { isPausable } from "../plan/pause";
import { isAvailable, isPastRecall } from "../plan/phases";
import type { ArrivalReason } from "../plan/reasons";
import { hasUnconfirmedRebuild, isToBeRebuilt } from "../plan/rebuilds";
import { resettingMembers } from "../plan/repairSteps";
import { partInEarlierRoll, stillToJoin, whyItGoes, type RolloutPlan } from "../plan/rollout";
import type { RunState, RunTerms } from "../plan/runState";
import { needsSupplyCheck, type Slot } from "../plan/slots";
import type { Step, Termination } from "../plan/steps";
import { isWatched } from "../plan/turns";
import { soakingMembers } from "../plan/verification";
import type { CanaryKeeper } from "./canaryKeeper";
import type { ReconcileContext } from "./context";
import type { Activity, Progress } from "./events";
import { errorFor, RolloutError, type FailedStep, type Failure } from "./failures";
import type { GroupRecordStore } from "./groupRecordStore";
import { HealthGate } from "./healthGate";
import { JoinTracker } from "./joinTracker";
import { Launcher, QUOTA_CODE } from "./launcher";
import type { LocationHealth } from "./locationHealth";
import { Rebuilder } from "./rebuilder";
import type { RolloutProgress } from "./rolloutProgress";
import { Terminator, type DeleteOptions } from "./terminator";
import { Verifier } from "./verifier";

const ROLLBACK_CODES: readonly Failure["code"][] = [
  "canary-failed",
  "workload-timeout",
  "pods-stranded",
  "health-check-timeout",
  "rebuild-failed",
];

/** Once a rebuild has gone wrong, the nodes that are drained already keep their disks. */
function callsForRollback(error: unknown): boolean {
  if (!(error instanceof RolloutError)) return false;
  const { failure } = error;
  return ROLLBACK_CODES.includes(failure.code) || ("isRebuilt" in failure && !!failure.isRebuilt);
}

const WAIT_TIMEOUT_CODES: readonly Failure["code"][] = ["drain-timeout", "hook-timeout"];

const isWaitTimeout = (error: unknown): boolean =>
  error instanceof RolloutError && WAIT_TIMEOUT_CODES.includes(error.failure.code);

const isShortage = (
  error: unknown,
): error is RolloutError & { failure: Failure & { code: "sold-out" | "order-refused" } } =>
  error instanceof RolloutError && "shortages" in error.failure;

/** Carries out the planner's steps side by side, and keeps track of how they are going. */
export class StepExecutor {
  readonly joinTracker: JoinTracker;
  readonly terminator: Terminator;
  readonly rebuilder: Rebuilder;
  readonly verifier: Verifier;
  readonly healthGate: HealthGate;
  stepsUnderWay = 0;
  private readonly launcher: Launcher;
  /** How much surge the project's quota has turned out to allow. */
  private surgeLimit = Infinity;
  private hasMovedPods = false;
  private readonly soakingSince = new Map<number, number>();
  private readonly failures: (FailedStep & { readonly serverId?: number })[] = [];

  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly progress: RolloutProgress,
    private readonly userData: string,
    /** Missing unless the run keeps a failed canary. */
    readonly canaryKeeper?: CanaryKeeper,
  ) {
    this.launcher = new Launcher(context, userData, store.record.revision);
    this.terminator = new Terminator(context);
    this.rebuilder = new Rebuilder(context, store, this.terminator, userData);
    const onFailure = (failure: Failure): void => this.noteFailure(this.errorFrom(failure));
    this.verifier = new Verifier(context, store, progress, onFailure);
    this.healthGate = new HealthGate(context, (timeout) =>
      onFailure({ code: "health-check-timeout", ...timeout, kept: this.drainedServers() }),
    );
    this.joinTracker = new JoinTracker(context, this.launcher, progress, {
      onJoin: () => {
        progress.canaryJoined = true;
        this.healthGate.noteStep();
      },
      onFailure,
    });
  }

  get locations(): LocationHealth {
    return this.launcher.locations;
  }

  /** A step is under way, or the pods that one has displaced are awaited. */
  get isDisrupting(): boolean {
    return this.stepsUnderWay > 0 || this.verifier.isWaiting;
  }

  /** A step is under way, or the server that one has created is awaited. */
  get isAtWork(): boolean {
    return this.stepsUnderWay > 0 || this.awaitsServers;
  }

  get isIdle(): boolean {
    return !this.isDisrupting && !this.awaitsServers;
  }

  /** Each step under way is a drain or a wait, which the next run can go on with. */
  get isAtSafePoint(): boolean {
    const resumable = this.terminator
      .activities()
      .filter(({ phase, obstacle }) => phase === "draining" || obstacle);
    const waiting = resumable.length + this.rebuilder.awaitedActions;
    return waiting === this.stepsUnderWay && this.launcher.onOrder().length === 0;
  }

  private get awaitsServers(): boolean {
    return this.joinTracker.isWaiting || this.launcher.isBuilding;
  }

  /** The drains and deletions under way, unless the run has other work, or its pods are not back. */
  soleWork(members: readonly Member[]): Activity[] {
    const activities = this.terminator.activities();
    const isVerifying = this.verifier.shortfalls().length > 0 || members.some(isWatched);
    const isSole = activities.length === this.stepsUnderWay && !this.awaitsServers && !isVerifying;
    return isSole ? activities : [];
  }

  /** The part of the run's state that its steps change. */
  state(): Omit<RunState, keyof RunTerms> {
    return {
      canaryJoined: this.progress.canaryJoined,
      hasMovedPods: this.hasMovedPods,
      canaryPassed: this.progress.canaryPassed,
      windingDown: this.failures.length > 0,
      rollingBack: this.isRollingBack,
      paused: this.context.pause.isPaused,
      displaced: this.verifier.displaced(),
      checksHold: this.healthGate.holds,
      soakingSince: new Map(this.soakingSince),
      inTheWay: this.verifier.inTheWay(),
      needsRoom: this.verifier.needsRoom(),
      heldByBudget: this.terminator.heldByBudget(),
      surgeLimit: this.surgeLimit,
      launching: this.launcher.onOrder(),
      awaited: new Set(this.joinTracker.awaited().map(({ id }) => id)),
      successors: new Set(this.progress.successors),
      givenUp: this.joinTracker.givenUp,
      keptCanary: this.canaryKeeper?.kept?.id,
      phases: this.terminator.phases(),
      begun: new Set(this.progress.begun),
      ...this.locations.state(),
    };
  }

  /** Starts the clock of each member that has begun to soak. */
  timeSoaks(soaking: readonly Member[]): void {
    for (const { server } of soaking) {
      if (!this.soakingSince.has(server.id))
        this.soakingSince.set(server.id, this.context.clock.now());
    }
  }

  /** A member that this run has drained stays after all, and may get its pods back. */
  callOff({ server }: Member): void {
    this.terminator.callOff(server.id);
    this.hasMovedPods = false;
  }

  /** A drain or a deletion that has failed is not tried twice, and a canary is kept once. */
  isRepeat(step: Step): boolean {
    if (step.kind === "launch") return false;
    if (step.kind === "keep" && this.canaryKeeper?.hasBegun) return true;
    return this.failures.some(({ serverId }) => serverId === step.member.server.id);
  }

  failure(): unknown {
    return errorFor(this.failures.map((step) => ({ ...step, error: this.revised(step.error) })));
  }

  /** The step shows in the very next plan, so that it is never started twice. */
  start(step: Step, plan: RolloutPlan, run: RunState): void {
    this.follow(
      step.kind === "launch" ? this.launch(step, plan, run) : this.terminate(step, plan, run),
    );
  }

  /** Starts the servers that an earlier run has created, and left switched off. */
  resumeLaunches(members: readonly Member[]): void {
    for (const { server } of members.filter(awaitsStart)) this.follow(this.launcher.resume(server));
  }

  /** Finds out what has become of the rebuilds that an earlier run has begun. */
  resumeRebuilds(members: readonly Member[]): void {
    for (const member of members.filter(hasUnconfirmedRebuild)) {
      const resumed = this.rebuilder.resume(member);
      this.follow(resumed.catch((error: unknown) => this.noteFailure(error, member)));
    }
  }

  activity(plan: RolloutPlan, run: RunState): Progress {
    const { skipAwait } = this.context.group.settings;
    const joining = this.joinTracker.isWaiting
      ? this.joinTracker.awaited()
      : stillToJoin(plan, skipAwait).map(({ server }) => server);
    return {
      kind: "rolling",
      isCanary: isAtCanary(plan, run),
      ...(run.paused && { pause: run.begun.size > 0 && !this.isIdle ? "pausing" : "paused" }),
      replaced: this.progress.replaced.length,
      toReplace: plan.replace.length,
      terminating: this.terminator.activities(),
      creating: this.launcher.onOrder().length,
      joining: joining.map(({ name }) => name),
      shortfalls: this.verifier.shortfalls(),
      failedCheck: this.healthGate.failed,
      soaking: soakingMembers(plan, run).map(({ server }) => server.name),
      resetting: resettingMembers(plan).map(({ server }) => server.name),
    };
  }

  private get isRollingBack(): boolean {
    return this.failures.some(({ error }) => callsForRollback(error));
  }

  /** For a failure that no step has met, but that of a new server, its pods or a health check. */
  private errorFrom(failure: Failure): RolloutError {
    const { group, inventory } = this.context;
    const server = inventory
      .servers()
      .find(({ name }) => "server" in failure && name === failure.server);
    const failsCanary =
      ROLLBACK_CODES.includes(failure.code) && !this.progress.canaryPassed && !this.isRollingBack;
    // A rebuilt server stays anyway, and is its own slot's only one.
    const kept =
      failsCanary && !("isRebuilt" in failure) ? this.canaryKeeper?.choose(server) : undefined;
    const login = server && loginTo(server, group, this.userData);
    return new RolloutError(failure, {
      login,
      keptCanary: kept && { name: kept.name, state: "chosen" },
    });
  }

  /** A canary's error is made before it is drained, and so before it is known what became of it. */
  private revised(error: unknown): unknown {
    if (!(error instanceof RolloutError) || !error.remains.keptCanary) return error;
    const keptCanary = this.canaryKeeper?.outcome();
    return new RolloutError(error.failure, { ...error.remains, keptCanary });
  }

  /** `member` is given when its own step has failed. */
  private noteFailure(error: unknown, member?: Member): void {
    const { events, inventory } = this.context;
    const serverId = member?.server.id;
    const { lastFailedIn } = this.locations;
    if (lastFailedIn) this.progress.failedIn = lastFailedIn;
    events.failed(error, member);
    if (callsForRollback(error) && !this.isRollingBack) events.publish({ reason: "RollingBack" });
    this.failures.push({ error, serverId, kept: member && inventory.get(member.server.id)?.name });
  }

  private follow(step: Promise<void>): void {
    this.stepsUnderWay++;
    const noted = step.catch((error: unknown) => {
      this.noteFailure(error);
      if (error instanceof RolloutError && error.failure.code === "not-attached") {
        this.joinTracker.discard(error.failure.serverId);
      }
    });
    this.context.tasks.spawn(noted.then(() => this.stepsUnderWay--));
  }

  private async launch(launch: Launch, plan: RolloutPlan, run: RunState): Promise<void> {
    const { purpose, predecessor } = launch;
    if (purpose === "surge" && predecessor) this.noteBegun(predecessor.serverId);
    const why = this.reasonFor(launch);
    const isCanary = launch.canary && isAtCanary(plan, run);
    const slot = plan.replace.find(({ outdated }) => outdated.server.id === predecessor?.serverId);
    try {
      await this.launcher.launch(launch, (server) => {
        this.joinTracker.expect(server, launch);
        this.progress.created.push({ id: server.id, name: server.name, reasons: [why] });
        if (predecessor?.baseline) this.progress.successors.push(server.id);
        const { events, inventory } = this.context;
        events.about({ server }, { reason: "Launched", server, why, isCanary });
        if (slot && inventory.has(slot.outdated.server.id)) {
          events.retiring(slot.outdated, replacement(slot.outdated, plan, server));
        }
      });
    } catch (error) {
      if (hasCode(error, QUOTA_CODE)) return this.lowerSurge(launch, plan, error);
      if (!launch.isSpare || !isShortage(error)) throw error;
      // The spares that it has can serve the whole roll.
      if (this.limitSurge(plan) === 0) throw new RolloutError({ ...error.failure, isSpare: true });
    }
  }

  private reasonFor({ purpose, predecessor, isSpare }: Launch): ArrivalReason {
    if (isSpare) return { kind: "spare" };
    if (!predecessor) return { kind: purpose === "trial" ? "trial" : "below minSize" };
    const { serverId } = predecessor;
    return { kind: "successor", serverId, name: this.context.inventory.get(serverId)?.name };
  }

  /** The quota is the true limit of the surge. The roll goes on if that leaves it any room. */
  private lowerSurge({ purpose, isSpare }: Launch, plan: RolloutPlan, refusal: HetznerError): void {
    // No disk is wiped without a spare, unless the user has asked for that.
    const room = this.limitSurge(plan) + (isSpare ? 0 : plan.maxUnavailable);
    if (purpose === "surge" && room > 0) return;
    throw new RolloutError({ code: "quota", purpose, refusal, isSpare });
  }

  /** Lowers the surge to the servers that there are, and returns it. */
  private limitSurge(plan: RolloutPlan): number {
    const servers = this.context.inventory.servers().length + this.launcher.onOrder().length;
    const surge = Math.max(0, servers - plan.kept.length - plan.target);
    return (this.surgeLimit = Math.min(this.surgeLimit, surge));
  }

  private async terminate(step: Termination, plan: RolloutPlan, run: RunState): Promise<void> {
    const { member } = step;
    const { id, name } = member.server;
    const slot = plan.replace.find(({ outdated }) => outdated === member);
    // A spare leaves as carefully as a node that is replaced, but nothing takes its place.
    const isReplaced = slot !== undefined && !member.isSpare;
    if (isReplaced) this.noteBegun(id);
    this.joinTracker.forget(id);
    const departure = isReplaced
      ? replacement(member, plan, slot.upToDate?.server)
      : removal(member, plan, run);
    this.context.events.retiring(member, departure);
    try {
      // A delete records it itself, when it can no longer be called off.
      if (step.pendingReplacement && step.kind !== "delete")
        await this.store.addPending(step.pendingReplacement);
      if (step.kind === "drain") return void (await this.drain(member, plan, slot));
      if (step.kind === "keep") return await this.canaryKeeper?.keep(member);
      if (step.kind === "rebuild") return await this.rebuild(step, plan, slot, run);
      if (await this.delete(step, plan, slot)) {
        const entry = { id, name, reasons: whyItGoes(member, plan) };
        (isReplaced ? this.progress.replaced : this.progress.removed).push(entry);
      }
    } catch (error) {
      // A pause that has come in time ends the wait, even if it is noticed only now.
      if (isWaitTimeout(error) && isPausable(step, plan) && (await this.context.pause.read()))
        return;
      this.noteFailure(error, member);
    } finally {
      this.healthGate.noteStep();
    }
  }

  /** `slot` is given when the member is being replaced. */
  private async drain(member: Member, plan: RolloutPlan, slot: Slot | undefined): Promise<void> {
    this.soakingSince.delete(member.server.id);
    const part = partInEarlierRoll(member, plan);
    const isVerified = slot !== undefined || part === "predecessor";
    const isEmptied = await this.terminator.drain(member, {
      leaveLoadBalancers: true,
      plansAgain: true,
      isVerified: isVerified && member.ready,
      deletesUnready: isGivenUp(member) || member.isReverted || part === "successor",
      before: slot && (() => this.refuseHopeless(member, slot, plan)),
      beforeEviction: isVerified ? () => this.verifier.record(member, plan) : undefined,
    });
    if (isEmptied && slot && member.ready && member.pods > 0) this.hasMovedPods = true;
  }

  /** A node is drained only if its slot can be filled afterwards. */
  private async refuseHopeless(member: Member, slot: Slot, plan: RolloutPlan): Promise<void> {
    if (isToBeRebuilt(member)) await this.rebuilder.refuseHopeless(member);
    else if (needsSupplyCheck(slot)) await this.checkSupply(member, plan);
  }

  /** A node that cannot be moved stays, and that fails no run. */
  private async checkSupply(member: Member, plan: RolloutPlan): Promise<void> {
    const move = moveOf(member);
    if (!move) return this.launcher.refuseHopeless(replacementOf(member).location, plan);
    if (!(await this.launcher.canMoveTo(move.to, plan)))
      this.terminator.interrupt(member.server.id);
  }

  private delete(step: Termination, plan: RolloutPlan, slot?: Slot): Promise<boolean> {
    const { member, pendingReplacement } = step;
    const beforeShutdown = pendingReplacement && (() => this.store.addPending(pendingReplacement));
    return this.terminator.delete(member, { ...this.termsOf(step, plan, slot), beforeShutdown });
  }

  private rebuild(
    step: Termination,
    plan: RolloutPlan,
    slot: Slot | undefined,
    run: RunState,
  ): Promise<void> {
    return this.rebuilder.rebuild(step.member, {
      ...this.termsOf(step, plan, slot),
      onRebuilt: (server) => {
        this.joinTracker.expectBack(server, !run.canaryJoined);
        this.progress.successors.push(server.id);
        const reasons = whyItGoes(step.member, plan);
        this.progress.rebuilt.push({ id: server.id, name: server.name, reasons });
      },
    });
  }

  /** What may still call off a deletion or a rebuild. */
  private termsOf(step: Termination, plan: RolloutPlan, slot?: Slot): DeleteOptions {
    const { member } = step;
    const { nodes } = this.context.inventory;
    const successor =
      member.ready && isAvailable(slot?.upToDate) ? slot?.upToDate?.node : undefined;
    const isNeededAgain = (): boolean => {
      if (slot?.upToDate && this.isRelieved(slot.upToDate)) return false;
      const latest = successor && nodes.get(successor.metadata.name);
      return successor !== undefined && !(latest && isReady(latest));
    };
    return { isNeededAgain, isPausable: isPausable(step, plan), plansAgain: true };
  }

  /** A spare that a later plan has sent away in good health, because another stands in for it. */
  private isRelieved({ isSpare, server: { id } }: Member): boolean {
    if (!isSpare || this.joinTracker.givenUp.has(id)) return false;
    return this.terminator.phases().has(id) || this.progress.removed.some((each) => each.id === id);
  }

  private drainedServers(): string[] {
    const drained = [...this.terminator.phases()].filter(([, phase]) => !isPastRecall({ phase }));
    return drained.flatMap(([id]) => this.context.inventory.get(id)?.name ?? []);
  }

  private noteBegun(serverId: number): void {
    if (!this.progress.begun.includes(serverId)) this.progress.begun.push(serverId);
  }
}
