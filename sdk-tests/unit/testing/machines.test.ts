import { expect } from "chai";
import type { Agent, MachinesOptions, ServerSeed } from "../../../src/testing";
import { createSimulator, JOIN_SERVER, JOIN_TOKEN, VirtualClock } from "../../../src/testing";

const MINUTE = 60_000;
const AGENT: Agent = {
  kind: "k3s",
  endpoint: JOIN_SERVER,
  token: JOIN_TOKEN,
  labels: { team: "platform" },
  taints: [{ key: "class", value: "limited", effect: "NoSchedule" }],
  setsProviderId: true,
  externalCloudProvider: false,
};

function simulate(options: MachinesOptions = {}) {
  const clock = new VirtualClock();
  const durations = { join: MINUTE, nodeLost: MINUTE };
  const simulator = createSimulator({ clock, machines: { durations, ...options } });
  const { hetzner, kubernetes, machines } = simulator;

  /** With no agent, the machine reads its own user data. */
  async function boot(agent?: Partial<Agent>, seed: ServerSeed = {}) {
    machines.faults.readUserData = () => agent && { ...AGENT, ...agent };
    const server = hetzner.addServer(seed);
    await clock.advance(2 * MINUTE);
    const node = () => kubernetes.node(server.name);
    return {
      server,
      node,
      machine: machines.get(server)!,
      ready: () => kubernetes.isReady(server.name),
    };
  }
  return { ...simulator, clock, boot };
}

describe("a simulated machine", () => {
  it("registers its agent's labels and taints and its hardware, after the join duration", async () => {
    const { clock, boot } = simulate({ durations: { join: (s) => s.serverType.cores * 10_000 } });
    const started = clock.now();
    const { server, node } = await boot({}, { serverType: "cax21" });
    const { metadata, spec, status } = node()!;
    expect(metadata.labels).to.include({ team: "platform", "kubernetes.io/arch": "arm64" });
    expect(spec).to.deep.equal({ providerID: `hcloud://${server.id}`, taints: AGENT.taints });
    expect(status?.capacity).to.include({ cpu: "4", pods: "110" });
    expect(Date.parse(status!.conditions![0].lastTransitionTime!)).to.equal(started + 40_000);
  });

  const refusals: [string, Partial<Agent>, string][] = [
    ["a wrong token", { token: "wrong" }, "refuses the join token"],
    [
      "a wrong endpoint",
      { endpoint: "https://10.0.0.9:6443" },
      "no control plane at https://10.0.0.9",
    ],
    ["RKE2 on the API server's port", { kind: "rke2" }, "no control plane"],
    ["a label that the API refuses", { labels: { a: "-6" } }, "its Node is refused"],
  ];
  for (const [name, agent, failure] of refusals) {
    it(`does not join with ${name}`, async () => {
      const { node, machine } = await simulate().boot(agent);
      expect([node(), machine.state]).to.deep.equal([undefined, "failed"]);
      expect(machine.failure).to.contain(failure);
    });
  }

  it("joins at each distribution's endpoint, and at one that was added", async () => {
    const { boot, machines } = simulate();
    machines.acceptEndpoint("https://api.example:443/");
    for (const agent of [
      { kind: "rke2", endpoint: "https://10.0.0.2:9345" },
      { kind: "kubeadm", endpoint: "10.0.0.2:6443" },
      { kind: "kubeadm", endpoint: "api.example:443" },
    ] as const) {
      expect((await boot(agent)).ready(), agent.endpoint).to.equal(true);
    }
  });

  it("needs a valid token to join, but not to reboot", async () => {
    const { clock, boot, hetzner, machines } = simulate();
    const old = await boot({});
    machines.revokeToken(JOIN_TOKEN);
    machines.acceptToken("rotated");
    expect((await boot({})).ready()).to.equal(false);
    expect((await boot({ token: "rotated" })).ready()).to.equal(true);
    for (const power of ["off", "running"] as const) {
      hetzner.setPower(old.server.id, power);
      await clock.advance(2 * MINUTE);
      expect(old.ready()).to.equal(power === "running");
    }
  });

  it("joins with any token when told to", async () => {
    const { ready } = await simulate({ acceptAnyToken: true }).boot({ token: "any" });
    expect(ready()).to.equal(true);
  });

  it("joins plainly with a custom script, and not with none or with broken cloud-config", async () => {
    const stateWith = async (userData: string, options?: MachinesOptions) =>
      (await simulate(options).boot(undefined, { userData })).machine.state;
    expect(await stateWith("#!/bin/sh\n./join")).to.equal("joined");
    expect(await stateWith("#!/bin/sh\n./join", { customUserData: "fail" })).to.equal("failed");
    expect(await stateWith("")).to.equal("failed");
    expect(await stateWith("#cloud-config\nruncmd: [")).to.equal("failed");
  });

  it("can be made to hang", async () => {
    const { boot, machines } = simulate();
    machines.faults.neverJoin = () => true;
    expect((await boot({})).node()).to.equal(undefined);
  });

  it("stays NotReady until there is a CNI", async () => {
    const { clock, boot, machines } = simulate({ cni: false });
    const { node, ready } = await boot({});
    expect(node()?.status?.conditions?.[0].message).to.contain("cni plugin not initialized");
    expect(ready()).to.equal(false);
    await machines.setCni(true);
    await clock.advance(MINUTE);
    expect(ready()).to.equal(true);
  });

  it("stays uninitialized until the cloud controller runs", async () => {
    const { boot, machines } = simulate();
    const { server, node, ready } = await boot({
      externalCloudProvider: true,
      setsProviderId: false,
    });
    expect([ready(), node()?.spec?.providerID]).to.deep.equal([false, undefined]);
    await machines.setCloudController(true);
    expect([ready(), node()?.spec?.providerID]).to.deep.equal([true, `hcloud://${server.id}`]);
    expect((await boot({ externalCloudProvider: true })).ready()).to.equal(true);
  });

  for (const cloudController of [false, true]) {
    it(`leaves ${cloudController ? "no Node with" : "an Unknown Node with no"} cloud controller`, async () => {
      const { clock, boot, hetzner } = simulate({ cloudController });
      const { server, node } = await boot({});
      hetzner.removeServer(server.id);
      await clock.advance(2 * MINUTE);
      expect(node()?.status?.conditions?.[0].status).to.equal(
        cloudController ? undefined : "Unknown",
      );
    });
  }

  it("sits out a restart of the API server, unless it is deleted meanwhile", async () => {
    const { clock, boot, hetzner, kubernetes } = simulate();
    kubernetes.restart(10 * MINUTE);
    const [kept, deleted] = [await boot({}), await boot({})];
    hetzner.removeServer(deleted.server.id);
    await clock.advance(10 * MINUTE);
    expect([kept.ready(), deleted.node()]).to.deep.equal([true, undefined]);
    expect(kubernetes.requests).to.deep.equal([]);
  });
});
