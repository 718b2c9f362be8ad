import { hasCode } from "../hetzner/errors";
import { MINUTE, SECOND } from "../io/clock";
import { forEachLimited } from "../io/concurrency";
import { clusterUid } from "../kubernetes/cluster";
import { countPods } from "../kubernetes/pods";
import { count, reasonsFor } from "../plan/describe";
import { rolesIn } from "../plan/edits";
import { volumeFaults } from "../plan/launch";
import { assess, isForeignCluster, type Member, type Stage } from "../plan/members";
import { planRoll, settledDebts, type Roll } from "../plan/roll";
import { standing, whyBlocked, whyNotUp } from "../plan/status";
import { debtFor, nextSteps, showsProof, type Launch, type Pace, type Step } from "../plan/steps";
import { InvalidArgsError, NodeGroupError } from "../spec/faults";
import type { Server } from "../spec/hetzner";
import { adopt } from "./adopt";
import { Arrivals } from "./arrivals";
import { Editor } from "./edit";
import { Launcher, QUOTA_CODE } from "./launch";
import { Ledger } from "./ledger";
import type { Journal, RolloutReport } from "./report";
import { Retirer } from "./retire";
import type { SavedGroup, Session } from "./session";
import { Shift } from "./shift";

export interface RunOptions {
  readonly userData: string;
  readonly journal: Journal;
  /** Try the template on one server, and stop. */
  readonly onlyProve?: Pace["onlyProve"];
  /** Only a server that this run creates counts as proof, as when the join token has changed. */
  readonly freshProof?: boolean;
  /** Fail unless `minSize` nodes are Ready at the end. */
  readonly mustBeUp?: boolean;
}

export interface Outcome {
  readonly servers: readonly Server[];
  readonly left: RolloutReport["left"];
  /** The cluster that the members are in. */
  readonly clusterUid?: string;
}

/** The autoscaler adds and removes servers meanwhile, so a run that seems finished looks again. */
const MAX_LAST_LOOKS = 5;
const LIST_EVERY = 5 * MINUTE;
const LIST_EVERY_WHEN_IDLE = 20 * SECOND;

/** Brings a group to its template and size: observe, plan, act, until nothing is left to do. */
export function converge(
  session: Session,
  group: SavedGroup,
  options: RunOptions,
): Promise<Outcome> {
  return Shift.run(session, group, async (shift) => {
    const liveUid = await clusterUid(shift.kubernetes);
    await shift.inventory.findOrphans();
    const ledger = await Ledger.open(shift);
    for (const name of await adopt(shift)) {
      options.journal.adopted.push({ name, reasons: [`it matches ${group.settings.adopt}`] });
    }
    const { inventory } = shift;
    const foreign = isForeignCluster(
      group.clusterUid,
      liveUid,
      inventory.servers(),
      inventory.nodes.all(),
    );

    const { roll } = await new Run(shift, ledger, options, foreign).toTheEnd();
    if (!options.onlyProve) await ledger.close();
    if (options.onlyProve === "trial" && !options.journal.proven) {
      session.report.warn(
        "the autoscaler gets a template that was not tried: the group is full, and maxSurge is 0",
      );
    }
    return {
      servers: inventory.servers(),
      left: roll.held.map(({ member, hold }) => ({
        name: member.server.name,
        reasons: reasonsFor(member, roll),
        heldBy: hold,
      })),
      clusterUid: foreign && !options.journal.proven ? group.clusterUid : liveUid,
    };
  });
}

interface View {
  readonly members: readonly Member[];
  readonly roll: Roll;
  readonly pace: Pace;
}

class Run {
  private readonly launcher: Launcher;
  private readonly arrivals: Arrivals;
  private readonly retirer: Retirer;
  private readonly editor: Editor;
  private readonly journal: Journal;
  private readonly startedAt: number;
  /** Bounds a run in which the autoscaler keeps adding outdated servers. */
  private readonly replacementLimit: number;
  private readonly stages = new Map<number, Stage>();
  /** Members whose drain or removal has failed. It is not tried twice. */
  private readonly abandoned = new Set<number>();
  private readonly failures: unknown[] = [];
  private podCounts?: Map<string, number>;
  private surgeLimit = Infinity;
  private tasks = 0;
  private lastLooks = 0;
  private busyAt: number;

  constructor(
    private readonly shift: Shift,
    private readonly ledger: Ledger,
    private readonly options: RunOptions,
    private readonly foreignCluster: boolean,
  ) {
    this.launcher = new Launcher(shift, options.userData);
    this.arrivals = new Arrivals(shift, this.launcher, (error) => this.failures.push(error));
    this.retirer = new Retirer(shift);
    this.editor = new Editor(shift);
    this.journal = options.journal;
    this.startedAt = shift.clock.now();
    this.busyAt = shift.inventory.listedAt;
    this.replacementLimit = 2 * shift.inventory.servers().length + 10;
  }

  async toTheEnd(): Promise<View> {
    const { group, inventory } = this.shift;
    const faults = volumeFaults(this.view().roll, group.template);
    if (faults.length > 0) throw new InvalidArgsError("it", faults);
    const tick = Math.min(2 * SECOND, group.settings.rollingUpdate.joinTimeoutMs / 10);

    for (;;) {
      const view = this.shift.mayAct ? await this.tidy() : undefined;
      if (view && (await this.advance(view))) return view;
      // Planning costs more in a larger group, so it is done less often.
      if (view || !this.shift.mayAct)
        await this.shift.nextEvent(10 + inventory.servers().length, tick);
    }
  }

  private view(): View {
    const { group, inventory, clock } = this.shift;
    const { awaited, failed } = this.arrivals;
    const { owed } = this.ledger.summary;
    const { members } = assess(
      group,
      {
        servers: inventory.servers(),
        nodes: inventory.nodes.all(),
        podCounts: this.podCounts ?? new Map(),
        owed,
        now: clock.now(),
      },
      { startedAt: this.startedAt, stages: this.stages, awaited, failed },
    );
    const onOrder = this.launcher.onOrder();
    const launching = onOrder.filter(({ purpose }) => purpose !== "trial");
    const roll = planRoll(group.settings, members, owed, {
      launching: launching.map(({ predecessor }) => predecessor?.serverId),
      begun: this.journal.begun,
      replacementLimit: this.replacementLimit,
    });
    this.journal.proven ||= this.arrivals.proven || (!this.options.freshProof && showsProof(roll));
    const pace = {
      proven: this.journal.proven,
      onlyProve: this.options.onlyProve,
      foreignCluster: this.foreignCluster,
      windingDown: this.failures.length > 0,
      surgeLimit: this.surgeLimit,
      awaited,
      trialLaunching: launching.length < onOrder.length,
    };
    return { members, roll, pace };
  }

  /** Does all that disrupts nothing. It returns a view only if that is still true afterwards. */
  private async tidy(): Promise<View | undefined> {
    const { inventory, kubernetes, clock } = this.shift;
    if (clock.now() - inventory.listedAt >= LIST_EVERY) await inventory.list();
    await forEachLimited(await inventory.findOrphans(), 10, (node) => inventory.nodes.delete(node));

    const { owed } = this.ledger.summary;
    const { members, roll, pace } = this.view();
    if (await this.arrivals.check(members, pace.proven)) return undefined;
    if (!this.podCounts && roll.replace.length + roll.remove.length > 0) {
      this.podCounts = await countPods(kubernetes);
      return undefined;
    }
    const rolling = (pace.proven && !pace.onlyProve) || roll.replace.length === 0;
    const roleOf = rolesIn(roll, rolling && !pace.windingDown);
    for (const member of members) {
      if (member.stage === "drained" && !roleOf(member).going) this.stages.delete(member.server.id);
    }
    if (await this.editor.apply(members, roleOf, this.ledger.summary)) return undefined;
    const settled = settledDebts(roll, owed);
    if (settled.length === 0) return this.view();
    await this.ledger.settle(settled);
    return undefined;
  }

  /** Starts the next steps. It returns true when the run is over. */
  private async advance(view: View): Promise<boolean> {
    const { roll, pace } = view;
    const steps = nextSteps(roll, pace).filter(
      (step) => step.kind === "launch" || !this.abandoned.has(step.member.server.id),
    );
    const disrupts = (step: Step): boolean => step.kind !== "launch" || step.purpose === "surge";
    if (steps.some(disrupts) && !this.shift.hasTurn) {
      await this.shift.takeTurn();
      this.shift.wake();
      return false;
    }
    for (const step of steps) this.start(step, roll);
    this.shift.session.report.progress(this.progress(view));
    if (this.tasks === 0 && pace.windingDown) throw this.failure();
    if (this.tasks === 0 && pace.awaited.size === 0 && !this.launcher.isBuilding) {
      return this.concludeIfIdle(view);
    }
    this.busyAt = this.shift.clock.now();
    return false;
  }

  private async concludeIfIdle({ members, roll, pace }: View): Promise<boolean> {
    const { group, inventory, clock } = this.shift;
    const { settings } = group;
    const { joinTimeoutMs, minReadyTimeMs } = settings.rollingUpdate;
    const state = standing(roll, pace, settings);
    // A node that flaps is never overdue, so there is a limit to waiting for others' servers.
    if (state === "waiting" && clock.now() - this.busyAt < 2 * (joinTimeoutMs + minReadyTimeMs)) {
      if (clock.now() - inventory.listedAt >= LIST_EVERY_WHEN_IDLE) await inventory.list();
      return false;
    }
    if (inventory.listedAt < this.busyAt && this.lastLooks++ < MAX_LAST_LOOKS) {
      await inventory.list();
      this.shift.wake();
      return false;
    }

    if (state !== "finished") throw new NodeGroupError(whyBlocked(roll, pace));
    const problem = this.options.mustBeUp && whyNotUp(members, settings);
    if (problem) throw new NodeGroupError(problem);
    return true;
  }

  private start(step: Step, roll: Roll): void {
    this.tasks++;
    const task = step.kind === "launch" ? this.launch(step, roll) : this.retire(step, roll);
    const counted = task.catch((error: unknown) => this.failures.push(error));
    this.shift.spawn(counted.then(() => this.tasks--));
  }

  private async launch(launch: Launch, { maxUnavailable, target }: Roll): Promise<void> {
    const { purpose, predecessor } = launch;
    const { inventory } = this.shift;
    if (purpose === "surge" && predecessor) this.journal.begun.add(predecessor.serverId);
    const old =
      predecessor &&
      (inventory.get(predecessor.serverId)?.name ?? `server ${predecessor.serverId}`);
    const reason = old
      ? `it succeeds ${old}`
      : purpose === "trial"
        ? "it tries the template"
        : "below minSize";
    try {
      await this.launcher.launch(launch, (server) => {
        this.arrivals.expect(server, launch);
        this.journal.created.push({ name: server.name, reasons: [reason] });
      });
    } catch (error) {
      if (!hasCode(error, QUOTA_CODE)) throw error;
      // The quota is the true size of the window. The roll goes on if that leaves it any.
      const servers = inventory.servers().length + this.launcher.onOrder().length;
      this.surgeLimit = Math.min(this.surgeLimit, Math.max(0, servers - target));
      if (purpose === "surge" && this.surgeLimit + maxUnavailable > 0) return;
      const advice =
        purpose === "surge"
          ? "has no room for a surge, so no node was touched. Set rollingUpdate.maxUnavailable to 1 to delete before creating, or ask"
          : "has no room for another server. The others were kept. Ask";
      throw new NodeGroupError(
        `the project's quota ${advice} Hetzner for a higher limit. ${error.message}`,
      );
    }
  }

  private async retire(step: Exclude<Step, Launch>, roll: Roll): Promise<void> {
    const { member } = step;
    const { id, name } = member.server;
    const slot = roll.replace.find(({ old }) => old === member);
    const isReplaced = slot !== undefined;
    if (isReplaced) this.journal.begun.add(id);
    this.arrivals.forget(id);
    try {
      if (step.kind === "drain") {
        this.stages.set(id, "draining");
        if (slot && !slot.fresh) await this.launcher.refuseHopeless(debtFor(member).location);
        await this.retirer.drain(member, { leaveLoadBalancers: true });
        this.stages.set(id, "drained");
        return;
      }
      const { debt } = step;
      this.stages.set(id, "removing");
      if (await this.retirer.remove(member, debt && (() => this.ledger.owe(debt)))) {
        const entry = { name, reasons: reasonsFor(member, roll) };
        (isReplaced ? this.journal.replaced : this.journal.removed).push(entry);
      }
      this.stages.delete(id);
    } catch (error) {
      this.stages.delete(id);
      this.abandoned.add(id);
      throw error;
    }
  }

  /** Such as `replacing 3/8: draining web-x1, waiting for budget default/web to release …`. */
  private progress({ roll, pace }: View): string {
    const done = this.journal.replaced.length;
    const total = done + roll.replace.length;
    const joining = [...this.arrivals.awaited.values()].map(({ server }) => server.name);
    const creating = this.launcher.onOrder().length;
    const parts = [
      this.retirer.describe(),
      creating > 0 && `creating ${count(creating, "server")}`,
      joining.length > 0 &&
        `waiting for ${joining.length > 1 ? count(joining.length, "node") : joining[0]} to join`,
    ].filter(Boolean);
    if (parts.length === 0) return "";
    const rolling = total > 0 ? `replacing ${Math.min(done + 1, total)}/${total}: ` : "";
    return (pace.onlyProve ? "canary: " : rolling) + parts.join("; ");
  }

  /** The first failure is the cause. Later ones are told too, if they left something else behind. */
  private failure(): unknown {
    const [first, ...later] = this.failures;
    if (!(first instanceof NodeGroupError)) return first;
    if (this.foreignCluster) {
      first.message +=
        " Note that the kubeconfig is for another cluster than the one that the group's servers joined.";
    }
    const kept = [...this.abandoned].flatMap((id) => this.shift.inventory.get(id)?.name ?? []);
    const unmentioned = kept.filter((name) => !first.message.includes(`${name} did not drain`));
    if (later.length > 0 && unmentioned.length > 0) {
      first.message += ` These could not be removed, and wait for the next run: ${unmentioned.join(", ")}.`;
    }
    return first;
  }
}
