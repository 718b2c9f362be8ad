import { MINUTE, SECOND } from "../io/clock";
import { whyNotReady } from "../plan/launch";
import type { Member } from "../plan/members";
import type { Launch } from "../plan/steps";
import { formatDuration } from "../spec/duration";
import { NodeGroupError } from "../spec/faults";
import type { Server } from "../spec/hetzner";
import type { Launcher } from "./launch";
import type { Shift } from "./shift";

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

  /** Returns whether any server has arrived or been given up, which outdates the members. */
  async check(members: readonly Member[], proven: boolean): Promise<boolean> {
    const before = this.awaited.size - this.failed.size;
    const now = this.shift.clock.now();
    const overdue: [Arrival, Member][] = [];
    for (const member of members) {
      const { id } = member.server;
      if (member.node) this.launcher.forget(id);
      const arrival = this.awaited.get(id);
      if (arrival && member.serving) {
        this.awaited.delete(id);
        this.proven = true;
      } else if (arrival && now >= arrival.deadline) {
        overdue.push([arrival, member]);
      }
    }
    for (const { server } of this.awaited.values()) {
      if (!this.shift.inventory.has(server.id)) this.giveUp(server, "it has vanished");
    }
    let changed = before !== this.awaited.size - this.failed.size;

    if (overdue.length > 0) await this.shift.inventory.list();
    for (const [arrival, member] of overdue) this.timeOut(arrival, member, proven || this.proven);
    for (const [server, why] of await this.failedCreates()) {
      this.giveUp(server, `Hetzner accepted it, then failed to create it (${why})`);
      changed = true;
    }
    return changed || overdue.length > 0;
  }

  /** An awaited server announces itself by its Node, so Hetzner is asked late and seldom. */
  private async failedCreates(): Promise<Map<Server, string>> {
    const { joinTimeoutMs } = this.shift.group.settings.rollingUpdate;
    const patient = this.awaited.size > 0;
    const pause = patient ? Math.min(MINUTE, joinTimeoutMs / 4) : this.askEvery;
    if (!this.launcher.isBuilding || this.shift.clock.now() - this.askedAt < pause)
      return new Map();
    this.askedAt = this.shift.clock.now();
    if (!patient) this.askEvery = Math.min(2 * this.askEvery, 15 * SECOND);
    return this.launcher.findFailures(patient ? Math.min(CREATE_TAKES, pause) : 0);
  }

  private timeOut({ launch }: Arrival, member: Member, proven: boolean): void {
    const { inventory, group } = this.shift;
    const server = inventory.get(member.server.id);
    if (!server) return this.giveUp(member.server, "it has vanished");

    const waited = formatDuration(group.settings.rollingUpdate.joinTimeoutMs);
    const why = whyNotReady({ ...member, server }, group.settings);
    if (proven) return this.giveUp(server, `it did not join within ${waited}: ${why}`);

    this.forget(server.id);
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
