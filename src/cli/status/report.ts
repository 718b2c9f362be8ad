// The JSON output of `status`, which scripts rely on: add fields, and change none.
// It has times and no durations, so it changes only when the groups do.

import { nextCommands, type Commands } from "../../messages/nextCommands";
import { describeProblem } from "../../messages/status";
import { eachBackOff, type BackOff, type BackOffScope } from "../../model/backOff";
import { codeOf, type Evidence } from "../../model/evidence";
import type { Pause } from "../../model/pause";
import type { ControllerStatus } from "../../plan/controllerStatus";
import type { Holder } from "../../plan/runActivity";
import { lastTransition } from "../../plan/time";
import { judge, type Capacity, type GroupFacts, type Problem } from "../../plan/verdict";
import type { RollState, Verdict } from "../../plan/verdict";
import type { Snapshot } from "./observer";

export interface StatusReport {
  /** Null when nothing is known to be wrong, and there is no group or no list of Nodes. */
  readonly healthy: boolean | null;
  readonly clusterLease: LeaseReport | null;
  readonly groups: readonly GroupReport[];
}

export interface GroupReport {
  readonly name: string;
  readonly id: string;
  readonly healthy: boolean | null;
  readonly nodes: Capacity | null;
  readonly outdated: number | null;
  readonly failedCanaries: readonly string[];
  readonly roll: RollReport;
  readonly paused: boolean;
  readonly pause: PauseReport | null;
  readonly lease: LeaseReport | null;
  readonly controller: ControllerReport | null;
  readonly problems: readonly ProblemReport[];
  /** What could not be read. */
  readonly unknown: readonly ("servers" | "nodes" | "leases")[];
}

interface RollReport {
  readonly state: RollState;
  readonly replaced: number | null;
  readonly total: number | null;
  readonly startedAt: string | null;
  readonly stoppedAt: string | null;
  readonly blockedBy: (Evidence & { readonly since: string }) | null;
  readonly failure: (Evidence & { readonly code: string }) | null;
  readonly cordoned: readonly string[];
}

export interface PauseReport {
  readonly since: string | null;
  readonly reason: string | null;
}

export interface ControllerReport {
  readonly state: ControllerStatus["state"];
  /** As `namespace/name`. */
  readonly deployment: string | null;
  readonly unavailableSince: string | null;
  /** Why it leaves the group alone. */
  readonly unserved: string | null;
  readonly backOff: readonly BackOffReport[];
  readonly window: { readonly open: boolean; readonly until: string | null } | null;
}

interface BackOffReport extends Omit<BackOff, "until"> {
  readonly scope: BackOffScope;
  readonly until: string;
}

export interface LeaseReport {
  readonly holder: string;
  readonly group: string;
  readonly command: string | null;
  readonly user: string | null;
  readonly since: string | null;
}

interface ProblemReport {
  readonly kind: Problem["kind"];
  readonly server?: string | null;
  readonly node?: string | null;
  readonly since?: string | null;
  readonly message: string;
  readonly next: readonly string[];
}

export const isoTime = (ms: number): string => new Date(ms).toISOString();
const timeOrNull = (ms: number | undefined): string | null =>
  ms === undefined ? null : isoTime(ms);

export function statusReport(snapshot: Snapshot, commands: Commands): StatusReport {
  const groups = snapshot.groups.map((facts) => groupReport(facts, commands));
  const any = (healthy: boolean | null): boolean => groups.some((each) => each.healthy === healthy);
  return {
    healthy: any(false) ? false : any(null) || groups.length === 0 ? null : true,
    clusterLease: leaseReport(snapshot.clusterLease),
    groups,
  };
}

function groupReport(facts: GroupFacts, commands: Commands): GroupReport {
  const { record, pause, leases, nodes, membership } = facts;
  const verdict = judge(facts);
  const { problems, capacity } = verdict;
  const parts = { servers: membership, nodes, leases };
  return {
    name: record.settings.name,
    id: record.id,
    healthy: problems.length > 0 ? false : capacity ? true : null,
    nodes: capacity ?? null,
    outdated: verdict.outdated ?? null,
    failedCanaries: verdict.failedCanaries,
    roll: rollReport(verdict),
    paused: record.settings.rollingUpdate.paused,
    pause: pauseReport(pause),
    lease: leaseReport(leases?.group),
    controller: controllerReport(verdict.controller),
    problems: problems.map((problem) => ({
      kind: problem.kind,
      ...(problem.kind === "dead-node" && {
        server: problem.dead.member?.server.name ?? null,
        node: problem.dead.node?.metadata.name ?? null,
        since: timeOrNull(problem.dead.node && lastTransition(problem.dead.node)),
      }),
      message: describeProblem(problem, verdict),
      next: nextCommands(problem, facts, verdict, commands).map(({ command }) => command),
    })),
    unknown: (["servers", "nodes", "leases"] as const).filter((part) => !parts[part]),
  };
}

function rollReport({ roll, status, end, cordoned }: Verdict): RollReport {
  const blockedBy = status?.blockedBy;
  return {
    state: roll,
    replaced: status?.replaced ?? null,
    total: status?.total ?? null,
    startedAt: timeOrNull(status?.startedAt),
    stoppedAt: timeOrNull(end?.at),
    blockedBy: blockedBy ? { ...blockedBy, since: isoTime(blockedBy.since) } : null,
    failure: end?.failure ?? null,
    cordoned,
  };
}

export function pauseReport(pause: Pause | undefined): PauseReport | null {
  return pause ? { since: timeOrNull(pause.since), reason: pause.reason ?? null } : null;
}

export function controllerReport(status: ControllerStatus | undefined): ControllerReport | null {
  if (!status) return null;
  const { state, deployment, since, unserved, backOff, window } = status;
  return {
    state,
    deployment: deployment ? `${deployment.namespace}/${deployment.name}` : null,
    unavailableSince: timeOrNull(since),
    unserved: unserved ? codeOf(unserved.why) : null,
    backOff: eachBackOff(backOff).map(([scope, each]) => ({
      scope,
      ...each,
      until: isoTime(each.until),
    })),
    window: window ? { open: window.isOpen, until: timeOrNull(window.until) } : null,
  };
}

export function leaseReport(holder: Holder | undefined): LeaseReport | null {
  if (!holder) return null;
  const { identity, groupId, command = null, user = null, since } = holder;
  return { holder: identity, group: groupId, command, user, since: timeOrNull(since) };
}
