// Whether a group needs a person: `hcloud-nodegroup status` prints this, and exits by it.

import { MINUTE } from "../model/duration";
import type { GroupRecord } from "../model/groupRecord";
import { Annotation } from "../model/keys";
import type { InstalledController } from "../model/installedController";
import type { Node } from "../model/kubernetes";
import type { Pause } from "../model/pause";
import type { RolloutStatus } from "../model/rolloutStatus";
import { fingerprintOf } from "../template/hardware";
import { controllerStatus, isDown, type ControllerStatus } from "./controllerStatus";
import { isRenewal } from "./history";
import type { LocalData } from "./localVolumes";
import { isFailedCanary, isProtected, isUpToDate } from "./members";
import {
  failedCanaries,
  healthInCluster,
  healthOfMembers,
  type Health,
  type Membership,
  type NodeHealth,
} from "./nodeHealth";
import { knownServerId, retiringMarks } from "./nodes";
import { hasDied, outageAmong } from "./outage";
import { isDrift } from "./reasons";
import { goingMembers, planRollout, type RolloutPlan } from "./rollout";
import { isAlive, runActivity, type RunActivity, type RunFacts } from "./runActivity";
import { initialRunState } from "./runState";
import { limitsFor } from "./size";
import type { Now } from "./time";

export interface GroupFacts extends RunFacts {
  readonly record: GroupRecord;
  readonly pause?: Pause;
  /** All of the cluster's. Missing if they may not be listed. */
  readonly nodes?: readonly Node[];
  /** Missing unless both the Nodes and the group's own project could be read. */
  readonly membership?: Membership;
  /** The local volumes that keep a run from replacing dead nodes. */
  readonly heldData?: readonly LocalData[];
  /** Missing unless the group has its controller installed. */
  readonly installed?: InstalledController;
  readonly now: Now;
}

/** Scripts read these words: never change one. */
export type RollState =
  | "idle"
  | "running"
  /** It is running, and has waited for one thing for a minute or more. */
  | "blocked"
  | "waiting"
  | "deleting"
  | "paused"
  /** Its servers are left to the controller, which has yet to take them up. */
  | "deferred"
  /** Its run has failed or was killed, and there is work left. */
  | "stalled"
  /** Its run has failed or was killed, and there is none. */
  | "stopped"
  /** A run has left traces, and nothing says whether it is alive. */
  | "unknown";

export type Problem =
  | { readonly kind: "below-floor"; readonly counted: number; readonly floor: number }
  | {
      readonly kind: "dead-node";
      readonly dead: NodeHealth;
      /** So many are down that the cause is likely elsewhere. */
      readonly isOutage: boolean;
    }
  | {
      readonly kind: "stalled";
      /** It left nothing behind, so its change may have been reverted since. */
      readonly mayBeReverted: boolean;
      /** Its template is past the canary, so the autoscaler has it. */
      readonly isAccepted: boolean;
    }
  | { readonly kind: "controller-down"; readonly controller: ControllerStatus };

export interface Capacity extends Readonly<Record<Health, number>> {
  /** By a run or by anyone else. Each is in one of the other counts too. */
  readonly cordoned: number;
  /** How many nodes the group should have. */
  readonly target: number;
  /** With fewer that are Ready or on their way, it needs a person. */
  readonly floor: number;
}

/** How a run ended without finishing. One that was killed has no `failure`. */
export interface RunEnd extends Pick<RolloutStatus, "failure"> {
  /** When it last wrote its status. */
  readonly at: number;
}

export interface Verdict {
  readonly roll: RollState;
  /** The stored status, if it is about the roll that `roll` describes. */
  readonly status?: RolloutStatus;
  readonly end?: RunEnd;
  /** Missing without the Nodes. */
  readonly capacity?: Capacity;
  /** The Nodes that a run has cordoned. */
  readonly cordoned: readonly string[];
  /** The servers that are kept, and billed, until the next `up`. */
  readonly failedCanaries: readonly string[];
  /** How many members the record calls outdated. Missing without Hetzner, and during a canary. */
  readonly outdated?: number;
  /** Missing for a group that has none. */
  readonly controller?: ControllerStatus;
  readonly problems: readonly Problem[];
}

const BLOCKED_AFTER = MINUTE;
/** An `up` that only reverts a failed canary changes nothing, so no trace tells of the revert. */
const REVERT_ASSUMED_AFTER = 60 * MINUTE;

export function judge(facts: GroupFacts): Verdict {
  const { record, nodes, membership, now } = facts;
  const stored = currentStatus(facts);
  const status = stored && withoutGaps(stored, record);
  const health = healthOf(facts);
  const plan =
    membership &&
    planRollout(
      record.settings,
      membership.members,
      record.pendingReplacements,
      initialRunState(now.hetzner),
    );
  const activity = runActivity(facts, now.cluster);
  const work = workLeft(facts, health, plan);
  const controller = controllerStatus(record, facts.installed, activity, now.cluster);
  const isServed = controller !== undefined && !controller.unserved;
  const roll = rollState(facts, activity, work, isServed && isLeftToController(facts, work));
  const capacity = health && capacityOf(record, health, plan, isAlive(activity));

  const problems: Problem[] = [];
  if (capacity && isBelowFloor(capacity, isAlive(activity))) {
    const counted = capacity.ready + capacity.joining;
    problems.push({ kind: "below-floor", counted, floor: capacity.floor });
  }
  problems.push(...deadNodes(health ?? [], nodes ?? []));
  if (roll === "stalled") {
    problems.push({
      kind: "stalled",
      mayBeReverted: work === "perhaps",
      isAccepted: hasNotFinished(status) && isAccepted(status, record),
    });
  }
  if (controller && isDown(controller, activity, now.cluster)) {
    problems.push({ kind: "controller-down", controller });
  }

  const isOnTrial = roll !== "stopped" && hasNotFinished(status) && !isAccepted(status, record);
  const isHeldBack =
    (roll === "paused" || roll === "deferred") && status && status.replaced < status.total;
  return {
    roll,
    status: roll !== "deleting" && (hasNotFinished(status) || isHeldBack) ? status : undefined,
    end:
      hasNotFinished(status) && !isAlive(activity) && roll !== "deferred"
        ? { at: status.updatedAt, failure: status.failure }
        : undefined,
    capacity,
    cordoned: (health ?? []).flatMap(({ node }) =>
      isCordonedByRun(node) ? node.metadata.name : [],
    ),
    failedCanaries: failedCanaries(record.id, membership, nodes),
    outdated: isOnTrial
      ? undefined
      : membership?.members.filter((each) => !isUpToDate(each) && !isFailedCanary(each)).length,
    controller,
    problems: roll === "deleting" ? [] : problems,
  };
}

/** Missing without the Nodes. */
export function healthOf(facts: GroupFacts): NodeHealth[] | undefined {
  const { record, nodes, membership, now } = facts;
  if (membership) return healthOfMembers(membership, record, now);
  return nodes && healthInCluster(nodes, currentStatus(facts), record, now);
}

/** A server that has gone first is not replaced until its successor is available, nor rebuilt until it is. */
function withoutGaps(status: RolloutStatus, { pendingReplacements }: GroupRecord): RolloutStatus {
  const pending = new Set(pendingReplacements.map(({ serverId }) => serverId));
  const gaps = status.done.filter((entry) => isRenewal(entry) && pending.has(entry.id));
  return { ...status, replaced: status.replaced - gaps.length };
}

/** While another run has the lease, such as a `delete`, the stored status is not about that. */
function currentStatus({ status, leases }: GroupFacts): RolloutStatus | undefined {
  const holder = leases?.group?.identity ?? status?.holder;
  return holder === status?.holder || status?.state === "waiting" ? status : undefined;
}

/** A live run may keep `maxUnavailable` nodes out of service, by promise 2. */
function capacityOf(
  { settings }: GroupRecord,
  nodes: readonly NodeHealth[],
  plan: RolloutPlan | undefined,
  isRolling: boolean,
): Capacity {
  const { minSize, maxSize = Infinity, rollingUpdate } = settings;
  const count = (health: Health): number => nodes.filter((each) => each.health === health).length;
  const staying = nodes.filter(
    ({ health, node }) => node && health !== "leaving" && !isShielded(node),
  );
  const target = plan?.target ?? Math.min(Math.max(staying.length, minSize), maxSize);
  const spared = isRolling ? limitsFor(rollingUpdate, target).maxUnavailable : 0;
  return {
    ready: count("ready"),
    joining: count("joining"),
    leaving: count("leaving"),
    dead: count("dead"),
    cordoned: nodes.filter(({ node }) => node?.spec?.unschedulable).length,
    target,
    floor: Math.max(0, Math.min(minSize, target - spared)),
  };
}

/** A live run orders the servers that the group lacks, or fails. So until then only the dead count. */
function isBelowFloor(
  { ready, joining, dead, target, floor }: Capacity,
  isRolling: boolean,
): boolean {
  return Math.max(ready + joining, isRolling ? target - dead : 0) < floor;
}

function deadNodes(own: readonly NodeHealth[], cluster: readonly Node[]): Problem[] {
  const dead = own.filter(({ health }) => health === "dead");
  const down = dead.filter(({ node, isOrphan }) => hasDied(node) && !isOrphan);
  const isOutage = outageAmong(down.length, own.length, cluster) !== undefined;
  return dead.map((each) => ({ kind: "dead-node", dead: each, isOutage }));
}

/** Work is `planned` when a run has listed servers to go, and has left none of them halfway. */
type Work = "some" | "planned" | "perhaps" | "none";

/** A controller takes up by itself a roll that was cut short. One that has failed needs a person. */
function isLeftToController({ record, status, membership, now }: GroupFacts, work: Work): boolean {
  const { settings, pendingReplacements } = record;
  const hasFailed =
    hasNotFinished(status) && (status.failure?.code ?? "interrupted") !== "interrupted";
  if (work !== "none" && (work !== "planned" || hasFailed)) return false;
  if (!membership) return work === "planned" || status?.deferredBy !== undefined;
  const run = { ...initialRunState(now.hetzner), deferral: "background" } as const;
  const { held } = planRollout(settings, membership.members, pendingReplacements, run);
  // With `maxReplacements`, drift is for `up` to roll in stages.
  const isStaged = settings.rollingUpdate.maxReplacements !== undefined;
  return held.some(
    ({ hold, member }) => hold === "background" && !(isStaged && member.reasons.every(isDrift)),
  );
}

function rollState(
  facts: GroupFacts,
  activity: RunActivity,
  work: Work,
  isDeferred: boolean,
): RollState {
  const { record, pause, now } = facts;
  const status = currentStatus(facts);
  if (activity === "deleting" || activity === "waiting") return activity;
  if (activity === "running") {
    const since = status?.state === "running" ? status.blockedBy?.since : undefined;
    return now.cluster - (since ?? Infinity) >= BLOCKED_AFTER ? "blocked" : "running";
  }
  if (pause || record.settings.rollingUpdate.paused) return "paused";
  if (isDeferred) return "deferred";
  if (work === "none") return hasNotFinished(status) ? "stopped" : "idle";
  return activity === "unknown" ? "unknown" : "stalled";
}

/** What a run has begun and not finished. What no run has tried yet, such as an expiry, is not. */
function workLeft(
  { record, status, now }: GroupFacts,
  nodes: readonly NodeHealth[] | undefined,
  plan: RolloutPlan | undefined,
): Work {
  // Release 0.1.0 and `delete` store no status, and are known by these traces alone.
  if (nodes?.some(({ node }) => isCordonedByRun(node) || isShielded(node))) return "some";
  if (nodes?.some(({ member }) => member?.phase === "rebuilding")) return "some";
  if (plan && hasLeftovers(plan) && status?.state !== "finished") return "some";
  if (!hasNotFinished(status)) return "none";

  const serving = new Set(nodes?.map(({ health, node }) => health === "ready" && idOf(node)));
  const rebuilds = record.pendingReplacements.filter(({ rebuild }) => rebuild);
  if (rebuilds.some(({ serverId }) => !serving.has(serverId))) return "some";

  const isThere = ({ id, name }: { id: number; name: string }): boolean =>
    nodes?.some(
      (each) => each.name === name || (each.member?.server.id ?? idOf(each.node)) === id,
    ) ?? true;
  const planned = status.planned.filter(isThere);
  const going = new Set(plan && [...goingMembers(plan)].map(({ server }) => server.id));
  // Without Hetzner, only the status tells a canary that is left from any other node.
  const created = status.done.filter(({ action }) => action === "created");
  if (nodes && !plan && status.isCanary && created.some(isThere)) return "some";
  if (nodes && lacksServers(record, nodes, plan)) return "some";
  if (planned.some(({ id }) => (plan ? going.has(id) : isAccepted(status, record))))
    return "planned";

  const mayRemain =
    !isAccepted(status, record) && (planned.length > 0 || status.planned.length === 0);
  return mayRemain && now.cluster - status.updatedAt < REVERT_ASSUMED_AFTER ? "perhaps" : "none";
}

/** A throwaway, or a successor beside its predecessor. */
function hasLeftovers({ keep, replace, trials }: RolloutPlan): boolean {
  return (
    trials.length > 0 ||
    [...keep, ...replace].some(
      ({ upToDate, outdated, excess }) => !excess.every(isProtected) || (upToDate && outdated),
    )
  );
}

function lacksServers(
  { settings }: GroupRecord,
  nodes: readonly NodeHealth[],
  plan: RolloutPlan | undefined,
): boolean {
  if (!plan) return nodes.length < settings.minSize;
  return plan.missing > 0 || plan.keep.some((slot) => slot.pendingReplacement && !slot.upToDate);
}

/** Until a canary has passed, the record has the old template, and calls the wrong servers outdated. */
const isAccepted = (status: RolloutStatus, record: GroupRecord): boolean =>
  !status.isCanary && status.template === fingerprintOf(record.template);

const hasNotFinished = (status: RolloutStatus | undefined): status is RolloutStatus =>
  status !== undefined && status.state !== "finished";

const idOf = (node: Node | undefined): number | undefined => node && knownServerId(node);

const isCordonedByRun = (node: Node | undefined): node is Node =>
  Boolean(node?.spec?.unschedulable && retiringMarks(node).length > 0);

/** A run shields a successor until its predecessor is gone. */
const isShielded = (node: Node | undefined): boolean =>
  node?.metadata.annotations?.[Annotation.shielded] !== undefined;
