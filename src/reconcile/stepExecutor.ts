import { hasCode, type HetznerError } from "../clients/hetzner/errors";
import { count, reasonsFor } from "../plan/describe";
import type { Stage } from "../plan/members";
import { stillToJoin, type Roll } from "../plan/rollout";
import { debtFor, type Launch, type Pace, type Step } from "../plan/steps";
import { NodeGroupError } from "../model/errors";
import { Arrivals } from "./joinTracker";
import { Launcher, QUOTA_CODE } from "./launcher";
import type { Ledger } from "./groupRecordStore";
import type { Journal } from "./report";
import { Retirer } from "./terminator";
import type { Shift } from "./context";

/** Carries out the planner's steps side by side, and keeps track of how they are going. */
export class Crew {
  readonly launcher: Launcher;
  readonly arrivals: Arrivals;
  readonly stages = new Map<number, Stage>();
  /** Steps under way. */
  tasks = 0;
  /** How much surge the project's quota has turned out to allow. */
  surgeLimit = Infinity;
  private readonly retirer: Retirer;
  /** Members whose drain or removal has failed. It is not tried twice. */
  private readonly abandoned = new Set<number>();
  private readonly failures: unknown[] = [];

  constructor(
    private readonly shift: Shift,
    private readonly ledger: Ledger,
    private readonly journal: Journal,
    userData: string,
  ) {
    this.launcher = new Launcher(shift, userData);
    this.arrivals = new Arrivals(shift, this.launcher, (error) => this.failures.push(error));
    this.retirer = new Retirer(shift);
  }

  get isIdle(): boolean {
    return this.tasks === 0 && this.arrivals.awaited.size === 0 && !this.launcher.isBuilding;
  }

  get hasFailed(): boolean {
    return this.failures.length > 0;
  }

  isWilling(step: Step): boolean {
    return step.kind === "launch" || !this.abandoned.has(step.member.server.id);
  }

  /** The step shows in the very next plan, so that it is never started twice. */
  start(step: Step, roll: Roll): void {
    this.tasks++;
    const task = step.kind === "launch" ? this.launch(step, roll) : this.retire(step, roll);
    const noted = task.catch((error: unknown) => this.failures.push(error));
    this.shift.spawn(noted.then(() => this.tasks--));
  }

  /** Such as `replacing 3/8: draining web-x1, waiting for budget default/web to release …`. */
  describe(roll: Roll, pace: Pace): string {
    const ours = [...this.arrivals.awaited.values()];
    const joining = ours.length > 0 ? ours : stillToJoin(roll, this.shift.group.settings.skipAwait);
    const who = joining.length > 1 ? count(joining.length, "node") : joining[0]?.server.name;
    const creating = this.launcher.onOrder().length;
    const parts = [
      this.retirer.describe(),
      creating > 0 && `creating ${count(creating, "server")}`,
      who && `waiting for ${who} to join`,
    ].filter(Boolean);
    if (parts.length === 0) return "";

    const done = this.journal.replaced.length;
    const total = done + roll.replace.length;
    const rolling = total > 0 ? `replacing ${Math.min(done + 1, total)}/${total}: ` : "";
    return (pace.onlyProve ? "canary: " : rolling) + parts.join("; ");
  }

  /** The first failure is the cause. What later ones left behind is told too. */
  failure(): unknown {
    const [first, ...later] = this.failures;
    if (!(first instanceof NodeGroupError)) return first;
    const kept = [...this.abandoned].flatMap((id) => this.shift.inventory.get(id)?.name ?? []);
    const unmentioned = kept.filter((name) => !first.message.includes(`${name} did not drain`));
    if (later.length > 0 && unmentioned.length > 0) {
      first.message += ` These could not be removed, and wait for the next run: ${unmentioned.join(", ")}.`;
    }
    return first;
  }

  private async launch(launch: Launch, roll: Roll): Promise<void> {
    const { purpose, predecessor } = launch;
    if (purpose === "surge" && predecessor) this.journal.begun.add(predecessor.serverId);
    const reasons = [this.reasonFor(launch)];
    try {
      await this.launcher.launch(launch, (server) => {
        this.arrivals.expect(server, launch);
        this.journal.created.push({ name: server.name, reasons });
      });
    } catch (error) {
      if (!hasCode(error, QUOTA_CODE)) throw error;
      this.narrowWindow(launch, roll, error);
    }
  }

  private reasonFor({ purpose, predecessor }: Launch): string {
    if (!predecessor) return purpose === "trial" ? "it tries the template" : "below minSize";
    const { serverId } = predecessor;
    return `it succeeds ${this.shift.inventory.get(serverId)?.name ?? `server ${serverId}`}`;
  }

  /** The quota is the true size of the window. The roll goes on if that leaves it any. */
  private narrowWindow({ purpose }: Launch, roll: Roll, refusal: HetznerError): void {
    const servers = this.shift.inventory.servers().length + this.launcher.onOrder().length;
    this.surgeLimit = Math.min(this.surgeLimit, Math.max(0, servers - roll.target));
    if (purpose === "surge" && this.surgeLimit + roll.maxUnavailable > 0) return;
    const advice =
      purpose === "surge"
        ? "a surge, so the old nodes stay. Set rollingUpdate.maxUnavailable to 1 to delete before creating, or ask"
        : "another server. The others were kept. Ask";
    throw new NodeGroupError(
      `the project's quota has no room for ${advice} Hetzner for a higher limit. ${refusal.message}`,
    );
  }

  private async retire(step: Exclude<Step, Launch>, roll: Roll): Promise<void> {
    const { member } = step;
    const { id, name } = member.server;
    const slot = roll.replace.find(({ old }) => old === member);
    if (slot) this.journal.begun.add(id);
    this.arrivals.forget(id);
    this.stages.set(id, step.kind === "drain" ? "draining" : "removing");
    try {
      if (step.kind === "drain") {
        if (slot && !slot.fresh) await this.launcher.refuseHopeless(debtFor(member).location);
        await this.retirer.drain(member, { leaveLoadBalancers: true });
        this.stages.set(id, "drained");
        return;
      }
      const { debt } = step;
      if (await this.retirer.remove(member, debt && (() => this.ledger.owe(debt)))) {
        const entry = { name, reasons: reasonsFor(member, roll) };
        (slot ? this.journal.replaced : this.journal.removed).push(entry);
      }
      this.stages.delete(id);
    } catch (error) {
      this.stages.delete(id);
      this.abandoned.add(id);
      throw error;
    }
  }
}
