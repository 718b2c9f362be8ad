// The words for a group's verdict. `now` is by the cluster's clock.

import { eachBackOff } from "../model/backOff";
import { formatDuration, SECOND } from "../model/duration";
import type { Evidence, FailureCode } from "../model/evidence";
import { readyCondition } from "../model/kubernetes";
import type { RolloutStatus } from "../model/rolloutStatus";
import type { ControllerStatus } from "../plan/controllerStatus";
import type { WindowState } from "../plan/maintenanceWindows";
import type { NodeHealth } from "../plan/nodeHealth";
import { hasDied } from "../plan/outage";
import type { Holder } from "../plan/runActivity";
import { unchangedFor, type Now } from "../plan/time";
import type { GroupFacts, Problem, RunEnd, Verdict } from "../plan/verdict";
import { describeBackOff, describeLeftAlone } from "./controller";
import { count, someOf } from "./count";
import { describeDeployment } from "./installedController";

export const PROBLEMS: Readonly<Record<Problem["kind"], string>> = {
  "below-floor": "Below its floor",
  "dead-node": "Dead node",
  stalled: "Stalled",
  "controller-down": "Controller down",
};

/** Any other code is shown as it is. */
const FAILURES: Readonly<Record<string, string>> = {
  interrupted: "it was interrupted",
  "canary-failed": "the canary did not join",
  "canary-elsewhere": "the canary did not join this cluster",
  "join-timeout": "the new servers did not join",
  "not-up": "a server has not joined",
  "successor-lost": "a new server went down",
  "too-many-setbacks": "too many new servers failed",
  "sold-out": "sold out",
  "order-refused": "Hetzner refused the order",
  quota: "the project's quota is used up",
  blocked: "no node could be spared",
  "drain-timeout": "a drain timed out",
  "hook-timeout": "a hook was not lifted",
  "workload-timeout": "displaced pods did not come back",
  "pods-stranded": "displaced pods found no room on the new nodes",
  "health-check-timeout": "a health check did not hold",
  "rebuild-failed": "a server could not be rebuilt",
  "rebuild-protection": "a server has rebuild protection",
  "hetzner-error": "a request to Hetzner failed",
  "kubernetes-error": "a request to the cluster failed",
} satisfies Partial<Record<FailureCode, string>>;

const NEW_SERVERS_FAILED: readonly string[] = [
  "canary-failed",
  "canary-elsewhere",
  "join-timeout",
  "too-many-setbacks",
  "workload-timeout",
  "pods-stranded",
  "health-check-timeout",
] satisfies FailureCode[];

/** Whether a failure may be the fault of what the new servers are made from. */
export const castsDoubtOnTemplate = (code: string | undefined): boolean =>
  NEW_SERVERS_FAILED.includes(code ?? "");

const elapsed = (since: number, now: number): string =>
  formatDuration(Math.max(SECOND, now - since));

const joined = (parts: readonly (string | false | undefined)[]): string =>
  parts.filter(Boolean).join(", ");

/** Such as `3/3 Ready, 1 joining`. */
export function describeCapacity({ capacity, outdated = 0 }: Verdict): string {
  if (!capacity) return "not known to be Ready";
  const others = ["joining", "leaving", "dead", "cordoned"] as const;
  return joined([
    `${capacity.ready}/${capacity.target} Ready`,
    ...others.map((each) => capacity[each] > 0 && `${capacity[each]} ${each}`),
    outdated > 0 && `${outdated} outdated`,
  ]);
}

/** Such as `0 of 3 replaced, stopped 4m ago, blocked by budget default/pg`. None when it is idle. */
export function describeRoll(verdict: Verdict, now: number): string | undefined {
  const { roll, status, end } = verdict;
  const progress = status && status.total > 0 && describeCount(status);
  const ending = end && describeEnd(end, status?.blockedBy, now);
  const blockedBy = status?.state === "running" ? status.blockedBy : undefined;
  const waited = blockedBy && elapsed(blockedBy.since, now);
  const obstacle = blockedBy && describeObstacle(blockedBy);
  switch (roll) {
    case "idle":
      return undefined;
    case "running":
      return joined([progress, "running", obstacle && `waiting for ${obstacle}`]);
    case "blocked":
      return joined([progress, "running", `blocked by ${obstacle} for ${waited}`]);
    case "waiting":
      return joined([progress, "waiting for its turn, or for the autoscaler's update"]);
    case "deleting":
      return "being deleted";
    case "paused":
      return joined([progress, "paused", ending]);
    case "deferred":
      return joined([progress, describeDeferral(verdict.controller, now)]);
    case "stalled":
      return joined([progress, ending ?? "stopped halfway"]);
    case "stopped":
      return `${joined([progress, ending])}; it left nothing to finish`;
    case "unknown":
      return "halfway through a run, which may have ended";
  }
}

function describeCount({ replaced, total, done, planned }: RolloutStatus): string {
  const actions = new Set([...done, ...planned].map(({ action }) => action));
  const verbs = (["rebuilt", "replaced"] as const).filter((each) => actions.has(each));
  return `${replaced} of ${total} ${verbs.join(" or ") || "replaced"}`;
}

function describeDeferral(controller: ControllerStatus | undefined, now: number): string {
  const { backOff = {}, window } = controller ?? {};
  if (eachBackOff(backOff).length > 0) return "waiting for the controller's back-off to end";
  if (window?.isOpen !== false) return "waiting for the controller";
  const when = window.until === undefined ? "" : ` in ${elapsed(now, window.until)}`;
  return `waiting for the maintenance window${when}`;
}

const CONTROLLER_STATES: Readonly<Record<ControllerStatus["state"], string>> = {
  running: "running",
  unavailable: "has no available pod",
  missing: "not installed",
  unknown: "installed, and not known to be running",
  external: "yours to run (install: false)",
};

/** A line for the controller, and one each for its back-offs and its window. */
export function describeController(controller: ControllerStatus, now: number): string[] {
  const { state, unserved, backOff, window } = controller;
  const idle = unserved ? `; ${describeLeftAlone(unserved)}` : "";
  return [
    `Controller: ${CONTROLLER_STATES[state]}${idle}`,
    ...eachBackOff(backOff).map(([scope, each]) => {
      const facts = describeEvidence(each.failure);
      return `Back-off: ${describeBackOff(scope, each, now)}${facts && ` (${facts})`}`;
    }),
    ...(window ? [`Maintenance window: ${describeWindow(window, now)}`] : []),
  ];
}

function describeWindow({ isOpen, until }: WindowState, now: number): string {
  if (until === undefined) return isOpen ? "open" : "none in sight";
  const when = `${elapsed(now, until)}, at ${new Date(until).toISOString().slice(0, 16)}Z`;
  return `${isOpen ? "closes" : "opens"} in ${when}`;
}

function describeEnd(
  { at, failure }: RunEnd,
  blockedBy: Evidence | undefined,
  now: number,
): string {
  const obstacle = describeObstacle({ ...blockedBy, ...failure });
  const isBlocked = failure?.code === "drain-timeout" || failure?.code === "hook-timeout";
  return joined([
    failure ? `stopped ${elapsed(at, now)} ago` : `last heard from ${elapsed(at, now)} ago`,
    failure && !(isBlocked && obstacle) && (FAILURES[failure.code] ?? failure.code),
    (isBlocked || blockedBy) && obstacle && `blocked by ${obstacle}`,
  ]);
}

/** The one thing that a run waits for. */
function describeObstacle(evidence: Evidence): string | undefined {
  const { budget, hooks, object, workload, pod, obstacle, server, node = server } = evidence;
  if (budget) return `budget ${budget}`;
  if (hooks) return `hook ${someOf(hooks)}`;
  if (object) return `health check ${object}`;
  if (workload) return workload;
  if (pod) return `pod ${pod}`;
  return obstacle && node && `the ${obstacle.replaceAll("-", " ")} of ${node}`;
}

/** Such as `pulumi up (ana@laptop) for 4m`. */
export function describeHolder({ identity, command, user, since }: Holder, now: number): string {
  const who = `${command ?? `the run ${identity}`}${user ? ` (${user})` : ""}`;
  return since === undefined ? who : `${who} for ${elapsed(since, now)}`;
}

export function describePauses({ record, pause, now }: GroupFacts): string[] {
  const when = pause?.since === undefined ? "" : ` ${elapsed(pause.since, now.cluster)} ago`;
  const why = pause?.reason ? `: ${pause.reason}` : "";
  return [
    ...(pause ? [`by hcloud-nodegroup pause${when}${why}`] : []),
    ...(record.settings.rollingUpdate.paused ? ["by the arg rollingUpdate.paused"] : []),
  ];
}

/** The evidence. Without `now` it has no duration, and so stays the same as time passes. */
export function describeProblem(problem: Problem, verdict: Verdict, now?: Now): string {
  switch (problem.kind) {
    case "below-floor":
      return `it has ${count(problem.counted, "node")} Ready or joining, and needs ${problem.floor}.`;
    case "dead-node":
      return describeDeath(problem.dead, now);
    case "stalled":
      return describeStall(problem, verdict);
    case "controller-down":
      return describeDownController(problem.controller, now?.cluster);
  }
}

function describeDownController(controller: ControllerStatus, now: number | undefined): string {
  const { state, since } = controller;
  const duration = since === undefined || now === undefined ? "" : ` for ${elapsed(since, now)}`;
  const what = state === "missing" ? "is missing" : `has had no available pod${duration}`;
  return `${describeDeployment(controller)} ${what}, so nothing looks after the group between runs.`;
}

function describeDeath({ name, node, member, isOrphan }: NodeHealth, now: Now | undefined): string {
  if (isOrphan) return `the server of ${name} is gone, and its Node is left.`;
  const status = member?.server.status ?? "running";
  const power = status === "running" ? "" : ` Its server is ${status}.`;
  if (!node) return `${name} has no Node, and its time to join is over.${power}`;

  const downMs = now && unchangedFor(node, now);
  const duration = downMs === undefined ? "" : ` for ${formatDuration(Math.max(SECOND, downMs))}`;
  const says = readyCondition(node)?.message;
  const state = hasDied(node) ? "has been down" : "has not become Ready";
  return `${name} ${state}${duration}${says ? ` (${JSON.stringify(says)})` : ""}.${power}`;
}

function describeStall(
  { mayBeReverted, isAccepted }: Problem & { kind: "stalled" },
  { end, status, cordoned, controller }: Verdict,
): string {
  const facts = describeEvidence({ ...status?.blockedBy, ...end?.failure });
  const how = end?.failure
    ? `its run ended with ${end.failure.code}`
    : end
      ? "its run was killed, or lost the cluster"
      : "a roll or a delete has ended halfway, and no run is at work";
  return [
    `${how}${end && facts ? ` (${facts})` : ""}.`,
    cordoned.length > 0 && `Still cordoned: ${someOf(cordoned)}.`,
    isAccepted &&
      castsDoubtOnTemplate(end?.failure?.code) &&
      "The autoscaler, if the group has one, has the template already, and adds servers with it.",
    controller?.state === "running" &&
      eachBackOff(controller.backOff).length > 0 &&
      !mayBeReverted &&
      "The controller tries again by itself.",
    mayBeReverted &&
      "The old servers serve on. If the change has been reverted, this clears an hour after the stop.",
  ]
    .filter(Boolean)
    .join(" ");
}

function describeEvidence(evidence: Evidence): string {
  const { server, node, servers, offers, hetznerCode, obstacle } = evidence;
  const { pod, budget, workload, object, hooks } = evidence;
  return joined([
    node ? `node ${node}` : server && `server ${server}`,
    workload,
    object,
    pod && `pod ${pod}`,
    budget ? `budget ${budget}` : hooks ? `hook ${someOf(hooks)}` : obstacle,
    !node && !server && !workload && !object && servers && someOf(servers),
    offers?.map(({ serverType, location }) => `${serverType} in ${location}`).join(", "),
    hetznerCode,
  ]);
}
