import type { RolloutEntry, RolloutReport } from "../model/report";
import type { ReconcileResult } from "../reconcile/reconcile";
import type { ServerEntry } from "../reconcile/rolloutProgress";
import { describeReason } from "./reasons";

/** A run's result as the output `lastRollout`. */
export function rolloutReport({ progress, left }: ReconcileResult, now: number): RolloutReport {
  return {
    finishedAt: new Date(now).toISOString(),
    created: progress.created.map(inWords),
    adopted: progress.adopted.map(inWords),
    replaced: progress.replaced.map(inWords),
    removed: progress.removed.map(inWords),
    left: left.map((entry) => ({ ...inWords(entry), heldBy: entry.heldBy })),
  };
}

function inWords({ name, reasons }: ServerEntry): RolloutEntry {
  return { name, reasons: reasons.map(describeReason) };
}
