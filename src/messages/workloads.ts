import { formatDuration } from "../model/duration";
import type { WorkloadTimeout } from "../plan/workloads";
import { someOf } from "./count";
import { describeShortfall, describeUnreadyPod } from "./obstacles";

export function describeWorkloadTimeout(failure: WorkloadTimeout): string {
  const { shortfall, timeoutMs, kept } = failure;
  const state =
    kept.length > 0
      ? `The roll was called off: ${someOf(kept)} went back into service, and new servers that ` +
        `stood beside an old one were removed`
      : "Their old node had to go first, and is gone. No further node was drained";
  return (
    `displaced pods did not come back within ${formatDuration(timeoutMs)}: ` +
    `${describeShortfall(shortfall)}, and ${describeUnreadyPod(shortfall.pod)}. ${state}. Fix or ` +
    `revert the change, or raise rollingUpdate.workloadTimeout, then run pulumi up again.`
  );
}
