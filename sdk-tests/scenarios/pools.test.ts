import { expect } from "chai";
import type { SimulatedServer } from "../../src/testing";
import { parseSelector } from "../../src/testing/hetzner/labels";
import { cli } from "../support/cli";
import { BIGGER, MARK, MINUTE, names, running, TestGroup } from "../support/group";
import { VirtualController } from "../support/virtualController";

const POOL = "hcloud/node-group";
const EXCLUDED = "hcloud-nodegroup/exclude-from-load-balancers";
const over = (...locations: string[]) => ({ location: undefined, locations });
const THREE = over("nbg1", "fsn1", "hel1");
const BACK = { location: "nbg1", locations: undefined };
/** By the first cordon, the canary has joined. */
const FIRST_CORDON = /^PATCH .*unschedulable/;

const pools = (group: TestGroup) =>
  group.members.map(({ labels }) => labels[POOL].replace(group.id, "<id>")).sort();

describe("a group's pools", () => {
  it("are named after their locations, but for the one that the group began in", async () => {
    expect(pools(await running({ size: 3, ...THREE }))).to.eql([
      "<id>-fsn1",
      "<id>-hel1",
      "<id>-nbg1",
    ]);
    const group = await running({ size: 3 });
    await group.up(THREE);
    expect(pools(group)).to.eql(["<id>", "<id>-fsn1", "<id>-hel1"]);
  });

  it("take in a former fallback's server, in place", async () => {
    const group = await running({ size: 1, fallbacks: [{ location: "fsn1" }] });
    group.hetzner.setStock("cpx32", "sold-out", "nbg1");
    await group.up({ size: 2 });
    group.hetzner.setStock("cpx32", "available", "nbg1");
    await group.rest();

    const args = { size: 2, fallbacks: [], ...over("nbg1", "fsn1") };
    expect((await group.preview(args)).plan.join()).to.include(`${group.id}-fsn1`);
    await group.up(args);
    expect([pools(group), group.members]).to.eql([["<id>", "<id>-fsn1"], group.old]);
    await group.expectSettled(args);
  });

  it("are all found by a revert, after an up that added one was killed", async () => {
    const group = await running({ size: 3 });
    await group.killUp(THREE, FIRST_CORDON);
    expect(group.members).to.have.length(4);
    await group.up(BACK);
    expect(group.hetzner.servers()).to.eql(group.old);
    await group.expectSettled(BACK);
  });

  it("are all deleted by a destroy, after such a kill and with no cluster", async () => {
    const group = await running({ size: 3 });
    await group.killUp(THREE, FIRST_CORDON);
    expect(group.members).to.have.length(4);
    group.kubernetes.faults.request = () => ({ kind: "drop" });
    await group.destroy({ env: { PULUMI_K8S_DELETE_UNREACHABLE: "true" } });
    await group.clock.advance(MINUTE);
    expect(group.hetzner.servers()).to.be.empty;
  });

  it("are told from a namesake's, even when the ids are cut", async () => {
    const name = "w".repeat(50);
    const group = await running({ size: 3, ...THREE }, undefined, name);
    const namesake = await running({ size: 3, ...THREE }, group.world, name);
    group.hetzner.removeServer(group.members[0].id);
    await group.destroy();
    await group.clock.advance(MINUTE);
    expect(group.hetzner.servers()).to.eql(namesake.old);
    expect(group.kubernetes.nodes()).to.have.length(3);
  });

  it("share the placement groups", async () => {
    const group = new TestGroup({ size: 3, ...THREE });
    const { id } = group.hetzner.addPlacementGroup("spread");
    await group.up({ placementGroupIds: [`${id}`] });
    expect(group.members.map(({ placementGroup }) => placementGroup)).to.eql([id, id, id]);
  });

  it("are served by the controller, from one list", async () => {
    const group = await running({ size: 3, ...THREE, controller: { install: false } });
    const controller = new VirtualController(group.world);
    await group.clock.advance(MINUTE);
    expect(group.requests("GET /servers")).to.have.length(1);
    group.hetzner.removeServer(group.members[1].id);
    await group.clock.advance(10 * MINUTE);
    expect(pools(group)).to.eql(["<id>-fsn1", "<id>-hel1", "<id>-nbg1"]);
    await group.clock.run(controller.stop());
  });

  it("do not make the controller's URL too long, however many groups it has", async () => {
    const args = { size: 0, controller: { install: false } };
    const group = await running({ ...args, size: 2, ...THREE });
    for (let i = 0; i < 19; i++) await running(args, group.world, `${i}`.padEnd(40, "w"));
    const controller = new VirtualController(group.world);
    await group.clock.advance(MINUTE);
    const lengths = group.requests("GET /servers").map(({ path }) => path.length);
    expect(Math.max(...lengths)).to.be.within(1, 4200);
    expect(group.events).to.be.empty;
    await group.clock.run(controller.stop());
  });
});

describe("the firewall of a group with pools", () => {
  function watch(group: TestGroup) {
    const labels = { "hcloud-nodegroup/cluster": "sim", "hcloud-nodegroup/name": "workers" };
    const firewall = group.hetzner.addFirewall("nodes", { labels });
    const matches = (server: SimulatedServer) =>
      [...firewall.labelSelectors].filter((each) => parseSelector(each)(server.labels)).length;
    const seen = new Set<number>();
    const look = () => group.members.forEach((server) => seen.add(matches(server)));
    group.hetzner.onCreate(look);
    group.hetzner.faults.request = () => void look();
    return { firewall, firewallId: `${firewall.id}`, seen };
  }

  it("guards each server once at every moment, and leaves no selector behind", async () => {
    const group = new TestGroup({ size: 3 });
    const { firewall, firewallId, seen } = watch(group);
    for (const args of [{}, THREE, over("fsn1", "hel1"), BACK]) {
      expect((await group.preview({ ...args, firewallId })).warn.join()).not.to.include("firewall");
      await group.up({ ...args, firewallId });
    }
    await group.destroy();
    expect([...seen]).to.eql([1]);
    expect(firewall.labelSelectors).to.be.empty;
  });

  it("is lifted from pools that only a killed up knew of", async () => {
    const group = new TestGroup({ size: 3 });
    const { firewall, firewallId } = watch(group);
    await group.up({ firewallId });
    await group.killUp({ ...THREE, firewallId }, FIRST_CORDON);
    expect(firewall.labelSelectors.size).to.equal(2);
    await group.destroy();
    expect(firewall.labelSelectors).to.be.empty;
  });
});

describe("a selector of the user's own", () => {
  const gaps = async (group: TestGroup, args: object) =>
    (await group.preview(args)).warn.filter((text) => text.includes("leaves out"));

  it("is warned of when it misses a pool that is added", async () => {
    const group = await running({ size: 3 });
    group.hetzner.addFirewall("ssh").labelSelectors.add(`${POOL}=${group.id}`);
    group.hetzner.addFirewall("all").labelSelectors.add("hcloud-nodegroup/cluster=sim");
    group.hetzner.addFirewall("other").labelSelectors.add(`${POOL}=other`);
    group.hetzner.addLoadBalancer("front").labelSelectors.add(`${POOL}=${group.id},!${EXCLUDED}`);

    const [firewall, balancer, ...rest] = await gaps(group, THREE);
    expect(firewall).to.match(/firewall ssh .* pools \S+-fsn1.* \S+-hel1.*memberSelector/);
    expect(balancer).to.match(/load balancer front .*serverSelector/);
    expect(rest).to.be.empty;
  });

  it("is not looked at when no pool is added", async () => {
    const group = await running({ size: 1 });
    group.hetzner.addFirewall("ssh").labelSelectors.add(`${POOL}=${group.id}`);
    expect(await gaps(group, over("nbg1"))).to.be.empty;
    expect(group.requests("GET /firewalls")).to.be.empty;
  });

  it("loses a pool's server before it is shut down", async () => {
    const group = await running({ size: 3, ...THREE });
    const balancer = group.hetzner.addLoadBalancer("front");
    const ids = group.members.map(({ labels }) => labels[POOL]);
    balancer.labelSelectors.add(`${POOL} in (${ids}),!${EXCLUDED}`);
    const wereTargets: boolean[] = [];
    group.hetzner.onPowerOff((server) =>
      wereTargets.push(group.hetzner.targetsOf(balancer).includes(server)),
    );
    await group.up(BIGGER);
    expect(wereTargets).to.eql([false, false, false]);
  });
});

describe("adopt, with pools", () => {
  it("makes one group of three, and replaces nothing", async () => {
    const first = await running({ size: 1 }, undefined, "a");
    const second = await running({ size: 1, location: "fsn1" }, first.world, "b");
    const third = await running({ size: 1, location: "hel1" }, first.world, "c");
    const old = [first, second, third];
    const adopt = `${POOL} in (${old.map(({ id }) => id)})`;
    const group = new TestGroup({ size: 3, ...THREE, adopt }, first.world);
    await group.up();
    for (const each of old) await each.destroy();
    expect(group.members.map(({ labels }) => labels[POOL])).to.eql(
      ["nbg1", "fsn1", "hel1"].map((location) => `${group.id}-${location}`),
    );
    expect([group.created, group.deleted]).to.eql([[], []]);
    await group.expectSettled();
  });

  it("is suggested once for a lost stack's pools, and takes them all", async () => {
    const lost = await running({ size: 3, ...THREE });
    const group = new TestGroup({ size: 3, ...THREE }, lost.world);
    const { warn } = await group.preview();
    expect(warn).to.have.length(1);
    expect(warn[0]).to.include(`the group ${lost.id} has`);
    const adopt = /adopt: "(.*?)"/.exec(warn[0])?.[1];
    await group.up({ adopt });
    expect([group.members, group.created]).to.eql([lost.old, []]);
    expect((await cli(group.world, ["list"])).stderr).to.include(`${lost.id} is left out`);
  });
});

describe("the command, with pools", () => {
  const listed = async (group: TestGroup) =>
    JSON.parse((await cli(group.world, ["list", "-o", "json"])).stdout).groups[0];

  it("lists each location's count, and the imbalance after a stock-out", async () => {
    const group = await running({ size: 2, ...THREE });
    expect((await cli(group.world, ["list"])).stdout).to.match(/ fsn1=1,hel1=1,nbg1=0 +€/);
    group.hetzner.setStock("cpx32", "sold-out", "nbg1");
    await group.up({ size: 4 });
    expect((await cli(group.world, ["list"])).stdout).to.include("fsn1=2,hel1=2,nbg1=0 (uneven)");
    const { locations, imbalance } = await listed(group);
    expect(imbalance).to.equal(2);
    expect(locations[2]).to.eql({ name: "nbg1", pool: `${group.id}-nbg1`, servers: 0 });
  });

  it("counts a server and its successor once", async () => {
    const group = await running({ size: 3, ...THREE });
    await group.killUp(BIGGER, FIRST_CORDON);
    const { servers, imbalance } = await listed(group);
    expect([servers.length, imbalance]).to.eql([4, 0]);
  });

  it("has no counts for a group in one location", async () => {
    const row = await listed(await running({ size: 1 }));
    expect(row).to.include({ location: "nbg1", locations: null, imbalance: 0 });
  });

  it("takes a pool's id for its group, and marks and deletes in any pool", async () => {
    const group = await running({ size: 3, ...THREE });
    const pool = `${group.id}-HEL1`;
    const { stdout } = await cli(group.world, ["list", pool, "-o", "name"]);
    expect(stdout.trim().split("\n")).to.have.members(names(group.members));
    await cli(group.world, ["replace", "--group", pool]);
    expect(group.members.filter(({ labels }) => MARK in labels)).to.have.length(3);
    const [{ name }] = group.members;
    expect((await cli(group.world, ["delete", name, "--yes"])).stdout).to.include(
      `${name} deleted`,
    );
  });
});
