// The members that do not serve, and that a plan neither replaces nor waits for.

import type { Hold } from "./holds";
import type { Member } from "./members";
import { hasDied } from "./outage";
import { isRetiring } from "./phases";
import { resettingMembers } from "./repairSteps";
import { goingMembers, membersIn, type RolloutPlan } from "./rollout";

export interface DeadNode {
  readonly server: string;
  readonly state: "powered off" | "not Ready" | "no Node";
  /** Set if it is due to go, and says why it stays. */
  readonly hold?: Hold;
}

/** Repair waits for neither, so they are not why a dead node stays. */
const ONLY_FOR_ROLLS: readonly Hold[] = ["background", "maintenance window"];

export function deadButKept(plan: RolloutPlan): DeadNode[] {
  const awaited = new Set([...goingMembers(plan), ...resettingMembers(plan)]);
  return membersIn(plan).flatMap((member) => {
    const state = !awaited.has(member) && whyItIsDown(member);
    if (!state) return [];
    const hold = plan.held.find((held) => held.member === member)?.hold;
    const isHeld = hold && !ONLY_FOR_ROLLS.includes(hold);
    return [{ server: member.server.name, state, ...(isHeld && { hold }) }];
  });
}

function whyItIsDown(member: Member): DeadNode["state"] | undefined {
  const { server, node, phase, ready, scalingDown } = member;
  // One that an earlier run shut down counts as Ready if the next one will start it again.
  if (scalingDown || phase === "provisioning" || (ready && isRetiring(member))) return undefined;
  // A Node goes on saying Ready for a while after its server is off.
  if (server.status === "off") return "powered off";
  if (!node) return "no Node";
  return hasDied(node) || phase === "failed" ? "not Ready" : undefined;
}
