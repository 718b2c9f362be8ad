import { SECOND } from "../clients/clock";
import { moveOf, type Member } from "../plan/members";
import { isRebalanced, withMoves } from "../plan/moves";
import { isRetiring } from "../plan/phases";
import { membersIn, type RolloutPlan } from "../plan/rollout";
import type { RunState } from "../plan/runState";
import type { Step } from "../plan/steps";
import { withTies } from "../plan/ties";
import type { ReconcileContext } from "./context";
import type { GroupRecordStore } from "./groupRecordStore";
import type { LocationHealth } from "./locationHealth";
import type { RolloutProgress } from "./rolloutProgress";
import { readTiedNodes } from "./tieReader";

/** How long a look at a node's pods holds. It covers the new plan that follows each look. */
const FRESH_FOR = 30 * SECOND;

/** Follows the moves between a group's `locations`, and what ties a node to its own. */
export class Balancer {
  private readonly locations: readonly string[];
  /** Missing until all pods have been looked at, which only the choice of moves needs. */
  private surveyedAt?: number;
  private tied = new Set<string>();
  /** By node name. */
  private readonly lookedAt = new Map<string, number>();
  private readonly warnedOf = new Set<string>();

  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly progress: RolloutProgress,
    private readonly health: LocationHealth,
  ) {
    this.locations = context.group.settings.locations ?? [];
  }

  /** The members, with their ties and their moves. */
  mark(members: Member[], run: RunState): Member[] {
    const withTheirTies = withTies(members, this.tied, this.locations);
    return withMoves(withTheirTies, this.store.record, run, this.progress.created);
  }

  /** Keeps the record's `rebalancing` true. It returns whether the plan is outdated. */
  async follow(plan: RolloutPlan, run: RunState): Promise<boolean> {
    const { clock, kubernetes } = this.context;
    const { rebalancing } = this.store.record;
    if (rebalancing && this.surveyedAt === undefined && membersIn(plan).some(moveOf)) {
      this.tied = await readTiedNodes(kubernetes, this.locations);
      this.surveyedAt = clock.now();
      return true;
    }

    if (this.locations.length === 0) return false;
    // Until a server has joined somewhere, the fault may be the template's.
    const failing = run.canaryJoined ? (run.failingIn ?? []) : [];
    const shunned = new Set([...(run.soldOutIn ?? []), ...failing]);
    const goesOn = !run.windingDown && !this.health.shortagesEverywhere();
    for (const location of shunned) {
      const endsMoves = membersIn(plan).some((member) => moveOf(member)?.to === location);
      if (endsMoves || goesOn) this.warnOf(location, endsMoves);
    }

    if (!rebalancing) return false;
    const open = isRebalanced(plan) ? undefined : rebalancing.filter((each) => !shunned.has(each));
    if (open?.length === rebalancing.length) return false;
    await this.store.amend({ rebalancing: open });
    return true;
  }

  /**
   * Looks at the pods of each node whose replacement is about to begin. It returns true if it had
   * to, and the steps must then be planned again.
   */
  async looksAgain(plan: RolloutPlan, steps: readonly Step[]): Promise<boolean> {
    if (this.locations.length < 2 || steps.length === 0) return false;
    const { clock, kubernetes } = this.context;
    const ids = new Set(
      steps.map((step) =>
        step.kind === "launch" ? step.predecessor?.serverId : step.member.server.id,
      ),
    );
    const isStale = (name: string): boolean =>
      clock.now() - (this.lookedAt.get(name) ?? this.surveyedAt ?? -Infinity) >= FRESH_FOR;
    // One that has given up its pods keeps the ties that it had.
    const nodes = plan.replace
      .filter(({ outdated }) => ids.has(outdated.server.id) && !isRetiring(outdated))
      .flatMap(({ outdated }) => outdated.node?.metadata.name ?? [])
      .filter(isStale);
    if (nodes.length === 0) return false;

    const tied = await readTiedNodes(kubernetes, this.locations, nodes);
    this.tied = new Set([...[...this.tied].filter((name) => !nodes.includes(name)), ...tied]);
    for (const name of nodes) this.lookedAt.set(name, clock.now());
    return true;
  }

  private warnOf(location: string, endsMoves: boolean): void {
    if (this.warnedOf.has(location)) return;
    this.warnedOf.add(location);
    const shortages = this.health.shortagesIn(location);
    this.context.report.warn({ kind: "location passed over", location, shortages, endsMoves });
  }
}
