import { formatDuration } from "../model/duration";
import type { Unfitness } from "../plan/availability";
import type { Blockage, DrainObstacle, JoinObstacle } from "../plan/obstacles";
import type { UnreadyPod } from "../plan/pods";
import { workloadKey, type Shortfall } from "../plan/workloads";
import type { DrainTimeout, JoinTimeout, Setback } from "../reconcile/failures";
import { count, someOf } from "./count";
import { describeBalancers, describeBudget, describeHooks } from "./drain";
import { describeReason } from "./reasons";
import { whatToCheck } from "./whereToLook";

export const ANOTHER_CLUSTER =
  "the kubeconfig is for another cluster than the one that its servers joined (the UID of kube-system differs)";

/** It completes "waiting for". */
export function describeDrainObstacle(obstacle: DrainObstacle): string {
  switch (obstacle.kind) {
    case "budget":
      return `the eviction of pod ${obstacle.pod}: ${describeBudget(obstacle)}`;
    case "refused":
      return `the API server ("${obstacle.answer}") to release pod ${obstacle.pod}`;
    case "must finish":
      return `pod ${obstacle.pod} to finish (it is annotated safe-to-evict: "false")`;
    case "terminating":
      return `pod ${obstacle.pod}${obstacle.others > 0 ? ` and ${obstacle.others} more` : ""} to stop`;
    case "volumes":
      return "its volumes to detach";
    case "hooks":
      return describeHooks(obstacle.hooks);
    case "load balancers":
      return `it to leave ${describeBalancers(obstacle.routes)}`;
    case "connections":
      return "its last connections from load balancers to end";
  }
}

export function describeDrainTimeout({ node, timeoutMs, obstacle }: DrainTimeout): string {
  return (
    `${node} did not drain within ${formatDuration(timeoutMs)}: it is still waiting for ` +
    `${describeDrainObstacle(obstacle)}.`
  );
}

/** How far a server got toward a node that takes pods. It holds for one that is deleted, too. */
export function describeJoinObstacle(obstacle: JoinObstacle): string {
  switch (obstacle.kind) {
    case "never started":
      return `it never started (its status is ${obstacle.status})`;
    case "no Node": {
      const check = whatToCheck(obstacle.bootstrap);
      return `it is running (${obstacle.address ?? "no address"}), but no Node has registered${check ? `. ${check}` : ""}`;
    }
    case "uninitialized":
      return (
        `its Node is still uninitialized, so no cloud controller has seen to it. Check the pods ` +
        `of Hetzner's cloud controller manager (with a private network it needs HCLOUD_NETWORK, ` +
        `and with IPv6 HCLOUD_INSTANCES_ADDRESS_FAMILY), ` +
        `or set cluster.externalCloudProvider to false`
      );
    case "unfit":
      return `its Node is Ready, but ${describeUnfitness(obstacle.unfit)}`;
    case "flapping":
      return "its Node has not stayed Ready for minReadyTime";
    case "died":
      return `its Node has gone down and is not Ready${obstacle.kubeletSays ? ` ("${obstacle.kubeletSays}")` : ""}`;
    case "not Ready":
      return (
        `its Node is not Ready${obstacle.kubeletSays ? ` ("${obstacle.kubeletSays}")` : ""}, most ` +
        `often for lack of a CNI. For a new cluster with no CNI yet, set skipAwait`
      );
  }
}

function describeUnfitness(unfit: Unfitness): string {
  switch (unfit.kind) {
    case "cordoned":
      return "something has cordoned it";
    case "condition":
      return `it has the condition ${unfit.condition}`;
    case "taint":
      return unfit.isStartupTaint
        ? `nothing has lifted its startup taint ${unfit.taint}`
        : `it has the taint ${unfit.taint}, which its predecessor lacks. If that is meant to stay, add it to taints`;
    case "DaemonSet":
      return (
        `the DaemonSet ${unfit.daemonSet}, which was Ready on its predecessor, is not on it: ` +
        describeUnreadyPod(unfit.pod)
      );
    case "CSI driver":
      return `the CSI driver ${unfit.driver}, which its predecessor had, has not registered on it`;
  }
}

export function describeUnreadyPod(unready: UnreadyPod | undefined): string {
  if (!unready) return "its controller has made no new pod";
  const { pod, state, says } = unready;
  return `pod ${pod} is ${state}${says ? ` ("${says}")` : ""}`;
}

export function describeShortfall({ workload, ready, wanted }: Shortfall): string {
  return `${workloadKey(workload)} has ${ready} of ${count(wanted, "pod")} Ready`;
}

export function describeSetback(setback: Setback): string {
  switch (setback.kind) {
    case "vanished":
      return "it has vanished";
    case "create failed":
      return `Hetzner accepted it, then failed to create it (${setback.code}: ${setback.detail})`;
    case "outdated":
      return `it needs replacing already (${setback.reasons.map(describeReason).join(", ")})`;
    case "join timeout":
      return `it ${describeJoinTimeout(setback)}`;
  }
}

/** It follows a server's name. */
export function describeJoinTimeout({ hasRelapsed, timeoutMs, obstacle }: JoinTimeout): string {
  const what = hasRelapsed ? "joined, and has then been out of service for" : "did not join within";
  return `${what} ${formatDuration(timeoutMs)}: ${describeJoinObstacle(obstacle)}`;
}

/** Why no step can be taken, and the way out. */
export function describeBlockage(blockage: Blockage): string {
  switch (blockage.kind) {
    case "foreign cluster":
      return (
        `${ANOTHER_CLUSTER}. No old server goes until a new one has joined, and there is no room ` +
        `for one. Use the right kubeconfig or, to move the group, delete any canary of an earlier ` +
        `try and allow a rollingUpdate.maxSurge and a maxSize that leave room.`
      );
    case "outage": {
      const { unhealthy, scope, total } = blockage.outage;
      return (
        `the roll is held: ${unhealthy} of the ${scope}'s ${total} nodes are down at once, so the ` +
        `cause is likely elsewhere (network, CNI, control plane), and their servers may still run ` +
        `pods. They were kept. Mend the cause or, to replace a server all the same, mark it with ` +
        `hcloud-nodegroup replace. Then run pulumi up again.`
      );
    }
    case "no room":
      return (
        `the roll has no room for a new server, because ${count(blockage.held, "server")} that ` +
        `should go cannot. Lift their delete protection, move their local volumes, unset ` +
        `rollingUpdate.paused or run hcloud-nodegroup resume, then run pulumi up again.`
      );
    case "too few Ready": {
      const { servers, floor, hasLocalVolume } = blockage;
      const giveUp = hasLocalVolume
        ? "give up its local volume with hcloud-nodegroup delete"
        : "mark it with hcloud-nodegroup replace";
      return (
        `the roll cannot go on: ${someOf(servers)} ` +
        `${servers.length === 1 ? "is" : "are"} not Ready, so retiring another node would leave ` +
        `fewer than ${floor} Ready. Every other server was kept. Mend the node, ` +
        `${giveUp}, or raise rollingUpdate.maxUnavailable, then run pulumi up again.`
      );
    }
  }
}
