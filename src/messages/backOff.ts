// What a controller holds off, and what an `up` or a destroy does about one.

import type { BackOffScope } from "../model/backOff";
import { formatDuration } from "../model/duration";
import type { Change } from "../plan/changes";
import type { Failure, UserDataFault } from "../reconcile/failures";
import type { GroupEvent } from "../reconcile/groupEvents";
import { count } from "./count";

export const FOR_CONTROLLER: Readonly<
  Record<(Change & { kind: "for controller" })["task"], string>
> = {
  "update record":
    "update the group's record, which is older than its servers, so that the controller serves it again",
  "store user data": "store the user data for the controller",
  "end back-off": "end the controller's back-off",
  "call off deletion": "call off the group's deletion, so that the controller serves it again",
};

export const MAY_NOT_KEEP_USER_DATA =
  "the kubeconfig's user may not get, create, update or delete the Secret kube-system/<group id>.user-data, " +
  "from which the controller launches servers. It was left as it is. Grant those rights on secrets in kube-system";

export function describeUntoldController(waitMs: number): string {
  const precaution =
    waitMs > 0
      ? ` The servers are labelled and shut down ${formatDuration(waitMs)} before they are deleted, ` +
        `so that one that still runs does not replace them.`
      : "";
  return (
    `the group has a controller, which cannot be stopped while its cluster is out of reach.` +
    `${precaution} If the cluster may be alive, check afterwards that no server has come back`
  );
}

const HELD_OFF: Readonly<Record<BackOffScope, string>> = {
  launches: "Launching no server",
  replacements: "Making no planned replacement",
};

export function describeBackingOff(event: GroupEvent & { reason: "BackingOff" }): string {
  const { scope, backOff, waitMs } = event;
  return (
    `${HELD_OFF[scope]} for ${formatDuration(waitMs)}, after ${count(backOff.attempts, "attempt")} ` +
    `in vain: ${backOff.failure.code}. A pulumi up that succeeds ends the wait`
  );
}

const USER_DATA_FAULTS: Readonly<Record<UserDataFault, string>> = {
  missing: "is missing",
  stale: "belongs to another template than the accepted one",
  forbidden: "may not be read",
};

export function describeNoUserData({ groupId, fault }: Failure & { code: "no-user-data" }): string {
  const wayOut =
    fault === "forbidden" ? "Grant the right to get it." : "Run pulumi up, which stores it.";
  return (
    `no server can be launched, because the Secret kube-system/${groupId}.user-data ` +
    `${USER_DATA_FAULTS[fault]}. No node was taken away to be replaced. ${wayOut}`
  );
}
