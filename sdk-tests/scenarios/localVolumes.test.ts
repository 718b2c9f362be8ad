// Promise 11: no roll, repair, expiry or shrink deletes the data of a bound local volume.

import { expect } from "chai";
import { cli } from "../support/cli";
import { failureOf } from "../support/failure";
import { BIGGER, DAY, MARK, MINUTE, names, NO_SURGE, running } from "../support/group";
import type { TestGroup } from "../support/group";

const GIVE_UP = { rollingUpdate: { deleteLocalVolumes: true } };

/** Binds the claim `default/local-<name>` to a server's disk. Its pod is gone at once. */
function putData({ kubernetes }: TestGroup, server: { name: string }, name = "db") {
  kubernetes.addPod({ name, localVolume: true, nodeName: server.name });
  kubernetes.removePod(name);
}

const left = (group: TestGroup) => group.lastRollout.left.map((each) => [each.name, each.heldBy]);
const held = (...servers: { name: string }[]) => servers.map(({ name }) => [name, "local volume"]);
const volumeRequests = ({ kubernetes }: TestGroup) =>
  kubernetes.requests.filter(({ path }) => path.includes("persistentvolume"));

function forbid({ kubernetes }: TestGroup, resource: string) {
  kubernetes.faults.request = ({ path }) =>
    path.includes(`/${resource}?`)
      ? { kind: "error", status: 403, reason: "Forbidden" }
      : undefined;
}

function expectInService(group: TestGroup, server: { name: string }) {
  expect(group.hetzner.server(server.name)?.status).to.equal("running");
  expect(group.node(server)).to.deep.include({ cordoned: false, taints: [] });
}

describe("a server with a local volume", () => {
  for (const [name, rollingUpdate] of Object.entries({ surge: {}, "no surge": NO_SURGE })) {
    it(`is held with its StatefulSet untouched while the others roll, with ${name}`, async () => {
      const group = await running({ size: 4, rollingUpdate });
      await group.addApp({
        name: "pg",
        replicas: 2,
        localVolume: true,
        budget: { minAvailable: 1 },
      });
      const hosts = group.old.filter((server) => group.kubernetes.pods(server.name).length > 0);

      await group.up(BIGGER);
      expect(group.deleted).to.have.members(group.old.filter((each) => !hosts.includes(each)));
      expect(group.types()).to.deep.equal(["cpx32", "cpx32", "cpx42", "cpx42"]);
      expect(group.kubernetes.evictions).to.be.empty;
      expect(left(group)).to.have.deep.members(held(...hosts));
      for (const host of hosts) expectInService(group, host);
      await group.expectSettled(BIGGER);
    });
  }

  it("is named once by every preview and every up, with its claim and the way out", async () => {
    const group = await running({ size: 2 });
    const [host] = group.old;
    putData(group, host);
    for (const command of ["preview", "up", "preview", "up"] as const) {
      const { warn, info } = await group[command](BIGGER);
      expect(warn).to.have.length(1);
      expect(warn[0]).to.match(
        new RegExp(`^${host.name} is held.*default/local-db.*rollingUpdate.deleteLocalVolumes`),
      );
      expect(info.join()).to.contain(`leave ${host.name}`).and.not.contain(`replace ${host.name}`);
    }
  });

  it("goes once deleteLocalVolumes is set, and its pod is not waited for", async () => {
    const group = await running({ size: 2 });
    putData(group, group.old[0]);
    await group.up({ ...BIGGER, ...GIVE_UP });
    expect(group.deleted).to.have.members(group.old);
  });

  it("is left as being above maxSize in a shrink", async () => {
    const group = await running({ size: 1 });
    putData(group, group.old[0]);
    await group.up({ size: 0 });
    expect(group.lastRollout.left[0].reasons.join()).to.contain("maxSize");
  });

  it("that is down blocks a roll, with a way out that works for it", async () => {
    const group = await running({ size: 3 });
    putData(group, group.old[0]);
    await group.clock.run(group.machines.kill(group.old[0]));
    expect(await failureOf(group.up(BIGGER))).to.contain("give up its local volume with");
  });

  it("goes once its claim is deleted", async () => {
    const group = await running({ size: 2 });
    putData(group, group.old[0]);
    await group.up(BIGGER);
    group.kubernetes.removeClaim("local-db");
    expect((await group.up(BIGGER)).warn).to.be.empty;
    expect(group.deleted).to.have.members(group.old);
    expect(left(group)).to.be.empty;
  });

  it("is found by its Node's hostname label", async () => {
    const group = await running({ size: 2 });
    const [host, other] = group.old;
    for (const [server, hostname] of [
      [host, other.name],
      [other, "elsewhere"],
    ] as const) {
      const labels = { "kubernetes.io/hostname": hostname };
      group.kubernetes.patchNode(server.name, { metadata: { labels } });
    }
    putData(group, host);
    await group.up(BIGGER);
    expect(group.deleted).to.deep.equal([other]);
  });

  it("outlives expireAfter", async () => {
    const group = await running({ size: 2, expireAfter: "1d" });
    putData(group, group.old[0]);
    await group.clock.advance(2 * DAY);
    await group.up();
    expect(group.deleted).to.deep.equal([group.old[1]]);
  });

  it("is not repaired, and is reported although the up has nothing else to do", async () => {
    const group = await running({ size: 3, repairAfter: "5m" });
    const [host] = group.old;
    putData(group, host);
    group.machines.kill(host);
    await group.clock.advance(20 * MINUTE);
    await group.up();
    expect([group.created, group.deleted]).to.deep.equal([[], []]);
    expect(left(group)).to.deep.equal(held(host));
    await group.expectSettled();
  });

  it("is no longer reported once nothing calls for its replacement", async () => {
    const group = await running({ size: 1 });
    const [host] = group.old;
    const { labels } = host;
    putData(group, host);
    host.labels = { ...labels, [MARK]: "requested" };
    await group.up();
    expect(left(group)).to.deep.equal(held(host));
    host.labels = labels;
    await group.up();
    expect(left(group)).to.be.empty;
  });

  it("is the last to go in a shrink, and is held in one to zero", async () => {
    const group = await running({ size: 3 });
    const host = group.old[2];
    putData(group, host);
    expect((await group.up({ size: 1 })).warn).to.be.empty;
    expect(group.members).to.deep.equal([host]);
    await group.up({ size: 0 });
    expect(left(group)).to.deep.equal(held(host));
    expectInService(group, host);
  });

  it("does not have a change of location refused for a Hetzner volume that stays with it", async () => {
    const group = await running({ size: 2 });
    await group.addApp({ replicas: 1, volume: true, localVolume: true });
    await group.up({ location: "hel1" });
    expect(group.members.map(({ location }) => location)).to.deep.equal(["nbg1", "hel1"]);
  });
});

describe("a local volume that is bound during a roll", () => {
  it("keeps its server from being drained", async () => {
    const group = await running({ size: 3 });
    const [, host] = group.old;
    group.hetzner.onCreate(({ labels }) => {
      if (labels["hcloud-nodegroup/replaces"] === `${host.id}`) putData(group, host);
    });
    const { warn } = await group.up(BIGGER);
    expect(group.events.filter(({ name }) => name === host.name)).to.be.empty;
    expect(group.types()).to.deep.equal(["cpx32", "cpx42", "cpx42"]);
    expect(warn.join()).to.contain(`${host.name} is held`);
    expect([group.mostServers, group.fewestServing]).to.deep.equal([4, 3]);
    await group.expectSettled(BIGGER);
  });

  for (const [name, rollingUpdate] of Object.entries({ surge: {}, "no surge": NO_SURGE })) {
    it(`keeps its drained server from being shut down, with ${name}`, async () => {
      const group = await running({ size: 3, rollingUpdate });
      await group.addApp();
      const [host] = group.old;
      const stop = group.kubernetes.onChange(({ kind }) => {
        if (kind !== "Node" || !group.node(host).cordoned) return;
        stop();
        putData(group, host);
      });
      await group.up(BIGGER);
      expect(
        group.events.filter(({ name }) => name === host.name).map(({ what }) => what),
      ).to.deep.equal(["cordon"]);
      expect(group.types()).to.deep.equal(["cpx32", "cpx42", "cpx42"]);
      expectInService(group, host);
    });
  }

  it("makes a regular member of the throwaway that it is on", async () => {
    const group = await running({ minSize: 0, maxSize: 2 });
    group.kubernetes.addApp({ name: "pg", replicas: 1, localVolume: true });
    await group.up(BIGGER);
    expect([group.created.length, group.deleted.length]).to.deep.equal([1, 0]);
    group.kubernetes.removeClaim("local-pg-0");
    await group.expectSettled(BIGGER);
  });
});

describe("a held server whose successor already exists", () => {
  /** As a release that holds nothing leaves a roll. */
  async function halfRolled(killedAt: RegExp) {
    const group = await running({ size: 3 });
    await group.addApp({ name: "pg", replicas: 1, localVolume: true });
    const [host] = group.old;
    await group.addApp({ replicas: 2 });
    await group.killUp({ ...BIGGER, ...GIVE_UP }, killedAt);
    await group.clock.advance(20 * MINUTE);
    const [successor] = group.created;
    expect(successor.labels["hcloud-nodegroup/replaces"]).to.equal(`${host.id}`);
    return { group, host, successor };
  }

  for (const [state, killedAt] of [
    ["drained", /stopping/],
    ["shut down", /DELETE \S*servers/],
  ] as const) {
    it(`goes back into service although it was ${state}, and the others roll`, async () => {
      const { group, host, successor } = await halfRolled(killedAt);
      const { plan, warn } = await group.preview(BIGGER);
      expect(plan.join()).to.contain(`remove ${successor.name}`);
      expect(warn).to.have.length(1);

      await group.up(BIGGER);
      expect(group.types()).to.deep.equal(["cpx32", "cpx42", "cpx42"]);
      expect(group.mostServers).to.equal(4);
      expectInService(group, host);
      expect(group.kubernetes.availableReplicas("pg")).to.equal(1);
      await group.expectSettled(BIGGER);
    });
  }

  it("stays beside a successor that has data too, and another server makes way", async () => {
    const { group, host, successor } = await halfRolled(/stopping/);
    putData(group, successor);
    await group.up(BIGGER);
    expect(group.members).to.include.members([host, successor]);
    expect(group.types()).to.deep.equal(["cpx32", "cpx42", "cpx42"]);
    expect(group.mostServers).to.equal(4);
    await group.expectSettled(BIGGER);

    await group.up({ ...BIGGER, ...GIVE_UP });
    expect(group.types()).to.deep.equal(["cpx42", "cpx42", "cpx42"]);
  });

  it("keeps that successor while the group is paused", async () => {
    const { group } = await halfRolled(/stopping/);
    await group.up({ ...BIGGER, rollingUpdate: { paused: true } });
    expect(group.deleted).to.be.empty;
  });
});

describe("reading local volumes", () => {
  it("takes no request while nothing is to be replaced or removed", async () => {
    const group = await running({ size: 2 });
    putData(group, group.old[0]);
    await group.up({ size: 3, nodeLabels: { tier: "db" } });
    await group.up({ size: 3, ...BIGGER, rollingUpdate: { paused: true } });
    expect(volumeRequests(group)).to.be.empty;
  });

  it("changes no state when deleteLocalVolumes is spelt out as false", async () => {
    const group = await running({ size: 1 });
    await group.expectSettled({ rollingUpdate: { deleteLocalVolumes: false } });
    expect(JSON.stringify(group.stack.rollout)).not.to.match(/deleteLocalVolumes|"held"/);
  });

  it("warns of a missing right to list volumes, and the roll and the destroy go on", async () => {
    const group = await running({ size: 2 });
    forbid(group, "persistentvolumes");
    for (const { warn } of [
      await group.preview(BIGGER),
      await group.up(BIGGER),
      await group.destroy(),
    ]) {
      expect(warn).to.have.length(1);
      expect(warn[0]).to.contain("may not list persistentvolumes,");
    }
    expect(group.deleted).to.have.length(4);
  });

  it("warns of a missing right to list claims, and still holds the server", async () => {
    const group = await running({ size: 2 });
    putData(group, group.old[0]);
    forbid(group, "persistentvolumeclaims");
    expect((await group.up(BIGGER)).warn[0]).to.contain("may not list persistentvolumeclaims");
    expect(group.deleted).to.deep.equal([group.old[1]]);
  });
});

describe("asking for a server with a local volume to go", () => {
  let group: TestGroup;
  let name: string;
  beforeEach(async () => {
    group = await running({ minSize: 1, maxSize: 2 });
    [name] = names(group.old);
    putData(group, group.old[0]);
  });

  it("by deleting its group warns, and goes on", async () => {
    expect((await group.destroy()).warn).to.deep.equal([
      `deleting ${name} destroys the data of the claim default/local-db (a local volume)`,
    ]);
    expect(group.hetzner.servers()).to.be.empty;
  });

  it("with the command's delete warns before the question", async () => {
    const { stderr } = await cli(group.world, ["delete", name], { tty: true, stdin: "y\n" });
    expect(stderr).to.match(/destroys the data of the claim default\/local-db.*Drain and delete/s);
    expect(group.deleted).to.deep.equal(group.old);
  });

  it("with the command's replace says that it is held, unless the group gives data up", async () => {
    expect((await cli(group.world, ["replace", name])).stderr).to.contain(`${name} is held`);
    await group.up({ rollingUpdate: { deleteLocalVolumes: true, paused: true } });
    expect((await cli(group.world, ["replace", name])).stderr).not.to.contain("is held");
  });
});
