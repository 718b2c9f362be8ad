// Where a run stands when it has no step to take.

import type { GroupSettings } from "../model/types";
import { hasLocalVolumes, isFailedCanary, type Member } from "./members";
import type { Blockage } from "./obstacles";
import { isPending } from "./phases";
import { resettingMembers } from "./repairSteps";
import {
  heldCanaries,
  outageIn,
  slotsOf,
  stillToJoin,
  unneededMembers,
  type RolloutPlan,
} from "./rollout";
import { knowsItsCluster, type RunState } from "./runState";
import { isAwayForRebuild, membersOf, type Slot } from "./slots";

export type Standing = "finished" | "waiting" | "blocked";

export function standing(plan: RolloutPlan, run: RunState, skipAwait: boolean): Standing {
  const slots = slotsOf(plan);
  const needsServers =
    plan.replace.length > 0 ||
    outageIn(plan) !== undefined ||
    (!plan.cannotLaunch && (plan.missing > 0 || slots.some(isOwed)));
  if (run.mode !== "rollout" && (run.canaryPassed || !needsServers)) return "finished";
  if (resettingMembers(plan).length > 0) return "waiting";
  if (needsServers || unneededMembers(plan).length > 0) {
    return slots.flatMap(membersOf).some(isPending) ? "waiting" : "blocked";
  }
  return stillToJoin(plan, skipAwait).length > 0 ? "waiting" : "finished";
}

const isOwed = ({ pendingReplacement, upToDate }: Slot): boolean =>
  pendingReplacement !== undefined || isAwayForRebuild(upToDate);

/** Why no step can be taken. */
export function findBlockage(plan: RolloutPlan, run: RunState): Blockage {
  if (!knowsItsCluster(run)) return { kind: "foreign cluster" };
  const outage = outageIn(plan);
  if (outage) return { kind: "outage", outage };
  const down = slotsOf(plan)
    .flatMap(membersOf)
    .filter(({ ready }) => !ready);
  if (down.length === 0) {
    const excess = slotsOf(plan).flatMap((slot) => slot.excess);
    const held = new Set([
      ...plan.held.map(({ member }) => member),
      ...excess,
      ...heldCanaries(plan),
    ]);
    return { kind: "no room", held: held.size };
  }
  const servers = down.map(({ server }) => server.name);
  const floor = plan.target - plan.maxUnavailable;
  const hasLocalVolume = down.some(hasLocalVolumes);
  return { kind: "too few Ready", servers, floor, ...(hasLocalVolume && { hasLocalVolume }) };
}

/** A member that keeps a new group below `minSize`, although nothing is left to wait for. */
export function firstNotUp(
  members: readonly Member[],
  { skipAwait, minSize }: GroupSettings,
): Member | undefined {
  const counted = members.filter((member) => !isFailedCanary(member));
  const down = counted.filter(({ ready }) => !ready);
  return skipAwait || counted.length - down.length >= minSize ? undefined : down[0];
}
