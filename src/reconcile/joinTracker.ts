import { MINUTE, SECOND } from "../clients/clock";
import type { Server } from "../model/hetzner";
import type { Launch } from "../plan/launch";
import { isTrial, isUpToDate, predecessorId, type Member } from "../plan/members";
import { findJoinObstacle } from "../plan/obstacles";
import { isAvailable, isRetiring } from "../plan/phases";
import type { RolloutPlan } from "../plan/rollout";
import type { RunState } from "../plan/runState";
import { hasBeenRebuilt } from "../plan/time";
import type { ReconcileContext } from "./context";
import type { Failure, JoinTimeout, Setback } from "./failures";
import type { Launcher } from "./launcher";
import { hasCreated, type RolloutProgress } from "./rolloutProgress";

/** By now nearly every create has ended, so one look at its actions is enough. */
const CREATE_TAKES = 45 * SECOND;
/** Where creates are known to work, a server is asked about only if it has no Node by now. */
const NODE_TAKES = 150 * SECOND;

interface Arrival {
  readonly server: Server;
  readonly canary: boolean;
  /** It was available once. */
  readonly hasRelapsed: boolean;
  readonly deadline: number;
}

interface Listener {
  /** A server that this run created has become available. */
  onJoin(): void;
  /** The run cannot go on. */
  onFailure(failure: Failure): void;
}

/**
 * Follows the servers that a run has created or rebuilt. It gives up on those that do not serve,
 * unless they have been rebuilt.
 */
export class JoinTracker {
  /** They are to be removed. */
  readonly givenUp = new Set<number>();
  private readonly arrivals = new Map<number, Arrival>();
  /** The successors that are available, while their predecessor is still there. */
  private standing = new Map<number, Server>();
  /** Those that have failed. Each counts once. */
  private readonly setbacks = new Set<number>();
  /** The servers that this run has rebuilt, and that have been available since. */
  private readonly returned = new Set<number>();
  /** The rebuilt servers that have been left to the planner, to be rebuilt once more. */
  private readonly retried = new Set<number>();
  private askedAt: number;
  private askEvery = SECOND / 4;

  constructor(
    private readonly context: ReconcileContext,
    private readonly launcher: Launcher,
    private readonly progress: RolloutProgress,
    private readonly listener: Listener,
  ) {
    this.askedAt = context.clock.now();
  }

  get isWaiting(): boolean {
    return this.arrivals.size > 0;
  }

  awaited(): Server[] {
    return [...this.arrivals.values()].map(({ server }) => server);
  }

  expect(server: Server, launch: Launch): void {
    const { purpose, canary } = launch;
    if (this.context.group.settings.skipAwait && purpose === "addition" && !canary) return;
    this.await({ server, canary, hasRelapsed: false });
  }

  expectBack(server: Server, canary: boolean): void {
    this.await({ server, canary, hasRelapsed: false });
  }

  /** It is to be removed, through no fault of its own. */
  discard(id: number): void {
    this.forget(id);
    this.givenUp.add(id);
  }

  forget(id: number): void {
    this.arrivals.delete(id);
    this.standing.delete(id);
    this.returned.delete(id);
    this.launcher.forget(id);
  }

  /** Returns whether anything has happened, or time has passed, which outdates the members. */
  async check(members: readonly Member[], plan: RolloutPlan, run: RunState): Promise<boolean> {
    const { inventory, clock } = this.context;
    if (this.checkOthers(members, plan, run)) return true;
    const before = this.arrivals.size;
    const overdue: [Arrival, Member][] = [];
    for (const member of members) {
      const { id } = member.server;
      if (member.node) this.launcher.noteCreated(id);
      const arrival = this.arrivals.get(id);
      if (arrival && isAvailable(member)) {
        this.arrivals.delete(id);
        if (hasBeenRebuilt(member.server)) this.returned.add(id);
        this.launcher.locations.noteJoined(member.server);
        this.listener.onJoin();
      } else if (arrival && clock.now() >= arrival.deadline) {
        overdue.push([arrival, member]);
      }
    }
    for (const server of this.awaited()) {
      if (!inventory.has(server.id)) this.giveUp(server, { kind: "vanished" });
    }
    if (this.arrivals.size < before) return true;

    // The list tells a server that never started from one that runs.
    if (overdue.length > 0) await inventory.list();
    for (const [arrival, member] of overdue) this.timeOut(arrival, member, run);
    return overdue.length > 0 || this.askAboutCreates();
  }

  private await(arrival: Omit<Arrival, "deadline">): void {
    const { group, clock } = this.context;
    const { joinTimeoutMs, minReadyTimeMs } = group.settings.rollingUpdate;
    const deadline = clock.now() + joinTimeoutMs + minReadyTimeMs;
    this.arrivals.set(arrival.server.id, { ...arrival, deadline });
  }

  /** Notices the new servers that fail after they have joined. Returns whether any has. */
  private checkOthers(members: readonly Member[], plan: RolloutPlan, run: RunState): boolean {
    const { inventory } = this.context;
    const before = { setbacks: this.setbacks.size, arrivals: this.arrivals.size };
    for (const server of this.standing.values()) {
      if (!inventory.has(server.id)) this.giveUp(server, { kind: "vanished" });
    }
    const successors = new Set(
      plan.replace.map(({ upToDate }) => upToDate).filter((member) => member !== undefined),
    );
    this.standing = new Map([...successors].map(({ server }) => [server.id, server]));

    for (const member of members) {
      const { server, reasons, unfit } = member;
      if (isAvailable(member) && isUpToDate(member)) continue;
      if (isRetiring(member) || isTrial(member) || member.scalingDown) continue;
      if (this.givenUp.has(server.id) || this.setbacks.has(server.id)) continue;

      const isOurs = hasCreated(this.progress, server.name);
      if (!isUpToDate(member)) {
        if (isOurs) this.count(server, { kind: "outdated", reasons });
      } else if (!this.arrivals.has(server.id) && !run.windingDown) {
        // An earlier run's successor has had no deadline for being unfit.
        const isInherited =
          unfit !== undefined &&
          (successors.has(member) || !inventory.has(predecessorId(server) ?? 0));
        const hasRelapsed =
          (isOurs && predecessorId(server) !== undefined) || this.returned.has(server.id);
        if (hasRelapsed || isInherited) this.await({ server, canary: true, hasRelapsed });
      }
    }
    return this.setbacks.size !== before.setbacks || this.arrivals.size !== before.arrivals;
  }

  /** An awaited server announces itself by its Node, so Hetzner is asked late and seldom. */
  private async askAboutCreates(): Promise<boolean> {
    const { group, clock } = this.context;
    const patient = this.isWaiting;
    const { joinTimeoutMs } = group.settings.rollingUpdate;
    const pause = patient ? Math.min(MINUTE, joinTimeoutMs / 4) : this.askEvery;
    if (!this.launcher.isBuilding || clock.now() - this.askedAt < pause) return false;

    if (!patient) this.askEvery = Math.min(2 * this.askEvery, 15 * SECOND);
    const after = (ms: number): number => (patient ? Math.min(ms, joinTimeoutMs / 4) : 0);
    const failures = await this.launcher.findFailures(after(CREATE_TAKES), after(NODE_TAKES));
    this.askedAt = clock.now();
    for (const [server, setback] of failures) this.giveUp(server, setback);
    return true;
  }

  private timeOut({ canary, hasRelapsed }: Arrival, member: Member, run: RunState): void {
    const { inventory, group } = this.context;
    const server = inventory.get(member.server.id);
    if (!server) return this.giveUp(member.server, { kind: "vanished" });

    this.launcher.locations.noteFailure(server.location?.name);
    const timeout = {
      server: server.name,
      hasRelapsed,
      timeoutMs: group.settings.rollingUpdate.joinTimeoutMs,
      obstacle: findJoinObstacle({ ...member, server }, group.settings.bootstrapKind),
    };
    const isProven = canary ? run.canaryPassed : run.canaryJoined;
    if (hasBeenRebuilt(server)) return this.timeOutRebuilt(member, timeout, isProven);
    // It may hold the only copy of its pods, and the fault may be the network's.
    if (hasRelapsed && !inventory.has(predecessorId(server) ?? 0)) {
      this.forget(server.id);
      return this.listener.onFailure({ code: "successor-lost", ...timeout });
    }
    if (isProven) {
      return this.giveUp(server, { kind: "join timeout", ...timeout });
    }

    this.forget(server.id);
    // It may have joined the other cluster and have pods there, so it is kept.
    if (run.foreignCluster && timeout.obstacle.kind === "no Node") {
      return this.listener.onFailure({ code: "canary-elsewhere", ...timeout });
    }
    if (canary) this.givenUp.add(server.id);
    this.listener.onFailure({ code: canary ? "canary-failed" : "join-timeout", ...timeout });
  }

  /** The planner rebuilds one again that has never been Ready. A good template earns it that once. */
  private timeOutRebuilt(member: Member, timeout: JoinTimeout, isProven: boolean): void {
    const { id, name } = member.server;
    const mayBeRetried = isProven && !timeout.hasRelapsed && !member.ready && !member.unfit;
    this.forget(id);
    if (mayBeRetried && !this.retried.has(id)) {
      this.retried.add(id);
      const setback = { kind: "join timeout", ...timeout } as const;
      return this.context.report.warn({ kind: "rebuild repeated", server: name, setback });
    }
    const neverJoined = isProven ? "join-timeout" : "canary-failed";
    const code = timeout.hasRelapsed ? "successor-lost" : neverJoined;
    this.listener.onFailure({ code, ...timeout, isRebuilt: true });
  }

  private giveUp(server: Server, setback: Setback): void {
    this.discard(server.id);
    // Servers that were ordered together for one bad location fail together, and count as few.
    const isRepeat = setback.kind === "create failed" && setback.isRepeat;
    if (!isRepeat && !this.launcher.locations.isOldNews(server)) this.count(server, setback);
  }

  /** Machines fail now and then, so a few are simply tried again. */
  private count({ id, name: server }: Server, setback: Setback): void {
    if (!this.setbacks.has(id)) this.progress.setbacks++;
    this.setbacks.add(id);
    const count = this.progress.setbacks;
    const firstTries = Math.max(0, this.progress.created.length - count);
    if (count <= 3 + Math.floor(firstTries / 10)) {
      this.context.report.warn({ kind: "gave up", server, setback });
    } else {
      this.listener.onFailure({ code: "too-many-setbacks", count, server, setback });
    }
  }
}
