import { readyCondition, type Node } from "../model/kubernetes";
import type { Member } from "./members";
import { isReady, lastTransition, retiringMarks } from "./nodes";
import { isRetiring } from "./phases";

/** Karpenter's limit too. Past it, the cause is more likely the network or the control plane. */
export const REPAIRABLE_SHARE = 0.2;

/** More nodes are down than repair should replace. */
export interface Outage {
  readonly scope: "group" | "cluster";
  readonly unhealthy: number;
  readonly total: number;
}

/** Adds the reason `unhealthy` to the members that have been down for `repairAfter`. */
export function withRepairs(
  members: Member[],
  limitMs: number | undefined,
  { nodes, now }: { readonly nodes: readonly Node[]; readonly now: number },
): { members: Member[]; outage?: Outage } {
  if (limitMs === undefined) return { members };
  if (!members.some((member) => downFor(member, now) >= limitMs)) return { members };

  const outage = findOutage(members, nodes, now);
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

function findOutage(members: Member[], nodes: readonly Node[], now: number): Outage | undefined {
  const down = members.filter((member) => downFor(member, now) > 0 && !isRetiring(member));
  const silent = nodes.filter(
    (node) => readyCondition(node)?.status === "Unknown" && retiringMarks(node).length === 0,
  );
  const scopes: Outage[] = [
    { scope: "group", unhealthy: down.length, total: members.length },
    { scope: "cluster", unhealthy: silent.length, total: nodes.length },
  ];
  return scopes.find(({ unhealthy, total }) => unhealthy > Math.ceil(total * REPAIRABLE_SHARE));
}
