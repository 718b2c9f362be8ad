import { MINUTE, SECOND } from "../clients/clock";
import type { Server } from "../model/hetzner";
import type { Launch } from "../plan/launch";
import type { Member } from "../plan/members";
import { findJoinObstacle } from "../plan/obstacles";
import { isAvailable } from "../plan/phases";
import type { RunState } from "../plan/runState";
import type { ReconcileContext } from "./context";
import type { Failure, Setback } from "./failures";
import type { Launcher } from "./launcher";

/** By now nearly every create has ended, so one look at its actions is enough. */
const CREATE_TAKES = 45 * SECOND;

interface Arrival {
  readonly server: Server;
  readonly launch: Launch;
  readonly deadline: number;
}

interface Listener {
  /** A server that this run created has become available. */
  onJoin(): void;
  /** The run cannot go on. */
  onFailure(failure: Failure): void;
}

/** Follows the servers that a run has created, until each is available or is given up. */
export class JoinTracker {
  /** They are to be removed. */
  readonly givenUp = new Set<number>();
  private readonly arrivals = new Map<number, Arrival>();
  private launched = 0;
  private setbacks = 0;
  private askedAt: number;
  private askEvery = SECOND / 4;

  constructor(
    private readonly context: ReconcileContext,
    private readonly launcher: Launcher,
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
    const { group, clock } = this.context;
    const { skipAwait, rollingUpdate } = group.settings;
    this.launched++;
    if (skipAwait && launch.purpose === "addition" && !launch.canary) return;
    const patience = rollingUpdate.joinTimeoutMs + rollingUpdate.minReadyTimeMs;
    this.arrivals.set(server.id, { server, launch, deadline: clock.now() + patience });
  }

  forget(id: number): void {
    this.arrivals.delete(id);
    this.launcher.forget(id);
  }

  /** Returns whether anything has happened, or time has passed, which outdates the members. */
  async check(members: readonly Member[], run: RunState): Promise<boolean> {
    const { inventory, clock } = this.context;
    const before = this.arrivals.size;
    const overdue: [Arrival, Member][] = [];
    for (const member of members) {
      const { id } = member.server;
      if (member.node) this.launcher.forget(id);
      const arrival = this.arrivals.get(id);
      if (arrival && isAvailable(member)) {
        this.arrivals.delete(id);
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

  /** An awaited server announces itself by its Node, so Hetzner is asked late and seldom. */
  private async askAboutCreates(): Promise<boolean> {
    const { group, clock } = this.context;
    const patient = this.isWaiting;
    const { joinTimeoutMs } = group.settings.rollingUpdate;
    const pause = patient ? Math.min(MINUTE, joinTimeoutMs / 4) : this.askEvery;
    if (!this.launcher.isBuilding || clock.now() - this.askedAt < pause) return false;

    if (!patient) this.askEvery = Math.min(2 * this.askEvery, 15 * SECOND);
    const failures = await this.launcher.findFailures(patient ? Math.min(CREATE_TAKES, pause) : 0);
    this.askedAt = clock.now();
    for (const [server, setback] of failures) this.giveUp(server, setback);
    return true;
  }

  private timeOut({ launch }: Arrival, member: Member, run: RunState): void {
    const { inventory, group } = this.context;
    const server = inventory.get(member.server.id);
    if (!server) return this.giveUp(member.server, { kind: "vanished" });

    const timeout = {
      server: server.name,
      timeoutMs: group.settings.rollingUpdate.joinTimeoutMs,
      obstacle: findJoinObstacle({ server, node: member.node }, group.settings.bootstrapKind),
    };
    if (run.canaryPassed) return this.giveUp(server, { kind: "join timeout", ...timeout });

    this.forget(server.id);
    // It may have joined the other cluster and have pods there, so it is kept.
    if (run.foreignCluster && timeout.obstacle.kind === "no Node") {
      return this.listener.onFailure({ code: "canary-elsewhere", ...timeout });
    }
    if (launch.canary) this.givenUp.add(server.id);
    this.listener.onFailure({ code: launch.canary ? "canary-failed" : "join-timeout", ...timeout });
  }

  /** Machines fail now and then, so a few are simply tried again. */
  private giveUp({ id, name: server }: Server, setback: Setback): void {
    this.forget(id);
    this.givenUp.add(id);
    const count = ++this.setbacks;
    if (count <= 3 + Math.floor(this.launched / 10)) {
      this.context.report.warn({ kind: "gave up", server, setback });
    } else {
      this.listener.onFailure({ code: "too-many-setbacks", count, server, setback });
    }
  }
}
