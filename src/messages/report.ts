import type { RolloutEntry, RolloutReport } from "../model/report";
import { TIMINGS, type Action, type StatusEntry } from "../model/rolloutStatus";
import type { ArrivalReason, RemovalReason } from "../plan/reasons";
import type { ReconcileResult } from "../reconcile/reconcile";
import { describeReason } from "./reasons";
import { hideValues } from "./secrets";

export const UNREPORTED_ROLL =
  "an earlier run did not finish, so this one brings lastRollout and the group's status up to date";

export const UNREPORTED_PASS =
  "the controller or an unfinished run has worked on the group since the last report, so this " +
  "run brings lastRollout and servers up to date";

/** Words for a reason that may be stored and shown. */
export const reasonsHiding =
  (secretKeys?: readonly string[]) =>
  (reason: ArrivalReason | RemovalReason): string =>
    hideValues(describeReason(reason), secretKeys);

const iso = (time: number): string => new Date(time).toISOString();

/** A run's result as the output `lastRollout`. */
export function rolloutReport(
  { history, left }: Pick<ReconcileResult, "history" | "left">,
  now: number,
  secretKeys?: readonly string[],
): RolloutReport {
  const toEntry = (entry: StatusEntry): RolloutEntry => {
    const times = TIMINGS.flatMap((key) => (entry[key] ? [[key, iso(entry[key])] as const] : []));
    // A label may have become secret since an earlier run stored these.
    const reasons = entry.reasons.map((reason) => hideValues(reason, secretKeys));
    return { name: entry.name, reasons, ...Object.fromEntries(times) };
  };
  const entries = (action: Action): RolloutEntry[] =>
    history.done.filter((entry) => entry.action === action).map(toEntry);
  const rebuilt = entries("rebuilt");
  return {
    startedAt: iso(history.startedAt),
    finishedAt: iso(Math.max(now, history.startedAt)),
    created: entries("created"),
    adopted: entries("adopted"),
    ...(rebuilt.length > 0 && { rebuilt }),
    replaced: entries("replaced"),
    removed: entries("removed"),
    left: left.map(({ name, reasons, heldBy }) => ({
      name,
      reasons: reasons.map(reasonsHiding(secretKeys)),
      heldBy,
    })),
  };
}
