// Why a rebuild has failed, what has become of the server, and the way out.

import { formatDuration } from "../model/duration";
import type { Bootstrap } from "../model/types";
import type { JoinTimeout, RebuildFault, RebuildSetback } from "../reconcile/failures";
import { describeObjection } from "../template/fit";
import { describeJoinTimeout } from "./obstacles";
import { describeReason } from "./reasons";

const AGAIN = "run pulumi up again";

export const WITHOUT_SPARE =
  "Set rollingUpdate.maxSurge: 0 and maxUnavailable: 1 to rebuild without one, a node short meanwhile";

export function describeRebuildFault(server: string, fault: RebuildFault): string {
  const failed = `${server} could not be rebuilt`;
  switch (fault.kind) {
    case "image":
      return (
        `${failed}: ${describeObjection(fault.objection)}. Its disk was not touched. Choose ` +
        `another image, then ${AGAIN}.`
      );
    case "stays on":
      return (
        `${failed}: it did not switch off, even when its power was cut. Its disk was not ` +
        `touched. See its actions in Hetzner's console, then ${AGAIN}.`
      );
    case "Node stays":
      return (
        `${failed}: its Node ${fault.node} is still there ${formatDuration(fault.timeoutMs)} after ` +
        `its deletion, and the next install would take it over. The server is off, and its disk ` +
        `was not touched. See to the Node's finalizers, then ${AGAIN}.`
      );
    case "refused":
      return (
        `${failed}: Hetzner refused (${fault.answer}). Its disk was not touched, and it was ` +
        `started again. Correct what the answer names, then ${AGAIN}.`
      );
    case "unanswered":
      return (
        `${failed}: Hetzner did not take the request (${fault.answer}). The server is drained, ` +
        `and was left off. The next pulumi up finds out whether its disk was wiped, and goes on from there.`
      );
    case "unfinished":
      return (
        `the rebuild of ${server} is still running at Hetzner after ` +
        `${formatDuration(fault.timeoutMs)}. The server was kept. See its actions in Hetzner's ` +
        `console, then ${AGAIN}, which waits for that rebuild.`
      );
    case "action failed":
      return (
        `${failed}: Hetzner accepted the request twice, and failed each time (${fault.answer}). ` +
        `The server was kept, and its disk may be wiped. Try again with pulumi up, or give the ` +
        `server up with hcloud-nodegroup delete.`
      );
    case "still outdated":
      return (
        `${server} has been shut down for a rebuild ${fault.attempts} times in this run, and is due again ` +
        `(${fault.reasons.map(describeReason).join(", ")}). It was kept as it is. Find what ` +
        `outdates it, then ${AGAIN}.`
      );
  }
}

export function describeRebuiltNotJoined(timeout: JoinTimeout, logs: string): string {
  return (
    `the rebuilt server ${timeout.server} ${describeJoinTimeout(timeout)}. It was kept, so that ` +
    `you can look, and the roll stopped. ${logs}Fix or revert the change, then ${AGAIN}, which rebuilds it once more.`
  );
}

export function describeRepeatedRebuild(server: string, setback: RebuildSetback): string {
  const why =
    setback.kind === "action failed"
      ? `Hetzner accepted its rebuild, then failed (${setback.answer})`
      : `it ${describeJoinTimeout(setback)}`;
  return `rebuilding ${server} once more: ${why}`;
}

export const describeKeptPasswords = (kind: Bootstrap["kind"]): string =>
  `the kubeconfig's user may not delete secrets in kube-system, so a rebuilt server cannot join ` +
  `if ${kind} leaves the Secret <node>.node-password.${kind} behind. Grant that right`;
