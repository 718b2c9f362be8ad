import { expect } from "chai";
import {
  BIGGER,
  DAY,
  HOUR,
  MARK,
  MINUTE,
  names,
  NO_SURGE,
  running,
  STEERING,
} from "../support/group";
import type { TestGroup } from "../support/group";
import { VirtualController } from "../support/virtualController";
import { afterCanary, BACKGROUND, outdatedIn, pass, statusOf } from "../support/yieldingPass";

const isInService = (group: TestGroup) =>
  group.members
    .map((server) => group.node(server))
    .every(({ cordoned, taints }) => !cordoned && !taints.join().includes(STEERING));

const holds = ({ lastRollout }: TestGroup) => lastRollout.left.map(({ heldBy }) => heldBy);

/** A window that closes as soon as one more server has been ordered. */
function closingWindow({ created }: TestGroup) {
  const before = created.length;
  return { defers: () => (created.length > before ? ("maintenance window" as const) : undefined) };
}

describe("an up with rollingUpdate.background", () => {
  for (const [how, rollingUpdate] of Object.entries({
    "with a surge": {},
    "with a wide surge": { maxSurge: 3 },
    "with no surge": NO_SURGE,
    "with a soak": { soakTime: "5m" },
    "that waits for no pod": { workloadTimeout: "0s" },
  })) {
    it(`replaces the one server that its preview names, and leaves the rest in service, ${how}`, async () => {
      const group = await running({ ...BACKGROUND, size: 4 });
      await group.addApp();
      const changes = { ...BIGGER, rollingUpdate };
      const { plan, info } = await group.preview(changes);
      await group.up(changes);

      const [canary, ...others] = names(group.deleted);
      expect(others).to.be.empty;
      expect(plan).to.have.length(2);
      expect(plan[0]).to.contain(`replace ${canary}: `);
      for (const { name } of outdatedIn(group)) {
        expect(info.find((line) => line.startsWith(`leave ${name} `))).to.contain(
          "the controller replaces it in the background",
        );
      }
      expect(names(group.lastRollout.replaced)).to.deep.equal([canary]);
      expect(holds(group)).to.deep.equal(["background", "background", "background"]);
      expect([group.members.length, isInService(group)]).to.deep.equal([4, true]);
      await group.expectSettled(changes);
    });
  }

  it("previews the cost and the blocked drains of the whole roll", async () => {
    const group = await running({ ...BACKGROUND, size: 3 });
    await group.addApp({ budget: { maxUnavailable: 0 } });
    const shared = await group.preview(BIGGER);
    const whole = await group.preview({ ...BIGGER, rollingUpdate: { background: false } });
    expect(shared.info.at(-1)).to.contain("monthly cost").and.equal(whole.info.at(-1));
    expect(shared.warn).to.deep.equal(whole.warn).and.not.be.empty;
  });

  it("leaves expired servers to the controller, and restores the floor itself", async () => {
    const group = await running({ ...BACKGROUND, size: 2, expireAfter: "1d" });
    await group.rest(DAY);
    await group.up({ size: 3 });
    expect([group.created.length, group.deleted.length]).to.deep.equal([1, 0]);
    expect(holds(group)).to.deep.equal(["background", "background"]);
    await group.expectSettled({ size: 3 });
  });

  it("replaces a marked node itself if that is dead, as its warning advises", async () => {
    const group = await running({ ...BACKGROUND, size: 3 });
    const [dead, live] = group.old;
    await group.clock.run(group.machines.kill(dead));
    await group.rest(2 * MINUTE);
    expect((await group.preview()).warn.join()).to.contain(
      `replace ${dead.name} and then pulumi up`,
    );
    for (const server of [dead, live]) server.labels[MARK] = "requested";
    await group.up();
    expect([names(group.deleted), holds(group)]).to.deep.equal([[dead.name], ["background"]]);
  });

  it("finishes the roll itself once the arg is removed", async () => {
    const group = await afterCanary({ size: 3 });
    await group.up({ ...BIGGER, rollingUpdate: { background: false } });
    expect([outdatedIn(group), holds(group)]).to.deep.equal([[], []]);
  });

  it("reports what the controller has done since, once, and then has nothing to do", async () => {
    const group = await afterCanary({ size: 4 });
    const rest = names(outdatedIn(group));
    await pass(group, closingWindow(group));
    await pass(group);

    await group.up(BIGGER);
    const { replaced, created, left } = group.lastRollout;
    expect(names(replaced)).to.have.members(rest);
    for (const { reasons } of replaced) expect(reasons.join()).to.contain("cpx42");
    expect([created.length, left]).to.deep.equal([3, []]);
    expect(names(group.stack.rollout!.outputs.servers)).to.have.members(names(group.members));
    await group.expectSettled(BIGGER);
  });

  it("reports each replacement once when it comes between two windows", async () => {
    const group = await afterCanary({ size: 4 });
    const reported = names(group.lastRollout.replaced);
    for (const options of [closingWindow, () => ({})]) {
      await pass(group, options(group));
      await group.up(BIGGER);
      reported.push(...names(group.lastRollout.replaced));
      await group.expectSettled(BIGGER);
    }
    expect(reported).to.have.members(names(group.old));
  });

  it("leaves a status that is finished, and counts on over all the runs of the roll", async () => {
    const group = await afterCanary({ size: 4 });
    const expectStatus = async (replaced: number, deferredBy?: string) => {
      const status = await statusOf(group);
      expect(status).to.include({ state: "finished", replaced, total: 4 });
      expect(status.deferredBy).to.equal(deferredBy);
    };
    await expectStatus(1, "background");
    await pass(group, closingWindow(group));
    await expectStatus(2, "maintenance window");
    await group.up(BIGGER);
    await expectStatus(2, "background");
    await pass(group);
    await expectStatus(4);
  });
});

describe("a run that defers", () => {
  for (const rollingUpdate of [{}, NO_SURGE]) {
    it(`finishes what it has begun, and no more, with ${JSON.stringify(rollingUpdate)}`, async () => {
      const group = await afterCanary({ size: 4, rollingUpdate });
      const { left } = await pass(group, closingWindow(group));
      expect(left.map(({ heldBy }) => heldBy)).to.deep.equal(Array(2).fill("maintenance window"));
      expect([group.members.length, isInService(group)]).to.deep.equal([4, true]);
      expect(group.killedPods).to.be.empty;
    });
  }

  it("replaces a marked server, and no drifted one, for maxReplacements", async () => {
    const group = await afterCanary({ size: 3 });
    const [drifted, marked] = outdatedIn(group);
    marked.labels[MARK] = "true";
    await pass(group, { defers: () => "maxReplacements" });
    expect(outdatedIn(group)).to.deep.equal([drifted]);
  });
});

describe("a run on one of the group's nodes", () => {
  it("replaces that node last", async () => {
    const group = await afterCanary({ size: 4 });
    const [own] = outdatedIn(group);
    await pass(group, { ownNode: own.name });
    expect([group.deleted.at(-1)?.name, outdatedIn(group)]).to.deep.equal([own.name, []]);
  });
});

describe("a controller that rolls in the background", () => {
  it("goes on after each up that interrupts it, and every replacement is reported once", async () => {
    const group = await afterCanary({ size: 6 });
    const controller = new VirtualController(group.world);
    const reported = names(group.lastRollout.replaced);
    for (const wait of [2 * MINUTE, 3 * MINUTE, HOUR]) {
      expect(outdatedIn(group)).not.to.be.empty;
      await group.clock.advance(wait);
      await group.up(BIGGER);
      reported.push(...names(group.lastRollout.replaced));
    }
    expect(reported).to.have.members(names(group.old));
    expect([group.created.length, group.mostServers, group.killedPods]).to.deep.equal([6, 7, []]);
    expect(await statusOf(group)).to.include({ state: "finished", replaced: 6, total: 6 });
    await group.expectSettled(BIGGER);
    await group.clock.run(controller.stop());
  });
});
