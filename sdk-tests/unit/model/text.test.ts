import { expect } from "chai";
import fc from "fast-check";
import { formatDuration, parseDuration } from "../../../src/model/duration";
import { groupId } from "../../../src/model/groupId";
import { parseSelector, selectorNames } from "../../../src/model/selector";

describe("durations", () => {
  it("reads units in any order, spelling and letter case", () => {
    const texts = ["90s", "1h30m", "1H 30M", "1.5 hours", "30d", "250ms", "0"];
    expect(texts.map(parseDuration)).to.deep.equal([
      90_000, 5_400_000, 5_400_000, 5_400_000, 2_592_000_000, 250, 0,
    ]);
  });

  it("does not guess", () => {
    for (const text of ["", "10", "1h30", "1M", "-5m", "1,5h", "1y", "m"])
      expect(parseDuration(text), text).to.equal(undefined);
  });

  it("is written in at most two units", () => {
    const times = [0, 250, 1400, 59_700, 600_000, 5_410_000, 86_390_000, 31 * 86_400_000 + 60_000];
    expect(times.map(formatDuration)).to.deep.equal([
      "0s",
      "250ms",
      "1s",
      "1m",
      "10m",
      "1h30m",
      "1d",
      "31d",
    ]);
  });
});

describe("groupId", () => {
  it("joins the names and the suffix", () => {
    expect(groupId("Prod.EU", "gpu_pool", "x7k2p")).to.equal("prod-eu-gpu-pool-x7k2p");
  });

  it("keeps a short name whole beside a long one", () => {
    expect(groupId("c".repeat(63), "db", "x7k2p")).to.equal(`${"c".repeat(37)}-db-x7k2p`);
    expect(groupId("eu", "n".repeat(63), "x7k2p")).to.equal(`eu-${"n".repeat(37)}-x7k2p`);
  });

  it("always fits a host name, with its suffix whole", () => {
    const name = fc.string({ maxLength: 80, size: "max" });
    fc.assert(
      fc.property(name, name, (cluster, group) => {
        expect(groupId(cluster, group, "x7k2p"))
          .to.match(/^([a-z0-9]+-)*x7k2p$/)
          .and.have.length.at.most(46);
      }),
      { seed: 1 },
    );
  });
});

describe("label selectors", () => {
  it("reads every form of term", () => {
    expect(parseSelector("a=1, b == 2,c!=,d,!e,f in (1, 2),g notin (3)")).to.deep.equal([
      { key: "a", operator: "in", values: ["1"] },
      { key: "b", operator: "in", values: ["2"] },
      { key: "c", operator: "notin", values: [""] },
      { key: "d", operator: "exists", values: [] },
      { key: "e", operator: "absent", values: [] },
      { key: "f", operator: "in", values: ["1", "2"] },
      { key: "g", operator: "notin", values: ["3"] },
    ]);
  });

  it("refuses what is malformed", () => {
    for (const text of ["", "a=1,", "a b", "a in ()", "a in (1", "a=(1)", "=1", "a===1"])
      expect(parseSelector(text), text).to.equal(undefined);
  });

  it("names a label only by asking for its very value", () => {
    const names = (selector: string) => selectorNames(selector, "a/k", "v");
    expect(["a/k=v", "x,a/k==v", "a/k in (u, v)"].map(names)).to.deep.equal([true, true, true]);
    expect(["a/k", "a/k!=v", "a/k notin (v)", "a/k=vv", "k=v"].filter(names)).to.deep.equal([]);
  });
});
