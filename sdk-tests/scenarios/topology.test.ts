// The region and zone on the nodes of a group with `locations`, and what is judged by them.

import { expect } from "chai";
import type { Registration } from "../../src";
import { idInLocation } from "../../src/model/groupId";
import { JOIN_SERVER, JOIN_TOKEN } from "../../src/testing";
import { cli } from "../support/cli";
import { BIGGER, MINUTE, running, slowWorld, type TestGroup } from "../support/group";
import type { Args } from "../support/virtualStack";

const [REGION, ZONE] = ["topology.kubernetes.io/region", "topology.kubernetes.io/zone"];
const ZONES: Args = { fsn1: "fsn1-dc14", hel1: "hel1-dc2", nbg1: "nbg1-dc3" };
const THREE = { locations: ["nbg1", "fsn1", "hel1"] };
const ONE = { location: "nbg1", locations: undefined };
const EMPTY = { ...THREE, minSize: 0, maxSize: 6 };

function expectTopology(group: TestGroup) {
  expect(group.members).not.to.be.empty;
  for (const server of group.members) {
    const { location } = server;
    expect(group.node(server).labels).to.include({ [REGION]: location, [ZONE]: ZONES[location] });
  }
}

async function scaleUpEach(group: TestGroup) {
  for (const location of THREE.locations) await group.clock.run(group.stack.scaleUp({ location }));
  await group.clock.advance(5 * MINUTE);
}

const withCloudController = (args: Args) =>
  running(
    { ...args, cluster: { externalCloudProvider: true } },
    slowWorld({ machines: { cloudController: true } }),
  );

const script = ({ nodeLabels }: Registration) => `#!/bin/sh
export INSTALL_K3S_VERSION=v1.34.3+k3s1 K3S_URL=${JOIN_SERVER} K3S_TOKEN=${JOIN_TOKEN}
curl -sfL https://get.k3s.io | sh -s - agent ${Object.entries(nodeLabels)
  .map(([key, value]) => `--node-label ${key}=${value}`)
  .join(" ")}
`;
const machineConfig = JSON.stringify({
  machine: { type: "worker", token: "aaaaaa.machinetoken0000" },
  cluster: { token: JOIN_TOKEN, controlPlane: { endpoint: JOIN_SERVER } },
});
const BOOTSTRAPS: Args = {
  k3s: { server: JOIN_SERVER, token: JOIN_TOKEN },
  rke2: { server: "https://10.0.0.2", token: JOIN_TOKEN },
  kubeadm: { endpoint: "10.0.0.2", token: JOIN_TOKEN, caCertHash: "ab".repeat(32) },
  talos: { machineConfig },
  custom: { userData: script },
};

describe("the region and zone of a group with locations", () => {
  for (const [kind, settings] of Object.entries(BOOTSTRAPS)) {
    it(`are on the autoscaler's ${kind} nodes with no run, and on those of up`, async () => {
      const cluster = { bootstrap: { [kind]: settings } };
      const group = await running({ ...EMPTY, cluster, image: "debian-12" });
      await scaleUpEach(group);
      expectTopology(group);
      await group.up({ minSize: 6 });
      expectTopology(group);
      expect(group.deleted).to.be.empty;
    });
  }

  it("are on a successor before its predecessor is drained", async () => {
    const group = await running({ ...THREE, size: 3 });
    await group.addApp({ nodeSelector: { [ZONE]: "fsn1-dc14" } });
    await group.up(BIGGER);
    expect(group.types()).to.deep.equal(["cpx42", "cpx42", "cpx42"]);
    expectTopology(group);
  });

  it("are on the nodes that the autoscaler adds to the pool that the group had before", async () => {
    const group = await running({ minSize: 0, maxSize: 6 });
    await group.up(THREE);
    await scaleUpEach(group);
    expectTopology(group);
    const home = group.members.find(({ location }) => location === "nbg1")!;
    expect(home.labels["hcloud/node-group"]).to.equal(group.id);
  });

  it("come and go with the arg, and replace no server", async () => {
    const group = await running({ size: 1 });
    const labels = () => group.node(group.old[0]!).labels;
    expect(labels()).not.to.have.any.keys(REGION, ZONE);
    await group.up({ locations: ["nbg1"] });
    expectTopology(group);
    await group.up();
    expect(labels()).not.to.have.any.keys(REGION, ZONE);
    expect(group.deleted).to.be.empty;
  });

  it("stay when the group had declared one itself", async () => {
    const group = await running({ size: 1, nodeLabels: { [REGION]: "nbg1" } });
    await group.up({ locations: ["nbg1"], nodeLabels: {} });
    expectTopology(group);
  });

  it("are never taken from a cloud controller, nor changed", async () => {
    const group = await withCloudController({ locations: ["nbg1"], size: 1 });
    const server = group.old[0]!;
    group.kubernetes.patchNode(server.name, { metadata: { labels: { [ZONE]: "nbg1-dc4" } } });
    await group.expectSettled();
    await group.up(ONE);
    expect(group.node(server).labels).to.include({ [REGION]: "nbg1", [ZONE]: "nbg1-dc4" });
  });

  it("are filled in where a cloud controller leaves the zone out", async () => {
    const group = await withCloudController({ ...THREE, size: 1 });
    group.kubernetes.patchNode(group.old[0]!.name, { metadata: { labels: { [ZONE]: null } } });
    await group.up();
    expectTopology(group);
  });
});

describe("a pool whose location is removed", () => {
  it("loses a server that the old autoscaler has added to it meanwhile, at the next up", async () => {
    const group = await running(EMPTY);
    const [old, two] = [group.stack.pool, { locations: ["fsn1", "nbg1"] }];
    await group.up(two);
    group.stack.pool = old;
    await scaleUpEach(group);
    await group.up(two);
    expect(group.members).to.have.length(3);
    expect(group.members.map(({ location }) => location)).not.to.include("hel1");
  });
});

describe("a preview of a group with locations", () => {
  async function pinnedTo(location: string) {
    const group = await running(EMPTY);
    await scaleUpEach(group);
    await group.addApp({ replicas: 1, nodeSelector: { [REGION]: location } });
    await group.up();
    return group.rest();
  }
  const warnings = async (group: TestGroup, changes: Args) =>
    (await group.preview(changes)).warn.join();

  it("finds room for a pod that is tied to any one of them", async () => {
    expect(await warnings(await pinnedTo("nbg1"), BIGGER)).to.equal("");
  });

  it("names a pod that is tied to a location which goes", async () => {
    const group = await pinnedTo("hel1");
    expect(await warnings(group, { locations: ["fsn1", "nbg1"] })).to.include("default/web-");
    expect(await warnings(group, { locations: ["fsn1", "hel1"] })).to.equal("");
  });

  for (const name of ["other", "a-name-that-is-too-long-for-the-id-of-a-pool"]) {
    it(`counts what the autoscaler can add to a pool of the empty group "${name}"`, async () => {
      const group = await running({ size: 1 });
      await group.addApp({ requests: { cpu: "3" } });
      const other = await running(EMPTY, group.world, name);
      const smaller = { serverType: "cpx22" };
      expect(await warnings(group, smaller)).to.match(/^1 pod will/);

      const { name: nodeName } = await group.addStranger();
      group.kubernetes.patchNode(nodeName, { spec: { unschedulable: true } });
      const pod = group.kubernetes.addPod({ name: "autoscaler", nodeName });
      const command = [`--nodes=0:2:cpx32:hel1:${idInLocation(other.id, "hel1")}`];
      Object.assign(pod.spec.containers![0], { command });
      // An autoscaler that is not ours lacks this, which only a long id needs.
      const annotations = { "hcloud-nodegroup/groups": other.id };
      if (name !== "other") Object.assign(pod.metadata, { annotations });
      expect(await warnings(group, smaller)).to.equal("");
    });
  }
});

describe("explain, of a group with locations", () => {
  async function explain({ world }: TestGroup, nodeSelector: Args) {
    const spec = { nodeSelector, containers: [{ name: "main" }] };
    const stdin = JSON.stringify({ kind: "Pod", metadata: { name: "web" }, spec });
    const { stdout } = await cli(world, ["explain", "-f", "-", "-o", "json"], { stdin });
    const [{ groups }] = JSON.parse(stdout).workloads;
    return Object.fromEntries(
      groups.map(({ location, reasons }: any) => [location, reasons.map(({ fix }: any) => fix)]),
    );
  }

  it("judges each location, with no cloud controller", async () => {
    const elsewhere = ["Choose a location whose zone is hel1-dc2."];
    expect(await explain(await running(EMPTY), { [ZONE]: "hel1-dc2" })).to.deep.equal({
      fsn1: elsewhere,
      hel1: [],
      nbg1: elsewhere,
    });
  });

  it("says which location has used up its share of maxSize", async () => {
    const group = await running({ ...EMPTY, maxSize: 4 });
    await scaleUpEach(group);
    expect(await explain(group, {})).to.deep.equal({
      fsn1: [],
      hel1: ["Raise maxSize to 5 or more."],
      nbg1: ["Raise maxSize to 6 or more."],
    });
  });
});
