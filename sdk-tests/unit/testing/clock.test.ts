import { expect } from "chai";
import fc from "fast-check";
import { VirtualClock } from "../../../src/testing/clock";
import { rejectionOf } from "../../support/failure";

describe("VirtualClock", () => {
  const sleep = (clock: VirtualClock, ms: number) =>
    new Promise<void>((resolve) => clock.after(ms, resolve));

  it("fires timers by time, then in the order set, and skips the cancelled", async () => {
    const timers = fc.array(fc.record({ ms: fc.nat(20), cancel: fc.boolean() }), { size: "large" });
    const property = fc.asyncProperty(timers, async (plans) => {
      const clock = new VirtualClock(0);
      const fired: number[][] = [];
      plans.forEach(({ ms, cancel }, index) => {
        const stop = clock.after(ms, () => fired.push([clock.now(), index]));
        if (cancel) stop();
      });
      await clock.advance(20);
      const kept = plans.flatMap(({ ms, cancel }, index) => (cancel ? [] : [[ms, index]]));
      expect(fired).to.deep.equal(kept.sort((a, b) => a[0]! - b[0]!));
    });
    await fc.assert(property, { seed: 1 });
  });

  it("advances by exactly the time asked, through chains of promises", async () => {
    const clock = new VirtualClock(0);
    let ticks = 0;
    void (async () => {
      for (; ; ticks++) await sleep(clock, 10);
    })();
    await clock.advance(35);
    expect([ticks, clock.now()]).to.deep.equal([3, 35]);
  });

  it("stops the moment that the promise settles, and settles alike", async () => {
    const clock = new VirtualClock(0);
    void sleep(clock, 9000);
    expect(await clock.run(sleep(clock, 5000).then(() => clock.now()))).to.equal(5000);
    expect((await rejectionOf(clock.run(Promise.reject(new Error("own"))))).message).to.equal(
      "own",
    );
    expect(clock.now()).to.equal(5000);
  });

  it("reports a deadlock and an overrun", async () => {
    const clock = new VirtualClock();
    expect((await rejectionOf(clock.run(new Promise(() => {})))).message).to.contain(
      "no timer is pending",
    );
    expect((await rejectionOf(clock.run(sleep(clock, 101), 100))).message).to.contain(
      "after 100 ms",
    );
  });
});
