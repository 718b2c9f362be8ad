import { Cron, type CronOptions } from "croner";

/** The times at which a cron expression fires. All are in milliseconds since 1970. */
export interface Schedule {
  /** The first after `time`. */
  readonly next: (time: number) => number | undefined;
  /** The last up to `time`, which counts itself. */
  readonly latest: (time: number) => number | undefined;
}

/** Reads five fields, or a name such as `@daily`, if they are cron. It sets no timer. */
export function parseSchedule(expression: string, timeZone: string): Schedule | undefined {
  // croner would take text with a colon for a date.
  if (expression.includes(":")) return undefined;
  // For a CronJob, a day field of "*/1" is as unrestricted as "*".
  const pattern = expression.replace(/\*\/1\b/g, "*");
  const options: CronOptions = {
    timezone: timeZone,
    mode: "5-part",
    // A CronJob takes "5/15".
    sloppyRanges: true,
    // Without this, "30 2,14 * * *" would lose its start on the night that has no 02:30.
    fixedTimeRule: "no-wildcard",
  };
  if (!Cron.validate(pattern, options).valid) return undefined;
  const cron = new Cron(pattern, options);
  return {
    next: (time) => cron.nextRun(new Date(time))?.getTime(),
    latest: (time) => cron.previousRuns(1, new Date(time + 1))[0]?.getTime(),
  };
}
