// When a daily window is open, from `Intl` alone.

import { HOUR } from "../../support/group";
import type { DailyWindow } from "./draw";

const formats = new Map<string, Intl.DateTimeFormat>();

function hourIn(timeZone: string, at: number) {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en", { timeZone, hour: "numeric", hourCycle: "h23" });
  formats.set(timeZone, format);
  return Number(format.format(at));
}

/** The end of the window that is open at `at`, or else of the next one. */
export function nextEnd({ hour, hours, timeZone }: DailyWindow, at: number) {
  let start = (Math.floor(at / HOUR) - hours + 1) * HOUR;
  while (hourIn(timeZone, start) !== hour) start += HOUR;
  return start + hours * HOUR;
}

export const isOpen = (window: DailyWindow, at: number) =>
  nextEnd(window, at) - window.hours * HOUR <= at;
