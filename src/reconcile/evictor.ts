import { deletePod } from "../clients/kubernetes/pods";
import type { Pod } from "../model/kubernetes";
import type { DrainObstacle } from "../plan/obstacles";
import { BudgetReader } from "./budgetReader";
import type { ReconcileContext } from "./context";
import { drain } from "./drain";
import { RolloutError } from "./failures";

export interface EvictionOptions {
  /** The whole group is being deleted, which gives a person one more way out of a timeout. */
  readonly deletingGroup?: boolean;
  /** Its pods that are not Ready are deleted if their budget refuses to release them. */
  readonly deletesUnready?: boolean;
}

interface Eviction extends EvictionOptions {
  readonly server: string;
  readonly node: string;
  readonly onWait: (obstacle: DrainObstacle) => void;
  /** The node stays after all. */
  readonly isMoot: () => boolean;
}

/** Empties cordoned nodes within the group's `drainTimeout`. */
export class Evictor {
  private readonly budgets: BudgetReader;
  private mayDeletePods = true;

  constructor(private readonly context: ReconcileContext) {
    this.budgets = new BudgetReader(context);
  }

  /** It returns false if the run has been without the turn, so that the drain must begin again. */
  async evictPods(eviction: Eviction): Promise<boolean> {
    const { server, node: name, onWait, isMoot, deletingGroup = false } = eviction;
    const { kubernetes, inventory, group, report, turn } = this.context;
    const { drainTimeoutMs: timeoutMs, deleteAfterDrainTimeout } = group.settings.rollingUpdate;
    const obstacle = await turn.timed({ key: `drain ${name}`, timeoutMs, isMoot }, (timer) =>
      drain(kubernetes, {
        name,
        node: () => inventory.nodes.get(name),
        timeoutMs,
        timer,
        isUrgent: !deletingGroup,
        mayEvict: () => turn.covers(inventory.nodes.get(name)),
        explain: (refusal) => this.budgets.explain(refusal),
        onWait,
        isInterrupted: isMoot,
        deleteUnready: eviction.deletesUnready ? (pod) => this.deleteUnready(pod) : undefined,
      }),
    );
    if (obstacle === "postponed") return false;
    if (!obstacle || isMoot()) return true;

    const timeout = { server, node: name, timeoutMs, obstacle };
    if (deleteAfterDrainTimeout) {
      const { strategy } = this.context.group.settings.rollingUpdate;
      report.warn({ kind: "drain cut short", ...timeout, strategy });
      return true;
    }
    throw new RolloutError({ code: "drain-timeout", deletingGroup, ...timeout });
  }

  private async deleteUnready(pod: Pod): Promise<void> {
    const { kubernetes, report } = this.context;
    if (!this.mayDeletePods || (await deletePod(kubernetes, pod)) !== "forbidden") return;
    if (this.mayDeletePods) report.warn({ kind: "may not delete pods" });
    this.mayDeletePods = false;
  }
}
