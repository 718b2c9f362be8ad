import { expect } from "chai";
import fc from "fast-check";
import { parse } from "yaml";
import { toYaml } from "../../../../src/bootstrap/shared/toYaml";

describe("toYaml", () => {
  it("writes ASCII that reads back the same under YAML 1.1 and 1.2", () => {
    const pieces = [..." \n\t#:-'\"\\|a1\x7f\u0085\u2028😀", "---", "no", "<<", "\r"];
    const text = fc.string({ unit: fc.constantFrom(...pieces) });
    const data = fc.dictionary(text, fc.oneof(text, fc.array(text), fc.integer()));
    fc.assert(
      fc.property(data, (value) => {
        const yaml = toYaml({ value });
        expect(yaml).to.match(/^[\n -~]*$/);
        for (const version of ["1.1", "1.2"] as const) {
          expect(parse(yaml, { version })).to.deep.equal({ value: { ...value } });
        }
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});
