// What a preview says of a group with `locations`, and that `up` does as it says.

import { expect } from "chai";
import { watchNodeGroups } from "../../src/automation";
import { UNKNOWN } from "../../src/model/unknown";
import { BIGGER, failureOf, names, running, slowWorld, TestGroup } from "../support/group";
import type { Args } from "../support/virtualStack";

const THREE = { locations: ["nbg1", "fsn1", "hel1"] };

async function planOf(group: TestGroup, changes: Args = {}) {
  const watch = watchNodeGroups();
  await group.preview(changes, { onEvent: watch.onEvent });
  return watch.plans[0];
}

const where = (servers: readonly { location: string }[]) => servers.map((s) => s.location).sort();
const poolsOf = ({ members, id }: TestGroup) =>
  members.map(({ labels }) => labels["hcloud/node-group"].replace(id, "id")).sort();

describe("a preview of a group with locations", () => {
  it("has a line for the new servers of each", async () => {
    expect((await new TestGroup({ ...THREE, size: 7 }).preview()).plan).to.eql([
      "create 3 servers (cpx32 in fsn1)",
      "create 2 servers (cpx32 in hel1)",
      "create 2 servers (cpx32 in nbg1)",
    ]);
  });

  const cases: [change: string, from: Args, to: Args][] = [
    ["growth", { ...THREE, size: 4 }, { size: 6 }],
    ["a roll", { ...THREE, size: 4 }, BIGGER],
    ["a roll with growth", { ...THREE, size: 2 }, { ...BIGGER, size: 4 }],
    ["the switch from location", { size: 5 }, THREE],
    ["a removed location", { ...THREE, size: 6 }, { locations: ["hel1", "nbg1"] }],
    ["the way back to location", { ...THREE, size: 3 }, { locations: undefined }],
  ];
  for (const [change, from, to] of cases) {
    it(`says which servers go and where new ones come, for ${change}`, async () => {
      const group = await running(from);
      const { changes } = await planOf(group, to);
      await group.up(to);

      const coming = changes.flatMap((each) =>
        each.action === "create" ? Array<string>(each.count).fill(each.location) : [],
      );
      const going = changes.flatMap((each) => (each.action === "replace" ? each.server : []));
      expect(coming).to.eql(where(group.created)).and.not.to.be.empty;
      expect(going).to.have.members(names(group.deleted));
      await group.expectSettled(to);
    });
  }

  const REBUILT = { image: "debian-13", rollingUpdate: { strategy: "rebuild" } };
  const withdrawals: [what: string, from: Args, to: Args][] = [
    ["growth", {}, { size: 6 }],
    ["a roll", {}, { image: "debian-13" }],
    ["growth with a fallback", { fallbacks: [BIGGER] }, { size: 6 }],
    ["spares", {}, REBUILT],
    ["spares with a fallback", { fallbacks: [BIGGER] }, REBUILT],
  ];
  for (const [what, from, to] of withdrawals) {
    it(`expects no server of a type that one has withdrawn, for ${what}`, async () => {
      const group = await running({ ...THREE, size: 3, ...from });
      group.hetzner.setStock("cpx32", "withdrawn", "hel1");
      const { changes } = await planOf(group, to);
      await group.up(to);

      const coming = changes.flatMap((each) =>
        "count" in each ? Array(each.count).fill(`${each.serverType} in ${each.location}`) : [],
      );
      const came = group.created.map((each) => `${each.serverType.name} in ${each.location}`);
      expect(coming).to.have.length(3).and.to.have.members(came);
    });
  }

  it("gives a move its own reason, which lastRollout repeats", async () => {
    const group = await running({ size: 2 });
    const both = { locations: ["nbg1", "hel1"] };
    const message = "evening out the locations: nbg1 → hel1";
    const [move] = (await planOf(group, both)).changes;
    expect(move).to.deep.include({ action: "replace", reasons: [{ kind: "balance", message }] });

    await group.up(both);
    const { replaced, created } = group.lastRollout;
    expect(replaced.map(({ reasons }) => reasons)).to.eql([[message]]);
    expect(names(created)).to.eql(names(group.created));
    expect(where(group.stack.rollout!.outputs.servers)).to.eql(["hel1", "nbg1"]);
  });

  it("prices each server where it goes, also on the way to maxSize", async () => {
    const costIn = async (place: Args, minSize: number) =>
      (await planOf(new TestGroup({ ...place, minSize, maxSize: 5 }))).monthlyCost!;
    const nbg1 = (await costIn({ location: "nbg1" }, 1)).after!;
    const sin = (await costIn({ location: "sin" }, 1)).after!;
    const { after, atMaxSize } = await costIn({ locations: ["sin", "nbg1"] }, 2);
    expect(sin).to.be.above(nbg1);
    expect(after).to.be.closeTo(nbg1 + sin, 0.02);
    expect(atMaxSize!.amount).to.be.closeTo(3 * nbg1 + 2 * sin, 0.02);
  });

  it("names the location of a throwaway", async () => {
    const group = await running({ locations: ["fsn1", "hel1"], minSize: 2, maxSize: 6 });
    const { warn } = await group.preview(THREE);
    await group.up(THREE);
    expect(where(group.created)).to.eql(["nbg1"]);
    expect(warn.join()).to.match(/throwaway.*cpx32 in nbg1/);
  });

  it("shows no change for another order", async () => {
    const group = await running({ ...THREE, size: 4 });
    await group.expectSettled({ locations: ["HEL1", "nbg1", "fsn1"] });
  });

  it("names a location that it refuses by its place in the program", async () => {
    const world = slowWorld();
    world.hetzner.addNetwork("prod");
    const args = { locations: ["nbg1", "sin", "fsn1"], cluster: { network: "prod" } };
    expect(await failureOf(new TestGroup(args, world).preview())).to.contain(
      "locations[1]: no cpx32 in sin can be created: the location is in ap-southeast",
    );
  });

  it("refuses to remove a location where a node has a volume", async () => {
    const group = await running({ ...THREE, size: 3 });
    const server = group.members.find(({ location }) => location === "hel1")!;
    server.volumes = [7];
    expect(await failureOf(group.preview({ locations: ["nbg1", "fsn1"] }))).to.contain(
      `locations: ${server.name} has a volume in hel1`,
    );
  });

  it("says that the plan is unknown while a location is", async () => {
    const group = await running({ ...THREE, size: 3 });
    const { unknown, changes } = await planOf(group, { locations: ["nbg1", UNKNOWN] });
    expect([unknown?.cause, changes]).to.eql(["inputs", []]);
  });
});

describe("a state from before the group had locations, restored", () => {
  async function restored() {
    const group = await running({ size: 3 });
    const { serverGroup, rollout } = group.stack;
    await group.up(THREE);
    Object.assign(group.stack, { serverGroup, rollout });
    return group.rest();
  }

  it("comes to the same pools with the same program, and replaces nothing", async () => {
    const group = await restored();
    await group.up(THREE);
    expect(group.events).to.eql([]);
    expect(poolsOf(group)).to.eql(["id", "id-fsn1", "id-hel1"]);
    await group.expectSettled(THREE);
  });

  it("finds the servers of every pool with the old program, and brings them home", async () => {
    const group = await restored();
    await group.up();
    expect(where(group.deleted)).to.eql(["fsn1", "hel1"]);
    expect(poolsOf(group)).to.eql(["id", "id", "id"]);
    await group.expectSettled();
  });
});

describe("a group for each location", () => {
  it("becomes one group with no server replaced, as docs/migration.md has it", async () => {
    const world = slowWorld();
    const groups: TestGroup[] = [];
    for (const location of THREE.locations) {
      groups.push(await running({ location, size: 2 }, world, `workers-${location}`));
    }
    const [stays, ...others] = groups;
    await stays.rest();
    const emptied = { size: undefined, minSize: 0 };
    for (const other of others) await other.up(emptied);

    const one = { ...THREE, location: undefined, size: 6 };
    const adopt = `hcloud/node-group in (${others.map(({ id }) => id).join()})`;
    const { changes } = await planOf(stays, { ...one, adopt });
    expect(changes.filter(({ action }) => !action.startsWith("edit-"))).to.have.length(4);
    await stays.up({ ...one, adopt });
    for (const other of others) await other.destroy();
    await stays.up(one);

    expect(stays.events).to.eql([]);
    expect(poolsOf(stays)).to.eql(["id", "id", "id-fsn1", "id-fsn1", "id-hel1", "id-hel1"]);
    for (const server of stays.members) {
      expect(stays.node(server).labels).to.include({ "hcloud-nodegroup/name": "workers-nbg1" });
    }
    await stays.expectSettled(one);
  });
});
