// When the controller starts a pass, and what it costs when it starts none.

import { expect } from "chai";
import { pause, resume } from "../support/pause";
import { BIGGER, DAY, HOUR, MARK, MINUTE, names, running, SECOND } from "../support/group";
import { slowWorld, TestGroup } from "../support/group";
import { VirtualController, type VirtualControllerOptions } from "../support/virtualController";
import type { Args, World } from "../support/virtualStack";

const CONTROLLED = { controller: { install: false } };
const BACKGROUND = { rollingUpdate: { background: true } };

/** Starts a controller, lets it settle, and begins the group's record anew. */
async function start(group: TestGroup, options?: VirtualControllerOptions) {
  const controller = new VirtualController(group.world, options);
  await group.rest(MINUTE);
  return controller;
}

async function controlled(args: Args, world?: World) {
  const group = await running({ ...CONTROLLED, ...args }, world);
  return { group, controller: await start(group) };
}

/** Deletes a server as the console does, and returns how long it took to order another. */
async function timeToOrder(group: TestGroup, { id }: { id: number }) {
  const [deletedAt, before] = [group.clock.now(), group.created.length];
  group.hetzner.removeServer(id);
  await group.clock.advance(10 * MINUTE);
  const order = group.created.slice(before).find(({ labels }) => {
    return [undefined, `${id}`].includes(labels["hcloud-nodegroup/replaces"]);
  });
  return order ? group.timeOf("create", order) - deletedAt : Infinity;
}

const nodeNames = ({ kubernetes }: TestGroup) => kubernetes.nodes().map((n) => n.metadata.name);
const writes = ({ kubernetes, hetzner }: TestGroup) =>
  [...kubernetes.requests, ...hetzner.requests].filter(({ method }) => method !== "GET");

function expectWhole(group: TestGroup, size: number) {
  expect(group.members).to.have.length(size);
  expect(group.members.filter(({ name }) => !group.kubernetes.isReady(name))).to.be.empty;
}

/** For hours, it does nothing but list the servers every five minutes. */
async function expectQuiet(group: TestGroup, controller: VirtualController) {
  await group.rest(30 * MINUTE);
  const passes = controller.told("pass began").length;
  await group.clock.advance(6 * HOUR);
  expect(controller.told("pass began")).to.have.length(passes);
  expect(writes(group)).to.be.empty;
  expect(group.hetzner.requests.length).to.be.at.most(6 * 12);
}

describe("an idle controller", () => {
  it("makes at most 60 Hetzner requests an hour for 100 servers in 10 groups", async () => {
    const world = slowWorld();
    const groups = Array.from({ length: 10 }, (_, i) => `g${i}`).map(
      (name) => new TestGroup({ ...CONTROLLED, size: 10 }, world, name),
    );
    for (const group of groups) await group.up();
    await groups[0].rest();

    const controller = new VirtualController(world);
    await world.clock.advance(HOUR);
    expect(world.hetzner.requests.length).to.be.within(12, 60);
    expect(writes(groups[0])).to.be.empty;
    const snapshots = new Map(controller.told("looked").map((n) => [n.groupId, n.snapshot]));
    expect([...snapshots.values()].map(({ members }) => members.length)).to.eql(Array(10).fill(10));
    expect(snapshots.get(groups[0].id)!.prices?.currency).to.equal("EUR");
  });

  it("wakes only to list the servers", async () => {
    const group = await running({ ...CONTROLLED, size: 3, expireAfter: "60d" });
    const timing = { resyncMs: 6 * HOUR, watchSeconds: 6 * 3600 };
    const controller = await start(group, { timing });
    await group.clock.advance(10 * DAY);
    expect(controller.told("sleeping").length).to.be.within(40, 60);
  });

  it("leaves a group without controller alone", async () => {
    const group = await running({ size: 2 });
    const controller = await start(group);
    expect(await timeToOrder(group, group.members[0])).to.equal(Infinity);
    expect(group.hetzner.requests).to.be.empty;
    expect(controller.news.filter((news) => "groupId" in news)).to.be.empty;
  });
});

describe("a server that is deleted in the console", () => {
  for (const cloudController of [false, true]) {
    it(`has a successor ordered within 90 s, ${cloudController ? "with" : "without"} the cloud controller`, async () => {
      const { group } = await controlled({ size: 3 }, slowWorld({ machines: { cloudController } }));
      for (let i = 0; i < 8; i++) {
        expect(await timeToOrder(group, group.members.at(-1)!)).to.be.at.most(90 * SECOND);
      }
      expectWhole(group, 3);
      expect(nodeNames(group)).to.have.members(names(group.members));
    });
  }

  it("has one ordered as soon if it was shut down a little earlier", async () => {
    const { group } = await controlled({ size: 3 });
    group.hetzner.setPower(group.old[0].id, "off");
    await group.clock.advance(90 * SECOND);
    expect(await timeToOrder(group, group.old[0])).to.be.at.most(90 * SECOND);
  });

  it("has one ordered as soon in the middle of a long pass", async () => {
    const rollingUpdate = { drainTimeout: "1h" };
    const { group, controller } = await controlled({ size: 4, rollingUpdate });
    const [blocked, deleted] = group.old;
    await group.addApp({ budget: { maxUnavailable: 0 } });
    blocked.labels[MARK] = "yes";
    await group.clock.run(group.kubernetes.until(() => group.node(blocked).cordoned));
    await group.clock.advance(10 * SECOND);

    expect(await timeToOrder(group, deleted)).to.be.at.most(90 * SECOND);
    expect(controller.told("pass ended")).to.be.empty;
  });
});

describe("a controller that watches", () => {
  it("replaces a server when it expires, however seldom it lists", async () => {
    const group = await running({ ...CONTROLLED, size: 1, expireAfter: "2d" });
    await start(group, { timing: { resyncMs: 7 * DAY, watchSeconds: 86400 } });
    const expiresAt = new Date(group.old[0].created).getTime() + 2 * DAY;
    await group.clock.advance(2 * DAY);
    expect(group.timeOf("create", group.created[0]) - expiresAt).to.be.within(0, 10 * SECOND);
    expect(group.deleted).to.eql(group.old);
  });

  it("starts at a window's opening, and does nothing until then", async () => {
    const maintenanceWindows = [{ schedule: "0 22 * * *", duration: "1h" }];
    const { group, controller } = await controlled({ size: 2, maintenanceWindows });
    group.old[0].labels[MARK] = "yes";
    await expectQuiet(group, controller);

    await group.clock.advance(DAY);
    const orderedAt = new Date(group.timeOf("create", group.created[0]));
    expect(orderedAt.toISOString()).to.match(/T22:00:0/);
  });

  it("sees to a dead node at repairAfter", async () => {
    const { group } = await controlled({ size: 6 });
    await group.clock.run(group.machines.kill(group.old[0]));
    await group.clock.advance(10 * MINUTE - SECOND);
    expect(writes(group)).to.be.empty;
    await group.clock.advance(10 * SECOND);
    expect(group.hetzner.requests.filter(({ method }) => method === "POST")).to.have.length(1);
    await group.clock.advance(HOUR);
    expectWhole(group, 6);
  });

  it("puts back a label that someone removes, ever more seldom if that goes on", async () => {
    const { group, controller } = await controlled({ size: 1, nodeLabels: { tier: "web" } });
    const [server] = group.members;
    const remove = () =>
      group.kubernetes.patchNode(server.name, { metadata: { labels: { tier: null } } });
    remove();
    await group.clock.advance(5 * SECOND);
    expect(group.node(server).labels.tier).to.equal("web");

    for (let i = 0; i < 6 * 360; i++) {
      if (group.node(server).labels.tier) remove();
      await group.clock.advance(10 * SECOND);
    }
    expect(controller.told("pass began").length).to.be.within(8, 15);
  });

  it("removes the Nodes that the autoscaler leaves, down to an empty group", async () => {
    const { group } = await controlled({ minSize: 0, maxSize: 3 });
    const servers = [await group.scaleUp(), await group.scaleUp()];
    for (const server of servers) {
      expect(await group.clock.run(group.world.scaleDown(server))).to.equal(true);
      await group.clock.advance(2 * MINUTE);
      expect(nodeNames(group)).not.to.include(server.name);
    }
    expect(group.members).to.be.empty;
  });

  it("replaces a server of the autoscaler's that never joins", async () => {
    const { group } = await controlled({ minSize: 1, maxSize: 3 });
    group.machines.faults.neverJoin = ({ id }) => id === group.created[0].id;
    const stuck = await group.scaleUp();
    await group.clock.advance(30 * MINUTE);
    expect(group.deleted).to.eql([stuck]);
    expectWhole(group, 2);
  });

  it("removes a server above maxSize", async () => {
    const { group } = await controlled({ minSize: 1, maxSize: 2 });
    await group.scaleUp();
    await group.scaleUp();
    await group.clock.advance(5 * MINUTE);
    expectWhole(group, 2);
  });

  it("finishes a background roll that a killed one has begun, and its status", async () => {
    const group = await running({ ...CONTROLLED, ...BACKGROUND, size: 3 });
    await group.up(BIGGER);
    const kill: VirtualControllerOptions["kill"] = ({ request }) =>
      request.path.endsWith(".rollout") && request.body!.includes("finished")
        ? "before"
        : undefined;
    const first = new VirtualController(group.world, { kill });
    await group.clock.run(first.ended.catch(() => undefined));
    expect(group.types()).to.eql(["cpx42", "cpx42", "cpx42"]);

    const second = await start(group);
    const status = group.kubernetes.configMaps().find((m) => m.metadata.name.endsWith(".rollout"));
    expect(JSON.parse(status!.data!["status.json"]).state).to.equal("finished");
    await expectQuiet(group, second);
  });

  it("releases its leases when it is stopped in a pass", async () => {
    const { group, controller } = await controlled({ size: 2 });
    group.old[0].labels[MARK] = "yes";
    await group.clock.run(group.kubernetes.until(() => group.kubernetes.leases().length === 2));
    await group.clock.run(controller.stop(), 5 * SECOND);
    expect(group.kubernetes.leases()).to.be.empty;
    expect(controller.news.at(-1)).to.eql({ kind: "stopped" });
  });

  it("goes on with one group while another keeps failing", async () => {
    const good = await running({ ...CONTROLLED, size: 1 }, undefined, "good");
    const bad = await running({ ...CONTROLLED, size: 1 }, good.world, "bad");
    const controller = await start(good);
    good.kubernetes.faults.request = ({ path }) =>
      path.includes(bad.id) ? { kind: "error", status: 403, reason: "Forbidden" } : undefined;
    good.hetzner.removeServer(bad.members[0].id);
    await good.clock.advance(6 * HOUR);
    expect(controller.told("pass ended").length).to.be.within(8, 15);
    expect(await timeToOrder(good, good.members[0])).to.be.at.most(90 * SECOND);
  });
});

describe("a controller starts no pass", () => {
  it("for a server with delete protection, until that is lifted", async () => {
    const { group, controller } = await controlled({ size: 2 });
    const [server] = group.old;
    server.protected = true;
    server.labels[MARK] = "yes";
    await expectQuiet(group, controller);
    server.protected = false;
    await group.clock.advance(15 * MINUTE);
    expect(group.deleted).to.eql([server]);
  });

  it("for a server with a local volume, until that is gone", async () => {
    const { group, controller } = await controlled({ size: 2 });
    const [server] = group.old;
    group.kubernetes.addPod({ name: "db", localVolume: true, nodeName: server.name });
    group.kubernetes.removePod("db");
    server.labels[MARK] = "yes";
    await expectQuiet(group, controller);
    expect(controller.told("pass began")).to.be.empty;
    group.kubernetes.removeClaim("local-db");
    await group.clock.advance(15 * MINUTE);
    expect(group.deleted).to.eql([server]);
  });

  it("for a paused group, and one at once when it is resumed", async () => {
    const { group, controller } = await controlled({ size: 2 });
    await group.clock.run(pause(group.stack));
    group.old[0].labels[MARK] = "yes";
    await expectQuiet(group, controller);
    await group.clock.run(resume(group.stack));
    await group.clock.advance(10 * SECOND);
    expect(group.created).to.have.length(1);
  });

  it("while too many nodes are down to repair, and says that once", async () => {
    const { group, controller } = await controlled({ size: 4 });
    for (const server of group.old.slice(1)) await group.clock.run(group.machines.kill(server));
    await expectQuiet(group, controller);
    expect(group.members).to.eql(group.old);
    expect(controller.told("pass began")).to.be.empty;
    expect(controller.told("event").map(({ event }) => event.reason)).to.eql(["RepairStopped"]);
  });

  it("for a node that flaps, and seldom asks about it", async () => {
    const { group, controller } = await controlled({ size: 6 });
    const until = group.clock.now() + 6 * HOUR;
    while (group.clock.now() < until) {
      await group.clock.run(group.machines.kill(group.old[0]));
      await group.clock.advance(30 * SECOND);
      await group.clock.run(group.machines.revive(group.old[0]));
      await group.clock.advance(30 * SECOND);
    }
    expect(controller.told("pass began")).to.be.empty;
    expect(group.hetzner.requests.length).to.be.at.most(6 * (12 + 8) + 1);
  });

  it("between the two calls of an up", async () => {
    const { group, controller } = await controlled({ size: 3 });
    await group.up(BIGGER);
    await group.clock.advance(HOUR);
    const ends = controller.told("pass ended").map(({ outcome }) => outcome);
    expect(ends.filter((outcome) => outcome?.kind !== "skipped")).to.be.empty;
    expect(ends.length).to.be.at.most(2);
    expect(group.lastRollout.replaced).to.have.length(3);
  });
});

describe("a controller that cannot read", () => {
  const outages: Record<string, (group: TestGroup) => () => void> = {
    hetzner({ hetzner: { faults } }) {
      faults.request = () => ({ kind: "error", code: "unavailable" });
      return () => delete faults.request;
    },
    kubernetes({ kubernetes }) {
      kubernetes.restart(3 * HOUR);
      return () => undefined;
    },
  };
  for (const [api, begin] of Object.entries(outages)) {
    it(`${api} does nothing, says so once, and recovers`, async () => {
      const { group, controller } = await controlled({ size: 3 });
      const end = begin(group);
      group.hetzner.removeServer(group.old[0].id);
      await group.clock.advance(3 * HOUR);
      expect(controller.told("pass began")).to.be.empty;
      expect(controller.told("reads again")).to.be.empty;

      end();
      await group.clock.advance(10 * MINUTE);
      expectWhole(group, 3);
      expect(controller.told("cannot read").map((news) => news.api)).to.eql([api]);
      expect(controller.told("reads again").map((news) => news.api)).to.eql([api]);
    });
  }

  it("the price list goes on without it", async () => {
    const group = await running({ ...CONTROLLED, size: 2 });
    group.hetzner.faults.request = ({ path }) =>
      path.startsWith("/pricing") ? { kind: "error", code: "unavailable" } : undefined;
    const controller = await start(group);
    expect(await timeToOrder(group, group.old[0])).to.be.at.most(90 * SECOND);
    expect(controller.told("cannot read")).to.be.empty;
  });

  it("ConfigMaps by a watch lists them instead", async () => {
    const group = await running({ size: 2 });
    group.kubernetes.faults.request = ({ path }) =>
      path.includes("configmaps?watch")
        ? { kind: "error", status: 403, reason: "Forbidden" }
        : undefined;
    await start(group);
    await group.up(CONTROLLED);
    expect(await timeToOrder(group, group.old[0])).to.be.at.most(90 * SECOND);
  });

  it("the group's servers, with another project's token, changes nothing", async () => {
    const group = await running({ ...CONTROLLED, size: 2 });
    const controller = await start(group, { hcloudToken: group.hetzner.addForeignToken() });
    await group.clock.advance(6 * HOUR);
    expect(controller.told("pass ended").length).to.be.within(8, 15);
    expect(nodeNames(group)).to.have.length(2);
    expect(group.hetzner.requests.filter(({ method }) => method !== "GET")).to.be.empty;
  });
});

describe("an installed controller", () => {
  const enrollmentOf = ({ kubernetes, id }: TestGroup) =>
    kubernetes.configMaps().find(({ metadata }) => metadata.name === `${id}.controller`)!;
  const installationOf = (group: TestGroup) =>
    enrollmentOf(group).metadata.labels!["hcloud-nodegroup/controller"];

  it("serves only the groups that have joined it", async () => {
    const joined = await running({ controller: true, size: 1 }, undefined, "joined");
    const other = await running({ ...CONTROLLED, size: 1 }, joined.world, "other");
    await start(joined, { installation: installationOf(joined) });
    expect(await timeToOrder(other, other.members[0])).to.equal(Infinity);
    expect(await timeToOrder(joined, joined.members[0])).to.be.at.most(90 * SECOND);
  });

  it("stops the pass of a group that leaves it", async () => {
    const group = await running({ controller: true, size: 2 });
    const controller = await start(group, { installation: installationOf(group) });
    for (const server of group.old) server.labels[MARK] = "yes";
    await group.clock.run(group.kubernetes.until(() => group.created.length > 0));

    const path = `/api/v1/namespaces/kube-system/configmaps/${group.id}.controller`;
    void group.kubernetes.systemTransport({ method: "DELETE", path, headers: {} });
    await group.clock.advance(HOUR);
    expect(group.deleted).to.be.empty;
    expect(group.kubernetes.leases()).to.be.empty;
    const told = controller.news.filter((news) => "groupId" in news).slice(-2);
    expect(told.map(({ kind }) => kind)).to.eql(["pass ended", "left"]);
  });
});
