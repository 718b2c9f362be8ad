// What will become, or has become, of the pods on nodes that go.

import type { Stranded, StrandedCause } from "../explain/stranded";
import { formatDuration } from "../model/duration";
import { Annotation, Variable } from "../model/keys";
import type { ExhaustedBudget } from "../plan/evictees";
import { workloadKey, type Shortfall, type WorkloadTimeout } from "../plan/workloads";
import type { DrainLimit } from "../reconcile/events";
import { count, someOf } from "./count";
import { describeShortfall, describeUnreadyPod } from "./obstacles";

const MAX_WORKLOADS = 10;

export function describeStranded(stranded: readonly Stranded[], stopsRoll: boolean): string {
  const total = stranded.reduce((sum, { pods }) => sum + pods.length, 0);
  const parts = stranded
    .slice(0, MAX_WORKLOADS)
    .map(({ pods, cause }) => `${someOf(pods)} (${describeCause(cause)})`);
  const more = stranded.length - MAX_WORKLOADS;
  if (more > 0) parts.push(`and those of ${count(more, "more workload")}`);
  const outcome = stopsRoll
    ? "The roll will wait for them for rollingUpdate.workloadTimeout, and then fail"
    : "They are evicted all the same, and stay Pending";
  return (
    `${count(total, "pod")} will have nowhere to go: ${parts.join("; ")}. ${outcome}. To keep ` +
    `them running, add room that suits them, or change what they ask for`
  );
}

export function describeCause(cause: StrandedCause): string {
  switch (cause.kind) {
    case "misfit":
      return `on a new node, ${cause.misfit.message}`;
    case "local volume":
      return "a local volume goes with its server";
    case "no node":
      return "no node is left that takes pods";
    case "not admitted":
      return "the nodes that are left have the wrong labels or taints";
    case "no room":
      return "the nodes that are left have too little room";
  }
}

export function describeExhaustedBudgets(
  budgets: readonly ExhaustedBudget[],
  limit: DrainLimit,
): string {
  const each = budgets.map(
    ({ budget, healthy, expected, pod }) =>
      `${budget} (${healthy} of ${expected} healthy, holds ${pod})`,
  );
  const subject = budgets.length === 1 ? "a budget allows" : `${budgets.length} budgets allow`;
  return (
    `${subject} no disruption: ${someOf(each)}. Unless that changes, ${blockedDrain(limit)}. ` +
    `Mend the pods that are not healthy, or add a replica that the budget can spare`
  );
}

export function describeUnsafePods(pods: readonly string[], limit: DrainLimit): string {
  return (
    `${count(pods.length, "pod")} ${pods.length === 1 ? "is" : "are"} annotated ` +
    `${Annotation.safeToEvict}: "false": ${someOf(pods)}. Unless such a pod finishes, ` +
    `${blockedDrain(limit)}. Remove the annotation, or delete the pod when its node is cordoned`
  );
}

function blockedDrain({ drainTimeoutMs, deleteAfterDrainTimeout, strategy }: DrainLimit): string {
  const verb = strategy === "rebuild" ? "stop" : "delete";
  const then = deleteAfterDrainTimeout ? `${verb} the server with the pod on it` : "fail";
  return `a drain will wait for ${formatDuration(drainTimeoutMs)}, and then ${then}`;
}

export function describeAbandoned(shortfall: Shortfall): string {
  return (
    `the pods of ${workloadKey(shortfall.workload)} have nowhere to go: ` +
    `${describeUnreadyPod(shortfall.pod)}. The deletion goes on without waiting for them`
  );
}

export function describeEvacuationTimeout({ shortfall, timeoutMs, kept }: WorkloadTimeout): string {
  return (
    `displaced pods did not come back within ${formatDuration(timeoutMs)}: ` +
    `${describeShortfall(shortfall)}, and ${describeUnreadyPod(shortfall.pod)}. The deletion ` +
    `stopped, and ${someOf(kept)} went back into service. Mend the workload or the nodes that it ` +
    `moves to, or set ${Variable.forceDelete}=true to delete without draining, then try again.`
  );
}
