import { listBudgets, podsGuardedBy } from "../clients/kubernetes/budgets";
import { podsIn } from "../clients/kubernetes/pods";
import { explainRefusal, replicasBeside } from "../plan/blockedEviction";
import type { BudgetObstacle } from "../plan/obstacles";
import type { ReconcileContext } from "./context";

/** Finds out why a budget refuses an eviction. Only words depend on it, never a step. */
export class BudgetReader {
  private hasWarned = false;

  constructor(private readonly context: ReconcileContext) {}

  async explain(refusal: BudgetObstacle): Promise<BudgetObstacle> {
    const { kubernetes, report } = this.context;
    const [namespace = "", name] = refusal.budget.split("/");
    const budgets = await listBudgets(kubernetes, namespace);
    if (!budgets && !this.hasWarned) {
      this.hasWarned = true;
      report.warn({ kind: "drain", problem: "may not list budgets" });
    }

    const budget = budgets?.find(({ metadata }) => metadata.name === name);
    const guarded = budget
      ? await podsGuardedBy(kubernetes, budget)
      : replicasBeside(refusal.pod, await podsIn(kubernetes, namespace));
    return explainRefusal(refusal, budget, guarded);
  }
}
