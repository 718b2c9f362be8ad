// How long a controller waits after a failure, and with what. Times are the cluster's.

import { someBackOffs, type BackOff, type BackOffs } from "../model/backOff";
import { DAY, HOUR, MINUTE, SECOND } from "../model/duration";
import type { CodedEvidence, FailureCode } from "../model/evidence";
import type { MaintenanceWindow } from "../model/types";
import { windowAt } from "./maintenanceWindows";
import type { RolloutPlan } from "./rollout";

/** The wait doubles with each failure. */
interface Pace {
  readonly first: number;
  readonly longest: number;
}

/** Hetzner bills a server for each hour that it has begun. */
const OF_LAUNCHES: Pace = { first: MINUTE, longest: HOUR };
/** These two evict pods at each attempt, and a rollback moves them twice. */
const OF_DRAINS: Pace = { first: 15 * MINUTE, longest: HOUR };
const OF_ROLLBACKS: Pace = { first: HOUR, longest: DAY };

const PACES: Partial<Record<FailureCode, Pace>> = {
  "drain-timeout": OF_DRAINS,
  "hook-timeout": OF_DRAINS,
  "workload-timeout": OF_ROLLBACKS,
  "pods-stranded": OF_ROLLBACKS,
  "health-check-timeout": OF_ROLLBACKS,
};

/** These say that no server can be had, even where none was ordered. */
const OF_NO_SERVER: readonly FailureCode[] = [
  "no-user-data",
  "version-skew",
  "sold-out",
  "order-refused",
  "quota",
  "not-attached",
  "join-timeout",
  "canary-failed",
  "canary-elsewhere",
  "successor-lost",
  "too-many-setbacks",
  "rebuild-failed",
];

/** These say nothing of the group: the run was stopped, or could not go on safely. */
const CUT_SHORT: readonly FailureCode[] = ["interrupted", "lease-lost", "kubernetes-error"];

/** A controller is killed now and then, as when it drains its own node. More often is a crash loop. */
const FREE_INTERRUPTIONS = 2;

/** What a run had set about when it failed. */
export interface Attempt {
  /** A planned replacement. */
  readonly hasPlanned: boolean;
  /** The launch of a server that the group lacks, or that replaces a broken one. */
  readonly hasLaunchedNeeded: boolean;
  /** The one of the group's `locations` in which a new server last failed. */
  readonly failedIn?: string;
}

export function activeBackOffs(backOffs: BackOffs | undefined, now: number): BackOffs {
  const active = (each: BackOff | undefined): BackOff | undefined =>
    each && each.until > now ? each : undefined;
  const { launches, replacements } = backOffs ?? {};
  return someBackOffs({ launches: active(launches), replacements: active(replacements) }) ?? {};
}

/** Stored before a run's first order, so that the attempt counts even if the run is killed. */
export function beforeLaunching(before: BackOffs | undefined, now: number): BackOffs {
  const failure = recent(before?.launches, now)?.failure ?? { code: "interrupted" };
  const next = oneMore(before?.launches, failure, OF_LAUNCHES, now);
  const isFree = failure.code === "interrupted" && next.attempts <= FREE_INTERRUPTIONS;
  // Another reader knows the cluster's time only to the second.
  return { ...before, launches: isFree ? { ...next, until: now - SECOND } : next };
}

/** A pass that has come to its end clears what it was free to try. */
export function afterPass(before: BackOffs | undefined, plan: RolloutPlan): BackOffs {
  const hasPutOff = plan.held.some(
    ({ hold }) => hold === "back-off" || hold === "maintenance window",
  );
  return {
    launches: plan.cannotLaunch ? before?.launches : undefined,
    replacements: hasPutOff ? before?.replacements : undefined,
  };
}

/**
 * The back-offs that a failure begins or prolongs, given those from before the run. The failure of
 * a planned replacement never holds up a server that the group needs.
 */
export function afterFailure(
  before: BackOffs | undefined,
  failure: CodedEvidence,
  { hasPlanned, hasLaunchedNeeded, failedIn }: Attempt,
  now: number,
): BackOffs | undefined {
  const { code } = failure;
  if (CUT_SHORT.includes(code)) return undefined;
  const pace = PACES[code];
  const blamesLaunches = hasLaunchedNeeded ? !pace : OF_NO_SERVER.includes(code) && !hasPlanned;
  const next = (last: BackOff | undefined, at: Pace): BackOff => ({
    ...oneMore(last, failure, at, now),
    ...(failedIn && OF_NO_SERVER.includes(code) && { location: failedIn }),
  });
  return someBackOffs({
    launches: blamesLaunches ? next(before?.launches, OF_LAUNCHES) : undefined,
    replacements: hasPlanned ? next(before?.replacements, pace ?? OF_LAUNCHES) : undefined,
  });
}

/** A replacement that has begun needs no window, so the next attempt at one has to wait for it here. */
export function untilWindow(
  backOff: BackOff,
  windows: readonly MaintenanceWindow[] | undefined,
): BackOff {
  const { isOpen, until = backOff.until } = windowAt(windows, backOff.until);
  return isOpen ? backOff : { ...backOff, until };
}

/** Trouble that has been over for a day has nothing to do with the next. */
const recent = (last: BackOff | undefined, now: number): BackOff | undefined =>
  last && now - last.until < DAY ? last : undefined;

function oneMore(
  last: BackOff | undefined,
  failure: BackOff["failure"],
  { first, longest }: Pace,
  now: number,
): BackOff {
  const attempts = (recent(last, now)?.attempts ?? 0) + 1;
  return { attempts, until: now + Math.min(first * 2 ** (attempts - 1), longest), failure };
}
