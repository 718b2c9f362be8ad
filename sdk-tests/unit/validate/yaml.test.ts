import { expect } from "chai";
import { type Dialect, readYaml, readYamlDocuments } from "../../../src/validate/yaml";

const STRICT: Dialect = { unknownTags: "refuse" };

describe("the YAML reader", () => {
  it("reads the same data with a byte order mark and any line ends", () => {
    for (const end of ["\n", "\r\n", "\r"]) {
      expect(readYaml(`\uFEFFa: |${end}  b${end}`, STRICT).value).to.deep.equal({ a: "b\n" });
    }
  });

  it("reads the documents beside a broken one, and counts lines from the top", () => {
    const [first, second, third] = readYamlDocuments(
      "a: 1\n---\nb: 1\nb: 2\n---\nc:\n  d: 3",
      STRICT,
    );
    expect(first?.value).to.deep.equal({ a: 1 });
    expect(second?.problem).to.include({ kind: "syntax", cause: "duplicate key", line: 4 });
    expect(third?.lineOf(["c", "d", "absent"])).to.equal(7);
  });

  it("refuses or ignores an unknown tag, as the dialect says", () => {
    expect(readYaml("a: !x b", STRICT).problem).to.include({ kind: "tag", line: 1 });
    expect(readYaml("a: !x b", { unknownTags: "ignore" }).value).to.deep.equal({ a: "b" });
  });

  it("keeps the text out of a problem", () => {
    for (const text of ["a: |s3cret", "a: *s3cret", "a: !s3cret b", "\u00A0s3cret: b"]) {
      const { problem } = readYaml(text, { ...STRICT, strictSpacing: true });
      expect(JSON.stringify(problem)).not.to.include("s3cret");
    }
  });

  for (const [place, text] of [
    ["in an indent", "a:\n\u00A0\u00A0b: 1"],
    ["after an only key", "a:\n  b:\u00A01"],
    ["after one key of several", "a: 1\nb:\u00A02\nc: 3"],
    ["after a dash", "a:\n  -\u00A0b"],
  ] as const) {
    it(`refuses a no-break space ${place} with strict spacing, and names its line`, () => {
      expect(readYaml(text, { ...STRICT, strictSpacing: true }).problem).to.include({
        line: 2,
        hint: "Replace the no-break space with a plain one",
      });
    });
  }

  for (const [place, text, a] of [
    ["in plain text on a line of its own", "a:\n  Note:\u00A0b", "Note:\u00A0b"],
    ["in a value", "a: Note:\u00A0b", "Note:\u00A0b"],
    ["in quotes", 'a:\n  "\u00A0b"', "\u00A0b"],
    ["in a block of text", "a: |\n  \u00A0b:\u00A0c\n", "\u00A0b:\u00A0c\n"],
    ["in a comment", "#\u00A0note\na: b", "b"],
  ] as const) {
    it(`takes a no-break space ${place}`, () => {
      expect(readYaml(text, STRICT).value).to.deep.equal({ a });
    });
  }
});
