import { SECOND } from "../clients/clock";
import { hasHooks, hooksOn, type HookPoint } from "../plan/hooks";
import type { DrainObstacle } from "../plan/obstacles";
import type { ReconcileContext } from "./context";
import { RolloutError } from "./failures";

/** The Nodes are watched, so a look costs no request. */
const PAUSE = SECOND / 2;

export interface HookWait {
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

  async untilGone({ node, point, deletingGroup, onWait, isMoot }: HookWait): Promise<void> {
    const { inventory, clock, tasks, group, report } = this.context;
    const { drainTimeoutMs: timeoutMs, deleteAfterDrainTimeout } = group.settings.rollingUpdate;
    const deadline = clock.now() + timeoutMs;
    while (this.holds(node, point) && !isMoot?.()) {
      const hooks = hooksOn(inventory.nodes.get(node), point);
      if (clock.now() >= deadline) {
        const timeout = { node, point, hooks, timeoutMs };
        if (!deleteAfterDrainTimeout) {
          throw new RolloutError({ code: "hook-timeout", deletingGroup, ...timeout });
        }
        this.overruled.add(`${point} ${node}`);
        return report.warn({ kind: "drain", problem: "hook overruled", ...timeout });
      }
      onWait({ kind: "hooks", hooks });
      await tasks.sleep(PAUSE);
    }
  }
}
