// The messages of Kubernetes Events. kubectl shows each beside its object and its reason.

import { formatDuration } from "../model/duration";
import { ACTIONS, type RolloutHistory } from "../model/rolloutStatus";
import type { Departure } from "../plan/departures";
import type { RemovalReason } from "../plan/reasons";
import type { Warning } from "../reconcile/events";
import { evidenceOf } from "../reconcile/evidence";
import type { GroupEvent } from "../reconcile/groupEvents";
import { describeBackingOff } from "./backOff";
import { describeHookTimeout } from "./drain";
import { describeError } from "./failures";
import { describeDrainObstacle, describeDrainTimeout, describeJoinObstacle } from "./obstacles";
import { describeReason } from "./reasons";
import { describeRepairEvent } from "./repair";
import { describeWarning } from "./warnings";

export function describeEvent(event: GroupEvent): string {
  switch (event.reason) {
    case "Launched": {
      const { server, why, isCanary } = event;
      const offer = [server.server_type?.name, server.location?.name].filter(Boolean).join(" in ");
      return `Created server ${server.id} (${offer})${isCanary ? " as the canary" : ""}: ${describeReason(why)}`;
    }
    case "Adopted":
      return `Adopted its server: ${describeReason(event.why)}`;
    case "Joining":
      return "Its Node has registered, and cannot take pods yet";
    case "Available":
      return "Its Node is Ready, and counts toward the group's capacity";
    case "Unavailable":
      return "It is not Ready or cannot take pods, so it does not count toward the group's capacity";
    case "Overdue":
      return `Not Ready for ${formatDuration(event.timeoutMs)}: ${describeJoinObstacle(event.obstacle)}`;
    case "Reset":
    case "ResetFailed":
    case "PoweringOff":
    case "OutOfService":
    case "BackInService":
      return describeRepairEvent(event);
    case "RepairStopped":
      return describeWarning({ kind: "repair stopped", outage: event.outage });
    case "Retiring":
      return describeDeparture(event.departure);
    case "Draining":
      return "Cordoned it, and evicting its pods";
    case "Blocked":
    case "Waiting":
      return `Waiting for ${describeDrainObstacle(event.obstacle)}`;
    case "Verifying":
      return "Its drain has ended. Verifying that its pods are Ready elsewhere, and any health checks";
    case "Soaking":
      return `Keeping it cordoned for the soakTime of ${formatDuration(event.soakTimeMs)}, in case it is needed again`;
    case "Drained":
      return `It is drained, and its server can ${event.keepsServer ? "be rebuilt" : "go"}`;
    case "CalledOff":
      return event.isPaused
        ? "It stays for now, because the group is paused"
        : "Its removal was called off, and it stays in the group";
    case "ShuttingDown":
      return "Shutting its server down";
    case "Rebuilding":
      return "Asking Hetzner to wipe its server's disk and install it again";
    case "Rebuilt":
      return `Rebuilt server ${event.server.id}, which is to join as a new Node`;
    case "Deleted":
      return `Deleted server ${event.server.id}`;
    case "Gone":
      return `Something else has deleted server ${event.server.id}, or taken it out of the group`;
    case "GaveUp":
      return describeWarning(event.warning);
    case "WaitCutShort":
      return describeCutShort(event.warning);
    case "Failed":
    case "RunFailed":
      return `${evidenceOf(event.error).code}: ${describeError(event.error) ?? "see the output of the run"}`;
    case "RollingBack":
      return "The new servers do not serve. Putting the old nodes that are left back in service";
    case "RunFinished":
      return `Servers: ${describeTally(event.history, event.left)}`;
    case "BackingOff":
      return describeBackingOff(event);
    case "Paused":
      return `Paused until hcloud-nodegroup resume${event.note ? `: ${event.note}` : ""}`;
    case "Resumed":
      return "The pause was lifted";
    case "GroupDeleted":
      return "Deleted the group and all of its servers";
  }
}

function describeDeparture(departure: Departure): string {
  const because = (reasons: readonly RemovalReason[]): string =>
    reasons.map(describeReason).join(", ");
  switch (departure.kind) {
    case "replacement": {
      const { successor, reasons } = departure;
      const how = successor ? `with ${successor}` : "before its successor exists";
      return `Replacing it ${how}: ${because(reasons)}`;
    }
    case "rebuild":
      return `Rebuilding it in place: ${because(departure.reasons)}`;
    case "removal":
      return `Removing it: ${because(departure.reasons)}`;
    case "rollback":
      return "Removing it: the roll is being rolled back";
    case "kept canary":
      return "Taking it out of service: it is a failed canary, and is kept until the next pulumi up";
    case "group deletion":
      return "Removing it: its group is being deleted";
    case "request":
      return "Removing it, as hcloud-nodegroup delete asks";
  }
}

/** `delete --force` cuts a wait short too, so this names no arg. */
function describeCutShort(warning: Warning): string {
  const goesOn = "Going on all the same.";
  if (warning.kind === "drain cut short") return `${describeDrainTimeout(warning)} ${goesOn}`;
  if (warning.kind === "drain" && warning.problem === "hook overruled") {
    return `${describeHookTimeout(warning)} ${goesOn}`;
  }
  return describeWarning(warning);
}

export function describeTally({ done }: RolloutHistory, left: number): string {
  const tallies = ACTIONS.map(
    (action) => [done.filter((each) => each.action === action).length, action] as const,
  );
  return [...tallies, [left, "left for later"] as const]
    .flatMap(([servers, what]) => (servers > 0 ? `${servers} ${what}` : []))
    .join(", ");
}
