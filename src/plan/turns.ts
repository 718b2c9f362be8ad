// What a run may do without the cluster's turn.

import { hasBegun } from "./holds";
import type { Member } from "./members";
import { isUnreachable } from "./nodes";
import type { RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import type { Step } from "./steps";

/** Whether a step takes a live node out of its group, or begins the replacement of one. */
export function needsTurn(step: Step, members: readonly Member[]): boolean {
  if (step.kind !== "launch") return !isUnreachable(step.member.node);
  if (step.purpose !== "surge") return false;
  return !isUnreachable(
    members.find(({ server }) => server.id === step.predecessor?.serverId)?.node,
  );
}

/** Whether a step begins a replacement that none of those under way depends on. */
export function beginsAnother(step: Step, { replace }: RolloutPlan, run: RunState): boolean {
  if (step.kind === "launch" && run.needsRoom) return false;
  const id = step.kind === "launch" ? step.predecessor?.serverId : step.member.server.id;
  return replace.some((slot) => slot.outdated.server.id === id && !hasBegun(slot, run));
}

/** This run has emptied it, and still watches what has come of that. */
export const isWatched = ({ phase }: Member): boolean =>
  phase === "verifying" || phase === "soaking";
