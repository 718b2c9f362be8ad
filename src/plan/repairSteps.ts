// What is done to a dead node in place. None of it takes a pod from a live one, so it needs neither
// the budget nor the cluster's turn.

import type { Node } from "../model/kubernetes";
import type { GroupSettings } from "../model/types";
import { needsRestart } from "./localVolumes";
import { isFailedCanary, type Member } from "./members";
import { isReady, isUnreachable } from "./nodes";
import { hasDied } from "./outage";
import { isOutOfService, wasTakenOutOfService } from "./outOfService";
import { isPastRecall } from "./phases";
import { canBeReset } from "./reset";
import { goingMembers, type RolloutPlan } from "./rollout";
import { knowsItsCluster, type RunState } from "./runState";

export interface RepairStep {
  /** `taint` and `untaint` are about `node.kubernetes.io/out-of-service`. */
  readonly kind: "reset" | "power off" | "taint" | "untaint";
  readonly member: Member;
  readonly node: Node;
}

/** The members that a plan holds until it is known whether a reset helps. */
export const resettingMembers = ({ held }: RolloutPlan): Member[] =>
  held.filter(({ hold }) => hold === "reset").map(({ member }) => member);

/** The steps that can be taken now, at most one for each member. */
export function repairSteps(
  settings: GroupSettings,
  members: readonly Member[],
  plan: RolloutPlan,
  run: RunState,
): RepairStep[] {
  const concerned = members.filter(
    ({ node, phase }) =>
      node && !isPastRecall({ phase }) && (!isReady(node) || wasTakenOutOfService(node)),
  );
  if (concerned.length === 0) return [];

  const [going, resetting] = [goingMembers(plan), new Set(resettingMembers(plan))];
  // Its StatefulSets should not wait for as long as launches keep failing.
  const backingOff = plan.held
    .filter(({ hold }) => hold === "back-off")
    .map(({ member }) => member);
  const isPaused = settings.rollingUpdate.paused || run.paused;
  // Only a controller would be there to lift the taint from a node that stays.
  const isTended = settings.controller && settings.repairAfterMs !== undefined && !isPaused;

  const stepFor = (member: Member, node: Node): RepairStep["kind"] | undefined => {
    const { server } = member;
    if (isFailedCanary(member)) return undefined;
    const isOff = server.status === "off";
    if (wasTakenOutOfService(node) && (!isOff || isReady(node))) return "untaint";
    if (member.scalingDown || !knowsItsCluster(run)) return undefined;
    if (resetting.has(member)) return member.reset === "due" ? "reset" : undefined;
    if (isOff) {
      const staysOff = going.has(member) || (isTended && !needsRestart(member));
      return staysOff && hasDied(node) && !isOutOfService(node) ? "taint" : undefined;
    }
    if (!going.has(member) && !backingOff.includes(member)) return undefined;
    // A kubelet that still reports can end its pods, so its node is drained like any other.
    const isLost = member.reset === "failed" && isUnreachable(node);
    return isLost && canBeReset(server) && !member.outage ? "power off" : undefined;
  };
  return concerned.flatMap((member) => {
    const { node } = member;
    const kind = node && stepFor(member, node);
    return kind ? [{ kind, member, node }] : [];
  });
}
