import { formatDuration } from "../model/duration";
import type { HealthTimeout } from "../plan/verification";
import type { WorkloadTimeout } from "../plan/workloads";
import { someOf } from "./count";
import { describeFailedCheck } from "./healthChecks";
import { describeShortfall, describeUnreadyPod } from "./obstacles";

const SUCCESSORS_REMOVED = "new servers that stood beside an old one were removed";

export function describeWorkloadTimeout(failure: WorkloadTimeout): string {
  const { shortfall, timeoutMs, kept, duringSoak } = failure;
  const time = formatDuration(timeoutMs);
  const what = duringSoak
    ? `failed for ${time} during soakTime`
    : `did not come back within ${time}`;
  const state =
    kept.length > 0
      ? `The roll was called off: ${someOf(kept)} went back into service, and ${SUCCESSORS_REMOVED}`
      : "Their old node is gone already. No further node was drained";
  return (
    `displaced pods ${what}: ${describeShortfall(shortfall)}, and ` +
    `${describeUnreadyPod(shortfall.pod)}. ${state}. ${wayOut(duringSoak)}`
  );
}

export function describeHealthTimeout({ failed, timeoutMs, duringSoak }: HealthTimeout): string {
  const time = formatDuration(timeoutMs);
  const what = duringSoak ? `failed for ${time} during soakTime` : `did not hold within ${time}`;
  return (
    `a health check ${what}: ${describeFailedCheck(failed)}. The roll was called off: drained ` +
    `nodes went back into service, and ${SUCCESSORS_REMOVED}. ${wayOut(duringSoak)}`
  );
}

function wayOut(duringSoak = false): string {
  const orWait = duringSoak
    ? " or revert the change"
    : ", revert the change or raise rollingUpdate.workloadTimeout";
  return `Fix the cause${orWait}, then run pulumi up again.`;
}
