import { poolSelector } from "../model/pools";
import { REPAIRABLE_SHARE } from "../plan/outage";
import type { Warning } from "../reconcile/events";
import { describeUntoldController, MAY_NOT_KEEP_USER_DATA } from "./backOff";
import { describePassedOver, describeUnmovable } from "./balance";
import { describeUnavailableController } from "./installedController";
import { describeDrainWarning, lastStep } from "./drain";
import { describeUnguardedCanary } from "./failedCanary";
import { describeShortage } from "./failures";
import { describeUnknownKind } from "./healthChecks";
import {
  describeAbandoned,
  describeExhaustedBudgets,
  describeStranded,
  describeUnsafePods,
} from "./evictions";
import { describeHeldData, describeLostData, describeMissingRight } from "./localVolumes";
import { describeBlockage, describeDrainTimeout, describeSetback } from "./obstacles";
import {
  describeDeadNodes,
  describeDeselected,
  describeRename,
  describeThrowaway,
  describeUntriedToken,
} from "./previewWarnings";
import { describePausedServers, describeUnaccepted } from "./pause";
import { describeSelectorGap } from "./selectorGaps";
import { describeKeptPasswords, describeRepeatedRebuild } from "./rebuildFailures";
import {
  describeCannotRebuild,
  describeCostlyReplacements,
  describeNoSpare,
} from "./rebuildPreview";
import { describeSkew } from "./versionSkew";

export function describeWarning(warning: Warning): string {
  switch (warning.kind) {
    case "gave up":
      return `giving up on ${warning.server}: ${describeSetback(warning.setback)}`;
    case "rebuild repeated":
      return describeRepeatedRebuild(warning.server, warning.setback);
    case "drain cut short":
      return `${describeDrainTimeout(warning)} ${lastStep(warning.strategy)} it, as deleteAfterDrainTimeout asks.`;
    case "drain":
      return describeDrainWarning(warning);
    case "order refused":
      return `a fallback is used, because Hetzner refused ${describeShortage(warning.shortage)}`;
    case "location passed over":
      return describePassedOver(warning);
    case "cannot move":
      return describeUnmovable(warning.servers);
    case "volume left behind":
      return `a deleted node had a volume in ${warning.location}, which its successor cannot attach`;
    case "local volumes held":
      return describeHeldData(warning);
    case "local volumes lost":
      return describeLostData(warning);
    case "restarting for local volumes":
      return `starting ${warning.server} again: an earlier run shut it down, but it has a local volume`;
    case "may not list":
      return describeMissingRight(warning.resource);
    case "may not get csinodes":
      return (
        "the kubeconfig's user may not get csinodes, so a new node counts before its CSI drivers " +
        "have registered. Grant that right"
      );
    case "may not get workload":
      return (
        `the kubeconfig's user may not get ${warning.resource}, so ${warning.workload} is judged ` +
        `by its pods alone, and one that its controller fails to create is not missed. Grant that right`
      );
    case "paused":
      return describePausedServers(warning);
    case "template not accepted":
      return describeUnaccepted(warning.groupId);
    case "template untried":
      return "the new template was not tried, because the group is full and has no surge to spare";
    case "deleting undrained":
      return `deleting the servers of ${warning.groupId} undrained: ${warning.error.message}`;
    case "repair stopped": {
      const { unhealthy, scope, total } = warning.outage;
      return (
        `repair is stopped: ${unhealthy} of the ${scope}'s ${total} nodes are not Ready, more ` +
        `than ${REPAIRABLE_SHARE * 100}%, so the cause is likely elsewhere (network, CNI, control ` +
        `plane). To replace one all the same, run hcloud-nodegroup replace <server>`
      );
    }
    case "nodes down":
      return describeDeadNodes(warning);
    case "controller unavailable":
      return describeUnavailableController(warning);
    case "costly replacement":
      return describeCostlyReplacements(warning);
    case "no spare":
      return describeNoSpare(warning.shortages);
    case "cannot rebuild":
      return describeCannotRebuild(warning.servers, warning.objection);
    case "throwaway":
      return describeThrowaway(warning);
    case "join token untried":
      return describeUntriedToken(warning.hasMembers);
    case "label selected":
      return describeDeselected(warning);
    case "daemon sets not previewed":
      return (
        "the kubeconfig's user may not list daemonsets, so the preview cannot say whether the node " +
        "affinity of one needs a label that changes. Grant that right in all namespaces"
      );
    case "renamed without alias":
      return describeRename(warning);
    case "unknown kind":
      return describeUnknownKind(warning.check);
    case "may not create events":
      return (
        "the kubeconfig's user may not create events in kube-system, so kubectl describe node " +
        "will not show what was done. Nothing else is affected. Grant that right"
      );
    case "may not create nodes":
      return describeUnguardedCanary(warning.server);
    case "may not delete pods": {
      const effect = warning.isForRebuild
        ? "each rebuild waits until the cluster has collected the pods of the deleted Node"
        : "a budget can hold up a rollback for pods that are not even Ready";
      return `the kubeconfig's user may not delete pods, so ${effect}. Grant that right`;
    }
    case "may not delete node passwords":
      return describeKeptPasswords(warning.bootstrapKind);
    case "may not get pause":
      return (
        "the kubeconfig's user may not get the ConfigMap kube-system/<group id>.pause, so " +
        "hcloud-nodegroup pause cannot hold this group. Grant that right"
      );
    case "may not keep user data":
      return MAY_NOT_KEEP_USER_DATA;
    case "controller not told":
      return describeUntoldController(warning.waitMs);
    case "may not write status":
      return (
        "the kubeconfig's user may not create and update the ConfigMap kube-system/<group id>.rollout, " +
        "so hcloud-nodegroup status cannot show this roll, and lastRollout may miss what an " +
        "interrupted run did. Grant those rights on configmaps in kube-system"
      );
    case "nowhere to go":
      return describeStranded(warning.stranded, warning.stopsRoll);
    case "found nowhere to go":
      return describeAbandoned(warning.shortfall);
    case "budgets exhausted":
      return describeExhaustedBudgets(warning.budgets, warning);
    case "not safe to evict":
      return describeUnsafePods(warning.pods, warning);
    case "budgets not previewed":
      return (
        "the kubeconfig's user may not list poddisruptionbudgets, so the preview cannot say " +
        "whether one will block a drain. Grant that right in all namespaces"
      );
    case "version skew":
    case "node version skew":
      return describeSkew(warning);
    case "pools not selected":
      return describeSelectorGap(warning);
    case "namesake":
      return (
        `the group ${warning.groupId} has servers with this cluster and name. If its stack is ` +
        `lost, take them over with adopt: "${poolSelector(warning.poolIds)}". Otherwise they are ` +
        `left alone`
      );
    case "no SSH key": {
      const effect = warning.hasSudo
        ? ", and sets it expired, which makes sudo fail in cloudInit and other user data"
        : "";
      return (
        `cluster.sshKeys names no key, so Hetzner mails a root password for each new server` +
        `${effect}. Add a key: that replaces no server`
      );
    }
    case "nothing to adopt":
      return "adopt matches no server, so the group starts with new ones. Check the selector";
    case "deadlock":
      return `as things stand, pulumi up will fail with this: ${describeBlockage(warning.blockage)}`;
  }
}
