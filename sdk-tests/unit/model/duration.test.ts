import { expect } from "chai";
import { formatDuration, parseDuration } from "../../../src/model/duration";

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
