import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { expect } from "chai";
import { createSimulator, startSimulator, VirtualClock } from "../../../src/testing";
import { rejectionOf } from "../../support/failure";

const MINUTE = 60_000;
const POOL = { name: "prod-workers-ab12c", serverType: "cpx22", location: "nbg1" };
const CONFIG = { cloudInit: "#!/bin/sh\n./join", serverLabels: { team: "platform" } };

describe("startSimulator", () => {
  it("serves both APIs on loopback with the settings that it hands out, until it is stopped", async () => {
    const simulator = await startSimulator();
    const { HCLOUD_ENDPOINT, HCLOUD_TOKEN } = simulator.env;
    const headers = { authorization: `Bearer ${HCLOUD_TOKEN}` };
    const listServers = async () => (await fetch(`${HCLOUD_ENDPOINT}/servers`, { headers })).json();
    try {
      expect(HCLOUD_ENDPOINT).to.match(/^http:\/\/127\.0\.0\.1:\d+\/v1$/);
      const { name } = await simulator.scaleUp(POOL, CONFIG);
      await simulator.kubernetes.until(() => simulator.kubernetes.isReady(name));
      const config = new KubeConfig();
      config.loadFromString(simulator.cluster.kubeconfig);
      const { items } = await config.makeApiClient(CoreV1Api).listNode();
      expect(items.map((node) => node.metadata?.name)).to.deep.equal([name]);
      expect(await listServers()).to.have.nested.property("servers[0].name", name);
    } finally {
      await simulator.stop();
    }
    // Which of these it is depends on whether fetch still holds its old connection.
    const { cause } = await rejectionOf<{ cause: { code: string } }>(listServers());
    expect(cause.code).to.be.oneOf(["ECONNREFUSED", "ECONNRESET", "UND_ERR_SOCKET"]);
  });

  it("fails on a port that is taken", async () => {
    const first = await startSimulator();
    const kubernetesPort = Number(new URL(first.hcloudEndpoint).port);
    const failure = await rejectionOf(startSimulator({ kubernetesPort }));
    await first.stop();
    expect(failure).to.include({ code: "EADDRINUSE" });
  });
});

describe("the simulated autoscaler", () => {
  function simulate() {
    const clock = new VirtualClock();
    return { ...createSimulator({ clock }), clock };
  }

  it("names and labels a server after its pool, with serverLabels from 1.36 on", async () => {
    const { scaleUp } = simulate();
    const server = await scaleUp(POOL, CONFIG);
    expect(server.name).to.match(/^prod-workers-ab12c-[\da-f]{16}$/);
    expect(server.userData).to.equal(CONFIG.cloudInit);
    expect(server.labels).to.deep.equal({ team: "platform", "hcloud/node-group": POOL.name });
    const { labels } = await scaleUp(POOL, CONFIG, { ignoreServerLabels: true });
    expect(labels).to.deep.equal({ "hcloud/node-group": POOL.name });
  });

  it("leaves out a network or key that does not exist, but refuses such a placement group", async () => {
    const { scaleUp, hetzner } = simulate();
    const [network, group] = [hetzner.addNetwork("prod"), hetzner.addPlacementGroup("spread")];
    const pool = { ...POOL, network: "prod", sshKey: 999, publicIpv4: false };
    const server = await scaleUp(pool, { ...CONFIG, placementGroup: `${group.id}` });
    expect(server).to.deep.include({ sshKeys: [], ipv4: undefined, placementGroup: group.id });
    expect(server.privateNets[0].network).to.equal(network.id);
    const failure = await rejectionOf(scaleUp(POOL, { ...CONFIG, placementGroup: "none" }));
    expect(failure.message).to.contain("none not found");
  });

  it("finds the image by id, name or selector, for the type's architecture", async () => {
    const { scaleUp, hetzner } = simulate();
    const talos = hetzner.addSnapshot({ architecture: "arm", labels: { os: "talos" }, created: 0 });
    const newest = hetzner.addSnapshot({ architecture: "arm" });
    for (const [arm64, image] of [
      [`${talos.id}`, talos],
      ["ubuntu-24.04", hetzner.image("ubuntu-24.04", "arm")],
      ["os=talos", talos],
      ["", newest],
    ] as const) {
      const config = { ...CONFIG, imagesForArch: { amd64: "unused", arm64 } };
      expect((await scaleUp({ ...POOL, serverType: "cax21" }, config)).image, arm64).to.equal(
        image,
      );
    }
  });

  it("fails when the type is sold out, and deletes a server that does not start", async () => {
    const { scaleUp, hetzner, clock } = simulate();
    hetzner.faults.create = () => "off";
    await scaleUp(POOL, CONFIG);
    await clock.advance(MINUTE);
    expect(hetzner.servers()).to.deep.equal([]);
    hetzner.setStock(POOL.serverType, "sold-out");
    expect((await rejectionOf(scaleUp(POOL, CONFIG))).message).to.contain("resource_unavailable");
  });

  async function withBusyNode() {
    const simulator = simulate();
    const server = await simulator.scaleUp(POOL, CONFIG);
    simulator.kubernetes.addApp({ name: "web", replicas: 1 });
    await simulator.clock.advance(MINUTE);
    return { ...simulator, server };
  }

  it("drains and deletes a server, and leaves its Node", async () => {
    const { scaleDown, server, clock, hetzner, kubernetes } = await withBusyNode();
    expect(await clock.run(scaleDown(server))).to.equal(true);
    await clock.advance(MINUTE);
    expect([hetzner.servers(), kubernetes.pods(server.name)]).to.deep.equal([[], []]);
    const taints = kubernetes.node(server.name)?.spec?.taints?.map(({ key }) => key);
    expect(taints).to.include("ToBeDeletedByClusterAutoscaler");
  });

  const annotations = { "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true" };
  const obstacles: Record<string, (busy: Awaited<ReturnType<typeof withBusyNode>>) => unknown> = {
    "a shield": (s) => s.kubernetes.patchNode(s.server.name, { metadata: { annotations } }),
    "a bare pod": (s) => s.kubernetes.addPod({ name: "bare", nodeName: s.server.name }),
    "a budget": (s) => s.kubernetes.setBudget("web", { minAvailable: 1 }),
  };
  for (const [name, obstruct] of Object.entries(obstacles)) {
    it(`keeps a node with ${name} in service`, async () => {
      const busy = await withBusyNode();
      const { scaleDown, server, clock, kubernetes } = busy;
      obstruct(busy);
      expect(await clock.run(scaleDown(server.name))).to.equal(false);
      await clock.advance(MINUTE);
      expect([server.status, kubernetes.availableReplicas("web")]).to.deep.equal(["running", 1]);
      expect(kubernetes.node(server.name)?.spec).to.have.all.keys("providerID");
    });
  }
});
