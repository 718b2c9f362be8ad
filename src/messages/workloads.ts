import type { Stranded } from "../explain/stranded";
import { formatDuration } from "../model/duration";
import type { HealthTimeout } from "../plan/verification";
import { workloadKey, type WorkloadTimeout } from "../plan/workloads";
import type { KeptCanary } from "../reconcile/failures";
import { someOf } from "./count";
import { describeCause } from "./evictions";
import { describeKeptCanary } from "./failedCanary";
import { describeFailedCheck } from "./healthChecks";
import { describeShortfall, describeUnreadyPod } from "./obstacles";

type Kept = WorkloadTimeout["kept"];

const REGARDLESS =
  'To roll whether or not pods come back, set rollingUpdate.workloadTimeout to "0s".';

export function describeWorkloadTimeout(failure: WorkloadTimeout, canary?: KeptCanary): string {
  const { shortfall, timeoutMs, kept, duringSoak } = failure;
  const time = formatDuration(timeoutMs);
  const what = duringSoak
    ? `failed for ${time} during soakTime`
    : `did not come back within ${time}`;
  const regardless = shortfall.pod?.state === "unschedulable" ? ` ${REGARDLESS}` : "";
  return (
    `displaced pods ${what}: ${describeShortfall(shortfall)}, and ` +
    `${describeUnreadyPod(shortfall.pod)}. ${stateLeft(kept, canary)} ${wayOut(duringSoak)}${regardless}`
  );
}

export function describeStrandedPods(
  { workload, cause }: Stranded,
  kept: Kept,
  canary?: KeptCanary,
): string {
  return (
    `displaced pods found room only on other old nodes: ${workloadKey(workload)} would have ` +
    `nowhere to run after the roll, since ${describeCause(cause)}. ${stateLeft(kept, canary)} Change what ` +
    `the pods ask for, add room that suits them or revert the change, then run pulumi up again. ` +
    REGARDLESS
  );
}

export function describeHealthTimeout(
  timeout: HealthTimeout,
  kept: Kept,
  canary?: KeptCanary,
): string {
  const { failed, timeoutMs, duringSoak } = timeout;
  const time = formatDuration(timeoutMs);
  const what = duringSoak ? `failed for ${time} during soakTime` : `did not hold within ${time}`;
  return `a health check ${what}: ${describeFailedCheck(failed)}. ${stateLeft(kept, canary)} ${wayOut(duringSoak)}`;
}

function stateLeft(kept: Kept, canary: KeptCanary | undefined): string {
  if (canary) {
    const back = kept.length > 0 ? `: ${someOf(kept)} went back into service` : "";
    return `The roll was called off${back}. ${describeKeptCanary(canary)}`;
  }
  return kept.length > 0
    ? `The roll was called off: ${someOf(kept)} went back into service, and new servers that stood beside an old one were removed.`
    : "No further node was drained, and the servers that were replaced before stay replaced.";
}

function wayOut(duringSoak = false): string {
  const orWait = duringSoak
    ? " or revert the change"
    : ", revert the change or raise rollingUpdate.workloadTimeout";
  return `Fix the cause${orWait}, then run pulumi up again.`;
}
