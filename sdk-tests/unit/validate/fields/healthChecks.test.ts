import { expect } from "chai";
import { DISTRIBUTIONS } from "../../../../src/bootstrap";
import { UNKNOWN } from "../../../../src/model/unknown";
import { parseGroup } from "../../../../src/validate/parse";
import { DATABASES, VERDICTS } from "../../../support/healthChecks";
import { accepted, argsWith, itRefuses, SECRET, type Refusal } from "../../../support/specArgs";

const PATH = "rollingUpdate.healthChecks";
const READY = { ...DATABASES, condition: "Ready" };
const PHASE = { ...DATABASES, jsonPath: "{.status.phase}", value: "Running" };

const given = (healthChecks: unknown) => ({ rollingUpdate: { healthChecks } });
const read = (check: object) => accepted(given([check])).rollingUpdate.healthChecks?.[0];
const parse = (checks: unknown) => parseGroup("workers", argsWith(given(checks)), DISTRIBUTIONS);
const pathsOf = (checks: unknown) => parse(checks).issues.map(({ path }) => path);

function badField(
  rule: string,
  base: object,
  key: string,
  value: unknown,
  message: RegExp,
): Refusal {
  return [rule, given([{ ...base, [key]: value }]), `${PATH}[0].${key}`, message];
}
const badPath = (rule: string, path: string, message: RegExp) =>
  badField(rule, PHASE, "jsonPath", path, message);
const badCheck = (rule: string, check: unknown, message: RegExp): Refusal => [
  rule,
  given([READY, check]),
  `${PATH}[1]`,
  message,
];

describe("rollingUpdate.healthChecks", () => {
  it("are left out when there are none, so that a saved state shows no diff", () => {
    for (const none of [[], undefined, null]) {
      expect(accepted(given(none)).rollingUpdate).not.to.have.property("healthChecks");
    }
  });

  it("keep no key that is not set", () => {
    expect(read({ ...READY, name: undefined, selector: null })).to.deep.equal(READY);
  });

  it("take every check that the judge is tested with", () => {
    for (const [, test] of VERDICTS) expect(read({ ...DATABASES, ...test })).to.include(test);
  });

  it("are read as people type them", () => {
    const check = { apiVersion: " Apps/V1\n", kind: "deployment ", namespace: "Web\n" };
    expect(read({ ...check, condition: "--for=condition=Paused = false\n" })).to.deep.equal({
      apiVersion: "apps/v1",
      kind: "deployment",
      namespace: "web",
      condition: "Paused=false",
    });
    expect(read({ ...PHASE, jsonPath: "$.status.phase\n" })).to.include({
      jsonPath: "$.status.phase",
    });
    expect(read({ ...READY, name: "system:Node" })).to.include({ name: "system:Node" });
  });

  it("have their value as text", () => {
    const values = [0, false, `"ok"\n`].map((value) => read({ ...PHASE, value }));
    expect(values).to.deep.equal(["0", "false", "ok"].map((value) => ({ ...PHASE, value })));
  });

  it("report all faults at once", () => {
    expect(
      pathsOf([
        { apiVersion: "apps", kind: "" },
        { ...READY, selector: "a=b=c" },
      ]),
    ).to.have.members([
      `${PATH}[0].apiVersion`,
      `${PATH}[0].kind`,
      `${PATH}[0]`,
      `${PATH}[1].selector`,
    ]);
  });

  describe("in a preview", () => {
    it("may be unknown in any part, even one that must turn out undefined", () => {
      const keys = [...Object.keys({ ...READY, ...PHASE }), "namespace", "name", "selector"];
      const checks = [READY, PHASE, { ...READY, name: "pg" }].flatMap((check) =>
        keys.map((key) => [{ ...check, [key]: UNKNOWN }]),
      );
      for (const each of [UNKNOWN, [UNKNOWN], ...checks]) {
        const { parsed, issues } = parse(each);
        expect([parsed.rollingUpdate, issues], JSON.stringify(each)).to.deep.equal([UNKNOWN, []]);
      }
    });

    it("are checked beside what is unknown", () => {
      const checks = [{ ...PHASE, name: UNKNOWN, jsonPath: "..phase" }];
      expect(pathsOf(checks)).to.deep.equal([`${PATH}[0].jsonPath`]);
    });
  });

  itRefuses([
    ["one check in place of a list", given(READY), PATH, /must be a list/],
    ["33 checks", given(Array(33).fill(READY)), PATH, /limit of 32 entries/],
    badCheck("a check as text", "Ready", /must be an object/),
    badCheck("a check that asks for nothing", DATABASES, /needs a condition, or a jsonPath/),
    badCheck("a name beside a selector", { ...READY, name: "a", selector: "a" }, /both name and/),
    badCheck("a condition beside a path", { ...READY, ...PHASE }, /both condition and jsonPath/),
    badCheck("a path with no value", { ...PHASE, value: undefined }, /needs a value/),
    badCheck("a condition with a value", { ...READY, value: "False" }, /"Degraded=False"/),
    badField("a misspelt key", READY, "jsonpath", "a", /Did you mean jsonPath/),
    badField("no kind", READY, "kind", undefined, /is required/),
    badField("a kind with its group", READY, "kind", "volumes.longhorn.io", /not a kind/),
    badField("a group with no version", READY, "apiVersion", "longhorn.io", /not an API version/),
    badField("a path in an API version", READY, "apiVersion", "../v1", /not an API version/),
    badField("a star as namespace", READY, "namespace", "*", /For all of them, leave it out/),
    badField("a name with its kind", READY, "name", "cluster/pg", /not the name of one object/),
    badField("two dots as a name", READY, "name", "..", /not the name of one object/),
    badField("an empty name, which would match all", READY, "name", " ", /must not be empty/),
    badField("a malformed selector", READY, "selector", "app: db", /not a label selector/),
    badField("a condition with no status after =", READY, "condition", "Ready=", /not a condition/),
    badField("a negated condition", READY, "condition", "Ready!=False", /not a condition/),
    badField("an empty value", PHASE, "value", `""`, /must not be empty/),
    badField("a value that is too long", PHASE, "value", SECRET.repeat(60), /limit of 1024/),
    badPath("a value in the path, without quoting it", `{.data.key}=${SECRET}`, /goes in value/),
    badPath("a value after a filter", `.a[?(@.b=="c")].d=${SECRET}`, /goes in value/),
    badPath("a wildcard", "{.items[*].ready}", /from "\[\*\].ready" on/),
    badPath("a slice", "{.items[0:2]}", /from "\[0:2\]" on/),
    badPath("a union", "{.items[0,1]}", /from "\[0,1\]" on/),
    badPath("recursive descent", "{..phase}", /from "..phase" on/),
    badPath("a filter with another operator", `{.a[?(@.b!="c")]}`, /cannot be read from "\[\?/),
    badPath("a filter on a bare word", "{.a[?(@.type==Ready)]}", /cannot be read from "\[\?/),
    badPath("a bare dot in brackets, where kubectl splits", "{.a['b.c']}", /for a dot in a key/),
    badPath("two paths", "{.a}{.b}", /cannot be read/),
    badPath("an unclosed brace", "{.a", /cannot be read/),
    badPath("empty braces", "{}", /cannot be read/),
  ]);
});
