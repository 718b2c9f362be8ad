import type { Activity, TurnWait } from "./events";
import type { StepTimer } from "./stepTimer";
import { Turn } from "./turn";

/** How a run stands toward the cluster's turn, at one look. */
export interface TurnNeed {
  /** It has steps that it may not take as things are. */
  readonly isLacking: boolean;
  /** No replacement that it has begun is unfinished. */
  readonly isBetweenNodes: boolean;
}

/**
 * The turn of a run that yields. The run's loop never stops to wait for it, so dead nodes are
 * replaced meanwhile, and the group can be taken over.
 */
export class YieldingTurn extends Turn {
  /** What keeps the run from its turn. */
  wait?: TurnWait;

  /** For the loop to call at each look. It returns true if the turn has come or gone. */
  async pursue({ isLacking, isBetweenNodes }: TurnNeed): Promise<boolean> {
    const { lock, tasks, inventory } = this.parts;
    if (this.isHeld) {
      if (!isBetweenNodes || !this.isWanted) return false;
      await this.handOver();
      return true;
    }
    if (lock.hasCluster) {
      if (this.wait) await inventory.list();
      this.wait = undefined;
      this.isHeld = true;
      return true;
    }
    if (!isLacking) {
      this.stopWaiting();
    } else if (!this.isAwaited) {
      tasks.spawn(this.share((stopped) => this.lockCluster(stopped, (wait) => (this.wait = wait))));
    }
    return false;
  }

  /** The steps end, and the next plan finds that they lack the turn. */
  protected override giveWay(_: readonly Activity[], timers: readonly StepTimer[]): Promise<void> {
    const isHandedOver = this.handOver();
    for (const timer of timers) timer.cutOff(isHandedOver);
    return isHandedOver;
  }
}
