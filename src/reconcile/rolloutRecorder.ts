import { forEachLimited } from "../clients/concurrency";
import type { Evidence } from "../model/evidence";
import { sameJson } from "../model/json";
import {
  ACTIONS,
  type Action,
  type RolloutHistory,
  type RolloutStatus,
  type StatusEntry,
  type Timings,
} from "../model/rolloutStatus";
import {
  deferredBy,
  isSameRoll,
  plannedDepartures,
  predecessorsOf,
  replacedBefore,
  stillOutdated,
  timed,
  timingsFor,
  unrecordedArrivals,
  unrecordedDepartures,
  unrecordedRebuilds,
  type Entry,
  type LastReport,
  type Outset,
} from "../plan/history";
import type { Member } from "../plan/members";
import type { PhaseChange } from "../plan/phaseChanges";
import { isToBeRebuilt } from "../plan/rebuilds";
import { membersIn, type RolloutPlan } from "../plan/rollout";
import type { Mode } from "../plan/runState";
import { isAwayForRebuild } from "../plan/slots";
import type { Step } from "../plan/steps";
import { ageOf } from "../plan/time";
import { fingerprintOf } from "../template/hardware";
import { StepAside, type ReconcileContext } from "./context";
import type { Progress } from "./events";
import { evidenceOf, evidenceOfWait } from "./evidence";
import { RolloutError } from "./failures";
import type { RolloutProgress } from "./rolloutProgress";
import { StatusStore, type Snapshot } from "./statusStore";
import { Yielded } from "./takeover";

export interface HistoryOptions {
  /** Puts a reason into words that may be stored, with no secret. Without it, none is kept. */
  readonly describeReason?: (reason: Entry["reasons"][number]) => string;
  /** What the host has reported already, and what is therefore not counted again. */
  readonly lastReport?: LastReport;
  /** Called when a run fails, or has done a part of the roll and leaves the rest to another. */
  readonly onUnfinished?: (history: RolloutHistory) => void;
}

type Rolling = Progress & { kind: "rolling" };
type Outcome = Pick<RolloutStatus, "state" | "failure">;

/**
 * Keeps a roll's history over the runs that it takes, and stores it as the group's status. It is
 * apart from `RolloutProgress`, so that what earlier runs have done changes no decision of this one.
 */
export class RolloutRecorder {
  private readonly store: StatusStore;
  private readonly done: Record<Action, Map<number, StatusEntry>> = {
    created: new Map(),
    adopted: new Map(),
    rebuilt: new Map(),
    replaced: new Map(),
    removed: new Map(),
  };
  /** How many entries of each kind have been taken over from `progress`. */
  private readonly taken: Record<Action, number> = {
    created: 0,
    adopted: 0,
    rebuilt: 0,
    replaced: 0,
    removed: 0,
  };
  private readonly planned = new Map<number, StatusEntry>();
  private readonly timings = new Map<number, Timings>();
  private members: readonly number[] = [];
  private startedAt = 0;
  private outdated = 0;
  private replacedBefore = 0;
  private latest?: { readonly plan: RolloutPlan; readonly begun: readonly Member[] };
  private blockedBy?: RolloutStatus["blockedBy"];
  private outcome: Outcome = { state: "running" };
  /** There is something to do, or an earlier run's status to close. */
  private hasWork = false;
  private hasBegun = false;
  private isRemovingSpares = false;

  constructor(
    private readonly context: ReconcileContext,
    private readonly progress: RolloutProgress,
    private readonly options: HistoryOptions & { readonly mode: Mode },
  ) {
    this.store = new StatusStore(context);
    context.phases.onChange((change) => this.notePhase(change));
  }

  /** Takes over what earlier runs have done toward the same roll. */
  async open(known: Pick<Outset, "pendingReplacements" | "hasCanary">): Promise<void> {
    const { group, inventory } = this.context;
    const { lastReport } = this.options;
    const stored = await this.store.read();
    const outset = { ...known, group, servers: inventory.servers(), lastReport };
    const roll = stored && isSameRoll(stored, outset) ? stored : undefined;
    // Two rolls are told apart by their start, and the cluster's clock is known only to the second.
    const earlier = Math.max(stored?.startedAt ?? 0, lastReport?.startedAt ?? 0);
    this.startedAt = roll?.startedAt ?? Math.max(inventory.now().cluster, earlier + 1);
    this.members = outset.servers.map(({ id }) => id);
    this.replacedBefore = replacedBefore(stored, roll !== undefined, group);
    this.hasWork = stored !== undefined && (stored.state !== "finished" || !!stored.deferredBy);
    if (roll) this.resume(roll);
    await this.recover(roll, outset);
  }

  /** Runs `work`, and stores how it has ended. After a canary, the roll goes on in another run. */
  async record<T>(work: () => Promise<T>): Promise<T> {
    try {
      const result = await work();
      await this.close({ state: this.options.mode === "rollout" ? "finished" : "waiting" });
      return result;
    } catch (error) {
      this.hasWork ||= error instanceof RolloutError;
      await this.close(
        error instanceof StepAside || error instanceof Yielded
          ? { state: "waiting" }
          : { state: "stopped", failure: evidenceOf(error) },
      );
      throw error;
    }
  }

  /** Makes the first write, by which the next run can tell what has changed since. */
  async begin(): Promise<void> {
    if (!this.hasBegun) this.store.keepWriting(() => this.snapshot());
    this.hasWork = this.hasBegun = true;
    await this.store.write(() => this.snapshot());
  }

  /** Takes each plan, and the steps that are next. */
  follow(plan: RolloutPlan, steps: readonly Step[]): void {
    const begun = steps.flatMap((step) => (step.kind === "launch" ? [] : step.member));
    this.latest = { plan, begun };
    this.hasWork ||= steps.length > 0 || plan.replace.length > 0 || deferredBy(plan) !== undefined;
  }

  /**
   * A server is on record before it goes, so that no kill can leave it uncounted. This returns
   * whether it had to write, which outdates the plan.
   */
  async writesAhead(): Promise<boolean> {
    const isOnRecord = this.latest?.begun.every(({ server }) => this.planned.has(server.id));
    if (!this.hasWork || (this.hasBegun && isOnRecord)) return false;
    this.refreshPlanned();
    await this.begin();
    return true;
  }

  /** Notes what the run waits for, and returns the same activity with the whole roll's count. */
  noteActivity(activity: Progress): Progress {
    if (activity.kind !== "rolling") return activity;
    const wait = evidenceOfWait(activity);
    const { blockedBy } = this;
    const since =
      wait && blockedBy && isSameWait(wait, blockedBy)
        ? blockedBy.since
        : this.context.inventory.now().cluster;
    this.blockedBy = wait && { ...wait, since };
    this.takeProgress();
    return { ...activity, ...this.countRoll(activity.toReplace) };
  }

  history(): RolloutHistory {
    this.takeProgress();
    this.refreshPlanned();
    const withTimings = ({ id, name, action, reasons }: StatusEntry): StatusEntry => ({
      id,
      name,
      action,
      reasons,
      ...timingsFor(action, this.timings.get(id)),
    });
    return {
      startedAt: this.startedAt,
      done: ACTIONS.flatMap((action) => [...this.done[action].values()].map(withTimings)),
      planned: [...this.planned.values()].map((entry) => ({
        ...withTimings(entry),
        provisionedAt: entry.provisionedAt,
      })),
      members: this.members,
    };
  }

  /** Spares are no part of a roll's count. A rebuilt server counts once, as done when it is back. */
  private countRoll(toReplace: number): Pick<Rolling, "replaced" | "toReplace" | "stage"> {
    const going = this.latest?.plan.replace.map(({ outdated }) => outdated) ?? [];
    const due = going.filter(({ isSpare }) => !isSpare);
    const spares = going.length - due.length;
    const again = due.filter(({ server }) => this.done.rebuilt.has(server.id)).length;
    const away = (this.latest ? membersIn(this.latest.plan) : []).filter(
      (member) => this.done.rebuilt.has(member.server.id) && isAwayForRebuild(member),
    ).length;
    // The last spare leaves the plan before its step ends.
    this.isRemovingSpares = due.length === 0 && (spares > 0 || this.isRemovingSpares);
    const isInPlace =
      this.done.replaced.size === 0 &&
      this.done.rebuilt.size + due.length > 0 &&
      due.every(isToBeRebuilt);
    return {
      replaced: this.replaced - away,
      toReplace: toReplace - spares - again + away,
      ...(isInPlace && { stage: "rebuilding" }),
      ...(this.isRemovingSpares && { stage: "removing spares" }),
    };
  }

  private get replaced(): number {
    return this.replacedBefore + this.done.replaced.size + this.done.rebuilt.size;
  }

  private async close(outcome: Outcome): Promise<void> {
    this.outcome = outcome;
    if (outcome.failure?.code !== "interrupted") this.blockedBy = undefined;
    const history = this.history();
    if (outcome.failure || (outcome.state === "waiting" && history.done.length > 0)) {
      this.options.onUnfinished?.(history);
    }
    if (this.hasWork) await this.store.close(() => this.snapshot());
  }

  private resume({ done, planned, total, replaced }: RolloutStatus): void {
    for (const entry of done) this.done[entry.action].set(entry.id, entry);
    for (const entry of planned) {
      if (this.context.inventory.has(entry.id)) this.planned.set(entry.id, entry);
    }
    for (const entry of [...done, ...planned]) this.addTimings(entry.id, entry);
    this.outdated = total - replaced;
  }

  /** Adds what was done between a killed run's last write and its end. */
  private async recover(roll: RolloutStatus | undefined, outset: Outset): Promise<void> {
    const { hetzner, inventory } = this.context;
    const arrivals = unrecordedArrivals(roll, outset);
    for (const entry of arrivals) this.done[entry.action].set(entry.id, this.inWords(entry));
    const now = inventory.now();
    for (const server of arrivals.flatMap(({ id }) => inventory.get(id) ?? [])) {
      this.addTimings(server.id, { orderedAt: now.cluster - ageOf(server, now) });
    }
    for (const entry of unrecordedRebuilds(roll, outset)) this.noteRebuilt(entry);

    const missing = [
      ...predecessorsOf(arrivals, outset).map((entry) => this.inWords(entry)),
      ...(roll ? unrecordedDepartures(roll, outset) : []),
    ].filter(({ id }) => !this.done.replaced.has(id) && !this.done.removed.has(id));
    const departures = new Map(missing.map((entry) => [entry.id, entry]));
    // It may only have been taken out of the group.
    await forEachLimited([...departures.keys()], 10, async (id) => {
      const isGone = await hetzner.get(id).then(
        (server) => !server || server.status === "deleting",
        () => false,
      );
      if (!isGone) departures.delete(id);
    });
    for (const entry of departures.values()) this.done[entry.action].set(entry.id, entry);
  }

  private notePhase(change: PhaseChange): void {
    const { server, from, to } = change;
    const now = this.context.inventory.now().cluster;
    this.timings.set(server.id, timed(this.timings.get(server.id) ?? {}, change, now));
    const entry = this.planned.get(server.id);
    if (to === "rebuilt") this.noteRebuilt(entry ?? { ...server, reasons: [] });
    // `progress` learns of it only once the Node is gone too, and not at all if that fails.
    if (entry && to === "deleted") {
      const action = entry.action === "rebuilt" ? "removed" : entry.action;
      this.done[action].set(server.id, { ...entry, action });
    }
    if (to === "deleted" || (to === "gone" && from !== "deleting")) this.planned.delete(server.id);
  }

  private noteRebuilt({ id, name, reasons }: Omit<StatusEntry, "action">): void {
    this.planned.delete(id);
    // A second rebuild only mends the first, whose reasons are the roll's.
    if (!this.done.rebuilt.has(id))
      this.done.rebuilt.set(id, { id, name, action: "rebuilt", reasons });
  }

  private takeProgress(): void {
    for (const action of ACTIONS) {
      for (const entry of this.progress[action].slice(this.taken[action])) {
        if (action === "replaced") this.done.removed.delete(entry.id);
        if (action === "removed") this.done.replaced.delete(entry.id);
        const inWords = this.inWords({ ...entry, action });
        if (action === "rebuilt") this.noteRebuilt(this.planned.get(entry.id) ?? inWords);
        else this.done[action].set(entry.id, inWords);
      }
      this.taken[action] = this.progress[action].length;
    }
  }

  /** One whose deletion is under way stays planned, although the list may no longer show it. */
  private refreshPlanned(): void {
    if (!this.latest) return;
    const { inventory } = this.context;
    const { plan, begun } = this.latest;
    const before = new Map(this.planned);
    for (const id of before.keys()) if (inventory.has(id)) this.planned.delete(id);
    for (const entry of plannedDepartures(plan, begun)) {
      if (!inventory.has(entry.id)) continue;
      const last = before.get(entry.id);
      // Once its disk is wiped, a server no longer shows why that was done.
      const isWiped = entry.action === "rebuilt" && entry.reasons[0]?.kind === "interrupted";
      this.planned.set(
        entry.id,
        isWiped && last?.action === "rebuilt" ? last : this.inWords(entry),
      );
    }
    this.outdated = stillOutdated(plan).filter(
      ({ server: { id } }) => inventory.has(id) && !this.done.rebuilt.has(id),
    ).length;
  }

  private snapshot(): Snapshot {
    const { group, holder } = this.context;
    const history = this.history();
    const { replaced, latest, outcome } = this;
    return {
      groupId: group.id,
      template: fingerprintOf(group.template),
      ...this.outcome,
      ...(this.options.mode !== "rollout" &&
        this.outcome.state !== "waiting" && { isCanary: true }),
      holder,
      replaced,
      total: replaced + this.outdated,
      deferredBy: latest && outcome.state === "finished" ? deferredBy(latest.plan) : undefined,
      blockedBy: this.blockedBy,
      ...history,
    };
  }

  private addTimings(id: number, timings: Timings): void {
    this.timings.set(id, { ...this.timings.get(id), ...timings });
  }

  private inWords({ reasons, ...entry }: Entry): StatusEntry {
    const { describeReason } = this.options;
    return { ...entry, reasons: describeReason ? reasons.map(describeReason) : [] };
  }
}

/** The pod that is named may change while a budget or a workload goes on holding the run up. */
function isSameWait(a: Evidence, b: Evidence): boolean {
  const essence = ({ obstacle, node, server, budget, workload, object }: Evidence): unknown =>
    workload ?? [obstacle, node, server, budget, object];
  return sameJson(essence(a), essence(b));
}
