import { MINUTE, SECOND, sleep, type Clock } from "../clients/clock";
import type { Node } from "../model/kubernetes";
import { isUnreachable } from "../plan/nodes";
import type { Activity, Reporter, TurnWait } from "./events";
import type { GroupLock } from "./groupLock";
import type { Inventory } from "./inventory";
import { StepTimer } from "./stepTimer";
import type { TaskGroup } from "./taskGroup";

/** A run that has been blocked for this long invites claims to its turn. */
const OFFER_AFTER = 20 * SECOND;
/** A run that may not watch the lease looks at it once a minute, and must get to claim it too. */
const OFFER_LASTS = MINUTE + 10 * SECOND;
/** The least that a wait gets once the turn is back. Too short to give way again, so it ends. */
const LAST_CHANCE = 30 * SECOND;
const TRY_EVERY = 10 * SECOND;

/** The group that goes first. It has no name while it is yet to start. */
export interface Ahead {
  readonly group?: string;
}

/** A run's place among the runs of its host, which ask for the cluster's turn in order. */
export interface Place {
  /** Undefined when this run is first. From then on, no run that comes later goes before it. */
  waitsFor(): Ahead | undefined;
  /** Lets all the others go first. */
  stepBack(): void;
}

/** A step's wait for something that only others can end. */
interface TimedWait {
  /** A later wait with the same key has only the time that this one has left. */
  readonly key: string;
  readonly timeoutMs: number;
  /** Whether the step is no longer wanted, and so no reason to give way. */
  readonly isMoot?: () => boolean;
}

interface Parts {
  readonly lock: GroupLock;
  readonly tasks: TaskGroup;
  readonly clock: Clock;
  readonly inventory: Inventory;
  readonly report: Reporter;
  readonly place?: Place;
}

/**
 * A cluster's groups disrupt live nodes in turn, so that only one at a time evicts pods or shuts
 * servers down, and none does while another's displaced pods are finding room. A run that gives way
 * leaves its blocked nodes cordoned and running, so several groups may have such nodes at once.
 */
export class Turn {
  private taking?: Promise<void>;
  private waiting?: AbortController;
  private triedAt = -Infinity;
  private offeredAt?: number;
  private readonly timers = new Set<StepTimer>();
  /** How much of their time the waits that were cut off have used, by their key. */
  private readonly spent = new Map<string, number>();

  /** `isHeld` from the start is for a group that takes no turns. */
  constructor(
    protected readonly parts: Parts,
    public isHeld: boolean,
  ) {}

  get isAwaited(): boolean {
    return this.taking !== undefined;
  }

  /** The run yields, and one that does not waits for the turn. No further replacement is to begin. */
  get isWanted(): boolean {
    return this.parts.lock.isClusterWanted;
  }

  /** For a run that has other work, and so does not wait for it. */
  get isWorthATry(): boolean {
    return this.parts.clock.now() - this.triedAt >= TRY_EVERY;
  }

  /** Whether a node's pods may be evicted, and its server shut down. */
  covers(node: Node | undefined): boolean {
    return this.isHeld || isUnreachable(node);
  }

  /** Waits for it, which outdates any plan. Steps that ask side by side share one wait. */
  async take(): Promise<void> {
    if (!this.isHeld) await this.share((stopped) => this.acquire(stopped));
  }

  /** Takes it if that needs no wait. */
  async tryTake(): Promise<boolean> {
    const { lock, place, clock } = this.parts;
    this.triedAt = clock.now();
    this.isHeld ||= !place?.waitsFor() && (await lock.tryLockCluster());
    return this.isHeld;
  }

  /** Ends the wait that is under way, if there is one, without the turn. */
  stopWaiting(): void {
    this.waiting?.abort();
  }

  /** Runs a wait, which the run may cut off to give way. */
  async timed<T>(
    { key, timeoutMs, isMoot }: TimedWait,
    wait: (timer: StepTimer) => Promise<T>,
  ): Promise<T> {
    const { clock, tasks } = this.parts;
    const timer = new StepTimer(clock, tasks, this.spent.get(key) ?? 0, isMoot);
    this.spent.delete(key);
    this.timers.add(timer);
    try {
      return await wait(timer);
    } finally {
      this.timers.delete(timer);
      if (timer.cutOffAtMs !== undefined) {
        this.spent.set(key, Math.min(timer.cutOffAtMs, Math.max(0, timeoutMs - LAST_CHANCE)));
      }
    }
  }

  /**
   * For a run's loop to call at each look. `steps` are those under way, or none if the run has other
   * work. Once all have been blocked for a while and another run wants the turn, it hands that over
   * and waits to get it back. It returns true then, and the steps are to begin again.
   */
  async giveWayIfBlocked(steps: readonly Activity[]): Promise<boolean> {
    const { lock, place } = this.parts;
    const blocked = [...this.timers].filter(({ blockedForMs }) => blockedForMs >= OFFER_AFTER);
    this.offer(steps.length > 0 && blocked.length === steps.length);
    if (!this.hasOfferedLongEnough) return false;

    // With or without the turn: a budget can block the drain of a dead node too.
    place?.stepBack();
    // A step that is not asleep may have an eviction under way.
    if (!lock.isClusterClaimed || !blocked.every(({ isAsleep }) => isAsleep)) return false;
    await this.giveWay(steps, blocked);
    return true;
  }

  /** Invites other runs to claim the turn, or takes that back. */
  private offer(isOffered: boolean): void {
    const { lock, clock } = this.parts;
    lock.offerCluster(isOffered && lock.hasCluster);
    this.offeredAt = isOffered ? (this.offeredAt ?? clock.now()) : undefined;
  }

  private get hasOfferedLongEnough(): boolean {
    return this.offeredAt !== undefined && this.parts.clock.now() - this.offeredAt >= OFFER_LASTS;
  }

  /** Hands the turn over, and holds the steps' waits until it is back. */
  protected giveWay(steps: readonly Activity[], timers: readonly StepTimer[]): Promise<void> {
    const isBack = this.share(async (stopped) => {
      await this.handOver();
      await this.acquire(stopped, steps);
    });
    for (const timer of timers) timer.cutOff(isBack);
    return isBack;
  }

  protected handOver(): Promise<void> {
    this.isHeld = false;
    this.offeredAt = undefined;
    return this.parts.lock.handOverCluster();
  }

  protected share(take: (stopped: AbortSignal) => Promise<void>): Promise<void> {
    if (this.taking) return this.taking;
    this.waiting = new AbortController();
    this.taking = take(this.waiting.signal).finally(() => (this.taking = undefined));
    return this.taking;
  }

  private async acquire(stopped: AbortSignal, blocked?: readonly Activity[]): Promise<void> {
    const { lock, report, inventory } = this.parts;
    let hasWaited = blocked !== undefined;
    await this.lockCluster(stopped, (wait) => {
      hasWaited = true;
      report.progress({ ...wait, blocked });
    });
    // A run that has stepped aside is yet to list its servers.
    if (hasWaited && lock.hasGroup) await inventory.list();
    this.isHeld = lock.hasCluster;
  }

  /** Once `stopped` aborts, it returns without the lease. */
  protected async lockCluster(
    stopped: AbortSignal,
    onWait: (wait: TurnWait) => void,
  ): Promise<void> {
    const { lock, tasks } = this.parts;
    const signal = AbortSignal.any([tasks.signal, stopped]);
    try {
      await this.untilFirst(onWait, signal);
      await lock.lockCluster(onWait, signal);
    } catch (error) {
      if (tasks.signal.aborted || !stopped.aborted) throw error;
    }
  }

  private async untilFirst(onWait: (wait: TurnWait) => void, signal: AbortSignal): Promise<void> {
    const { place, clock } = this.parts;
    for (let ahead = place?.waitsFor(); ahead; ahead = place?.waitsFor()) {
      onWait({ kind: "awaiting group", ...ahead });
      await sleep(clock, SECOND / 2, signal);
    }
  }
}
