// Why a node's retirement waits, and the way out.

import { formatDuration } from "../model/duration";
import { Label, Variable } from "../model/keys";
import { remedyFor } from "../plan/blockedEviction";
import type { Route } from "../plan/loadBalancers";
import type { BudgetCounts, BudgetObstacle, PodObstacle } from "../plan/obstacles";
import type { UnreadyPod } from "../plan/pods";
import type { DrainWarning } from "../reconcile/drainWarnings";
import type { HookTimeout } from "../reconcile/failures";
import { someOf } from "./count";

const split = (name: string): { namespace: string; name: string } => {
  const slash = name.indexOf("/");
  return { namespace: name.slice(0, slash), name: name.slice(slash + 1) };
};

/** Such as `budget default/pg allows 0: 1 of 2 healthy, pg-1 is Pending (…)`. */
export function describeBudget({ budget, answer, counts, unready = [] }: BudgetObstacle): string {
  const [first, ...others] = unready;
  const facts = [
    counts ? describeCounts(counts) : `"${answer}"`,
    first && describeReplica(first),
    others.length > 0 && `${others.length} more not Ready`,
  ];
  return `budget ${budget} allows 0: ${facts.filter(Boolean).join(", ")}`;
}

function describeCounts({ healthy, needed, expected }: BudgetCounts): string {
  if (expected === undefined) return `${healthy} healthy and it needs ${needed}`;
  const tally = `${healthy} of ${expected} healthy`;
  return healthy < expected ? tally : `${tally} and it needs ${needed}`;
}

function describeReplica({ pod, state, says }: UnreadyPod): string {
  const condition = state === "unschedulable" ? "Pending" : state;
  return `${split(pod).name} is ${condition}${says ? ` (${says})` : ""}`;
}

/** It never advises deleting a pod, which no budget would stop. */
export function adviseOn(obstacle: PodObstacle): string {
  switch (obstacle.kind) {
    case "budget":
      return adviseOnBudget(obstacle);
    case "must finish":
      return "Let the pod finish, or remove that annotation if it may be evicted.";
    case "refused":
      return "Remove the cause of that answer.";
    case "terminating":
      return "Look at the pod's finalizers and its grace period.";
  }
}

function adviseOnBudget(obstacle: BudgetObstacle): string {
  const { pod, budget, counts } = obstacle;
  switch (remedyFor(obstacle)) {
    case "evict unhealthy":
      return (
        `Make ${pod} Ready, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow, which ` +
        `frees only pods that are not Ready.`
      );
    case "restore replicas": {
      const stake = counts?.healthy === 1 ? `: ${pod} is the last healthy one` : "";
      return `Bring the other replicas back first, and leave the budget as it is${stake}.`;
    }
    case "add a replica":
      return (
        `${pod} is the only healthy replica. Add another, and wait until it is Ready before you ` +
        `let the budget allow one disruption.`
      );
    case "allow one":
      return "Add a replica, or let the budget allow one disruption.";
    case "inspect": {
      const { namespace, name } = split(budget);
      return (
        `See kubectl describe pdb -n ${namespace} ${name}, and change the budget only while ` +
        `another replica is Ready.`
      );
    }
  }
}

/** What follows the advice, when a drain or a hook has timed out. */
export function describeRetry(deletingGroup: boolean): string {
  const retry = "Then try again, with a higher rollingUpdate.drainTimeout if it only needs time.";
  if (!deletingGroup) return retry;
  return (
    `${retry} Only if every pod on the group's nodes is meant to end with it, set ` +
    `${Variable.forceDelete}=true to delete without draining.`
  );
}

export function describeHooks(hooks: readonly string[]): string {
  return `${hooks.length === 1 ? "the hook" : "the hooks"} ${someOf(hooks)}`;
}

export function describeHookTimeout({ node, hooks, timeoutMs }: HookTimeout): string {
  return `${node} still has ${describeHooks(hooks)} after ${formatDuration(timeoutMs)}.`;
}

/** A group that rebuilds may keep the server. */
export const lastStep = (strategy?: "rebuild"): string => (strategy ? "Stopping" : "Deleting");

/** `by` is the arg or the flag that has asked for it. */
export function describeOverruledHook(
  timeout: HookTimeout,
  by: string,
  strategy?: "rebuild",
): string {
  const step = timeout.point === "pre-drain" ? "Draining" : lastStep(strategy);
  return `${describeHookTimeout(timeout)} ${step} it, as ${by} asks.`;
}

export function adviseOnHooks({ node, hooks }: HookTimeout): string {
  const removals = hooks.map((hook) => `${hook}-`).join(" ");
  return (
    `Find out why its owner has not finished. If that work is not needed, run ` +
    `kubectl annotate node ${node} ${removals} in its place.`
  );
}

export function describeBalancers(routes: readonly Route[]): string {
  const names = [...new Set(routes.map(({ balancer }) => balancer))];
  return `${names.length === 1 ? "the load balancer" : "the load balancers"} ${someOf(names)}`;
}

const UNTIL_UNHEALTHY = "requests to it can fail until the balancer's health check does";

export function describeDrainWarning(warning: DrainWarning): string {
  switch (warning.problem) {
    case "may not list budgets":
      return (
        "the kubeconfig's user may not list poddisruptionbudgets, so a blocked drain is explained " +
        "from the eviction's answer and the pods alone. Grant that right"
      );
    case "hook overruled":
      return describeOverruledHook(warning, "deleteAfterDrainTimeout", warning.strategy);
    case "fixed target": {
      const { route } = warning;
      const by = "selector" in route ? `the selector ${route.selector}` : "their ids";
      return (
        `the load balancer ${route.balancer} targets members by ${by}, so a server stays in it ` +
        `while it shuts down, and ${UNTIL_UNHEALTHY}. Target the group's serverSelector, or ` +
        `another selector with the term !${Label.excluded}`
      );
    }
    case "firewall in the way":
      return (
        `servers stay in the load balancers that select them while they shut down, because the ` +
        `label ${Label.excluded} would also lift the firewall ${warning.firewall}. Apply that ` +
        `firewall to ${warning.selector} instead`
      );
    case "still a target": {
      const { server, routes, timeoutMs } = warning;
      const where = routes.some(({ by }) => by === "Service")
        ? "the events of its Service, and the logs of Hetzner's cloud controller manager"
        : "its targets in Hetzner's console";
      return (
        `${server} has not left ${describeBalancers(routes)} within ${formatDuration(timeoutMs)}. ` +
        `It is shut down all the same, so ${UNTIL_UNHEALTHY}. See ${where}`
      );
    }
  }
}
