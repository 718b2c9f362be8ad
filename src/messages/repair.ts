// The words for what is done to a dead node in place.

import { formatDuration } from "../model/duration";
import { TaintKey } from "../model/keys";
import type { ResetChange } from "../plan/changes";
import type { RepairEvent } from "../reconcile/groupEvents";
import { describeReason } from "./reasons";

export function describeReset({ server, reasons, isDue, timeoutMs }: ResetChange): string {
  const what = isDue ? `reset ${server}` : `wait for ${server} to come back`;
  const time = formatDuration(timeoutMs);
  return `${what}: ${reasons.map(describeReason).join(", ")}. It has ${isDue ? "" : "at most "}${time} to be Ready before it is due for replacement`;
}

export function describeRepairEvent(event: RepairEvent): string {
  switch (event.reason) {
    case "Reset":
      return `${event.wasOff ? "Powered its server on" : "Reset its server"}. It has ${formatDuration(event.timeoutMs)} to be Ready again`;
    case "ResetFailed":
      return `Hetzner did not confirm the reset of its server: ${event.answer}`;
    case "PoweringOff":
      return "Cutting its server's power, so that its pods and volumes can be freed";
    case "OutOfService":
      return `Its server is off or gone. Tainted it ${TaintKey.outOfService}, which frees its pods and volumes`;
    case "BackInService":
      return `Its server has been started. Lifted the taint ${TaintKey.outOfService}`;
  }
}
