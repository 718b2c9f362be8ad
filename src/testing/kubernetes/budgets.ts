import type { Pod } from "./objects";
import { isAvailable, isFinished, isTerminating, keyOf, readyStatus } from "./objects";
import { StatusError } from "./status";
import type { Store } from "./store";
import { PodIndex } from "./store";

/** A PodDisruptionBudget. Each value is a count, or a percentage such as `"25%"`. */
export type BudgetOptions =
  { readonly minAvailable: number | string } | { readonly maxUnavailable: number | string };

/** The pods of an app carry its name in this label, and its budgets select by it. */
export function appOf({ metadata: { namespace, labels } }: Pod): string | undefined {
  return labels?.app === undefined ? undefined : keyOf({ namespace, name: labels.app });
}

function scaled(amount: number | string, total: number): number {
  return typeof amount === "number" ? amount : Math.ceil((parseFloat(amount) * total) / 100);
}

function desiredHealthy(budget: BudgetOptions, expected: number): number {
  return "minAvailable" in budget
    ? scaled(budget.minAvailable, expected)
    : Math.max(0, expected - scaled(budget.maxUnavailable, expected));
}

/** Keeps the status of each budget, and judges evictions by it. */
export class Budgets {
  /** By app, then by the budget's name. */
  private readonly budgets = new Map<string, Map<string, BudgetOptions>>();
  private readonly available: PodIndex;

  constructor(
    private readonly store: Store,
    private readonly replicasOf: (app: string) => number,
  ) {
    this.available = new PodIndex(store.pods, (pod) => (isAvailable(pod) ? appOf(pod) : undefined));
    store.pods.onChange(({ type, object, previous }) => {
      const app = appOf(object);
      const was = type !== "ADDED" && isAvailable(previous ?? object);
      if (app && was !== (type !== "DELETED" && isAvailable(object))) this.publish(app);
    });
  }

  availablePods(app: string): number {
    return this.available.count(app);
  }

  /** Sets a budget on the app's pods, or with no options removes it. */
  set(app: string, name: string, options: BudgetOptions | undefined): void {
    const budgets = this.budgets.get(app) ?? new Map<string, BudgetOptions>();
    this.budgets.set(app, budgets);
    if (options) budgets.set(name, options);
    else {
      budgets.delete(name);
      this.store.budgets.remove(keyOf({ namespace: app.split("/")[0], name }));
    }
    this.publish(app);
  }

  removeAll(app: string): void {
    for (const name of this.budgets.get(app)?.keys() ?? []) this.set(app, name, undefined);
  }

  /** Throws the real server's answer when a budget forbids the pod's eviction. */
  checkEviction(pod: Pod): void {
    const app = appOf(pod);
    if (!app || isTerminating(pod) || isFinished(pod) || pod.status?.phase === "Pending") return;
    const [first, second] = this.budgets.get(app) ?? [];
    if (!first) return;
    if (second) {
      const message =
        "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
      throw new StatusError(500, undefined, message);
    }
    const [name, budget] = first;
    const needs = desiredHealthy(budget, this.replicasOf(app));
    const has = this.available.count(app);
    // An unready pod takes nothing from a budget that is met.
    if (has > needs || (readyStatus(pod) !== "True" && has === needs && needs > 0)) return;
    const message = `The disruption budget ${name} needs ${needs} healthy pods and has ${has} currently`;
    throw new StatusError(
      429,
      "TooManyRequests",
      "Cannot evict pod as it would violate the pod's disruption budget.",
      { causes: [{ reason: "DisruptionBudget", message }] },
    );
  }

  publish(app: string): void {
    for (const [name, budget] of this.budgets.get(app) ?? []) {
      const [namespace, label] = app.split("/");
      const expectedPods = this.replicasOf(app);
      const [has, needs] = [this.available.count(app), desiredHealthy(budget, expectedPods)];
      const object = {
        metadata: { namespace, name },
        spec: { ...budget, selector: { matchLabels: { app: label } } },
        status: {
          expectedPods,
          currentHealthy: has,
          desiredHealthy: needs,
          disruptionsAllowed: Math.max(0, has - needs),
        },
      };
      this.store.budgets.put(object);
    }
  }
}
