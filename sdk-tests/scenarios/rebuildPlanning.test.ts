// Which servers a rebuild wipes, and when: spares, rollbacks, changes of mind, holds and the controller.

import { expect } from "chai";
import type { SimulatedServer } from "../../src/testing";
import { BAD_TEMPLATE, BIGGER, failureOf, HOUR, MARK, MINUTE } from "../support/group";
import { names, NO_SURGE, running, SHIELD, wasKilled, type TestGroup } from "../support/group";
import { addTaint, CNI_TAINT } from "../support/badTemplates";
import { pause, resume } from "../support/pause";
import { VirtualController } from "../support/virtualController";
import type { Args } from "../support/virtualStack";

const NEW = { image: "debian-13" };
const THIRD = { image: "debian-12" };
const REPLACE = { rollingUpdate: { strategy: "replace" } };
const CONTROLLER = { controller: { install: false } };
const STORAGE = { apiVersion: "example.com/v1", kind: "Storage" };

/** A group that rebuilds, with an app. `wiped` names each server as its disk is wiped. */
async function setUp(rollingUpdate: Args = {}, args: Args = { size: 3 }) {
  const group = await running({
    ...args,
    rollingUpdate: { strategy: "rebuild", ...rollingUpdate },
  });
  await group.addApp({ budget: { maxUnavailable: 1 } });
  const wiped: string[] = [];
  group.hetzner.onWipe(({ name }) => void wiped.push(name));
  return { group, wiped };
}

const hasNewImage = (server?: SimulatedServer) => server?.image?.name === NEW.image;

function crashWhere(
  { kubernetes, hetzner }: TestGroup,
  isBad: (server: SimulatedServer) => boolean,
) {
  kubernetes.faults.crash = ({ spec }) => {
    const server = hetzner.server(spec.nodeName ?? "");
    return server !== undefined && isBad(server);
  };
}

/** Kills an `up` just before the nth change that matches. */
async function killAt(group: TestGroup, changes: Args, at: RegExp, nth: number) {
  let seen = 0;
  const run = group.up(changes, {
    kill: ({ request: { method, path } }) =>
      at.test(`${method} ${path}`) && ++seen === nth ? "before" : undefined,
  });
  expect(await wasKilled(run)).to.equal(true);
}

/** The old servers are all that there is, and they serve. */
async function expectWhole(group: TestGroup) {
  expect(group.members).to.deep.equal(group.old);
  await group.clock.advance(MINUTE);
  for (const server of group.old) {
    const { cordoned, taints, annotations } = group.node(server);
    expect([cordoned, taints, annotations[SHIELD]]).to.deep.equal([false, [], undefined]);
  }
  expect(group.kubernetes.availableReplicas("web")).to.equal(group.old.length);
  expect(group.killedPods).to.be.empty;
}

describe("the spares of a rebuild", () => {
  for (const maxSurge of [1, 3]) {
    it(`are ${maxSurge} for seven servers, keep the capacity, and go at the end`, async () => {
      const { group, wiped } = await setUp({ maxSurge }, { size: 7 });
      await group.up(NEW);
      expect(wiped).to.have.members(names(group.old));
      expect(group.created).to.have.length(maxSurge);
      expect([group.fewestServing, group.mostServers]).to.deep.equal([7, 7 + maxSurge]);
      await expectWhole(group);
      await group.expectSettled(NEW);
    });
  }

  it("serve a group of one", async () => {
    const { group, wiped } = await setUp({}, { size: 1 });
    await group.up(NEW);
    expect([wiped, group.fewestServing]).to.deep.equal([names(group.old), 1]);
    await expectWhole(group);
  });

  it("are one for each location, in turn", async () => {
    const { group, wiped } = await setUp({}, { size: 6, locations: ["fsn1", "hel1", "nbg1"] });
    await group.up(NEW);
    expect(wiped).to.have.members(names(group.old));
    expect(group.created.map(({ location }) => location)).to.have.members(["fsn1", "hel1", "nbg1"]);
    expect([group.fewestServing, group.mostServers]).to.deep.equal([6, 7]);
    await expectWhole(group);
  });

  it("do not take a roll past maxReplacements, and are not left behind by it", async () => {
    const { group, wiped } = await setUp({ maxReplacements: 2 }, { size: 5 });
    for (const total of [2, 4, 5]) {
      await group.up(NEW);
      expect(wiped).to.have.length(total);
      await expectWhole(group);
    }
  });

  it("are kept through a pause", async () => {
    const { group, wiped } = await setUp();
    group.hetzner.onWipe(() => void (wiped.length === 2 && pause(group.stack)));
    await group.up(NEW);
    expect([wiped.length, group.members.length]).to.deep.equal([2, 4]);
    await group.clock.run(resume(group.stack));
    await group.up(NEW);
    expect([wiped.length, group.created.length]).to.deep.equal([3, 1]);
    await expectWhole(group);
  });

  it("are ordered again when one is lost on loan", async () => {
    const { group, wiped } = await setUp({}, { size: 4 });
    group.hetzner.onWipe(
      () => void (wiped.length === 2 && group.machines.kill(group.created[0].name)),
    );
    await group.up(NEW);
    expect(wiped).to.have.members(names(group.old));
    expect([group.members, group.created.length]).to.deep.equal([group.old, 2]);
  });

  it("shield the old servers, and themselves, from the autoscaler", async () => {
    const { group, wiped } = await setUp({}, { minSize: 3, maxSize: 6 });
    const shields: unknown[] = [];
    group.hetzner.onWipe(() => {
      const needed = names(group.members).filter((name) => name !== wiped.at(-1));
      shields.push(...needed.map((name) => group.node({ name }).annotations[SHIELD]));
    });
    await group.up(NEW);
    expect(shields).to.deep.equal(Array(9).fill("true"));
    await expectWhole(group);
  });

  it("carry the load for each soak", async () => {
    const { group, wiped } = await setUp({ soakTime: "5m" });
    await group.up(NEW);
    expect(wiped).to.have.length(3);
    for (const server of [...group.old, ...group.created]) {
      expect(group.timeOf("off", server) - group.timeOf("cordon", server)).to.be.above(5 * MINUTE);
    }
  });
});

describe("a bad template under a rebuild with a surge", () => {
  it("costs the spare and no disk, if it does not join", async () => {
    const { group, wiped } = await setUp({ maxUnavailable: 1 });
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("did not join");
    expect([wiped, group.created.length]).to.deep.equal([[], 1]);
    await expectWhole(group);
  });

  it("costs the spare and no disk, if pods crash on it", async () => {
    const { group, wiped } = await setUp();
    crashWhere(group, hasNewImage);
    expect(await failureOf(group.up(NEW))).to.contain("web");
    expect([wiped, group.created.length]).to.deep.equal([[], 1]);
    await expectWhole(group);
  });

  it("deletes no rebuilt server when a health check fails in mid-roll", async () => {
    const { group, wiped } = await setUp({
      healthChecks: [{ ...STORAGE, name: "main", condition: "Healthy" }],
    });
    const storage = group.kubernetes.defineKind(STORAGE);
    const setHealthy = (status: string) =>
      storage.put({
        metadata: { name: "main" },
        status: { conditions: [{ type: "Healthy", status }] },
      });
    setHealthy("True");
    const cordons = () => group.events.filter(({ what }) => what === "cordon").length;
    void group.kubernetes.until(() => cordons() === 2).then(() => setHealthy("False"));

    expect(await failureOf(group.up(NEW))).to.contain("health check");
    expect(wiped).to.have.length(1);
    await expectWhole(group);
    setHealthy("True");
    await group.up(NEW);
    expect(wiped).to.have.members(names(group.old));
  });

  it("keeps the spare whose pods do not run on the rebuilt server", async () => {
    const { group } = await setUp({}, { size: 1 });
    crashWhere(group, (server) => hasNewImage(server) && group.old.includes(server));
    expect(await failureOf(group.up(NEW))).to.contain("web");
    expect([group.deleted, group.node(group.created[0]).cordoned]).to.deep.equal([[], false]);
  });

  it("keeps a server that does not join after its rebuild, and its spare", async () => {
    const { group, wiped } = await setUp();
    group.machines.faults.neverJoin = ({ name }) => wiped.includes(name);
    expect(await failureOf(group.up(NEW))).to.contain("did not join");
    expect([new Set(wiped).size, group.deleted, group.fewestServing]).to.deep.equal([1, [], 3]);
    group.machines.faults.neverJoin = undefined;
    await group.up(NEW);
    expect(group.created).to.have.length(1);
    await expectWhole(group);
  });
});

describe("a bad template under a rebuild with no surge", () => {
  it("costs one node however often it is tried, and a revert rebuilds that one", async () => {
    const { group, wiped } = await setUp(NO_SURGE);
    for (let tries = 0; tries < 2; tries++) {
      expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("did not join");
    }
    await group.up();
    expect([new Set(wiped).size, group.created, group.fewestServing]).to.deep.equal([1, [], 2]);
    await expectWhole(group);
    await group.expectSettled();
  });

  it("costs one node's pods however often it is tried, if they crash on it", async () => {
    const group = await running({ size: 3, rollingUpdate: { strategy: "rebuild", ...NO_SURGE } });
    // As in a full cluster, each pod has only its own node to go back to.
    for (const { name } of group.old) {
      await group.addApp({ name, replicas: 1, nodeSelector: { "kubernetes.io/hostname": name } });
    }
    const serving = () => group.old.filter(({ name }) => group.kubernetes.availableReplicas(name));
    crashWhere(group, hasNewImage);
    for (let tries = 0; tries < 2; tries++) {
      expect(await failureOf(group.up(NEW))).to.contain("CrashLoopBackOff");
      expect([group.members.filter(hasNewImage).length, serving().length]).to.deep.equal([1, 2]);
    }
    await group.up();
    await group.clock.advance(MINUTE);
    expect([group.members.some(hasNewImage), serving().length]).to.deep.equal([false, 3]);
  });

  it("costs one node if that is Ready and takes no pods, and a revert rebuilds that one", async () => {
    const { group, wiped } = await setUp(NO_SURGE);
    group.kubernetes.onChange(({ kind, type, object: { metadata } }: any) => {
      if (kind !== "Node" || type !== "ADDED" || !hasNewImage(group.hetzner.server(metadata.name)))
        return;
      group.clock.after(0, () => addTaint(group, metadata.name, CNI_TAINT));
    });
    for (let tries = 0; tries < 2; tries++) {
      expect(await failureOf(group.up(NEW))).to.contain(CNI_TAINT.key);
    }
    await group.up();
    expect(new Set(wiped).size).to.equal(1);
    await expectWhole(group);
  });

  it("has that node replaced, if the revert also makes the strategy replace", async () => {
    const { group, wiped } = await setUp(NO_SURGE);
    group.kubernetes.faults.crash = ({ spec }) => wiped.includes(spec.nodeName ?? "");
    group.kubernetes.addDaemonSet({ name: "logs" });
    await group.clock.advance(MINUTE);
    expect(await failureOf(group.up(NEW))).to.contain("default/logs");
    await group.up(REPLACE);
    expect(names(group.deleted)).to.deep.equal(wiped);
    expect(group.members).to.have.length(3);
  });
});

describe("a change of mind in the middle of a rebuild", () => {
  const moments = {
    "the first drain": [/eviction/, 1],
    "the second shutdown": [/shutdown/, 2],
    "the second wipe": [/actions\/rebuild/, 2],
    "the spare's deletion": [/DELETE .*servers/, 1],
  } as const;
  for (const [moment, [at, nth]] of Object.entries(moments)) {
    for (const [what, changes] of Object.entries({ "a revert": {}, "a third template": THIRD })) {
      it(`keeps every server and all capacity through ${what} at ${moment}`, async () => {
        const { group } = await setUp();
        await killAt(group, NEW, at, nth);
        await group.up(changes);
        expect(group.members.filter(hasNewImage)).to.be.empty;
        expect([group.fewestServing, group.mostServers]).to.deep.equal([3, 4]);
        await expectWhole(group);
        await group.expectSettled(changes);
      });
    }

    it(`keeps what is rebuilt when the strategy becomes replace at ${moment}`, async () => {
      const { group, wiped } = await setUp();
      await killAt(group, NEW, at, nth);
      const before = [...wiped];
      await group.up({ ...NEW, ...REPLACE });
      expect(wiped).to.deep.equal(before);
      expect(names(group.members.filter((each) => group.old.includes(each)))).to.have.members(
        before,
      );
      expect([group.members.filter(hasNewImage).length, group.mostServers]).to.deep.equal([3, 4]);
      await group.expectSettled({ ...NEW, ...REPLACE });
    });

    it(`drops the spare and one old server in a shrink at ${moment}`, async () => {
      const { group } = await setUp();
      await killAt(group, NEW, at, nth);
      await group.up({ ...NEW, size: 2 });
      expect(group.members.filter(hasNewImage)).to.have.length(2);
      expect(group.old).to.include.members(group.members);
    });
  }

  for (const [moment, at] of Object.entries({
    "its Node": /DELETE .*nodes/,
    "its disk": /actions\/rebuild/,
  })) {
    it(`starts a server again that was about to lose ${moment}, and wipes none for a bad template`, async () => {
      const { group, wiped } = await setUp();
      await killAt(group, NEW, at, 1);
      await group.clock.advance(HOUR);
      expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("did not join");
      expect([wiped, group.fewestServing]).to.deep.equal([[], 3]);
      await expectWhole(group);
    });
  }

  it("makes a spare of a successor when the strategy becomes rebuild", async () => {
    const { group, wiped } = await setUp();
    await killAt(group, { ...NEW, ...REPLACE }, /eviction/, 1);
    await group.up(NEW);
    expect([wiped.length, group.created.length]).to.deep.equal([3, 1]);
    await expectWhole(group);
  });

  it("replaces them all when the type changes too", async () => {
    const { group, wiped } = await setUp();
    await killAt(group, NEW, /shutdown/, 2);
    await group.up({ ...NEW, ...BIGGER });
    expect([wiped.length, group.types()]).to.deep.equal([1, Array(3).fill(BIGGER.serverType)]);
  });
});

describe("a server that may not be wiped", () => {
  const left = ({ lastRollout }: TestGroup) =>
    lastRollout.left.map((each) => [each.name, each.heldBy]);

  it("is held for rebuild protection or a local volume, while the others are rebuilt", async () => {
    const { group, wiped } = await setUp();
    const [guarded, withData, other] = group.old;
    guarded.protected = true;
    group.kubernetes.addPod({ name: "db", localVolume: true, nodeName: withData.name });
    await group.up(NEW);
    expect(wiped).to.deep.equal([other.name]);
    expect(left(group)).to.have.deep.members([
      [guarded.name, "rebuild protection"],
      [withData.name, "local volume"],
    ]);
    await expectWhole(group);
  });
});

describe("a rebuild under the controller", () => {
  it("renews each server once in each expireAfter", async () => {
    const { group, wiped } = await setUp({}, { size: 3, ...CONTROLLER, expireAfter: "2h" });
    new VirtualController(group.world);
    await group.clock.advance(2 * HOUR);
    expect(wiped).to.have.members(names(group.old));
    expect(group.requests("POST /servers/{id}/actions/reset")).to.be.empty;
    await expectWhole(group);
  });

  it("rebuilds a marked server, and replaces a dead one", async () => {
    const { group, wiped } = await setUp({}, { size: 3, ...CONTROLLER });
    const [marked, dead] = group.old;
    new VirtualController(group.world);
    marked.labels[MARK] = "yes";
    await group.clock.advance(HOUR);
    group.machines.faults.neverRecover = () => true;
    await group.clock.run(group.machines.hang(dead));
    await group.clock.advance(HOUR);
    expect(wiped).to.deep.equal([marked.name]);
    expect(group.old.filter((each) => !group.members.includes(each))).to.deep.equal([dead]);
    expect(group.members).to.have.length(3);
  });

  for (const [how, window] of Object.entries({ "a surge": {}, "no surge": NO_SURGE })) {
    it(`takes over after the canary of an up in the background, with ${how}`, async () => {
      const { group, wiped } = await setUp(
        { background: true, ...window },
        { size: 3, ...CONTROLLER },
      );
      await group.up(NEW);
      expect(wiped).to.have.length(1);
      new VirtualController(group.world);
      await group.clock.advance(HOUR);
      expect(group.created, "spares").to.have.length(how === "a surge" ? 1 : 0);
      expect(wiped).to.have.members(names(group.old));
      await expectWhole(group);
    });
  }
});
