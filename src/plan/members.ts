import { formatDuration } from "../model/duration";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { readyCondition, type Node } from "../model/kubernetes";
import { formatTaint } from "../model/labels";
import type { Debt, Group } from "../model/groupRecord";
import { difference, drift, type Reason } from "../template/drift";
import { isReady, isScalingDown, lastTransition, nodeFinder, retiringMarks } from "./nodes";

/** How far a member is on its way out. Only `cordoned` and `stopping` outlive a run. */
export type Stage = "active" | "cordoned" | "draining" | "drained" | "stopping" | "removing";

/** A server of the group, with what the cluster knows of it. */
export interface Member {
  readonly server: Server;
  readonly node?: Node;
  readonly stage: Stage;
  /** Its Node is Ready, and nothing is about to switch the server off. */
  readonly ready: boolean;
  /** Ready for `minReadyTime`, and not on its way out. */
  readonly serving: boolean;
  /** Neither serving nor broken for good, so that waiting can settle it. */
  readonly inFlux: boolean;
  /** Younger than `joinTimeout`, and not Ready yet. */
  readonly joining: boolean;
  /** The autoscaler is removing it. */
  readonly scalingDown: boolean;
  /** Why it must be replaced. None means that it is current. */
  readonly reasons: readonly Reason[];
  /** This run created it, and has given up on it. */
  readonly failed: boolean;
  readonly pods: number;
}

/** What was read from Hetzner and from the cluster. */
export interface Observation {
  readonly servers: readonly Server[];
  /** All of the cluster's. */
  readonly nodes: readonly Node[];
  /** By node name. It only decides the order, so it may be stale or missing. */
  readonly podCounts?: ReadonlyMap<string, number>;
  readonly owed?: readonly Debt[];
  readonly now: number;
}

/** What a run knows of its own doing, by server id. A preview has none of it. */
export interface Doing {
  /** Servers expire as of this time, so that a long run does not chase its tail. */
  readonly startedAt: number;
  readonly stages: ReadonlyMap<number, Stage>;
  readonly awaited: { has(id: number): boolean };
  readonly failed: ReadonlySet<number>;
}

export const OUTDATED_MARK = "outdated";
/** Karpenter's limit too. Past it, the cause is more likely the network or the control plane. */
const REPAIRABLE_SHARE = 0.2;

export function predecessorId(server: Server): number | undefined {
  return Number(server.labels[Label.replaces]) || undefined;
}

export interface Assessment {
  readonly members: Member[];
  /** Why unhealthy nodes are not being repaired, if some are due. */
  readonly repairStopped?: string;
}

/** Pairs each server with its Node, and works out its health and whether it is outdated. */
export function assess(group: Group, seen: Observation, doing?: Doing): Assessment {
  const { joinTimeoutMs, minReadyTimeMs } = group.settings.rollingUpdate;
  const nodeOf = nodeFinder(seen.nodes);
  const predecessors = new Set(seen.servers.map(({ id }) => id));
  for (const debt of seen.owed ?? []) predecessors.add(debt.serverId);

  const members = seen.servers.map((server): Member => {
    const node = nodeOf(server);
    const stage = stageOf(server, node, doing?.stages.get(server.id));
    const scalingDown = node !== undefined && isScalingDown(node, seen.now);
    const switchedOff =
      stage === "stopping" || stage === "removing" || scalingDown || server.status === "stopping";
    const ready = node !== undefined && isReady(node) && !switchedOff;
    const created = Date.parse(server.created);
    const unchangedFor = seen.now - ((node && lastTransition(node)) ?? created);
    const proved = ready && (minReadyTimeMs === 0 || unchangedFor >= minReadyTimeMs);
    const awaited = doing?.awaited.has(server.id) ?? false;
    const overdue = !ready && !awaited && !switchedOff && unchangedFor >= joinTimeoutMs;

    const young = awaited || seen.now - created < joinTimeoutMs;

    const reasons = mismatches(group, server, node, young);
    const add = (kind: Reason["kind"], message: string): number => reasons.push({ kind, message });
    const { expireAfterMs } = group.settings;
    const age = (doing?.startedAt ?? seen.now) - created;
    if (expireAfterMs !== undefined && age > expireAfterMs) {
      add(
        "expired",
        `expired: ${formatDuration(age)} old, expireAfter ${formatDuration(expireAfterMs)}`,
      );
    }
    if (overdue && (!node || predecessors.has(predecessorId(server) ?? 0))) {
      add(
        "never joined",
        `never joined: no ${node ? "Ready " : ""}Node after ${formatDuration(unchangedFor)}`,
      );
    }
    if (reasons.length === 0 && (wasToldToStop(node) || stage === "removing")) {
      add("interrupted", "drained and shut down by a run that did not finish");
    }
    return {
      server,
      node,
      stage,
      ready,
      serving: proved && stage === "active",
      inFlux: ready ? !proved : !overdue,
      joining: young && !ready && !switchedOff,
      scalingDown,
      reasons,
      failed: doing?.failed.has(server.id) ?? false,
      pods: (node && seen.podCounts?.get(node.metadata.name)) ?? 0,
    };
  });
  return withRepairs(group, seen, members);
}

/** A node counts as empty only while no pod can have landed on it since its drain. */
function stageOf(server: Server, node: Node | undefined, inThisRun: Stage | undefined): Stage {
  if (inThisRun && (inThisRun !== "drained" || node?.spec?.unschedulable)) return inThisRun;
  if (!node || retiringMarks(node).length === 0) return "active";
  return wasToldToStop(node) && server.status !== "running" ? "stopping" : "cordoned";
}

/** It may switch off at any moment, unless a person has since put it back in service. */
function wasToldToStop(node: Node | undefined): boolean {
  return Boolean(node?.spec?.unschedulable && retiringMarks(node).includes("stopping"));
}

/** The hash that a server was made with. Autoscalers before 1.36 put it on the Node alone. */
export function hashOf(server: Server, node: Node | undefined): string | undefined {
  return server.labels[Label.userDataHash] ?? node?.metadata.labels?.[Label.userDataHash];
}

function mismatches(
  group: Group,
  server: Server,
  node: Node | undefined,
  young: boolean,
): Reason[] {
  const hash = hashOf(server, node);
  // A server that is still joining may be yet to show its hash. One that was last seen before it
  // ran, as in the reply to its create, may be yet to show its network.
  const joining = young && !node;
  const unborn = server.status === "initializing" || (young && server.status !== "running");
  const yetToShow = ({ kind }: Reason): boolean =>
    (kind === "user data" && !hash && joining) ||
    (kind === "network" && !server.private_net?.length && (joining || unborn));
  const reasons = drift(server, hash, group.template).filter((reason) => !yetToShow(reason));

  const mark = server.labels[Label.needsUpdate];
  if (mark !== undefined && mark !== OUTDATED_MARK) {
    reasons.push({ kind: "marked", message: `marked ${Label.needsUpdate}=${mark}` });
  }
  // Put on a node that has pods, a NoExecute taint would evict them all, past every budget.
  if (node && (!young || server.labels[Label.origin] === "adopted")) {
    for (const taint of group.settings.taints) {
      if (taint.effect !== "NoExecute") continue;
      const text = formatTaint(taint);
      if (node.spec?.taints?.some((each) => formatTaint(each) === text)) continue;
      reasons.push(difference("taint", undefined, text));
    }
  }
  return reasons;
}

function withRepairs({ settings }: Group, seen: Observation, members: Member[]): Assessment {
  const { repairAfterMs } = settings;
  if (repairAfterMs === undefined) return { members };
  const downFor = ({ node, server }: Member): number =>
    node && !isReady(node) ? seen.now - (lastTransition(node) ?? Date.parse(server.created)) : 0;
  // A node that is still joining has `joinTimeout`, and does not count toward an outage either.
  const isDue = (member: Member): boolean => !member.joining && downFor(member) >= repairAfterMs;
  if (!members.some(isDue)) return { members };

  const down = members.filter((m) => downFor(m) > 0 && m.stage === "active" && !m.joining);
  const silent = seen.nodes.filter(
    (node) => readyCondition(node)?.status === "Unknown" && retiringMarks(node).length === 0,
  );
  const outage = [
    { unhealthy: down.length, of: members.length, where: "group" },
    { unhealthy: silent.length, of: seen.nodes.length, where: "cluster" },
  ].find(({ unhealthy, of }) => unhealthy > Math.ceil(of * REPAIRABLE_SHARE));
  if (outage) {
    const repairStopped =
      `repair is stopped: ${outage.unhealthy} of the ${outage.where}'s ${outage.of} nodes are not ` +
      `Ready, more than ${REPAIRABLE_SHARE * 100}%, so the cause is likely elsewhere (network, ` +
      `CNI, control plane). To replace one all the same, run hcloud-nodegroup replace <server>`;
    return { members, repairStopped };
  }

  const repair = (member: Member): Member => {
    const times = `${formatDuration(downFor(member))}, repairAfter ${formatDuration(repairAfterMs)}`;
    const reason = { kind: "unhealthy", message: `unhealthy: not Ready for ${times}` } as const;
    return { ...member, reasons: [...member.reasons, reason] };
  };
  return { members: members.map((member) => (isDue(member) ? repair(member) : member)) };
}
