import { expect } from "chai";
import fc from "fast-check";
import { judgeCheck } from "../../../src/plan/healthChecks";
import { DATABASE, DATABASES, VERDICTS } from "../../support/healthChecks";

const check = { ...DATABASES, condition: "Ready" };
const named = (name: string, status: string) => ({
  metadata: { name, generation: 5 },
  status: { conditions: [{ type: "Ready", status }] },
});

describe("a health check", () => {
  for (const [rule, test, found] of VERDICTS) {
    it(rule, () => {
      const check = { ...DATABASES, ...test };
      const failure = found && { kind: "not met", check, object: "default/pg", found };
      expect(judgeCheck(check, [DATABASE])).to.deep.equal(failure);
    });
  }

  it("fails when it matches no object", () => {
    expect(judgeCheck(check, [])).to.deep.equal({ kind: "no object", check });
  });

  it("holds for an object that reports no generation", () => {
    expect(judgeCheck(check, [named("a", "True")])).to.equal(undefined);
  });

  it("must hold for every object, and names the first that fails", () => {
    const objects = [named("a", "True"), named("b", "False"), named("c", "False")];
    expect(judgeCheck(check, objects)).to.include({ kind: "not met", object: "b" });
  });

  it("takes null for no value", () => {
    const check = { ...DATABASES, jsonPath: ".status", value: "null" };
    const failure = judgeCheck(check, [{ metadata: { name: "a" }, status: null }]);
    expect(failure).to.deep.include({ found: { kind: "no value" } });
  });

  it("finds no condition in a status of any other shape", () => {
    const statuses = fc.oneof(fc.jsonValue(), fc.record({ conditions: fc.jsonValue() }));
    fc.assert(
      fc.property(statuses, (status) => {
        const failure = judgeCheck(check, [{ metadata: { name: "a" }, status }]);
        expect(failure).to.deep.include({ found: { kind: "no condition" } });
      }),
    );
  });
});
