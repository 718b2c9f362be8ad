// A run was killed with a server on its way out, and the next one finds that its disk is to stay.

import { expect } from "chai";
import type { HttpRequest } from "../../src/testing";
import { BAD_TEMPLATE, BIGGER, failureOf, HOUR, MINUTE, NO_SURGE } from "../support/group";
import { names, running, SECOND, slowWorld, wasKilled, type TestGroup } from "../support/group";
import { VirtualController } from "../support/virtualController";
import type { Args } from "../support/virtualStack";

const NEW = { image: "debian-13" };
const SHUTDOWN = /actions\/shutdown/;
const REBUILD = /actions\/rebuild/;

/** Two servers with an app, that take a minute to shut down. */
async function setUp(rollingUpdate: Args = {}, args: Args = {}, shutdown = MINUTE) {
  const durations = { shutdown, rebuild: 30 * SECOND };
  const group = await running(
    { size: 2, ...args, rollingUpdate: { strategy: "rebuild", ...rollingUpdate } },
    slowWorld({ hetzner: { durations } }),
  );
  await group.addApp();
  const wiped: string[] = [];
  group.hetzner.onWipe(({ name }) => void wiped.push(name));
  return { group, wiped };
}

async function kill(group: TestGroup, changes: Args, when: "before" | "after", at: RegExp) {
  const run = group.up(changes, {
    kill: ({ request: { method, path } }) => (at.test(`${method} ${path}`) ? when : undefined),
  });
  expect(await wasKilled(run)).to.equal(true);
}

async function expectServing(group: TestGroup, servers = group.old) {
  await group.clock.advance(3 * MINUTE);
  expect(group.killedPods).to.be.empty;
  for (const server of servers) {
    expect([server.status, group.kubernetes.isReady(server.name)]).to.deep.equal(["running", true]);
    expect(group.node(server).cordoned).to.equal(false);
  }
}

describe("a server that is still shutting down", () => {
  it("takes no pod until it has been started again, after a revert", async () => {
    const { group, wiped } = await setUp();
    await kill(group, NEW, "after", SHUTDOWN);
    await group.up();
    await expectServing(group);
    expect([wiped, group.members]).to.deep.equal([[], group.old]);
  });

  it("takes no pod after a revert where it was to be replaced", async () => {
    const { group } = await setUp({ strategy: "replace" });
    await kill(group, BIGGER, "after", SHUTDOWN);
    await group.up();
    await expectServing(group, group.members);
    expect(group.types()).to.deep.equal(["cpx32", "cpx32"]);
  });

  for (const maxUnavailable of [0, 1]) {
    it(`is not wiped for a bad template, with maxUnavailable: ${maxUnavailable}`, async () => {
      const { group, wiped } = await setUp({ maxUnavailable });
      await kill(group, NEW, "after", SHUTDOWN);
      expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("the canary");
      expect(wiped).to.be.empty;
      await expectServing(group);
    });
  }

  it("is not wiped for a bad template while it boots, with a Node that is yet to notice", async () => {
    const world = slowWorld({ machines: { durations: { join: 2 * MINUTE } } });
    const group = await running({ size: 2, rollingUpdate: { strategy: "rebuild" } }, world);
    await group.addApp();
    // Only the node controller would say so, and the simulator's forgets a machine that boots.
    group.hetzner.onPowerOn((server) => {
      if (!group.old.includes(server)) return;
      group.clock.after(30 * SECOND, () => void group.machines.kill(server));
      group.clock.after(90 * SECOND, () => void group.machines.revive(server));
    });
    await kill(group, NEW, "after", SHUTDOWN);
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("the canary");
    expect(group.requests("POST /servers/{id}/actions/rebuild")).to.be.empty;
    await expectServing(group);
  });
});

describe("a server that was stopped for a rebuild", () => {
  const moments = {
    "is shutting down": ["after", SHUTDOWN],
    "has lost its Node": ["before", REBUILD],
  } as const;
  for (const [moment, [when, at]] of Object.entries(moments)) {
    it(`is started again if it gets rebuild protection when it ${moment}`, async () => {
      const { group, wiped } = await setUp(NO_SURGE);
      await kill(group, NEW, when, at);
      for (const server of group.old) server.protected = true;
      await group.up(NEW);
      expect(wiped).to.be.empty;
      await expectServing(group);
    });

    it(`keeps a local volume that is no longer given up when it ${moment}`, async () => {
      const { group, wiped } = await setUp(NO_SURGE);
      for (const { name } of group.old) {
        group.kubernetes.addPod({ name: `db-${name}`, localVolume: true, nodeName: name });
      }
      await kill(group, { ...NEW, rollingUpdate: { deleteLocalVolumes: true } }, when, at);
      expect((await group.preview(NEW)).plan.join()).not.to.match(/^rebuild /);
      await group.up(NEW);
      expect(wiped).to.be.empty;
      await expectServing(group);
    });
  }
});

describe("a killed run's request for a rebuild that arrives late", () => {
  it("is noticed, so that the server's labels do not claim the old install", async () => {
    const { group } = await setUp();
    const { hetzner } = group;
    let late: HttpRequest | undefined;
    const run = group.up(NEW, {
      kill: ({ request }) =>
        REBUILD.test(request.path) ? ((late = request), "before") : undefined,
    });
    expect(await wasKilled(run)).to.equal(true);
    const userData = group.old[0].userData;
    hetzner.onPowerOn(() => {
      const request = late;
      late = undefined;
      if (!request) return;
      const body = JSON.stringify({ ...JSON.parse(request.body!), user_data: `${userData}# late` });
      group.clock.after(
        SECOND,
        () => void hetzner.transport({ ...request, body, signal: undefined }),
      );
    });
    await group.up();
    expect(group.members.map(({ userData }) => userData)).to.deep.equal([userData, userData]);
    await expectServing(group);
  });
});

describe("a controller that takes over from the up which has set the strategy", () => {
  async function replacing(rollingUpdate: Args) {
    const controller = { install: false };
    return (await setUp({ strategy: "replace", ...rollingUpdate }, { controller })).group;
  }
  const REBUILDING = { rollingUpdate: { strategy: "rebuild" } };

  it("rebuilds the canary of a bad template", async () => {
    const group = await replacing(NO_SURGE);
    const failure = await failureOf(group.up({ ...BAD_TEMPLATE, ...REBUILDING }));
    expect(failure).to.contain("It was kept");
    new VirtualController(group.world);
    await group.clock.advance(HOUR);
    expect(names(group.deleted)).to.be.empty;
    await expectServing(group);
  });

  it("keeps the server that a killed one had stopped", async () => {
    const group = await replacing({});
    await kill(group, { ...NEW, ...REBUILDING }, "before", REBUILD);
    new VirtualController(group.world);
    await group.clock.advance(HOUR);
    expect(names(group.members)).to.deep.equal(names(group.old));
    await expectServing(group);
  });
});

describe("a server that has just been rebuilt", () => {
  it("may join, and is not wiped for a template that no spare has proved", async () => {
    const { group, wiped } = await setUp({}, {}, 10 * SECOND);
    await kill(group, NEW, "after", REBUILD);
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("the canary");
    expect(wiped).to.have.length(1);
    await expectServing(group);
  });

  for (const [what, changes] of Object.entries({
    "a revert": {},
    "a fix": { image: "debian-12" },
  })) {
    it(`is kept by ${what}, not repaired, if it was the canary and died after it had joined`, async () => {
      const { group, wiped } = await setUp(NO_SURGE, { repairAfter: "15m" });
      const { kubernetes, machines, clock } = group;
      kubernetes.faults.crash = ({ spec }) => wiped.length === 1 && spec.nodeName === wiped[0];
      void kubernetes
        .until(() => wiped.length === 1 && kubernetes.isReady(wiped[0]))
        .then(() => clock.after(30 * SECOND, () => void machines.kill(wiped[0])));
      for (const { name } of group.old) {
        await group.addApp({ name, replicas: 1, nodeSelector: { "kubernetes.io/hostname": name } });
      }
      await failureOf(group.up(NEW));
      await clock.advance(HOUR);
      await group.up(changes);
      expect(names(group.members)).to.deep.equal(names(group.old));
      expect(kubernetes.isReady(wiped[0])).to.equal(true);
    });
  }
});

describe("a spare that has got a local volume", () => {
  it("is kept, and counted when it leaves the next roll no room", async () => {
    const { group, wiped } = await setUp();
    group.hetzner.onWipe(() => {
      const nodeName = group.created[0].name;
      if (wiped.length === 1) group.kubernetes.addPod({ name: "db", localVolume: true, nodeName });
    });
    expect((await group.up(NEW)).warn.join()).to.contain(`${group.created[0].name} is held`);
    expect(await failureOf(group.up({ image: "debian-12" }))).to.contain("because 1 server");
    expect([wiped.length, group.deleted]).to.deep.equal([2, []]);
  });
});
