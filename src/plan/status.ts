// Where a run stands when it has no step to take.

import type { GroupSettings } from "../model/types";
import { count } from "./describe";
import { whyNotReady } from "./launch";
import type { Member } from "./members";
import { slotsOf, spareMembers, stillToJoin, type Roll } from "./rollout";
import { membersOf } from "./slots";
import type { Pace } from "./steps";

export const ANOTHER_CLUSTER =
  "the kubeconfig is for another cluster than the one that its servers joined (the UID of kube-system differs)";

export type Standing = "finished" | "waiting" | "blocked";

export function standing(roll: Roll, pace: Pace, { skipAwait }: GroupSettings): Standing {
  const slots = slotsOf(roll);
  const unsettled = slots.flatMap(membersOf).filter(({ inFlux }) => inFlux);
  const toFill = roll.missing > 0 || roll.replace.length > 0 || slots.some(({ debt }) => debt);
  if (pace.onlyProve && (pace.proven || !toFill)) return "finished";
  if (toFill || spareMembers(roll, () => false).length > 0) {
    return unsettled.length > 0 ? "waiting" : "blocked";
  }
  return stillToJoin(roll, skipAwait).length > 0 ? "waiting" : "finished";
}

/** Why no step can be taken, and the way out. */
export function whyBlocked(roll: Roll, pace: Pace): string {
  if (pace.foreignCluster && !pace.proven) {
    return (
      `${ANOTHER_CLUSTER}. No old server goes until a new one has joined, and there is no room for ` +
      `one. Use the right kubeconfig or, to move the group, delete any canary of an earlier try and ` +
      `allow a rollingUpdate.maxSurge and a maxSize that leave room.`
    );
  }
  const members = slotsOf(roll).flatMap(membersOf);
  const down = members.filter(({ ready }) => !ready).map(({ server }) => server.name);
  if (down.length === 0) {
    return (
      `the roll has no room for a new server, because ${count(roll.held.length, "server")} that ` +
      `should go cannot. Lift their delete protection or unset rollingUpdate.paused, then run ` +
      `pulumi up again.`
    );
  }
  return (
    `the roll cannot go on: ${down.slice(0, 10).join(", ")} ${down.length === 1 ? "is" : "are"} ` +
    `not Ready, so retiring another node would leave fewer than ` +
    `${roll.target - roll.maxUnavailable} Ready. Every other server was kept. Mend the node, mark ` +
    `it with hcloud-nodegroup replace, or raise rollingUpdate.maxUnavailable, then run pulumi up again.`
  );
}

/** Why a new group is not up yet, although there is nothing left to create or to wait for. */
export function whyNotUp(members: readonly Member[], settings: GroupSettings): string | undefined {
  const down = members.filter(({ ready }) => !ready);
  const [first] = down;
  if (settings.skipAwait || !first || members.length - down.length >= settings.minSize) {
    return undefined;
  }
  return `${first.server.name} has not joined: ${whyNotReady(first, settings)}. The servers were kept.`;
}
