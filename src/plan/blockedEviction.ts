// Why a PodDisruptionBudget refuses an eviction, and what can safely be done about it.

import type { PodDisruptionBudget } from "../model/budgets";
import type { Pod } from "../model/kubernetes";
import type { BudgetCounts, BudgetObstacle } from "./obstacles";
import { controllerOf, isActive, isPodReady, podName, whyUnready } from "./pods";

/** Adds what the budget and the pods that it guards show to what the eviction's answer said. */
export function explainRefusal(
  refusal: BudgetObstacle,
  budget: PodDisruptionBudget | undefined,
  guarded: readonly Pod[],
): BudgetObstacle {
  const unready = guarded
    .filter((pod) => isActive(pod) && !isPodReady(pod))
    .map(whyUnready)
    .toSorted((a, b) => (a.pod < b.pod ? -1 : 1));
  return { ...refusal, counts: countsOf(budget) ?? refusal.counts, unready };
}

/** None if the status does not bear the refusal out: it has moved on, or was never worked out. */
function countsOf(budget: PodDisruptionBudget | undefined): BudgetCounts | undefined {
  const status = budget?.status;
  if (!status?.expectedPods || status.disruptionsAllowed > 0) return undefined;
  const { currentHealthy: healthy, desiredHealthy: needed, expectedPods: expected } = status;
  return { healthy, needed, expected };
}

/** A pod and its controller's others: the best guess at what a budget that is unread selects. */
export function replicasBeside(name: string, namespace: readonly Pod[]): Pod[] {
  const ownerOf = (pod: Pod): string => {
    const controller = controllerOf(pod);
    return controller ? `${controller.kind} ${controller.name}` : podName(pod);
  };
  const pod = namespace.find((each) => podName(each) === name);
  return pod ? namespace.filter((each) => ownerOf(each) === ownerOf(pod)) : [];
}

/** What to advise. A looser budget is advised only where it leaves a healthy replica. */
export type Remedy =
  /** The pod that must go is not Ready itself, so its eviction costs no healthy replica. */
  | "evict unhealthy"
  /** The budget is doing its job: other replicas are down. */
  | "restore replicas"
  /** The pod is the only replica. */
  | "add a replica"
  /** There are several replicas, all healthy, and the budget spares none. */
  | "allow one"
  /** Nothing says how many are healthy. */
  | "inspect";

export function remedyFor({ pod, counts, unready = [] }: BudgetObstacle): Remedy {
  if (unready.some((each) => each.pod === pod)) return "evict unhealthy";
  if (unready.length > 0) return "restore replicas";
  if (!counts) return "inspect";
  const { healthy, needed, expected = needed } = counts;
  if (healthy < expected) return "restore replicas";
  return healthy > 1 ? "allow one" : "add a replica";
}
