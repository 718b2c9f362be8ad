// Whether the controller may start a planned replacement at a given time.

import { parseSchedule, type Schedule } from "../model/schedule";
import type { MaintenanceWindow } from "../model/types";

export interface WindowState {
  readonly isOpen: boolean;
  /** When that changes. Left out if no change is in sight. */
  readonly until?: number;
}

interface Window {
  readonly starts: Schedule;
  readonly durationMs: number;
}

/** A state, and the stretch of time in which it is known to hold. */
interface Period {
  readonly from: number;
  readonly to: number;
  readonly state: WindowState;
}

/** Windows that run into each other may never close, so only this many are followed. */
const MAX_CHAINED = 300;

/** Every plan asks, and the answer seldom changes. */
const lastPeriods = new WeakMap<readonly MaintenanceWindow[], Period>();

/** A group with no windows is always open. A window includes its start, and not its end. */
export function windowAt(
  windows: readonly MaintenanceWindow[] | undefined,
  at: number,
): WindowState {
  if (!windows?.length) return { isOpen: true };
  const last = lastPeriods.get(windows);
  if (last && last.from <= at && at < last.to) return last.state;
  const period = periodFrom(windows.flatMap(readWindow), at);
  lastPeriods.set(windows, period);
  return period.state;
}

/** One that cannot be read here, as with a time zone that this Node.js lacks, never opens. */
function readWindow({ schedule, timeZone, durationMs }: MaintenanceWindow): Window[] {
  const starts = parseSchedule(schedule, timeZone);
  return starts ? [{ starts, durationMs }] : [];
}

function periodFrom(windows: readonly Window[], from: number): Period {
  let to = lastEnd(windows, from);
  if (to <= from) {
    const until = Math.min(...windows.map(({ starts }) => starts.next(from) ?? Infinity));
    return { from, to: until, state: { isOpen: false, ...(until < Infinity && { until }) } };
  }
  for (let chained = 0; chained < MAX_CHAINED; chained++) {
    const end = lastEnd(windows, to);
    if (end <= to) return { from, to, state: { isOpen: true, until: to } };
    to = end;
  }
  // Half-way there it looks again, and so sees an end before that comes.
  return { from, to: (from + to) / 2, state: { isOpen: true } };
}

/** The last end of the windows that have begun by `time`. */
function lastEnd(windows: readonly Window[], time: number): number {
  const ends = windows.map(
    ({ starts, durationMs }) => (starts.latest(time) ?? -Infinity) + durationMs,
  );
  return Math.max(...ends);
}
