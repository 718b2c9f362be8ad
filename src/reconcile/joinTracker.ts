import { MINUTE, SECOND } from "../clients/clock";
import { whyNotReady } from "../plan/launch";
import type { Member } from "../plan/members";
import { ANOTHER_CLUSTER } from "../plan/status";
import type { Launch, Pace } from "../plan/steps";
import { formatDuration } from "../model/duration";
import { NodeGroupError } from "../model/errors";
import type { Server } from "../model/hetzner";
import type { Launcher } from "./launcher";
import type { Shift } from "./context";

/** By now nearly every create has ended, so one look at its actions is enough. */
const CREATE_TAKES = 45 * SECOND;

interface Arrival {
  readonly server: Server;
  readonly launch: Launch;
  readonly deadline: number;
}

/** Follows the servers that a run has created, until each serves or is given up. */
export class Arrivals {
  readonly awaited = new Map<number, Arrival>();
  /** Given up, and to be removed. */
  readonly failed = new Set<number>();
  /** Whether any has come to serve. */
  proven = false;
  private launched = 0;
  private setbacks = 0;
  private askedAt: number;
  private askEvery = SECOND / 4;

  constructor(
    private readonly shift: Shift,
    private readonly launcher: Launcher,
    private readonly fail: (error: NodeGroupError) => void,
  ) {
    this.askedAt = shift.clock.now();
  }

  expect(server: Server, launch: Launch): void {
    const { skipAwait, rollingUpdate } = this.shift.group.settings;
    this.launched++;
    if (skipAwait && launch.purpose === "addition" && !launch.canary) return;
    const patience = rollingUpdate.joinTimeoutMs + rollingUpdate.minReadyTimeMs;
    this.awaited.set(server.id, { server, launch, deadline: this.shift.clock.now() + patience });
  }

  forget(id: number): void {
    this.awaited.delete(id);
    this.launcher.forget(id);
  }

  /** Returns whether anything has happened, or time has passed, which outdates the members. */
  async check(members: readonly Member[], pace: Pace): Promise<boolean> {
    const { inventory, clock } = this.shift;
    const before = this.awaited.size;
    const overdue: [Arrival, Member][] = [];
    for (const member of members) {
      const { id } = member.server;
      if (member.node) this.launcher.forget(id);
      const arrival = this.awaited.get(id);
      if (arrival && member.serving) {
        this.awaited.delete(id);
        this.proven = true;
      } else if (arrival && clock.now() >= arrival.deadline) {
        overdue.push([arrival, member]);
      }
    }
    for (const { server } of this.awaited.values()) {
      if (!inventory.has(server.id)) this.giveUp(server, "it has vanished");
    }
    if (this.awaited.size < before) return true;

    // The list tells a server that never started from one that runs.
    if (overdue.length > 0) await inventory.list();
    for (const [arrival, member] of overdue) this.timeOut(arrival, member, pace);
    return overdue.length > 0 || this.askAboutCreates();
  }

  /** An awaited server announces itself by its Node, so Hetzner is asked late and seldom. */
  private async askAboutCreates(): Promise<boolean> {
    const { group, clock } = this.shift;
    const patient = this.awaited.size > 0;
    const { joinTimeoutMs } = group.settings.rollingUpdate;
    const pause = patient ? Math.min(MINUTE, joinTimeoutMs / 4) : this.askEvery;
    if (!this.launcher.isBuilding || clock.now() - this.askedAt < pause) return false;

    if (!patient) this.askEvery = Math.min(2 * this.askEvery, 15 * SECOND);
    const failures = await this.launcher.findFailures(patient ? Math.min(CREATE_TAKES, pause) : 0);
    this.askedAt = clock.now();
    for (const [server, why] of failures) {
      this.giveUp(server, `Hetzner accepted it, then failed to create it (${why})`);
    }
    return true;
  }

  private timeOut({ launch }: Arrival, member: Member, { proven, foreignCluster }: Pace): void {
    const { inventory, group } = this.shift;
    const server = inventory.get(member.server.id);
    if (!server) return this.giveUp(member.server, "it has vanished");

    const waited = formatDuration(group.settings.rollingUpdate.joinTimeoutMs);
    const why = whyNotReady({ ...member, server }, group.settings);
    if (proven) return this.giveUp(server, `it did not join within ${waited}: ${why}`);

    this.forget(server.id);
    if (foreignCluster && !member.node && server.status === "running") {
      return this.fail(
        new NodeGroupError(
          `${ANOTHER_CLUSTER}, and the canary ${server.name} did not join it within ${waited}. It may ` +
            `have joined theirs and have pods, so it was kept, as were the old servers. With the right ` +
            `kubeconfig, the next up drains it. If this is the right one, delete that server and fix ` +
            `its join: ${why}.`,
        ),
      );
    }
    if (launch.canary) this.failed.add(server.id);
    const state = launch.canary
      ? "It was removed, and no other server was tried. Fix or revert the change"
      : "The new servers were kept, so that you can look, and are billed. Fix the cause";
    const who = launch.canary ? `the canary ${server.name}` : server.name;
    this.fail(
      new NodeGroupError(
        `${who} did not join within ${waited}: ${why}. ${state}, then run pulumi up again.`,
      ),
    );
  }

  /** Machines fail now and then, so a few are simply tried again. */
  private giveUp({ id, name }: Server, why: string): void {
    this.forget(id);
    this.failed.add(id);
    if (++this.setbacks <= 3 + Math.floor(this.launched / 10)) {
      return this.shift.session.report.warn(`giving up on ${name}: ${why}`);
    }
    this.fail(
      new NodeGroupError(
        `${this.setbacks} new servers have failed. The last was ${name}: ${why}. They were ` +
          `removed, and the roll stopped. Run pulumi up again to resume it.`,
      ),
    );
  }
}
