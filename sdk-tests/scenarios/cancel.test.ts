// Only a plugin is told of the first Ctrl-C.

import { expect } from "chai";
import { BIGGER, failureOf, MINUTE, NO_SURGE, running, SECOND } from "../support/group";
import type { TestGroup } from "../support/group";
import { VirtualProcess, type Args } from "../support/virtualStack";

const STOPPED = "Pulumi was stopped, and so was this. Run the command again to resume.";

const KINDS = {
  "a surge": {},
  "a surge of two": { maxSurge: 2 },
  "no surge": NO_SURGE,
  rebuilds: { strategy: "rebuild" },
};

async function withApp(args: Args = {}, app = {}) {
  const group = await running({ size: 2, ...args });
  await group.addApp(app);
  return group;
}

function startRoll(group: TestGroup, changes: Args = BIGGER) {
  const process = new VirtualProcess(group.world);
  const ended = group.stack.upIn(process, group.with(changes)).then(
    () => "succeeded",
    (error: Error) => error.message,
  );
  return { host: process.host, ended };
}

function expectAtSafePoint(group: TestGroup) {
  const serving = group.members.filter(({ name }) => group.kubernetes.isReady(name));
  expect(serving).to.have.length(group.members.length).and.length.at.least(group.old.length);
  expect(serving.filter((server) => group.node(server).cordoned)).to.be.empty;
  expect([group.kubernetes.leases(), group.killedPods]).to.deep.equal([[], []]);
}

describe("the first Ctrl-C", () => {
  for (const [kind, rollingUpdate] of Object.entries(KINDS)) {
    it(`leaves a roll with ${kind} at a safe point whenever it comes, and the next up finishes it`, async () => {
      let end = "";
      let stops = 0;
      for (let after = SECOND; end !== "succeeded"; after += 13 * SECOND) {
        const group = await withApp({ rollingUpdate });
        const { host, ended } = startRoll(group);
        await group.clock.advance(after);
        const deleted = group.deleted.length;
        await host.cancel();
        end = await group.clock.run(ended);
        if (end !== "succeeded") expect(end, `stop ${++stops}`).to.include(STOPPED);
        expectAtSafePoint(group);
        expect(group.deleted.length, "only a shutdown goes on").to.be.at.most(deleted + 1);

        await group.up(BIGGER);
        expect(group.types()).to.deep.equal(["cpx42", "cpx42"]);
        expect(group.created, "no new server is wasted").to.have.length(2);
      }
      expect(stops).to.be.above(5);
    }).timeout(60_000);
  }

  it("ends a blocked drain at once, and accepts no template whose canary has not passed", async () => {
    const group = await withApp({}, { budget: { maxUnavailable: 0 } });
    const { host, ended } = startRoll(group);
    await group.clock.advance(5 * MINUTE);
    const cancelledAt = group.clock.now();
    await host.cancel();
    expect(await group.clock.run(ended)).to.include(STOPPED);
    expect(group.clock.now() - cancelledAt).to.be.below(20 * SECOND);
    expectAtSafePoint(group);
    expect(group.stack.serverGroup!.outputs.template.offers[0].serverType).to.equal("cpx32");
  });

  for (const [kind, rollingUpdate] of Object.entries(KINDS)) {
    it(`finds a roll with ${kind} at a safe point after its canary, when the engine calls no more`, async () => {
      const group = await withApp({ size: 4, rollingUpdate });
      const process = new VirtualProcess(group.world);
      process.rollout.check = () => Promise.reject(new Error("canceled"));
      const up = group.stack.upIn(process, group.with(BIGGER));
      expect(await group.clock.run(failureOf(up))).to.equal("canceled");
      expect(group.created).not.to.be.empty;
      expectAtSafePoint(group);
    });
  }

  it("ends the wait for another run's group, and leaves that run alone", async () => {
    const group = await withApp({}, { budget: { maxUnavailable: 0 } });
    const first = startRoll(group);
    await group.clock.advance(2 * MINUTE);
    const second = startRoll(group);
    await group.clock.advance(MINUTE);
    await second.host.cancel();
    expect(await group.clock.run(second.ended)).to.include(STOPPED);
    group.kubernetes.setBudget("web", { maxUnavailable: 1 });
    expect(await group.clock.run(first.ended)).to.equal("succeeded");
  });

  it("ends the wait for a cluster that is down", async () => {
    const group = await running({ size: 1 });
    group.kubernetes.restart(Infinity);
    const { host, ended } = startRoll(group);
    await group.clock.advance(MINUTE);
    await host.cancel();
    expect(await group.clock.run(ended)).to.include(STOPPED);
  });

  it("stops a destroy where it is", async () => {
    const group = await withApp({}, { budget: { maxUnavailable: 0 } });
    const process = new VirtualProcess(group.world);
    const failure = failureOf(group.stack.destroyIn(process));
    await group.clock.advance(3 * SECOND);
    await process.host.cancel();
    expect(await group.clock.run(failure)).to.include(STOPPED);
    expect([group.deleted, group.kubernetes.leases()]).to.deep.equal([[], []]);
  });
});

describe("the second Ctrl-C", () => {
  it("is answered once the leases are released, with no wait for a safe point", async () => {
    const group = await withApp();
    const { host, ended } = startRoll(group);
    await group.clock.advance(10 * SECOND);
    await host.cancel();
    await group.clock.run(host.cancel());
    expect(group.kubernetes.leases()).to.be.empty;
    expect(group.kubernetes.isReady(group.created[0].name)).to.equal(false);
    expect(await ended).to.include(STOPPED);
  });
});
