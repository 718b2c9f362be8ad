// What the planner makes of a group from what is cached, now and a little later. It asks no API.

import { SECOND } from "../clients/clock";
import type { Node } from "../model/kubernetes";
import { assess, type Observation } from "../plan/assess";
import { withLocalVolumes, type LocalVolumes } from "../plan/localVolumes";
import type { Member } from "../plan/members";
import { isRebalanced, withMoves } from "../plan/moves";
import { findOwnNode } from "../plan/ownNode";
import { stoppedRepairs } from "../plan/repair";
import { isBehind } from "../plan/revision";
import { planRollout, type RolloutPlan } from "../plan/rollout";
import { initialRunState, type RunState } from "../plan/runState";
import { restraintsOf, saysGroupIsDeleted } from "../plan/served";
import { findTasks, keyOf, type Task } from "../plan/tasks";
import { fingerprintOf } from "../template/hardware";
import type { ServedGroup } from "./groupStore";

export interface Known {
  readonly group: ServedGroup;
  readonly seen: Observation;
  /** The group's Nodes whose server is gone. */
  readonly orphans: readonly Node[];
  readonly volumes?: LocalVolumes;
  readonly ownNode?: string;
}

export interface Outlook {
  readonly members: readonly Member[];
  readonly plan: RolloutPlan;
  readonly tasks: readonly Task[];
}

/** As of `laterMs` from now, if nothing but the time changes until then. */
export function outlookOf(known: Known, laterMs = 0): Outlook {
  const { group, seen, orphans, volumes, ownNode } = known;
  const { record, isPaused, rollingTo } = group;
  const { settings, template, pendingReplacements } = record;
  const { own, hetzner, cluster } = seen.now;
  const now = { own: own + laterMs, hetzner: hetzner + laterMs, cluster: cluster + laterMs };
  const { deferral, cannotLaunch } = restraintsOf(record, now.cluster);
  const run: RunState = {
    ...initialRunState(now.hetzner),
    paused: isPaused,
    deferral,
    cannotLaunch,
    ownNode: findOwnNode(ownNode, seen.nodes),
  };
  const assessed = assess(record, { ...seen, now, pendingReplacements }, run);
  const members = withMoves(withLocalVolumes(assessed.members, volumes), record, run);
  const plan = planRollout(settings, members, pendingReplacements, run);

  const tasks = findTasks(record, members, plan, run);
  for (const { metadata } of orphans) tasks.push({ kind: "delete Node", subject: metadata.name });
  if (rollingTo && rollingTo === fingerprintOf(template)) {
    tasks.push({ kind: "resume", subject: record.id });
  }
  if (record.rebalancing && isRebalanced(plan)) tasks.push({ kind: "settle", subject: record.id });
  if (seen.servers.some(saysGroupIsDeleted)) tasks.push({ kind: "give up", subject: record.id });
  if (isBehind(record, seen.servers)) tasks.push({ kind: "check record", subject: record.id });
  return { members, plan, tasks };
}

/**
 * How long until time alone gives the group a new task, sets the brake, or changes what a pass may
 * do. It finds that by bisection, and so needs to know none of the planner's deadlines.
 */
export function timeToNews(known: Known, present: Outlook, horizonMs: number): number {
  const { cluster } = known.seen.now;
  const keys = new Set(present.tasks.map(keyOf));
  const isBraked = ({ plan }: Outlook): boolean => stoppedRepairs(plan).length > 0;
  const hasNews = (laterMs: number): boolean => {
    const later = outlookOf(known, laterMs);
    return (
      isBraked(later) !== isBraked(present) || later.tasks.some((task) => !keys.has(keyOf(task)))
    );
  };

  const changesInMs = (restraintsOf(known.group.record, cluster).until ?? Infinity) - cluster;
  let [early, late] = [0, Math.min(horizonMs, changesInMs - 1)];
  if (late <= 0 || !hasNews(late)) return Math.max(1, changesInMs);
  while (late - early > SECOND) {
    const middle = Math.ceil((early + late) / 2);
    if (hasNews(middle)) late = middle;
    else early = middle;
  }
  return late;
}
