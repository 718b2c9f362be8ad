import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readStoredGroup } from "../../../src/model/groupRecord";
import { restraintsOf, standingOf } from "../../../src/plan/served";

const state = readFileSync(join(__dirname, "../../package/states/0.1.0.json"), "utf8");
const RELEASED = JSON.parse(JSON.parse(/"summary\.json": (".*")/.exec(state)![1]));

const NOON = Date.parse("2027-01-04T12:00:00Z");
const HOUR = 3_600_000;
const NIGHTLY = [{ schedule: "0 2 * * *", durationMs: HOUR, timeZone: "UTC" }];
const failed = (until: number) => ({ attempts: 1, until, failure: { code: "sold-out" } });

function stored(fields: object = {}, settings: object = {}) {
  const controlled = { ...RELEASED.settings, controller: { install: true }, ...settings };
  const json = { ...RELEASED, clusterUid: "uid", settings: controlled, ...fields };
  return readStoredGroup(RELEASED.id, JSON.stringify(json));
}

describe("standingOf", () => {
  it("opens a record of release 0.1.0, which has no controller", () => {
    const group = readStoredGroup(RELEASED.id, JSON.stringify(RELEASED));
    expect(standingOf(group)).to.eql({ isServed: false, why: "no controller" });
  });

  it("serves that group once an up has given it one", () => {
    expect(standingOf(stored()).isServed).to.equal(true);
  });

  it("names what a later release has added", () => {
    const template = { ...RELEASED.template, volumes: [] };
    const maintenanceWindows = [{ ...NIGHTLY[0], reasons: ["expired"] }];
    expect(standingOf(stored({ template }, { maintenanceWindows }))).to.deep.include({
      why: "newer record",
      unknown: ["maintenanceWindows.reasons", "template.volumes"],
    });
  });

  it("takes a record that someone has mangled for damaged, and never throws", () => {
    const mangled = [
      readStoredGroup("other", JSON.stringify(RELEASED)),
      readStoredGroup(RELEASED.id, "{"),
      stored({}, { rollingUpdate: undefined }),
      stored({}, { maintenanceWindows: [null] }),
      stored({}, { controller: true }),
    ];
    for (const group of mangled) expect(standingOf(group)).to.include({ why: "damaged record" });
  });
});

describe("restraintsOf", () => {
  const at = (now: number, fields?: object, settings?: object) =>
    restraintsOf(stored(fields, settings).record!, now);

  it("stops launches until their back-off has run out", () => {
    const backOff = { launches: failed(NOON) };
    expect(at(NOON - 1, { backOff })).to.include({ cannotLaunch: true, until: NOON });
    expect(at(NOON, { backOff })).to.deep.include({ cannotLaunch: false, backOff: {} });
  });

  it("defers to the window once a failed replacement's back-off has run out", () => {
    const [fields, settings] = [
      { backOff: { replacements: failed(NOON) } },
      { maintenanceWindows: NIGHTLY },
    ];
    expect(at(NOON - 1, fields, settings)).to.include({
      deferral: "back-off",
      cannotLaunch: false,
      until: NOON,
    });
    expect(at(NOON, fields, settings)).to.include({
      deferral: "maintenance window",
      until: NOON + 14 * HOUR,
    });
  });

  it("does without a back-off that it cannot read, and keeps the other", () => {
    const backOff = { launches: { until: "soon" }, replacements: failed(NOON) };
    expect(at(0, { backOff }).backOff).to.have.all.keys("replacements");
  });
});
