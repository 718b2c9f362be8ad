import { expect } from "chai";
import { readGroup } from "../../../src/components/groupSpec";
import { UNKNOWN } from "../../../src/model/unknown";
import { accepted, argsWith, itRefuses, type Changes } from "../../support/specArgs";

const MINUTE = 60_000;
const NIGHTLY = { schedule: "0 2 * * *", duration: "4h" };
const windowed = (window: object): Changes => ({
  controller: true,
  maintenanceWindows: [{ ...NIGHTLY, ...window }],
});
const windowOf = (window: object) => accepted(windowed(window)).maintenanceWindows![0];
const read = (changes?: Changes) => readGroup("workers", argsWith(changes));

describe("the arg controller", () => {
  it("is on for true and for any object, and installs unless it is told not to", () => {
    const given = [true, "True\n", {}, { install: null }, { install: "false" }, false, null];
    expect(given.map((controller) => accepted({ controller }).controller?.install)).to.eql([
      ...[true, true, true, true, false],
      ...[undefined, undefined],
    ]);
  });

  it("adds nothing to the stored settings while it is off", () => {
    const off = { controller: false, maintenanceWindows: [], rollingUpdate: { background: false } };
    const stored = JSON.stringify(read(off).settings);
    expect(stored).to.equal(JSON.stringify(read().settings));
    expect(stored).not.to.match(/controller|maintenanceWindows|background|repairAfter/);
  });

  it("gives the settings its windows and its background roll, and no value of its pod", () => {
    const { settings } = read({
      ...windowed({}),
      controller: { env: { HTTPS_PROXY: UNKNOWN }, namespace: "ops" },
      rollingUpdate: { background: true },
    });
    expect(settings).to.deep.include({
      controller: { install: true },
      maintenanceWindows: [{ schedule: "0 2 * * *", durationMs: 240 * MINUTE, timeZone: "UTC" }],
      rollingUpdate: { ...accepted().rollingUpdate, background: true },
    });
  });

  it("makes repairAfter 10 minutes, unless that is set or switched off", () => {
    const repairs = [undefined, "1h", "Never\n"].map(
      (repairAfter) => accepted({ controller: { install: false }, repairAfter }).repairAfterMs,
    );
    expect(repairs).to.eql([10 * MINUTE, 60 * MINUTE, undefined]);
    expect(accepted({ repairAfter: "never", expireAfter: "never" })).to.eql(accepted());
  });

  it("is not asked for by an unknown, which may turn out to be unset", () => {
    const spec = accepted({ maintenanceWindows: UNKNOWN, rollingUpdate: { background: UNKNOWN } });
    expect(spec).to.include({ maintenanceWindows: UNKNOWN, rollingUpdate: UNKNOWN });
  });

  itRefuses([
    ["an Output", { ...windowed({}), controller: UNKNOWN }, "controller", /plain value/],
    [
      "an Output as install",
      { controller: { install: UNKNOWN } },
      "controller.install",
      /plain value/,
    ],
    ["a word", { controller: "yes" }, "controller", /true or false/],
    ["a list", { controller: [] }, "controller", /boolean.*object, not a list/],
    ["a word as install", { controller: { install: "no" } }, "controller.install", /true or false/],
    ["false as repairAfter", { repairAfter: false }, "repairAfter", /off with "never"/],
    [
      "windows without it",
      { maintenanceWindows: [NIGHTLY] },
      "maintenanceWindows",
      /needs controller/,
    ],
    [
      "a background roll without it",
      { controller: false, rollingUpdate: { background: true, maxSurge: UNKNOWN } },
      "rollingUpdate.background",
      /needs controller/,
    ],
    [
      "a background roll in stages",
      { controller: true, rollingUpdate: { background: true, maxReplacements: 2 } },
      "rollingUpdate.background",
      /maxReplacements.*Keep one/,
    ],
    [
      "background on the group",
      { background: true },
      "background",
      /under the group's rollingUpdate/,
    ],
  ]);
});

describe("the arg maintenanceWindows", () => {
  it("takes a schedule as it is typed or pasted", () => {
    const given = [" 0\t2  * * SAT,sun\n", "@Weekly", "0 0 29 feb *"];
    expect(given.map((schedule) => windowOf({ schedule }).schedule)).to.eql([
      "0 2 * * SAT,sun",
      "@Weekly",
      "0 0 29 feb *",
    ]);
  });

  it("takes a time zone in any letter case, and keeps the alias that was chosen", () => {
    const given = ["europe/BERLIN\n", "utc", null, "Asia/Kolkata", "Asia/Calcutta", "CET"];
    expect(given.map((timeZone) => windowOf({ timeZone }).timeZone)).to.eql([
      ...["Europe/Berlin", "UTC", "UTC"],
      ...["Asia/Kolkata", "Asia/Calcutta", "CET"],
    ]);
  });

  it("checks what is known beside an unknown", () => {
    expect(accepted(windowed({ schedule: UNKNOWN })).maintenanceWindows).to.equal(UNKNOWN);
    const { issues } = read(windowed({ schedule: UNKNOWN, duration: "4", timeZone: "Berlin" }));
    expect(issues.map(({ path }) => path)).to.eql([
      "maintenanceWindows[0].duration",
      "maintenanceWindows[0].timeZone",
    ]);
  });

  const refusals: [key: string, values: unknown[], message: RegExp][] = [
    ["schedule", ["0 2 * *", "0 0 2 * * *", "0 24 * * *", "@every 1h", "@reboot"], /five fields/],
    ["schedule", ["02:00", "2030-01-01T02:00:00"], /not a cron expression/],
    ["schedule", ["0 2 30 2 *", "0 2 31 apr,jun *"], /never open/],
    ["schedule", ["CRON_TZ=Europe/Berlin 0 2 * * *"], /goes in timeZone/],
    ["schedule", [undefined], /is required/],
    ["duration", ["4m", "32d"], /from 5m to 31d/],
    ["duration", [undefined], /is required/],
    ["timeZone", ["Europe/Munich", "+01:00", "UTC+1", "CEST", "BST"], /IANA name/],
    ["tz", ["UTC"], /Did you mean timeZone/],
  ];
  itRefuses([
    ...refusals.flatMap(([key, values, message]) =>
      values.map(
        (value) =>
          [
            `${key}: ${value}`,
            windowed({ [key]: value }),
            `maintenanceWindows[0].${key}`,
            message,
          ] as const,
      ),
    ),
    [
      "a schedule whose every start is skipped by summer time",
      windowed({ schedule: "*/10 2 * mar 0L", timeZone: "Europe/Berlin" }),
      "maintenanceWindows[0].schedule",
      /never open/,
    ],
    [
      "a long schedule",
      windowed({ schedule: `${"1,".repeat(200)}1 * * * *` }),
      "maintenanceWindows[0].schedule",
      /256 characters/,
    ],
    [
      "21 windows",
      { controller: true, maintenanceWindows: Array(21).fill(NIGHTLY) },
      "maintenanceWindows",
      /limit of 20/,
    ],
  ]);
});
