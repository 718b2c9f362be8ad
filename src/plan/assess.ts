// From servers and Nodes to members: each one's phase, and why it must be replaced.

import type { Baseline, Group, GroupRecord, PendingReplacement } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import type { Node } from "../model/kubernetes";
import { fingerprintOf } from "../template/hardware";
import { baselineOf, findUnfitness, type Daemons, type Unfitness } from "./availability";
import {
  isFailedCanary,
  isUpToDate,
  predecessorId,
  type Member,
  type OpenRebuild,
  type Outage,
} from "./members";
import { isReady, isScalingDown, nodeFinder, retiringMarks } from "./nodes";
import { hasDied, withOutage } from "./outage";
import { isAvailable, isPastRecall, observedPhase, type Evidence } from "./phases";
import type { PodCount } from "./pods";
import { expiry, isDrift, mismatches, type ReplacementReason } from "./reasons";
import {
  hasUnconfirmedRebuild,
  lackOfImage,
  reasonsAgainstRebuild,
  showsRebuild,
  withSpares,
} from "./rebuilds";
import { withRepairs } from "./repair";
import { initialRunState, type RunState } from "./runState";
import { ageOf, byInstall, hasBeenRebuilt, unchangedFor, type Now } from "./time";
import { isPinned } from "./volumes";

/** What was read from Hetzner and from the cluster. */
export interface Observation {
  readonly servers: readonly Server[];
  /** All of the cluster's. */
  readonly nodes: readonly Node[];
  /** By node name. It only decides the order, so it may be stale or missing. */
  readonly podCounts?: ReadonlyMap<string, PodCount>;
  /** By node name. Only a run reads them, and only for successors and their predecessors. */
  readonly daemons?: ReadonlyMap<string, Daemons>;
  readonly pendingReplacements?: readonly PendingReplacement[];
  readonly now: Now;
}

export interface Assessment {
  readonly members: Member[];
  /** Set when nodes are due for repair, and too many are down for that to help. */
  readonly outage?: Outage;
}

type GroupWithHistory = Group & Pick<GroupRecord, "earlierTemplates" | "attemptedChanges">;

/**
 * Lets a run assess again only the members that have changed, which in a large group are few. It
 * serves one run, since it takes the group's settings and template to stay the same.
 */
export type Memo = WeakMap<Server, Settled>;

/** An available member that has no part in a roll. */
interface Settled {
  readonly member: Member;
  readonly daemons?: Daemons;
  readonly pods?: PodCount;
  /** When it stops being young, at Hetzner. Time changes nothing else about it. */
  readonly until: number;
}

/** What is known of one server. */
interface Sighting {
  readonly server: Server;
  readonly node?: Node;
  readonly daemons?: Daemons;
  readonly pods?: PodCount;
  /** Set while that is still there, or still to be replaced. It may be the server's earlier install. */
  readonly predecessor?: { readonly baseline?: Baseline; readonly isListed?: boolean };
  readonly pendingRebuild?: OpenRebuild;
}

export function assess(
  group: GroupWithHistory,
  seen: Observation,
  run: RunState = initialRunState(seen.now.hetzner),
  memo: Memo = new WeakMap(),
): Assessment {
  const { now } = seen;
  const involved = new Set([
    ...run.phases.keys(),
    ...run.awaited,
    ...run.givenUp,
    ...run.displaced.flatMap(({ serverIds }) => serverIds),
  ]);

  const members = sightings(seen).map((sighting) => {
    const { server, node, daemons, pods, predecessor } = sighting;
    if (predecessor || involved.has(server.id)) return assessMember(group, sighting, run, now);
    const last = memo.get(server);
    const isSame = last?.member.node === node && last?.daemons === daemons && last?.pods === pods;
    if (last && isSame && now.hetzner < last.until) return last.member;

    const member = assessMember(group, sighting, run, now);
    const youthLeft = group.settings.rollingUpdate.joinTimeoutMs - ageOf(server, now);
    const until = youthLeft > 0 ? now.hetzner + youthLeft : Infinity;
    if (isAvailable(member)) memo.set(server, { member, daemons, pods, until });
    return member;
  });
  // A failed canary is not repaired, and is no sign of an outage.
  const [failed, others] = [
    members.filter(isFailedCanary),
    members.filter((each) => !isFailedCanary(each)),
  ];
  const repairs = withRepairs(withReverts(others, group), group.settings, seen);
  return {
    ...repairs,
    members: withSpares(withOutage(repairs.members, seen.nodes)).concat(failed),
  };
}

function sightings(seen: Observation): Sighting[] {
  const servers = new Map(seen.servers.map((server) => [server.id, server]));
  const pending = new Map(seen.pendingReplacements?.map((each) => [each.serverId, each]));
  const rebuildOf = ({ id }: Server): OpenRebuild | undefined => {
    const entry = pending.get(id);
    return entry && isOpenRebuild(entry) ? entry : undefined;
  };
  const nodeOf = nodeFinder(withoutStaleNodes(seen, servers));
  const predecessorWith = (id: number): Sighting["predecessor"] => {
    const server = servers.get(id);
    if (!server) return pending.get(id);
    const node = nodeOf(server);
    const baseline = node && baselineOf(node, seen.daemons?.get(node.metadata.name));
    return { baseline: rebuildOf(server)?.baseline ?? baseline, isListed: true };
  };

  return seen.servers.map((server) => {
    const node = nodeOf(server);
    const id = predecessorId(server);
    const pendingRebuild = rebuildOf(server);
    return {
      server,
      node,
      daemons: node && seen.daemons?.get(node.metadata.name),
      pods: node && seen.podCounts?.get(node.metadata.name),
      predecessor: pendingRebuild ?? (id === undefined ? undefined : predecessorWith(id)),
      pendingRebuild,
    };
  });
}

const isOpenRebuild = (entry: PendingReplacement): entry is OpenRebuild =>
  entry.rebuild !== undefined;

/** A watch that lags may still show the Node of an install that has been wiped. */
function withoutStaleNodes(
  { nodes, pendingReplacements = [] }: Observation,
  servers: ReadonlyMap<number, Server>,
): readonly Node[] {
  const stale = pendingReplacements.flatMap(({ serverId, rebuild }) => {
    const server = servers.get(serverId);
    return (rebuild && server && showsRebuild(server, rebuild) && rebuild.staleNodeUid) || [];
  });
  if (stale.length === 0) return nodes;
  return nodes.filter(({ metadata }) => !stale.includes(metadata.uid ?? ""));
}

function assessMember(
  group: GroupWithHistory,
  sighting: Sighting,
  run: RunState,
  now: Now,
): Member {
  const { server, node, daemons, pods = { pods: 0 }, predecessor, pendingRebuild } = sighting;
  // Until a rebuild is confirmed, the Node may be that of the very install that it is measured by.
  const inherited = hasUnconfirmedRebuild(sighting) ? undefined : predecessor?.baseline;
  // Once its predecessor has gone, a successor is compared with no other node.
  const own = node && run.successors.has(server.id) ? baselineOf(node, undefined) : undefined;
  const heldTo = inherited ?? own;
  const unfit =
    node && heldTo && isReady(node)
      ? findUnfitness(node, heldTo, inherited && daemons, group.settings)
      : undefined;
  const health = examine(group, { server, node, unfit }, run, now);
  const inHand = run.phases.get(server.id);
  const reasons = reasonsToReplace(group, sighting, health, run);

  const mayBeRebuilt =
    group.settings.rollingUpdate.strategy === "rebuild" && !predecessor?.isListed;
  const isMendable = (): boolean =>
    mayBeRebuilt && reasonsAgainstRebuild({ reasons, pendingRebuild }).length === 0;
  if (reasons.length > 0 && isMendable()) reasons.push(...lackOfImage(server, group.template));
  const phase = observedPhase(
    { ...health, hasUnconfirmedRebuild: hasUnconfirmedRebuild(sighting) && isMendable() },
    inHand,
  );

  const { ready, scalingDown, awaitsPods } = health;
  const fitness = { baseline: node && baselineOf(node, daemons), inherited, unfit };
  const member = {
    server,
    node,
    phase,
    ready,
    scalingDown,
    awaitsPods,
    reasons,
    ...pods,
    ...fitness,
    ...(mayBeRebuilt && { mayBeRebuilt }),
    ...(pendingRebuild && { pendingRebuild }),
    ...(phase === "rebuilding" && !inHand && { isUnattended: true }),
  };
  const staysPut = group.settings.controller && isPinned(member, group.template);
  return staysPut ? { ...member, isPinned: true } : member;
}

function reasonsToReplace(
  group: GroupWithHistory,
  sighting: Sighting,
  health: Health,
  run: RunState,
): ReplacementReason[] {
  if (isFailedCanary(sighting)) return [{ kind: "given up", wasKept: true }];
  const { server, node, predecessor, pendingRebuild } = sighting;
  const isUnconfirmed = hasUnconfirmedRebuild(sighting);
  const isJustRebuilt = pendingRebuild !== undefined && !isUnconfirmed;
  const reasons: ReplacementReason[] = [
    ...mismatches(group, server, node, health.isYoung, isJustRebuilt),
    ...expiry(group, server, run.startedAt),
  ];
  // A Node that was once Ready is a case for repair, unless it is still a successor on probation.
  if (health.isOverdue && (node ? predecessor : !isUnconfirmed)) {
    reasons.push({ kind: "never joined", hasNode: health.hasNode, waitedMs: health.unchangedMs });
  }
  if (run.givenUp.has(server.id) && !hasBeenRebuilt(server)) reasons.push({ kind: "given up" });
  if (reasons.length > 0) return reasons;

  // Whatever its labels say, its disk may hold another template, or half of one.
  const hasItsOldNode = node && node.metadata.uid === pendingRebuild?.rebuild.staleNodeUid;
  const isInDoubt = isUnconfirmed && !hasItsOldNode;
  return wasToldToStop(node) || isEnding(server, run) || isInDoubt ? [{ kind: "interrupted" }] : [];
}

/** This run is deleting or rebuilding it. */
function isEnding({ id }: Server, { phases }: RunState): boolean {
  const phase = phases.get(id);
  return phase !== undefined && isPastRecall({ phase });
}

/** A revert shows in the group's history, or in servers that are up to date although older. */
function withReverts(
  members: Member[],
  { template, earlierTemplates }: GroupWithHistory,
): Member[] {
  if (!members.some(({ reasons }) => reasons.some(isDrift))) return members;
  const isOnRecord = earlierTemplates?.includes(fingerprintOf(template));
  const [oldestUpToDate] = members
    .filter(isUpToDate)
    .map(({ server }) => server)
    .sort(byInstall);
  const isReverted = ({ server, reasons }: Member): boolean =>
    reasons.some(isDrift) &&
    (isOnRecord || (oldestUpToDate !== undefined && byInstall(oldestUpToDate, server) < 0));
  return members.map((member) => (isReverted(member) ? { ...member, isReverted: true } : member));
}

interface Health
  extends
    Omit<Evidence, "hasUnconfirmedRebuild">,
    Pick<Member, "ready" | "scalingDown" | "awaitsPods"> {
  /** It still has time to join. */
  readonly isYoung: boolean;
  /** Since its Node's readiness last changed or, with no Node, since it was installed. */
  readonly unchangedMs: number;
}

function examine(
  { settings }: Group,
  { server, node, unfit }: { server: Server; node?: Node; unfit?: Unfitness },
  run: RunState,
  now: Now,
): Health {
  const { joinTimeoutMs, minReadyTimeMs, soakTimeMs = 0 } = settings.rollingUpdate;
  const ageMs = ageOf(server, now);
  const unchangedMs = (node && unchangedFor(node, now)) ?? ageMs;
  const isAwaited = run.awaited.has(server.id);
  const isYoung = isAwaited || ageMs < joinTimeoutMs;

  // A Node goes on saying Ready for a while after its server is off.
  const scalingDown = node !== undefined && isScalingDown(node, now);
  const hasStopped = wasToldToStop(node) && server.status !== "running";
  const isGoingOff =
    hasStopped || isEnding(server, run) || scalingDown || server.status === "stopping";
  const ready = node !== undefined && isReady(node) && !isGoingOff && !unfit;
  const awaitsPods = run.displaced.some(({ serverIds }) => serverIds.includes(server.id));

  return {
    ready,
    scalingDown,
    awaitsPods,
    isYoung,
    unchangedMs,
    hasStopped,
    hasNode: node !== undefined,
    isNew: isYoung && !isGoingOff && !hasDied(node),
    isHealthy: ready && (minReadyTimeMs === 0 || unchangedMs >= minReadyTimeMs),
    // Nothing says how long a node has been unfit, so a run times that itself.
    isOverdue: !ready && !unfit && !isAwaited && !isGoingOff && unchangedMs >= joinTimeoutMs,
    isMarkedRetiring: node !== undefined && retiringMarks(node).length > 0,
    isVerified: !ready || (run.checksHold && !awaitsPods),
    isSoaked: !ready || now.own - (run.soakingSince.get(server.id) ?? now.own) >= soakTimeMs,
    isCordoned: node?.spec?.unschedulable ?? false,
  };
}

/** It may switch off at any moment, unless a person has since put it back in service. */
export function wasToldToStop(node: Node | undefined): boolean {
  return Boolean(node?.spec?.unschedulable && retiringMarks(node).includes("stopping"));
}
