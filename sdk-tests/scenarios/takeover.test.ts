import { expect } from "chai";
import { GroupBusy, Yielded } from "../../src/reconcile/takeover";
import { rejectionOf } from "../support/failure";
import { BIGGER, HOUR, MINUTE, running, SECOND, TestGroup } from "../support/group";
import { VirtualProcess, type Args } from "../support/virtualStack";
import { afterCanary, outdatedIn, pass, startPass, statusOf } from "../support/yieldingPass";

const TO_THE_END = { ...BIGGER, rollingUpdate: { background: false } };

function startUp(group: TestGroup, changes: Args) {
  const up = group.stack.upIn(new VirtualProcess(group.world), group.with(changes));
  up.catch(() => undefined);
  return up;
}

const turnOf = ({ kubernetes }: TestGroup) =>
  kubernetes.leases().find(({ metadata }) => metadata.name === "hcloud-nodegroup")?.spec
    ?.holderIdentity;

/** Pins an app to a group. Its budget releases no pod. */
function block(group: TestGroup) {
  const { name } = group.stack;
  const nodeSelector = { "hcloud-nodegroup/name": name };
  return group.addApp({ name: `${name}-db`, nodeSelector, budget: { maxUnavailable: 0 } });
}

const unblock = ({ kubernetes, stack }: TestGroup) =>
  kubernetes.setBudget(`${stack.name}-db`, { maxUnavailable: 1 });

describe("a run that yields, and its group", () => {
  it("does not wait for an up that has it", async () => {
    const group = await running({ size: 2 });
    const up = startUp(group, BIGGER);
    await group.clock.advance(10 * SECOND);
    const startedAt = group.clock.now();
    expect(await rejectionOf(pass(group))).to.be.instanceOf(GroupBusy);
    expect(group.clock.now() - startedAt).to.be.below(SECOND);
    await group.clock.run(up);
  });

  it("takes the leases of a killed run once they have lapsed", async () => {
    const group = await afterCanary({ size: 3 });
    const first = startPass(group);
    await group.clock.advance(30 * SECOND);
    first.kill();
    await group.clock.advance(15 * SECOND);
    await group.clock.run(startPass(group).result, 8 * MINUTE);
    expect([outdatedIn(group), group.kubernetes.leases()]).to.deep.equal([[], []]);
  });

  // A replacement takes some 100 seconds, so these meet it in each of its phases.
  for (const seconds of [1, 20, 62, 68, 74, 80, 86, 92]) {
    it(`hands it to an up that arrives after ${seconds} s, with no server left off`, async () => {
      const group = await afterCanary({ size: 4 });
      const { result, events } = startPass(group);
      await group.clock.advance(seconds * SECOND);
      const up = startUp(group, TO_THE_END);

      expect(await rejectionOf(group.clock.run(result, MINUTE))).to.be.instanceOf(Yielded);
      expect(group.members.filter(({ status }) => /off|stopping/.test(status))).to.be.empty;
      expect(await statusOf(group)).not.to.have.property("failure");
      expect(events.map(({ reason }) => reason)).not.to.include("Failed");
      expect(await rejectionOf(pass(group))).to.be.instanceOf(GroupBusy);

      const { progress } = await group.clock.run(up);
      expect(progress[0]).to.contain("(the controller), and hands it over at its next safe point");
      expect([outdatedIn(group), group.killedPods]).to.deep.equal([[], []]);
      expect([group.created.length, group.mostServers]).to.deep.equal([4, 5]);
      expect(group.lastRollout.replaced).to.have.length(3);
      await group.expectSettled(TO_THE_END);
    });
  }

  it("leaves a blocked drain cordoned, which an up with background then finishes", async () => {
    const group = await afterCanary({ size: 3, rollingUpdate: { drainTimeout: "1h" } });
    await block(group);
    const { result } = startPass(group);
    await group.clock.advance(5 * MINUTE);
    const up = startUp(group, BIGGER);
    expect(await rejectionOf(group.clock.run(result, 15 * SECOND))).to.be.instanceOf(Yielded);
    expect(group.members.filter((server) => group.node(server).cordoned)).to.have.length(1);

    unblock(group);
    await group.clock.run(up);
    expect([outdatedIn(group).length, group.members.length]).to.deep.equal([1, 3]);
    await group.expectSettled(BIGGER);
  });

  it("hands it to a destroy", async () => {
    const group = await afterCanary({ size: 4 });
    const { result } = startPass(group);
    await group.clock.advance(20 * SECOND);
    await group.destroy({ env: { HCLOUD_NODEGROUP_FORCE_DELETE: "true" } });
    expect(await rejectionOf(result)).to.be.instanceOf(Yielded);
    expect(group.created.filter((server) => !group.deleted.includes(server))).to.be.empty;
  });
});

describe("a run that yields, and the cluster's turn", () => {
  it("gives it to another group's up between two nodes, and goes on afterwards", async () => {
    const db = await afterCanary({ size: 6 }, undefined, "db");
    const web = await running({ size: 2 }, db.world, "web");
    const { result } = startPass(db);
    await db.clock.advance(30 * SECOND);
    const up = startUp(web, BIGGER);
    while (!turnOf(db)?.includes(web.id)) await db.clock.advance(SECOND);
    expect([outdatedIn(db).length, db.members.length]).to.deep.equal([4, 6]);

    await db.clock.run(up);
    expect([outdatedIn(db).length, outdatedIn(web).length]).to.deep.equal([4, 0]);
    await db.clock.run(result);
    expect([outdatedIn(db), db.killedPods, db.kubernetes.leases()]).to.deep.equal([[], [], []]);
  });

  it("keeps it from another run that yields, unless it is blocked", async () => {
    const db = await afterCanary(
      { size: 3, rollingUpdate: { drainTimeout: "1h" } },
      undefined,
      "db",
    );
    const web = await afterCanary({ size: 3 }, db.world, "web");
    await block(db);
    const first = startPass(db);
    await db.clock.advance(SECOND);
    const second = startPass(web);
    await db.clock.advance(2 * MINUTE);
    expect(turnOf(db)).to.contain(db.id);
    expect(second.progress.at(-1)).to.include({ kind: "awaiting lease" });

    await db.clock.run(second.result, 15 * MINUTE);
    expect([outdatedIn(db).length, outdatedIn(web).length]).to.deep.equal([2, 0]);
    unblock(db);
    await db.clock.run(first.result);
    expect([outdatedIn(db), db.killedPods]).to.deep.equal([[], []]);
  });

  /** `db` keeps the turn for an hour, while a pass on `web` waits for it. */
  async function waitingPass(options?: Parameters<typeof startPass>[1]) {
    const web = await afterCanary({ size: 5 }, undefined, "web");
    const db = await running({ size: 1, rollingUpdate: { soakTime: "1h" } }, web.world, "db");
    const dbUp = startUp(db, BIGGER);
    await web.clock.advance(5 * MINUTE);
    const waiting = startPass(web, options);
    await web.clock.advance(MINUTE);
    return { web, db, dbUp, ...waiting };
  }

  it("restores the floor while it waits for it", async () => {
    const { web, db, result } = await waitingPass();
    web.hetzner.removeServer(outdatedIn(web)[0].id);
    await web.clock.advance(10 * MINUTE);
    expect([web.members.length, outdatedIn(web).length]).to.deep.equal([5, 3]);
    expect(turnOf(web)).to.contain(db.id);
    await web.clock.run(result, 2 * HOUR);
    expect(outdatedIn(web)).to.be.empty;
  });

  it("stops waiting for it when its window closes", async () => {
    let isOpen = true;
    const { web, result } = await waitingPass({
      defers: () => (isOpen ? undefined : "maintenance window"),
    });
    isOpen = false;
    expect((await web.clock.run(result, MINUTE)).left).to.have.length(4);
  });

  it("yields its group while it waits, to an up that then keeps the group until the turn comes", async () => {
    const { web, result } = await waitingPass();
    const up = startUp(web, TO_THE_END);
    expect(await rejectionOf(web.clock.run(result, 15 * SECOND))).to.be.instanceOf(Yielded);
    await web.clock.advance(5 * MINUTE);
    expect(await rejectionOf(pass(web))).to.be.instanceOf(GroupBusy);
    await web.clock.run(up);
    expect(outdatedIn(web)).to.be.empty;
  });

  it("lets a waiting up go first, although that came later", async () => {
    const { web, dbUp } = await waitingPass();
    const api = new TestGroup({ size: 1 }, web.world, "api");
    await api.up();
    void startUp(api, BIGGER);
    await web.clock.run(dbUp);
    await web.clock.advance(30 * SECOND);
    expect(turnOf(web)).to.contain(api.id);
    expect([web.members.length, outdatedIn(web).length]).to.deep.equal([5, 4]);
  });
});
