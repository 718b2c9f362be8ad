import type { Node } from "../model/kubernetes";
import type { GroupSettings } from "../model/types";
import { predecessorId, type Member, type Outage, type StoppedRepair } from "./members";
import { isReady } from "./nodes";
import { findOutage } from "./outage";
import { resetStateOf } from "./reset";
import type { RolloutPlan } from "./rollout";
import { ageOf, unchangedFor, type Now } from "./time";

/** Adds the reason `unhealthy` to the members that have been down for `repairAfter`. */
export function withRepairs(
  members: Member[],
  settings: GroupSettings,
  { nodes, now }: { readonly nodes: readonly Node[]; readonly now: Now },
): { members: Member[]; outage?: Outage } {
  const limitMs = settings.repairAfterMs;
  if (limitMs === undefined) return { members };
  if (!members.some((member) => downFor(member, now) >= limitMs)) return { members };

  const outage = findOutage(members, nodes, isDown);
  // A repair that has begun stays due. Otherwise a successor that dies, and so makes an outage, would
  // be removed as not needed, and ordered again with no end.
  const succeeded = new Set(members.map(({ server }) => predecessorId(server)));
  const repairIfDue = (member: Member): Member => {
    const { server, node } = member;
    const downForMs = downFor(member, now);
    if (downForMs < limitMs || !node) return member;
    const reason = { kind: "unhealthy", downForMs, limitMs } as const;
    if (outage && !succeeded.has(server.id))
      return { ...member, stoppedRepair: { reason, outage } };

    const dueForMs = downForMs - limitMs;
    const reset = resetStateOf({ server, node, downForMs, dueForMs }, settings, now);
    const reasons = [
      ...member.reasons,
      reset === "failed" ? { ...reason, wasReset: true } : reason,
    ];
    return { ...member, reasons, ...(reset && { reset }) };
  };
  return { members: members.map(repairIfDue), outage };
}

/** The dead members that only an outage keeps. One that is outdated too is among the plan's `held`. */
export function stoppedRepairs({ keep }: RolloutPlan): (StoppedRepair & { member: Member })[] {
  return keep.flatMap(({ upToDate: member }) =>
    member?.stoppedRepair ? [{ member, ...member.stoppedRepair }] : [],
  );
}

/** A node that is still joining has `joinTimeout`, and does not count toward an outage either. */
const isDown = ({ node, phase }: Member): boolean =>
  node !== undefined && !isReady(node) && phase !== "joining" && phase !== "rebuilding";

function downFor(member: Member, now: Now): number {
  if (!member.node || !isDown(member)) return 0;
  return unchangedFor(member.node, now) ?? ageOf(member.server, now);
}
