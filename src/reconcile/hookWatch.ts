import { SECOND } from "../clients/clock";
import { hasHooks, hooksOn, type HookPoint } from "../plan/hooks";
import type { DrainObstacle } from "../plan/obstacles";
import type { ReconcileContext } from "./context";
import { RolloutError } from "./failures";
import type { StepTimer } from "./stepTimer";

/** The Nodes are watched, so a look costs no request. */
const POLL_EVERY = SECOND / 2;

export interface HookWait {
  readonly server: string;
  readonly node: string;
  readonly point: HookPoint;
  readonly deletingGroup: boolean;
  readonly onWait: (obstacle: DrainObstacle) => void;
  /** Ends the wait early, for a step that is no longer wanted. */
  readonly isMoot?: () => boolean;
}

/** Waits for the owners of a Node's hooks to remove them. */
export class HookWatch {
  /** Those that `deleteAfterDrainTimeout` has put an end to, as `<point> <node>`. */
  private readonly overruled = new Set<string>();

  constructor(private readonly context: ReconcileContext) {}

  holds(node: string, point: HookPoint): boolean {
    if (this.overruled.has(`${point} ${node}`)) return false;
    return hasHooks(this.context.inventory.nodes.get(node), point);
  }

  /** It also ends when the run has given way, and the next wait has the rest of the time. */
  untilGone(wait: HookWait): Promise<void> {
    const { turn, group } = this.context;
    const { drainTimeoutMs } = group.settings.rollingUpdate;
    const key = `${wait.point} ${wait.node}`;
    const terms = { key, timeoutMs: drainTimeoutMs, isMoot: wait.isMoot };
    return turn.timed(terms, (timer) => this.poll(wait, timer));
  }

  private async poll(wait: HookWait, timer: StepTimer): Promise<void> {
    const { server, node, point, deletingGroup, onWait, isMoot } = wait;
    const { inventory, group, report } = this.context;
    const {
      drainTimeoutMs: timeoutMs,
      deleteAfterDrainTimeout,
      strategy,
    } = group.settings.rollingUpdate;
    while (this.holds(node, point) && !isMoot?.()) {
      const hooks = hooksOn(inventory.nodes.get(node), point);
      if (timer.elapsedMs >= timeoutMs) {
        const timeout = { server, node, point, hooks, timeoutMs };
        if (!deleteAfterDrainTimeout) {
          throw new RolloutError({ code: "hook-timeout", deletingGroup, ...timeout });
        }
        this.overruled.add(`${point} ${node}`);
        return report.warn({ kind: "drain", problem: "hook overruled", ...timeout, strategy });
      }
      onWait({ kind: "hooks", hooks });
      if (!(await timer.sleep(POLL_EVERY, true))) return;
    }
  }
}
