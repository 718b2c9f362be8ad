export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** It stays out of the saved settings, so that a state from before the arg shows no change. */
export const DEFAULT_WORKLOAD_TIMEOUT = 10 * MINUTE;

const UNITS: readonly { readonly ms: number; readonly names: readonly [string, ...string[]] }[] = [
  { ms: DAY, names: ["d", "day", "days"] },
  { ms: HOUR, names: ["h", "hr", "hrs", "hour", "hours"] },
  { ms: MINUTE, names: ["m", "min", "mins", "minute", "minutes"] },
  { ms: SECOND, names: ["s", "sec", "secs", "second", "seconds"] },
  { ms: 1, names: ["ms"] },
];

/** The milliseconds in text such as `90s`, `1h30m` or `30 days`, if it is a duration. */
export function parseDuration(text: string): number | undefined {
  const trimmed = text.trim();
  if (trimmed === "0") return 0;
  const parts = [...trimmed.matchAll(/(\d+(?:\.\d+)?) *([a-z]+) */giy)];
  if (trimmed === "" || parts.map(([part]) => part).join("") !== trimmed) return undefined;

  let total = 0;
  for (const [, amount, name = ""] of parts) {
    const unit = UNITS.find(({ names }) => names.includes(name.toLowerCase()));
    // A lone "1M" is a month to some and a minute to others.
    if (!unit || (name === "M" && parts.length === 1)) return undefined;
    total += Number(amount) * unit.ms;
  }
  return Math.round(total);
}

/** `10m`, `1h30m`, `31d`: rounded to two units, and to whole seconds from one second on. */
export function formatDuration(ms: number): string {
  if (ms < SECOND) return ms >= 1 ? `${Math.floor(ms)}ms` : "0s";
  const largest = UNITS.findIndex((unit) => ms >= unit.ms);
  const step = Math.max(UNITS[largest + 1]?.ms ?? 0, SECOND);
  let rest = Math.round(ms / step) * step;
  let text = "";
  for (const unit of UNITS) {
    if (rest >= unit.ms) text += `${Math.floor(rest / unit.ms)}${unit.names[0]}`;
    rest %= unit.ms;
  }
  return text;
}
