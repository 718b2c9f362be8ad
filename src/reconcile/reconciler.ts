import { MINUTE, SECOND } from "../clients/clock";
import { countPods } from "../clients/kubernetes/pods";
import { rolesIn } from "../plan/edits";
import { volumeIssues } from "../plan/launch";
import { assess, type Member } from "../plan/members";
import { planRoll, settledDebts, type Roll } from "../plan/rollout";
import { standing, whyBlocked, whyNotUp } from "../plan/status";
import { nextSteps, showsProof, type Pace, type Step } from "../plan/steps";
import { InvalidArgsError, NodeGroupError } from "../model/errors";
import { Crew } from "./stepExecutor";
import { Editor } from "./editor";
import type { Ledger } from "./groupRecordStore";
import type { Journal } from "./report";
import type { Shift } from "./context";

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

interface View {
  readonly members: readonly Member[];
  readonly roll: Roll;
  readonly pace: Pace;
}

/** The autoscaler adds and removes servers meanwhile, so a run that seems finished looks again. */
const MAX_LAST_LOOKS = 5;
const LIST_EVERY = 5 * MINUTE;
const LIST_EVERY_WHEN_IDLE = 20 * SECOND;

const disrupts = (step: Step): boolean => step.kind !== "launch" || step.purpose === "surge";

/** Observes, plans and acts, until nothing is left to do. */
export class Loop {
  private readonly crew: Crew;
  private readonly editor: Editor;
  private readonly startedAt: number;
  /** Bounds a run in which the autoscaler keeps adding outdated servers. */
  private readonly replacementLimit: number;
  private podCounts?: Map<string, number>;
  private lastLooks = 0;
  private busyAt: number;

  constructor(
    private readonly shift: Shift,
    private readonly ledger: Ledger,
    private readonly options: RunOptions,
    private readonly foreignCluster: boolean,
  ) {
    this.crew = new Crew(shift, ledger, options.journal, options.userData);
    this.editor = new Editor(shift);
    this.startedAt = shift.clock.now();
    this.busyAt = shift.inventory.listedAt;
    this.replacementLimit = 2 * shift.inventory.servers().length + 10;
  }

  /** Returns the last plan, which has only what was left on purpose. */
  async run(): Promise<Roll> {
    const { shift } = this;
    const { group, inventory } = shift;
    const issues = volumeIssues(this.observe().roll, group.template);
    if (issues.length > 0) throw new InvalidArgsError("it", issues);
    const tick = Math.min(2 * SECOND, group.settings.rollingUpdate.joinTimeoutMs / 10);

    for (;;) {
      if (shift.mayAct) {
        if (shift.clock.now() - inventory.listedAt >= LIST_EVERY) await inventory.list();
        await inventory.deleteOrphans();
        const { tasks } = this.crew;
        const view = this.observe();
        if ((await this.tidy(view)) || tasks !== this.crew.tasks) continue;
        if (shift.mayAct && (await this.act(view))) return view.roll;
      }
      // Planning costs more in a larger group, so it is done less often.
      await shift.nextEvent(10 + 3 * inventory.servers().length, tick);
    }
  }

  private observe(): View {
    const { group, inventory } = this.shift;
    const { journal, onlyProve, freshProof } = this.options;
    const { arrivals, stages, launcher } = this.crew;
    const { awaited, failed } = arrivals;
    const { owed } = this.ledger.summary;
    const seen = { ...inventory.observe(), podCounts: this.podCounts, owed };
    const { members } = assess(group, seen, { startedAt: this.startedAt, stages, awaited, failed });

    const onOrder = launcher.onOrder();
    const launching = onOrder.filter(({ purpose }) => purpose !== "trial");
    const roll = planRoll(group.settings, members, owed, {
      launching: launching.map(({ predecessor }) => predecessor?.serverId),
      begun: journal.begun,
      replacementLimit: this.replacementLimit,
    });
    journal.proven ||= arrivals.proven || (!freshProof && showsProof(roll));
    const pace = {
      proven: journal.proven,
      onlyProve,
      foreignCluster: this.foreignCluster,
      windingDown: this.crew.hasFailed,
      surgeLimit: this.crew.surgeLimit,
      awaited,
      trialLaunching: launching.length < onOrder.length,
    };
    return { members, roll, pace };
  }

  /** Does the next thing that disrupts nothing. It returns whether that has outdated the view. */
  private async tidy({ members, roll, pace }: View): Promise<boolean> {
    const { summary } = this.ledger;
    const { arrivals, stages } = this.crew;
    if (await arrivals.check(members, pace)) return true;
    if (!this.podCounts && roll.replace.length + roll.remove.length > 0) {
      this.podCounts = await countPods(this.shift.kubernetes);
      return true;
    }

    const windowIsOpen = (pace.proven && !pace.onlyProve) || roll.replace.length === 0;
    const roleOf = rolesIn(roll, windowIsOpen && !pace.windingDown);
    const spared = members.filter((member) => member.stage === "drained" && !roleOf(member).going);
    for (const { server } of spared) stages.delete(server.id);
    if (spared.length > 0 || (await this.editor.apply(members, roleOf, summary))) return true;

    const settled = settledDebts(roll, summary.owed);
    if (settled.length > 0) await this.ledger.settle(settled);
    return settled.length > 0;
  }

  /** Starts the next steps. It returns true when the run is over. */
  private async act(view: View): Promise<boolean> {
    const { shift, crew } = this;
    const { roll, pace } = view;
    const steps = nextSteps(roll, pace).filter((step) => crew.isWilling(step));
    if (steps.some(disrupts) && !shift.hasTurn) {
      await shift.takeTurn();
      shift.wake();
      return false;
    }
    for (const step of steps) crew.start(step, roll);
    shift.session.report.progress(crew.describe(roll, pace));

    if (crew.tasks === 0 && pace.windingDown) throw crew.failure();
    if (crew.isIdle) return this.conclude(view);
    this.busyAt = shift.clock.now();
    return false;
  }

  private async conclude({ members, roll, pace }: View): Promise<boolean> {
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
}
