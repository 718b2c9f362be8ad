import { expect } from "chai";
import { drawMonth, REAL_TIMING_EVERY } from "./month/draw";
import { playMonth } from "./month/play";
import { itPlaysMonths, LAST_MONTH, LAST_QUICK_MONTH } from "./seeds";

describe("beside up, destroy and the autoscaler, a controller keeps promises 1 to 12 for a month", function () {
  this.timeout(300_000);

  itPlaysMonths(LAST_QUICK_MONTH + 1, LAST_MONTH);

  it("with its real timing", async () => {
    await playMonth(drawMonth(REAL_TIMING_EVERY));
  });

  it("and a month replays call for call", async () => {
    const month = drawMonth(7);
    expect((await playMonth(month)).trace).to.deep.equal((await playMonth(month)).trace);
  });
});
