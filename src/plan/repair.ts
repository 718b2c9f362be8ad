import type { Node } from "../model/kubernetes";
import type { Member, Outage } from "./members";
import { isReady, lastTransition } from "./nodes";
import { findOutage } from "./outage";

/** Adds the reason `unhealthy` to the members that have been down for `repairAfter`. */
export function withRepairs(
  members: Member[],
  limitMs: number | undefined,
  { nodes, now }: { readonly nodes: readonly Node[]; readonly now: number },
): { members: Member[]; outage?: Outage } {
  if (limitMs === undefined) return { members };
  if (!members.some((member) => downFor(member, now) >= limitMs)) return { members };

  const outage = findOutage(members, nodes, (member) => downFor(member, now) > 0);
  if (outage) return { members, outage };

  const repairIfDue = (member: Member): Member => {
    const downForMs = downFor(member, now);
    if (downForMs < limitMs) return member;
    return { ...member, reasons: [...member.reasons, { kind: "unhealthy", downForMs, limitMs }] };
  };
  return { members: members.map(repairIfDue) };
}

/** A node that is still joining has `joinTimeout`, and does not count toward an outage either. */
function downFor({ server, node, phase }: Member, now: number): number {
  if (!node || isReady(node) || phase === "joining") return 0;
  return now - (lastTransition(node) ?? Date.parse(server.created));
}
