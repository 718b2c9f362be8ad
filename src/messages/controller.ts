// What the controller says in its log, and what others say of it.

import { groupBy } from "../explain/packing";
import type { BackOff, BackOffScope } from "../model/backOff";
import { formatDuration, SECOND } from "../model/duration";
import type { Hold } from "../plan/holds";
import type { Task } from "../plan/tasks";
import { evidenceOf } from "../reconcile/evidence";
import type { GroupEvent } from "../reconcile/groupEvents";
import type { Skip } from "../reconcile/recorded";
import { HOLDS } from "./changes";
import { count, someOf } from "./count";
import { describeError } from "./failures";
import { describeEvent } from "./groupEvents";

export const STARTED = "the controller has started";
export const STOPPED = "the controller has stopped";
export const LEFT = "the group is gone, or no longer this controller's";
export const PASS_DONE = "the pass has ended";
export const PASS_STOPPED = "the pass was stopped, and the next one resumes its work";

const APIS = { hetzner: "Hetzner", kubernetes: "the cluster" } as const;
type Api = keyof typeof APIS;

export const describeUnreadable = (api: Api, error: unknown): string =>
  `${APIS[api]} cannot be read, so nothing is begun until it can: ${describeWithRemedy(error)}`;

export const describeReadable = (api: Api): string => `${APIS[api]} can be read again`;

/** A failure's own words end in what to do after a `pulumi up` has failed. */
export function describeFailedPass(error: unknown): string {
  const hasNoNode = evidenceOf(error).obstacle === "no-node";
  const suspect = hasNoNode ? " If nothing was changed, the join token may have expired." : "";
  return (
    `${describeWithRemedy(error)}${suspect} The controller tries again by itself, so pulumi up ` +
    `is needed only for a change, or to try at once.`
  );
}

export function describeOwnEvent(event: GroupEvent): string {
  if (event.reason !== "RunFailed") return describeEvent(event);
  return `${evidenceOf(event.error).code}: ${describeFailedPass(event.error)}`;
}

/** An installed controller has no kubeconfig and no environment that its user could mend. */
export function describeWithRemedy(error: unknown): string {
  const { hetznerCode, httpStatus } = evidenceOf(error);
  const text = describeError(error) ?? describeBug(error);
  if (hetznerCode === "unauthorized" || hetznerCode === "token_readonly") {
    return `${text} An installed controller gets a new token from pulumi up.`;
  }
  if (httpStatus === 401 || httpStatus === 403) {
    return `${text} For an installed controller that is its ServiceAccount, which pulumi up restores.`;
  }
  return text;
}

function describeBug(error: unknown): string {
  const detail = error instanceof Error ? (error.stack ?? error.message) : String(error);
  return `unexpected failure, which is a bug to report: ${detail}.`;
}

/** Why the controller does nothing for a group, or nothing more. */
export function describeSkip(skip: Skip): string {
  switch (skip.why) {
    case "no record":
      return "the group has no record in kube-system. Run pulumi up, which writes it";
    case "damaged record":
      return "the group's record in kube-system is damaged. Run pulumi up, which writes it anew";
    case "no controller":
      return "the group's record has no controller set";
    case "deleting":
      return "the group's deletion has begun. Finish it with pulumi destroy, or call it off with pulumi up";
    case "not accepted":
      return "no pulumi up has succeeded since controller was set";
    case "newer record": {
      const evidence = skip.unknown.length > 0 ? ` (it has ${someOf(skip.unknown)})` : "";
      return (
        `the group's record was written by a newer release of pulumi-hcloud-nodegroup${evidence}. ` +
        `Upgrade the package that runs the controller`
      );
    }
    case "another cluster":
      return "the group's record is a copy from another cluster, as after a restore. Run pulumi up";
    case "stale record":
      return "the group's record is older than its servers, as after a restore of etcd. Run pulumi up";
    case "busy": {
      const runner = [skip.runner?.command, skip.runner?.user].filter(Boolean).join(", by ");
      return `another run is at work on the group${runner && ` (${runner})`}`;
    }
    case "yielded":
      return `the run ${skip.to} has taken over the group`;
  }
}

export const describeLeftAlone = (skip: Skip): string => `doing nothing: ${describeSkip(skip)}`;

const LAUNCHES: Readonly<Record<NonNullable<Task["purpose"]>, string>> = {
  addition: "restore minSize",
  refill: "replace a server that is gone",
  surge: "launch a successor",
  spare: "launch a spare",
  trial: "try the template",
};

const AIMS: Readonly<Record<Task["kind"], (names: string) => string>> = {
  launch: () => "launch a server",
  await: (names) => `wait for ${names} to join`,
  drain: (names) => `drain ${names}`,
  delete: (names) => `delete ${names}`,
  rebuild: (names) => `rebuild ${names}`,
  reset: (names) => `reset ${names}`,
  "power off": (names) => `switch off ${names}`,
  taint: (names) => `free the pods and volumes of ${names}`,
  untaint: (names) => `put ${names} back in service`,
  edit: (names) => `correct the labels, taints or cordon of ${names}`,
  "delete Node": (names) => `delete the leftover Node of ${names}`,
  settle: () => "record that a replacement has ended",
  resume: () => "finish a roll that has not ended",
  "check record": () => "see whether the group's record is out of date",
  "give up": () => "record that the group is being deleted",
};

/** Such as `a pass begins, to restore minSize; reset prod-db-k3x9q-7fw2mh4c`. */
export function describePassBegun(tasks: readonly Task[]): string {
  const aims = groupBy(tasks, ({ kind, purpose }) => purpose ?? kind).map((alike) => {
    const [{ kind, purpose }] = alike;
    return purpose ? LAUNCHES[purpose] : AIMS[kind](someOf(alike.map(({ subject }) => subject)));
  });
  return `a pass begins, to ${aims.join("; ")}`;
}

export interface Tally {
  readonly servers: number;
  readonly dead: number;
  /** Those that differ from the template, have expired or are marked. */
  readonly outdated: number;
  /** How many servers that should go each hold keeps. */
  readonly held: Readonly<Partial<Record<Hold, number>>>;
}

/** Such as `3 servers, 2 outdated; 2 held: no maintenance window is open`. */
export function describeTally({ servers, dead, outdated, held }: Tally): string {
  const holds = Object.entries(held).map(
    ([hold, n]) => `${n} held: ${hold === "paused" ? "the group is paused" : HOLDS[hold as Hold]}`,
  );
  const down = dead > 0 ? `${dead} dead, ` : "";
  return [`${count(servers, "server")}, ${down}${outdated} outdated`, ...holds].join("; ");
}

const HELD_OFF: Readonly<Record<BackOffScope, string>> = {
  launches: "no server is launched",
  replacements: "no planned replacement is made",
};

/** `now` is by the cluster's clock. */
export function describeBackOff(scope: BackOffScope, backOff: BackOff, now: number): string {
  const { attempts, until, failure } = backOff;
  const wait = formatDuration(Math.max(SECOND, until - now));
  return `${HELD_OFF[scope]} for ${wait}, after ${count(attempts, "attempt")} in vain: ${failure.code}`;
}
