import { expect } from "chai";
import type { Labels } from "../../src/model/types";
import type { SimulatedServer } from "../../src/testing";
import { BIGGER, failureOf, HOUR, MARK, MINUTE, names, NO_SURGE } from "../support/group";
import { running, TestGroup, wasKilled } from "../support/group";
import { pass, storedRecord } from "../support/recorded";
import { createWorld, type Args, type ProcessOptions } from "../support/virtualStack";

const over = (...locations: string[]) => ({ location: undefined, locations });
const TWO = over("nbg1", "fsn1");
const THREE = over("nbg1", "fsn1", "hel1");
const CONTROLLED = { controller: { install: false } };
const REBUILD = { strategy: "rebuild" };
const SURGES: Record<string, Args> = {
  "a surge": {},
  "no surge": NO_SURGE,
  "a wide budget": { maxSurge: 2, maxUnavailable: 2 },
};

function countsOf(servers: readonly SimulatedServer[]) {
  const counts: Record<string, number> = {};
  for (const { location } of servers) counts[location] = (counts[location] ?? 0) + 1;
  return counts;
}
const counts = ({ members }: TestGroup) => countsOf(members);
const membersIn = ({ members }: TestGroup, name: string) =>
  members.filter(({ location }) => location === name);
const lasting = (servers: readonly SimulatedServer[]) =>
  servers.filter(({ labels }) => labels["hcloud-nodegroup/origin"] !== "trial");
const refusedOrders = (group: TestGroup) =>
  group.requests("POST /servers").filter(({ error }) => error).length;
const replacedIn = (plan: readonly string[]) =>
  plan.flatMap((line) => /^replace (\S+?):? /.exec(line)?.[1] ?? []);

/** Its servers start, and never reach the cluster. */
function cutOff({ machines }: TestGroup, name: string) {
  machines.faults.neverJoin = ({ location }) => location === name;
}

/** Gives a server a pod that selects a place. */
function pin({ kubernetes }: TestGroup, { name }: SimulatedServer, nodeSelector: Labels) {
  kubernetes.addPod({ name: `on-${name}`, nodeName: name, nodeSelector });
}

describe("a group with locations", () => {
  it("stays within one of even as it is created, grows and shrinks", async () => {
    const group = await running({ ...THREE, size: 4 });
    expect(counts(group)).to.eql({ fsn1: 2, hel1: 1, nbg1: 1 });
    await group.up({ size: 8 });
    expect(counts(group)).to.eql({ fsn1: 3, hel1: 3, nbg1: 2 });
    await group.up({ size: 2 });
    expect(counts(group)).to.eql({ fsn1: 1, hel1: 1 });
    await group.expectSettled({ size: 2 });
  });

  it("names and labels each server after its pool", async () => {
    const group = await running({ size: 3 });
    await group.up(THREE);
    for (const { name, labels, location } of group.members) {
      const pool = location === "nbg1" ? group.id : `${group.id}-${location}`;
      expect([name.slice(0, -9), labels["hcloud/node-group"]]).to.eql([pool, pool]);
    }
  });

  for (const [budget, rollingUpdate] of Object.entries(SURGES)) {
    it(`keeps each successor in its predecessor's location, with ${budget}`, async () => {
      const group = new TestGroup({ ...THREE, size: 4, rollingUpdate });
      group.hetzner.setStock("cpx32", "sold-out", "fsn1");
      await group.up();
      await group.up(BIGGER);
      expect(group.types()).to.eql(Array(4).fill("cpx42"));
      expect(counts(group)).to.eql({ hel1: 2, nbg1: 2 });
    });
  }

  it("compares a server with the first choice of its own location", async () => {
    const requirements = [
      { key: "node.kubernetes.io/instance-type", operator: "In", values: ["cpx32", "cpx42"] },
    ];
    const group = new TestGroup({ ...TWO, size: 2, requirements });
    group.hetzner.setStock("cpx32", "withdrawn", "nbg1");
    await group.up();
    expect(group.types()).to.have.members(["cpx32", "cpx42"]);
    await group.expectSettled();
    const { plan } = await group.preview({ requirements: undefined, ...BIGGER });
    expect(replacedIn(plan)).to.eql(names(membersIn(group, "fsn1")));
    expect((await group.preview({ requirements: undefined, serverType: "cpx22" })).plan.join())
      .to.contain("cpx42 → cpx22")
      .and.not.contain("location");
  });

  it("remembers across a kill where a deleted node was", async () => {
    const group = new TestGroup({ ...over("hel1", "nbg1"), size: 2, rollingUpdate: NO_SURGE });
    group.hetzner.setStock("cpx32", "sold-out", "hel1");
    await group.up();
    await group.killUp(BIGGER, /^POST \S*\/servers /);
    await group.up(BIGGER);
    expect(counts(group)).to.eql({ nbg1: 2 });
  });
});

describe("a location that is sold out", () => {
  it("costs one refused order, and the others take its share evenly", async () => {
    const group = new TestGroup({ ...THREE, size: 30 });
    group.hetzner.setStock("cpx32", "sold-out", "hel1");
    const { warn } = await group.up();
    expect(counts(group)).to.eql({ fsn1: 15, nbg1: 15 });
    expect(refusedOrders(group)).to.equal(1);
    expect(warn.filter((text) => /take the share of hel1/.test(text))).to.have.length(1);
  });

  it("leaves no drift behind, and gets the next servers once it has stock", async () => {
    const group = new TestGroup({ ...THREE, size: 6 });
    group.hetzner.setStock("cpx32", "sold-out", "hel1");
    await group.up();
    group.hetzner.setStock("cpx32", "available");
    await group.expectSettled();
    await group.up({ size: 8 });
    expect(counts(group)).to.eql({ fsn1: 3, hel1: 2, nbg1: 3 });
  });

  it("is passed over when its creates fail only later", async () => {
    const group = new TestGroup({ ...THREE, size: 18 });
    group.hetzner.faults.create = ({ location }) => (location === "hel1" ? "off" : undefined);
    await group.up();
    expect(counts(group)).to.eql({ fsn1: 9, nbg1: 9 });
  });

  it("gets a fallback type before another location gets its share", async () => {
    const group = new TestGroup({ ...THREE, size: 3, fallbacks: [{ serverType: "cpx42" }] });
    group.hetzner.setStock("cpx32", "sold-out", "hel1");
    await group.up();
    expect(membersIn(group, "hel1").map(({ serverType }) => serverType.name)).to.eql(["cpx42"]);
  });

  it("fails the run if all are, and names each", async () => {
    const group = new TestGroup({ ...THREE, size: 9 });
    group.hetzner.setStock("cpx32", "sold-out");
    expect(await failureOf(group.up())).to.match(/cannot supply .*fsn1.*hel1.*nbg1/);
    expect(refusedOrders(group)).to.equal(3);
  });

  for (const [budget, rollingUpdate] of Object.entries(SURGES)) {
    it(`sends its successors to the others, with ${budget}`, async () => {
      const group = await running({ ...THREE, size: 6, rollingUpdate });
      group.hetzner.setStock("cpx42", "sold-out", "hel1");
      await group.up(BIGGER);
      expect(counts(group)).to.eql({ fsn1: 3, nbg1: 3 });
    });

    it(`keeps a node with a volume, with ${budget}`, async () => {
      const group = await running({ ...THREE, size: 3, rollingUpdate });
      const [tied] = membersIn(group, "hel1");
      tied.volumes.push(7);
      group.hetzner.setStock("cpx42", budget === "no surge" ? "unavailable" : "sold-out", "hel1");
      expect(await failureOf(group.up(BIGGER))).to.contain("ties the node to hel1");
      expect(names(group.members)).to.include(tied.name);
    });
  }

  it("keeps a node whose pod selects it", async () => {
    const group = await running({ ...THREE, size: 3 });
    const [tied] = membersIn(group, "hel1");
    pin(group, tied, { "topology.kubernetes.io/zone": "hel1-dc2" });
    group.hetzner.setStock("cpx42", "sold-out", "hel1");
    expect(await failureOf(group.up(BIGGER))).to.contain("a pod's selector ties the node to hel1");
    expect(names(group.members)).to.include(tied.name);
  });

  it("does not keep the controller from replacing nodes elsewhere", async () => {
    const group = await running({ ...THREE, ...CONTROLLED, size: 3 });
    const [tied, other] = [membersIn(group, "fsn1")[0], membersIn(group, "nbg1")[0]];
    tied.volumes.push(7);
    for (const { labels } of [tied, other]) labels[MARK] = "true";
    group.hetzner.setStock("cpx32", "sold-out", "fsn1");
    for (let passes = 0; passes < 3; passes++) {
      await pass(group);
      await group.clock.advance(10 * MINUTE);
    }
    expect(names(group.deleted)).to.eql([other.name]);
  });
});

describe("adding a location", () => {
  for (const [budget, rollingUpdate] of Object.entries(SURGES)) {
    it(`moves the servers that preview names, and no more, with ${budget}`, async () => {
      const group = await running({ size: 7, rollingUpdate });
      await group.addApp();
      const { plan } = await group.preview(THREE);
      await group.up(THREE);
      expect(counts(group)).to.eql({ fsn1: 2, hel1: 2, nbg1: 3 });
      expect(names(lasting(group.deleted))).to.have.members(names(group.old.slice(3)));
      expect(replacedIn(plan)).to.have.members(names(group.old.slice(3)));
      expect(plan.join()).to.contain("evening out the locations: nbg1 → hel1");
      expect(group.killedPods).to.eql([]);
      expect(storedRecord(group)).not.to.have.property("rebalancing");
      await group.expectSettled(THREE);
    });

    it(`moves nothing there if it is sold out, then or later, with ${budget}`, async () => {
      const group = await running({ ...TWO, size: 6, rollingUpdate });
      group.hetzner.setStock("cpx32", "sold-out", "hel1");
      const { warn } = await group.up(THREE);
      expect(warn.join()).to.contain("no further server moves to hel1");
      expect(names(group.members)).to.eql(names(group.old));
      expect(group.fewestServing).to.equal(6);
      group.hetzner.setStock("cpx32", "available");
      await group.expectSettled(THREE);
    });

    it(`gives it up if its servers never join and the canary has, with ${budget}`, async () => {
      const group = await running({ size: 6, rollingUpdate });
      group.machines.faults.neverJoin = ({ location }) =>
        location !== "nbg1" && location !== lasting(group.created)[0].location;
      const { warn } = await group.up(THREE);
      expect(warn.join()).to.match(/new servers fail in \w+, and join elsewhere/);
      expect(Object.values(counts(group))).to.eql([3, 3]);
      expect(group.fewestServing).to.be.at.least(5);
      await group.expectSettled(THREE);
    });
  }

  for (const rollingUpdate of [{}, NO_SURGE, REBUILD]) {
    it(`ends the same after a kill, with ${JSON.stringify(rollingUpdate)}`, async () => {
      for (let at = 0, killed = true; killed; at++) {
        const group = await running({ size: 3, rollingUpdate }, createWorld());
        let calls = 0;
        const kill: ProcessOptions["kill"] = ({ api, request }) =>
          (api === "hetzner" || request.path.endsWith(group.id)) && calls++ === at
            ? "after"
            : undefined;
        killed = await wasKilled(group.up(THREE, { kill }));
        await group.up(THREE);
        expect(counts(group), `call ${at}`).to.eql({ fsn1: 1, hel1: 1, nbg1: 1 });
        expect(names(lasting(group.deleted))).to.have.members(names(group.old.slice(1)));
      }
    });
  }

  it("moves nodes with no surge although the quota has no room for a throwaway", async () => {
    const group = await running({ size: 2, rollingUpdate: NO_SURGE });
    group.hetzner.serverLimit = 2;
    await group.up(TWO);
    expect(counts(group)).to.eql({ fsn1: 1, nbg1: 1 });
  });

  for (const surge of [{}, NO_SURGE]) {
    it(`rebuilds the servers that need not move, with ${JSON.stringify(surge)}`, async () => {
      const group = await running({ size: 6, rollingUpdate: { ...REBUILD, ...surge } });
      await group.addApp();
      await group.up({ ...THREE, image: "debian-12" });
      expect(counts(group)).to.eql({ fsn1: 2, hel1: 2, nbg1: 2 });
      expect(names(membersIn(group, "nbg1"))).to.eql(names(group.old.slice(0, 2)));
      await group.expectSettled({ ...THREE, image: "debian-12" });
    });
  }

  it("moves none when the group grows by enough", async () => {
    const group = await running({ size: 2 });
    await group.up({ ...THREE, size: 6 });
    expect(counts(group)).to.eql({ fsn1: 2, hel1: 2, nbg1: 2 });
    expect(group.deleted).to.eql([]);
  });

  it("moves only the servers that a shrink leaves", async () => {
    const group = await running({ size: 6 });
    await group.up({ ...THREE, size: 3 });
    expect(counts(group)).to.eql({ fsn1: 1, hel1: 1, nbg1: 1 });
    expect(group.created).to.have.length(2);
  });

  it("replaces each server once when the template changes too", async () => {
    const group = await running({ size: 6 });
    await group.up({ ...THREE, ...BIGGER });
    expect(countsOf(group.created)).to.eql({ fsn1: 2, hel1: 2, nbg1: 2 });
  });

  it("leaves servers with a volume, protection or a pod that is tied, and says so", async () => {
    const group = await running({ size: 4 });
    const [free, ...tied] = group.members;
    tied[0].volumes.push(7);
    tied[1].protected = true;
    pin(group, tied[2], { "topology.kubernetes.io/region": "nbg1" });
    const { plan, warn } = await group.preview(THREE);
    expect(replacedIn(plan)).to.eql([free.name]);
    expect(warn.join()).to.contain("the locations will stay uneven");
    await group.up(THREE);
    expect(names(group.deleted)).to.eql([free.name]);
    await group.expectSettled(THREE);
  });

  it("goes on in stages under maxReplacements", async () => {
    const group = await running({ size: 6, rollingUpdate: { maxReplacements: 3 } });
    await group.up(THREE);
    expect(group.deleted).to.have.length(3);
    await group.up(THREE);
    expect(counts(group)).to.eql({ fsn1: 2, hel1: 2, nbg1: 2 });
    expect(group.deleted).to.have.length(4);
  });

  it("leaves the moves after the canary to the controller under background", async () => {
    const group = await running({ ...CONTROLLED, size: 6, rollingUpdate: { background: true } });
    await group.up(THREE);
    expect(group.deleted).to.have.length(1);
    await pass(group);
    expect(counts(group)).to.eql({ fsn1: 2, hel1: 2, nbg1: 2 });
    expect(storedRecord(group)).not.to.have.property("rebalancing");
  });

  it("is undone by a revert in mid-move, with no old server lost", async () => {
    const group = await running({ size: 3 });
    await group.killUp(THREE, /unschedulable/);
    await group.up();
    expect(names(group.members)).to.eql(names(group.old));
  });
});

describe("another change of the list", () => {
  it("drains only a location that is removed, into the emptiest", async () => {
    const group = await running({ ...THREE, size: 7 });
    const leaving = membersIn(group, "fsn1");
    const { plan } = await group.preview(over("nbg1", "hel1"));
    expect(plan.join()).to.contain("location fsn1 → hel1 or nbg1");
    await group.up(over("nbg1", "hel1"));
    expect(names(group.deleted)).to.have.members(names(leaving));
    expect(counts(group)).to.eql({ hel1: 4, nbg1: 3 });
  });

  it("moves nothing else when one location takes another's place", async () => {
    const group = await running({ ...TWO, size: 6 });
    await group.up(over("nbg1", "hel1"));
    expect(countsOf(group.deleted)).to.eql({ fsn1: 3 });
    expect(counts(group)).to.eql({ hel1: 3, nbg1: 3 });
  });

  it("changes nothing when it is only reordered", async () => {
    const group = await running({ ...THREE, size: 4 });
    await group.expectSettled(over("hel1", "nbg1", "fsn1"));
  });
});

describe("a location whose servers never join", () => {
  it("does not keep the controller from making up for a lost server", async () => {
    const group = await running({ ...THREE, ...CONTROLLED, size: 3 });
    cutOff(group, "hel1");
    group.hetzner.removeServer(membersIn(group, "hel1")[0].id);
    for (let passes = 0; passes < 3; passes++) {
      await pass(group);
      await group.clock.advance(HOUR);
    }
    expect(counts(group)).to.eql({ fsn1: 2, nbg1: 1 });
  });

  it("keeps its old nodes in a roll", async () => {
    const group = await running({ ...THREE, size: 3 });
    const before = membersIn(group, "nbg1");
    cutOff(group, "nbg1");
    expect(await failureOf(group.up(BIGGER))).to.contain("new servers have failed");
    expect(membersIn(group, "nbg1")).to.eql(before);
  });
});
