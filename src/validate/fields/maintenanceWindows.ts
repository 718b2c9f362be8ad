import { z } from "zod";
import { DAY, MINUTE } from "../../model/duration";
import { parseSchedule } from "../../model/schedule";
import type { MaintenanceWindow } from "../../model/types";
import { reading, refuse } from "../check";
import { duration, line, optional, quote } from "./scalars";

const MAX_WINDOWS = 20;
const MAX_SCHEDULE = 256;
const UTC = "UTC";

/** Any date does: the calendar repeats, and a schedule names no year. */
const SOME_TIME = Date.UTC(2026, 0);

function readSchedule(given: string): string {
  const text = given.replace(/\s+/g, " ");
  if (/^(CRON_)?TZ=/i.test(text)) refuse("names a time zone, which goes in timeZone");
  if (!parseSchedule(text, UTC)) {
    refuse(
      `${quote(text)} is not a cron expression. Write five fields (minute, hour, day of the ` +
        `month, month, day of the week), such as "0 2 * * sat" for 02:00 on Saturdays`,
    );
  }
  return text;
}

function lookUpTimeZone(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

function readTimeZone(text: string): string {
  // Intl takes more than IANA's names: offsets in some releases, and "BST" for Bangladesh.
  const isName = /^(utc|gmt|[cew]et|[a-z].{3,})$/i.test(text);
  const known =
    (isName ? lookUpTimeZone(text) : undefined) ??
    refuse(`${quote(text)} is not a time zone. Use an IANA name, such as "Europe/Berlin" or "UTC"`);
  // Which of a zone's aliases Intl prefers differs between releases, and must not show as a change.
  return known.toLowerCase() === text.toLowerCase() ? known : text;
}

function refuseIfNeverOpen(window: MaintenanceWindow): MaintenanceWindow {
  const { schedule, timeZone } = window;
  if (parseSchedule(schedule, timeZone)?.next(SOME_TIME) !== undefined) return window;
  return refuse(
    `${quote(schedule)} names a time that never comes, so the window would never open`,
    "schedule",
  );
}

const maintenanceWindow = z
  .strictObject({
    schedule: line.max(MAX_SCHEDULE).transform(reading(readSchedule)),
    duration: duration(5 * MINUTE, 31 * DAY),
    timeZone: optional(line.transform(reading(readTimeZone))),
  })
  .transform(({ schedule, duration, timeZone = UTC }): MaintenanceWindow => ({
    schedule,
    durationMs: duration,
    timeZone,
  }))
  .transform(reading(refuseIfNeverOpen));

export const maintenanceWindows = z
  .array(maintenanceWindow)
  .max(MAX_WINDOWS)
  .transform((all) => (all.length > 0 ? all : undefined));
