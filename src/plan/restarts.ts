// An earlier run has told a server to shut down, and this one finds that its disk is to stay.

import { wasToldToStop } from "./assess";
import { rolesIn } from "./edits";
import { needsRestart } from "./localVolumes";
import type { Member } from "./members";
import { isStopped } from "./phases";
import type { RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import { lacksProof } from "./wipes";

/**
 * Hetzner shows a server as running until it is off, so a shutdown that is under way looks like one
 * that was never sent. These must not get pods, nor pass for dead, until time has told which it is.
 */
export function mayYetStop(members: readonly Member[], plan: RolloutPlan, run: RunState): Member[] {
  const told = members.filter(
    ({ node, server, phase }) =>
      wasToldToStop(node) &&
      (phase === "waitingToDrain" || (phase === "stopping" && server.status === "stopping")),
  );
  if (told.length === 0) return [];
  const roleOf = rolesIn(plan, false);
  const spared = [...withoutProof(plan, run), ...protectedFromRebuild(plan)];
  return told.filter(
    (member) => !roleOf(member).going || spared.includes(member) || needsRestart(member),
  );
}

/** The stopped servers that are started again, since their disks may well be intact. */
export function toRestart(members: readonly Member[], plan: RolloutPlan, run: RunState): Member[] {
  const held = [...members.filter(needsRestart), ...protectedFromRebuild(plan)].filter(
    ({ server }) => server.status !== "running",
  );
  // A request for a rebuild that has got no answer may yet arrive, and must find its server off.
  return [...held, ...withoutProof(plan, run)].filter(
    (member) => isStopped(member) && !(member.isUnattended && run.windingDown),
  );
}

const withoutProof = (plan: RolloutPlan, run: RunState): Member[] =>
  plan.replace.filter((slot) => lacksProof(slot, plan, run)).map(({ outdated }) => outdated);

const protectedFromRebuild = ({ held }: RolloutPlan): Member[] =>
  held.filter(({ hold }) => hold === "rebuild protection").map(({ member }) => member);
