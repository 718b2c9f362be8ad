import { expect } from "chai";
import fc from "fast-check";
import type { MaintenanceWindow } from "../../../src/model/types";
import { windowAt } from "../../../src/plan/maintenanceWindows";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const window = (schedule: string, hours: number, timeZone = "UTC"): MaintenanceWindow => ({
  schedule,
  durationMs: hours * HOUR,
  timeZone,
});

/** The next times in which it is open, in UTC, as `start/end`. */
function openings(windows: MaintenanceWindow[], from: string, count: number): string[] {
  const text = (time: number) => new Date(time).toISOString().slice(5, 16);
  let end = Date.parse(`${from}Z`);
  return Array.from({ length: count }, () => {
    const start = windowAt(windows, end).until!;
    end = windowAt(windows, start).until!;
    return `${text(start)}/${text(end)}`;
  });
}

describe("maintenance windows", () => {
  it("are always open for a group that has none", () => {
    expect([windowAt(undefined, 0), windowAt([], 0)]).to.eql([{ isOpen: true }, { isOpen: true }]);
  });

  it("include their start and not their end, in whatever order they are asked", () => {
    const windows = [window("0 2 * * *", 4)];
    const [start, end] = [2 * HOUR, 6 * HOUR].map((time) => Date.UTC(2026, 5, 1) + time);
    expect([end, end - 1, start, start - 1, start].map((at) => windowAt(windows, at))).to.eql([
      { isOpen: false, until: start + DAY },
      { isOpen: true, until: end },
      { isOpen: true, until: end },
      { isOpen: false, until: start },
      { isOpen: true, until: end },
    ]);
  });

  // In 2026, Berlin's clocks go forward on 29 March and back on 25 October, both at 01:00 UTC.
  const berlin = (schedule: string, hours: number) => [window(schedule, hours, "Europe/Berlin")];
  const cases: [rule: string, windows: MaintenanceWindow[], from: string, expected: string[]][] = [
    [
      "keep their local time when the clocks change",
      berlin("0 12 * * *", 1),
      "2026-03-28T00:00",
      ["03-28T11:00/03-28T12:00", "03-29T10:00/03-29T11:00"],
    ],
    [
      "open when the clocks jump, if their start is skipped",
      berlin("30 2,14 * * *", 1),
      "2026-03-29T00:00",
      ["03-29T01:00/03-29T02:00", "03-29T12:30/03-29T13:30"],
    ],
    [
      "open once, if their start comes twice",
      berlin("30 2 * * *", 0.5),
      "2026-10-25T00:00",
      ["10-25T00:30/10-25T01:00", "10-26T01:30/10-26T02:00"],
    ],
    [
      "last for elapsed time, in a short night",
      berlin("0 0 * * sun", 4),
      "2026-03-28T00:00",
      ["03-28T23:00/03-29T03:00"],
    ],
    [
      "are one where they overlap or touch",
      [window("0 1 * * *", 2), window("0 2 * * *", 2), window("0 13 * * *", 1, "Asia/Tokyo")],
      "2026-06-01T00:00",
      ["06-01T01:00/06-01T05:00"],
    ],
    [
      "open on either day, if both day fields name one",
      [window("0 0 3 * fri", 1)],
      "2026-06-01T12:00",
      ["06-03T00:00/06-03T01:00", "06-05T00:00/06-05T01:00"],
    ],
    [
      "take */1 and ? for *, and 5/30 for 5-59/30, as a CronJob does",
      [window("5/30 0 */1 * fri", 0.25), window("0 0 6 * ?", 1)],
      "2026-06-01T12:00",
      ["06-05T00:05/06-05T00:20", "06-05T00:35/06-05T00:50", "06-06T00:00/06-06T01:00"],
    ],
    [
      "can name a month's second Tuesday, and its last day",
      [window("0 0 * * tue#2", 1), window("0 0 L * *", 1)],
      "2026-06-01T12:00",
      ["06-09T00:00/06-09T01:00", "06-30T00:00/06-30T01:00"],
    ],
  ];
  for (const [rule, windows, from, expected] of cases) {
    it(rule, () => expect(openings(windows, from, expected.length)).to.eql(expected));
  }

  it("have no end when each runs into the next", () => {
    expect(windowAt([window("* * * * *", 1)], Date.UTC(2026, 0))).to.eql({ isOpen: true });
  });

  it("show the end of a very long chain before it comes", () => {
    const windows = [window("*/5 * * * mon-fri", 1 / 12)];
    const [monday, saturday] = [Date.UTC(2026, 5, 1), Date.UTC(2026, 5, 6)];
    for (let at = monday; at < saturday; at += HOUR) {
      const { isOpen, until } = windowAt(windows, at);
      expect(isOpen).to.equal(true);
      expect(until).to.be.oneOf(saturday - at < 12 * HOUR ? [saturday] : [saturday, undefined]);
    }
    expect(windowAt(windows, saturday).isOpen).to.equal(false);
  });

  it("stay closed if a record has one that cannot be read, and the others still open", () => {
    const unreadable = [window("whenever", 1), window("* * * * *", 1, "Mars/Olympus")];
    expect(windowAt(unreadable, DAY)).to.eql({ isOpen: false });
    expect(windowAt([...unreadable, window("@daily", 1)], DAY).isOpen).to.equal(true);
  });
});

describe("maintenance windows, against a look at the wall clock every quarter of an hour", () => {
  const STEP = 15 * MINUTE;
  const STEPS = (8 * DAY) / STEP;

  /** Clocks change in the middle of these eight days: by 30, 60 or 120 minutes, some at midnight. */
  const CHANGES = Object.entries({
    "Europe/Berlin": ["2026-03-29", "2026-10-25"],
    "America/New_York": ["2026-03-08", "2026-11-01"],
    "America/Santiago": ["2026-04-05", "2026-09-06"],
    "Australia/Lord_Howe": ["2026-04-05", "2026-10-04"],
    "Pacific/Chatham": ["2026-04-05", "2026-09-27"],
    "Antarctica/Troll": ["2026-03-29", "2026-10-25"],
  }).flatMap(([timeZone, days]) => days.map((day) => ({ timeZone, day })));

  /** A field's text, and the values that it stands for. With none, it stands for all. */
  type Field = readonly [text: string, values?: readonly number[]];
  const ANY: Field = ["*"];
  const listOf = (values: number[]) =>
    fc.subarray(values, { minLength: 1 }).map((some): Field => [some.join(), some]);
  const oneOf = (values: fc.Arbitrary<Field>, ...others: Field[]) =>
    fc.oneof(values, fc.constantFrom(ANY, ...others));
  const drawn = fc.record({
    minute: oneOf(listOf([0, 15, 30, 45]), ["*/30", [0, 30]]),
    hour: oneOf(listOf([0, 1, 2, 3, 14, 23]), ["1-3", [1, 2, 3]], ["*/12", [0, 12]]),
    date: fc.oneof(fc.constant(ANY), listOf([1, 4, 5, 6, 8, 25, 27, 29, 31])),
    weekday: oneOf(listOf([0, 1, 6]), ["SAT-sun", [6, 0]], ["7", [0]]),
    steps: fc.integer({ min: 1, max: 100 }),
  });
  type Drawn = typeof drawn extends fc.Arbitrary<infer T> ? T : never;

  /** What the wall clock shows, as if that were UTC. */
  function wallClock(timeZone: string): (time: number) => number {
    const style = { timeZone, dateStyle: "short", timeStyle: "medium" } as const;
    const format = new Intl.DateTimeFormat("sv-SE", style);
    return (time) => Date.parse(`${format.format(time).replace(" ", "T")}Z`);
  }

  function matches({ minute, hour, date, weekday }: Drawn, shown: number): boolean {
    const time = new Date(shown);
    const has = ([, values]: Field, value: number) => values?.includes(value) ?? true;
    const days = [has(date, time.getUTCDate()), has(weekday, time.getUTCDay())];
    const isDay = date[1] && weekday[1] ? days.includes(true) : !days.includes(false);
    return isDay && has(hour, time.getUTCHours()) && has(minute, time.getUTCMinutes());
  }

  /** A fixed time starts when the clock first reaches it. Any other, whenever the clock shows it. */
  function startsOf(window: Drawn, shown: readonly number[]): boolean[] {
    if (`${window.minute[0]}${window.hour[0]}`.includes("*")) {
      return shown.map((time) => matches(window, time));
    }
    let reached = shown[0] - STEP;
    return shown.map((time) => {
      let starts = false;
      for (; reached < time; reached += STEP) starts ||= matches(window, reached + STEP);
      return starts;
    });
  }

  for (const { timeZone, day } of CHANGES) {
    it(`agree around ${day} in ${timeZone}`, () => {
      const times = Array.from({ length: STEPS }, (_, i) => Date.parse(day) - 4 * DAY + i * STEP);
      const shown = times.map(wallClock(timeZone));
      expect(shown.at(-1)! - shown[0], "clocks change").not.to.equal(times.at(-1)! - times[0]);

      // A start in every minute would fall between two looks.
      const onGrid = drawn.filter(({ minute }) => minute !== ANY);
      const agrees = (all: Drawn[]) => {
        const isOpen = times.map(() => false);
        for (const each of all) {
          startsOf(each, shown).forEach((is, i) => is && isOpen.fill(true, i, i + each.steps));
        }
        const windows = all.map(({ minute, hour, date, weekday, steps }) =>
          window(`${minute[0]} ${hour[0]} ${date[0]} * ${weekday[0]}`, steps / 4, timeZone),
        );
        const middle = times.map((_, i) => i).slice(STEPS / 4, (3 * STEPS) / 4);
        const afresh = middle.filter((i) => Math.abs(i - STEPS / 2) < 50 && i % 7 === 0);
        const asked = [
          ...middle.map((i) => [i, windows] as const),
          ...afresh.map((i) => [i, [...windows]] as const),
        ];
        for (const [i, given] of asked) {
          const state = windowAt(given, times[i] + (i % 2) * (STEP - 1));
          const change = times[isOpen.indexOf(!isOpen[i], i)];
          expect(state.isOpen, new Date(times[i]).toISOString()).to.equal(isOpen[i]);
          if (change) expect(state.until).to.equal(change);
          else expect(state.until ?? Infinity).to.be.above(times.at(-1)!);
        }
      };
      const numRuns = Number(process.env.TEST_SEEDS ?? 8);
      fc.assert(fc.property(fc.array(onGrid, { minLength: 1, maxLength: 2 }), agrees), {
        numRuns,
        seed: 1,
      });
    });
  }
});
