// From servers and Nodes to members: each one's phase, and why it must be replaced.

import type { Group, PendingReplacement } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import type { Node } from "../model/kubernetes";
import { predecessorId, type Member } from "./members";
import { isReady, isScalingDown, lastTransition, nodeFinder, retiringMarks } from "./nodes";
import { observedPhase, type Evidence } from "./phases";
import { expiry, mismatches, type ReplacementReason } from "./reasons";
import { withRepairs, type Outage } from "./repair";
import { initialRunState, type RunState } from "./runState";

/** What was read from Hetzner and from the cluster. */
export interface Observation {
  readonly servers: readonly Server[];
  /** All of the cluster's. */
  readonly nodes: readonly Node[];
  /** By node name. It only decides the order, so it may be stale or missing. */
  readonly podCounts?: ReadonlyMap<string, number>;
  readonly pendingReplacements?: readonly PendingReplacement[];
  readonly now: number;
}

export interface Assessment {
  readonly members: Member[];
  /** Set when nodes are due for repair, and too many are down for that to help. */
  readonly outage?: Outage;
}

export function assess(
  group: Group,
  seen: Observation,
  run: RunState = initialRunState(seen.now),
): Assessment {
  const nodeOf = nodeFinder(seen.nodes);
  const replaceable = new Set<number | undefined>([
    ...seen.servers.map(({ id }) => id),
    ...(seen.pendingReplacements ?? []).map(({ serverId }) => serverId),
  ]);

  const members = seen.servers.map((server): Member => {
    const node = nodeOf(server);
    const health = examine(group, server, node, run, seen.now);
    const phase = observedPhase(health, run.phases.get(server.id));

    const reasons: ReplacementReason[] = [
      ...mismatches(group, server, node, health.isYoung),
      ...expiry(group, server, run.startedAt),
    ];
    // A Node that was once Ready is a case for repair, unless it is still a successor on probation.
    if (health.isOverdue && (!node || replaceable.has(predecessorId(server)))) {
      reasons.push({ kind: "never joined", hasNode: health.hasNode, waitedMs: health.unchangedMs });
    }
    if (run.givenUp.has(server.id)) reasons.push({ kind: "given up" });
    if (reasons.length === 0 && (wasToldToStop(node) || phase === "deleting")) {
      reasons.push({ kind: "interrupted" });
    }

    const { ready, scalingDown } = health;
    const pods = (node && seen.podCounts?.get(node.metadata.name)) ?? 0;
    return { server, node, phase, ready, scalingDown, reasons, pods };
  });
  return withRepairs(members, group.settings.repairAfterMs, seen);
}

interface Health extends Evidence, Pick<Member, "ready" | "scalingDown"> {
  /** It still has time to join. */
  readonly isYoung: boolean;
  /** Since its Node's readiness last changed or, with no Node, since it was created. */
  readonly unchangedMs: number;
}

function examine(
  { settings }: Group,
  server: Server,
  node: Node | undefined,
  run: RunState,
  now: number,
): Health {
  const { joinTimeoutMs, minReadyTimeMs } = settings.rollingUpdate;
  const created = Date.parse(server.created);
  const unchangedMs = now - ((node && lastTransition(node)) ?? created);
  const isAwaited = run.awaited.has(server.id);
  const isYoung = isAwaited || now - created < joinTimeoutMs;

  // A Node goes on saying Ready for a while after its server is off.
  const scalingDown = node !== undefined && isScalingDown(node, now);
  const hasStopped = wasToldToStop(node) && server.status !== "running";
  const isDeleting = run.phases.get(server.id) === "deleting";
  const isGoingOff = hasStopped || isDeleting || scalingDown || server.status === "stopping";
  const ready = node !== undefined && isReady(node) && !isGoingOff;

  return {
    ready,
    scalingDown,
    isYoung,
    unchangedMs,
    hasStopped,
    hasNode: node !== undefined,
    isNew: isYoung && !isGoingOff,
    isHealthy: ready && (minReadyTimeMs === 0 || unchangedMs >= minReadyTimeMs),
    isOverdue: !ready && !isAwaited && !isGoingOff && unchangedMs >= joinTimeoutMs,
    isMarkedRetiring: node !== undefined && retiringMarks(node).length > 0,
    isCordoned: node?.spec?.unschedulable ?? false,
  };
}

/** It may switch off at any moment, unless a person has since put it back in service. */
function wasToldToStop(node: Node | undefined): boolean {
  return Boolean(node?.spec?.unschedulable && retiringMarks(node).includes("stopping"));
}
