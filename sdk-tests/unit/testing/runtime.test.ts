import { once } from "node:events";
import { expect } from "chai";
import fc from "fast-check";
import { VirtualClock } from "../../../src/testing/clock";
import { type Listener, serve } from "../../../src/testing/http";
import { Random } from "../../../src/testing/random";

const failure = (promise: Promise<unknown>) =>
  promise.then(
    () => "no failure",
    (error: Error) => error.message,
  );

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
    expect(await failure(clock.run(Promise.reject(new Error("own"))))).to.equal("own");
    expect(clock.now()).to.equal(5000);
  });

  it("reports a deadlock and an overrun", async () => {
    const clock = new VirtualClock();
    expect(await failure(clock.run(new Promise(() => {})))).to.contain("no timer is pending");
    expect(await failure(clock.run(sleep(clock, 101), 100))).to.contain("after 100 ms");
  });
});

describe("Random", () => {
  it("repeats for one seed and differs for another", () => {
    expect(new Random(7).string(20)).to.equal(new Random(7).string(20));
    expect(new Random(7).string(20)).not.to.equal(new Random(8).string(20));
  });

  it("includes both ends of a range", () => {
    const random = new Random();
    const seen = new Set(Array.from({ length: 100 }, () => random.int(2, 4)));
    expect([...seen]).to.have.members([2, 3, 4]);
  });
});

describe("serve", () => {
  let listener: Listener;
  afterEach(() => listener.close());

  it("carries a request and its answer", async () => {
    listener = await serve(async ({ method, path, headers, body }) => ({
      status: 201,
      headers: { "x-echo": headers["x-name"], "x-absent": undefined },
      body: [`${method} ${path} `, body ?? ""],
    }));
    const init = { method: "PUT", headers: { "X-Name": "n" }, body: "größe" };
    const response = await fetch(`${listener.url}/a?b=c`, init);
    expect([response.status, response.headers.get("x-echo")]).to.deep.equal([201, "n"]);
    expect(await response.text()).to.equal("PUT /a?b=c größe");
  });

  it("streams a body, and aborts the request when the client leaves", async () => {
    let left: Promise<unknown> | undefined;
    async function* watch(signal: AbortSignal) {
      left = once(signal, "abort");
      yield "first";
      await left;
    }
    listener = await serve(async ({ signal }) => ({
      status: 200,
      headers: {},
      body: watch(signal!),
    }));
    const reader = (await fetch(listener.url)).body!.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).to.equal("first");
    await reader.cancel();
    expect(await left).to.have.length(1);
  });

  it("drops the connection when the transport rejects", async () => {
    listener = await serve(() => Promise.reject(new Error("lost")));
    expect(await failure(fetch(listener.url))).to.equal("fetch failed");
  });
});
