// Each message says what failed, the evidence, the state left behind, and the way out.

import { formatDuration } from "../model/duration";
import { NodeGroupError } from "../model/errors";
import { Variable } from "../model/keys";
import {
  RolloutError,
  ServersKeptError,
  type Failure,
  type JoinTimeout,
  type Remains,
  type Shortage,
} from "../reconcile/failures";
import { describeOffer } from "../template/catalogue";
import { describeObjection } from "../template/fit";
import { describeNoUserData } from "./backOff";
import { describeEdit } from "./changes";
import { count, someOf } from "./count";
import { adviseOn, adviseOnHooks, describeHookTimeout, describeRetry } from "./drain";
import { describeEvacuationTimeout } from "./evictions";
import { describeKeptCanary, HOW_TO_KEEP } from "./failedCanary";
import {
  ANOTHER_CLUSTER,
  describeBlockage,
  describeDrainTimeout,
  describeJoinObstacle,
  describeJoinTimeout,
  describeSetback,
} from "./obstacles";
import { describeAnotherProject } from "./project";
import { describeRebuildFault, describeRebuiltNotJoined, WITHOUT_SPARE } from "./rebuildFailures";
import { whereToLook } from "./whereToLook";
import { describeHealthTimeout, describeStrandedPods, describeWorkloadTimeout } from "./workloads";

const STILL_CORDONED = "The node is still cordoned and its server was kept.";

/**
 * What to tell a person of an error. Undefined means that it was not foreseen, and is a bug. `retry`
 * is the way out of a drain's or a hook's timeout, for a host whose user has no args to change.
 */
export function describeError(error: unknown, retry?: string): string | undefined {
  if (error instanceof RolloutError) return describeFailure(error.failure, retry, error.remains);
  if (error instanceof NodeGroupError) return error.message;
  if (!(error instanceof ServersKeptError)) return undefined;
  const cause = describeError(error.cause, retry);
  const others = count(error.servers.length, "other server");
  return cause && `${cause} ${others} could not be deleted either: ${someOf(error.servers)}.`;
}

export function describeFailure(
  failure: Failure,
  retry?: string,
  { login, keptCanary }: Remains = {},
): string {
  const logs = ({ server, obstacle }: Pick<JoinTimeout, "server" | "obstacle">): string =>
    login ? `${whereToLook(server, obstacle, login)} ` : "";
  if ("isRebuilt" in failure && failure.isRebuilt)
    return describeRebuiltNotJoined(failure, logs(failure));
  switch (failure.code) {
    case "blocked":
      return describeBlockage(failure.blockage);
    case "not-up":
      return `${failure.server} has not joined: ${describeJoinObstacle(failure.obstacle)}. ${logs(failure)}The servers were kept.`;
    case "join-timeout":
      return (
        `${didNotJoin(failure)} The new servers were kept, so that you can look, and are billed. ` +
        `${logs(failure)}Fix the cause, then run pulumi up again.`
      );
    case "canary-failed": {
      const state = keptCanary
        ? `No other server was tried. ${describeKeptCanary(keptCanary)} ${logs(failure)}`
        : `It was removed, and no other server was tried. ${HOW_TO_KEEP} `;
      return `the canary ${didNotJoin(failure)} ${state}Fix or revert the change, then run pulumi up again.`;
    }
    case "canary-elsewhere":
      return (
        `${ANOTHER_CLUSTER}, and the canary ${failure.server} did not join it within ` +
        `${formatDuration(failure.timeoutMs)}. It may have joined theirs and have pods, so it was ` +
        `kept, as were the old servers. With the right kubeconfig, the next up drains it. If this ` +
        `is the right one, delete that server and fix its join: ` +
        `${describeJoinObstacle(failure.obstacle)}. ${logs(failure)}`.trimEnd()
      );
    case "successor-lost":
      return (
        `the new server ${didNotJoin(failure)} Its ` +
        `predecessor is gone, so it was kept, and the roll stopped. ${logs(failure)}Mend the ` +
        `node, mark it with hcloud-nodegroup replace, or revert the change, then run pulumi up again.`
      );
    case "workload-timeout":
      return describeWorkloadTimeout(failure, keptCanary);
    case "health-check-timeout":
      return describeHealthTimeout(failure, failure.kept, keptCanary);
    case "pods-stranded":
      return describeStrandedPods(failure.stranded, failure.kept, keptCanary);
    case "too-many-setbacks":
      return (
        `${failure.count} new servers have failed. The last was ${failure.server}: ` +
        `${describeSetback(failure.setback)}. Those that did not serve were removed, and the ` +
        `roll stopped. Run pulumi up again to resume it.` +
        (failure.setback.kind === "join timeout" ? ` ${HOW_TO_KEEP}` : "")
      );
    case "version-skew": {
      const { major, minor, patch } = failure.wanted;
      return (
        `cluster.kubernetesVersion ${major}.${minor}.${patch} is newer than the API server ` +
        `(${failure.apiServer}), which Kubernetes does not allow. Upgrade the control plane ` +
        `first. No server was created.`
      );
    }
    case "sold-out":
    case "order-refused":
      return describeSoldOut(failure);
    case "quota":
      return describeQuota(failure);
    case "not-attached":
      return (
        `the new server ${failure.server} could not join the ` +
        `${failure.subnet ? `subnet ${failure.subnet}` : "network"}: ${failure.answer}. It was ` +
        `removed, and no more were ordered. If the subnet is full, choose a larger one as ` +
        `cluster.subnet. Then run pulumi up again.`
      );
    case "drain-timeout":
      return (
        `${describeDrainTimeout(failure)} ${STILL_CORDONED} ${adviseOn(failure.obstacle)} ` +
        (retry ?? describeRetry(failure.deletingGroup))
      );
    case "hook-timeout":
      return (
        `${describeHookTimeout(failure)} ${STILL_CORDONED} ${adviseOnHooks(failure)} ` +
        (retry ?? describeRetry(failure.deletingGroup))
      );
    case "no-user-data":
      return describeNoUserData(failure);
    case "delete-protection":
      return (
        `${failure.server} has delete protection, so it was kept. Lift that with ` +
        `hcloud server disable-protection ${failure.server} delete rebuild, then try again.`
      );
    case "rebuild-protection":
      return (
        `${failure.server} has rebuild protection, so its disk was kept. Lift that with ` +
        `hcloud server disable-protection ${failure.server} delete rebuild, then try again.`
      );
    case "rebuild-failed":
      return describeRebuildFault(failure.server, failure.fault);
    case "edit-undone":
      return (
        `something keeps undoing this edit of the node ${failure.node}: ` +
        `${failure.changes.map(describeEdit).join(", ") || "its annotations"}. The run stopped ` +
        `there. Find the controller or the admission webhook, or drop the label or taint.`
      );
    case "another-project":
      return describeAnotherProject(failure);
    case "evacuation-timeout":
      return describeEvacuationTimeout(failure);
    case "another-cluster":
      return (
        `the kubeconfig now leads to another cluster than the one that its servers joined (the ` +
        `UID of kube-system differs), so they cannot be drained. They were kept. If that cluster ` +
        `is gone, set ${Variable.deleteUnreachable}=true.`
      );
    case "cluster-unreachable":
      return (
        `its nodes cannot be drained, because ${failure.error.message} The servers were kept. If ` +
        `the cluster is gone for good, set ${Variable.deleteUnreachable}=true.`
      );
    case "autoscaler-running":
      return (
        `the autoscaler ${failure.pod} still has the group as a pool, and would add servers that ` +
        `nothing deletes. The servers were kept. Remove the pool from it, then try again.`
      );
    case "never-empty":
      return (
        `Hetzner still lists servers with the label ${failure.selector} after ${failure.rounds} ` +
        `rounds of deleting. Stop whatever creates them, then try again.`
      );
  }
}

function didNotJoin(timeout: JoinTimeout): string {
  return `${timeout.server} ${describeJoinTimeout(timeout)}.`;
}

function describeSoldOut(failure: Failure & { code: "sold-out" | "order-refused" }): string {
  const { code, purpose, shortages, pinned } = failure;
  const tried = shortages.map(describeShortage);
  const bond = failure.isSpread ? "a volume or a pod's selector" : "a volume";
  const tie = pinned ? `, and ${bond} ties the node to ${pinned}` : "";
  const state =
    purpose === "refill"
      ? "One node was removed to make room, and the next up makes that good"
      : "The old servers stay";
  const [what, advice] =
    code === "sold-out"
      ? [`cannot supply ${tried.join(", nor ") || "any"}`, "Add"]
      : [
          `refused ${tried.join(", and ")}`,
          "Correct what the answer names. If that is the type or the location, add",
        ];
  if (failure.isSpare) {
    return (
      `no spare server could be created: Hetzner ${what}${tie}. The servers that are left were ` +
      `not touched. ${WITHOUT_SPARE}. Or add fallbacks, or try again later.`
    );
  }
  return (
    `no server could be created: Hetzner ${what}${tie}. ${state}. ` +
    `${advice} fallbacks, choose another type or image, or try again later.`
  );
}

export function describeShortage({ offer, objection, answer }: Shortage): string {
  const evidence = [objection && describeObjection(objection), answer].filter(Boolean);
  return `${describeOffer(offer)} (${evidence.join("; ")})`;
}

function describeQuota({ purpose, refusal, isSpare }: Failure & { code: "quota" }): string {
  if (isSpare) {
    return (
      `the project's quota has no room for a spare server, so the servers that are left were not ` +
      `touched. ${WITHOUT_SPARE}. Or ask Hetzner for a higher limit. ${refusal.message}`
    );
  }
  return purpose === "surge"
    ? `the project's quota has no room for a surge, so the old nodes stay. Set ` +
        `rollingUpdate.maxUnavailable to 1 to delete before creating, or ask Hetzner for a higher ` +
        `limit. ${refusal.message}`
    : `the project's quota has no room for another server. The others were kept. Ask Hetzner for ` +
        `a higher limit. ${refusal.message}`;
}
