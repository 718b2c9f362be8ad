import { expect } from "chai";
import type { Agent, ServerSeed, SimulatorOptions } from "../../../src/testing";
import { createSimulator, JOIN_SERVER, JOIN_TOKEN, VirtualClock } from "../../../src/testing";
import { apiClient, withToken } from "../../support/kubernetesApi";

const SECOND = 1000;
const [REBUILD, JOIN, NODE_LOST] = [20 * SECOND, 10 * SECOND, 50 * SECOND];
const ENDPOINTS = {
  k3s: JOIN_SERVER,
  rke2: "https://10.0.0.2:9345",
  kubeadm: "10.0.0.2:6443",
  talos: JOIN_SERVER,
};

/** A server `a` that has joined. Its user data is its kubelet's version, and a label of its Node. */
async function joined(
  kind: Agent["kind"] = "talos",
  seed: ServerSeed = {},
  cluster: SimulatorOptions["kubernetes"] = {},
) {
  const clock = new VirtualClock();
  const simulator = createSimulator({
    clock,
    hetzner: { durations: { rebuild: REBUILD } },
    kubernetes: cluster,
    machines: { durations: { join: JOIN, nodeLost: NODE_LOST } },
  });
  const { hetzner, kubernetes, machines } = simulator;
  machines.faults.readUserData = ({ userData }) => ({
    ...{ kind, endpoint: ENDPOINTS[kind], token: JOIN_TOKEN, version: userData },
    ...{ labels: { install: userData }, taints: [] },
    ...{ setsProviderId: true, externalCloudProvider: false },
  });
  hetzner.addNetwork("prod");
  hetzner.addSshKey("ops");
  const server = hetzner.addServer({ name: "a", userData: "v1", ...seed });
  await clock.advance(2 * JOIN);

  const api = apiClient(withToken(hetzner.transport, hetzner.token));
  const get = async (path = "") => (await api.send("GET", `/servers/${server.id}${path}`)).body;
  const act = (action: string, body?: object) =>
    api.send("POST", `/servers/${server.id}/actions/${action}`, body);
  const rebuild = (body?: object) =>
    act("rebuild", { image: "debian-13", user_data: "v2", ...body });
  async function reinstall() {
    await rebuild();
    await clock.advance(REBUILD + JOIN + SECOND);
  }
  const secrets = () => kubernetes.secrets().map(({ metadata }) => metadata.name);
  const machine = machines.get(server)!;
  return { ...simulator, clock, server, machine, get, act, rebuild, reinstall, secrets };
}

describe("a simulated rebuild", () => {
  it("locks the server, and changes nothing but its image and user data", async () => {
    const seed = { networks: ["prod"], volumes: [7], labels: { env: "prod" } };
    const { clock, server, get, act, rebuild } = await joined("talos", seed);
    const before = (await get()).server;
    const { status, body } = await rebuild();
    expect([status, body.action.command]).to.deep.equal([201, "rebuild_server"]);
    expect((await get()).server).to.include({ status: "rebuilding", locked: true });
    for (const refused of [await rebuild(), await act("poweron"), await act("reset")]) {
      expect([refused.status, refused.body.error.code]).to.deep.equal([423, "locked"]);
    }

    await clock.advance(REBUILD);
    const after = (await get()).server;
    expect([after.image.name, server.userData]).to.deep.equal(["debian-13", "v2"]);
    expect({ ...after, image: before.image }).to.deep.equal(before);
    const { actions } = await get("/actions?sort=id:desc");
    expect(actions[0]).to.include({ id: body.action.id, status: "success" });
  });

  it("keeps the user data when it is given none", async () => {
    const { clock, server, rebuild } = await joined();
    await rebuild({ user_data: undefined });
    await clock.advance(REBUILD);
    expect([server.image.name, server.userData]).to.deep.equal(["debian-13", "v1"]);
  });

  it("answers with a root password only for a server with no SSH key", async () => {
    expect((await (await joined()).rebuild()).body.root_password).to.be.a("string");
    const { rebuild } = await joined("talos", { sshKeys: ["ops"] });
    expect((await rebuild()).body.root_password).to.equal(null);
  });

  it("needs no stock and no quota", async () => {
    const { hetzner, rebuild } = await joined();
    hetzner.setStock("cpx22", "withdrawn");
    hetzner.serverLimit = 0;
    expect((await rebuild()).status).to.equal(201);
  });

  it("refuses an image that does not fit, long user data and a protected server", async () => {
    const { hetzner, server, rebuild } = await joined();
    const retired = hetzner.image("debian-13")!;
    hetzner.reissueImage("debian-13");
    for (const body of [
      { image: undefined },
      { image: retired.id },
      { image: hetzner.addSnapshot({ architecture: "arm" }).id },
      { image: hetzner.addSnapshot({ diskSize: 1000 }).id },
      { user_data: "x".repeat(32 * 1024 + 1) },
    ]) {
      expect((await rebuild(body)).body.error.code).to.equal("invalid_input");
    }
    server.protected = true;
    const { status, body } = await rebuild();
    expect([status, body.error.code, server.status]).to.deep.equal([423, "protected", "running"]);
  });

  for (const [was, staysOff, is] of [
    ["off", false, "running"],
    ["off", true, "off"],
    ["running", true, "running"],
  ] as const) {
    it(`leaves a server that was ${was} ${is}, with stayOffAfterRebuild ${staysOff}`, async () => {
      const { hetzner, server, reinstall } = await joined();
      hetzner.faults.stayOffAfterRebuild = () => staysOff;
      hetzner.setPower(server.id, was);
      await reinstall();
      expect(server.status).to.equal(is);
    });
  }

  for (const [disk, state] of [
    ["intact", "joined"],
    ["wiped", "failed"],
  ] as const) {
    it(`can fail with the disk ${disk}, and be made again`, async () => {
      const { clock, hetzner, server, machine, get, act, reinstall } = await joined();
      hetzner.faults.rebuild = () => disk;
      await reinstall();
      expect((await get("/actions")).actions[0].status).to.equal("error");
      expect(server).to.include({ status: "off", userData: "v1" });
      await act("poweron");
      await clock.advance(2 * JOIN);
      expect(machine.state).to.equal(state);

      delete hetzner.faults.rebuild;
      await reinstall();
      expect([machine.state, server.userData]).to.deep.equal(["joined", "v2"]);
    });
  }
});

describe("a simulated machine that is rebuilt", () => {
  it("registers a new Node from its new user data, once the old one is deleted", async () => {
    const { kubernetes, reinstall } = await joined("k3s");
    kubernetes.deleteNode("a");
    await reinstall();
    expect(kubernetes.node("a")?.metadata.labels).to.include({ install: "v2" });
  });

  it("takes over a Node that is left, with its labels and its cordon", async () => {
    const { kubernetes, reinstall } = await joined();
    const { uid } = kubernetes.patchNode("a", { spec: { unschedulable: true } }).metadata;
    await reinstall();
    const { metadata, spec, status } = kubernetes.node("a")!;
    expect([metadata.uid, metadata.labels?.install]).to.deep.equal([uid, "v1"]);
    expect([spec?.unschedulable, status?.nodeInfo?.kubeletVersion]).to.deep.equal([true, "v2"]);
  });

  it("needs the join token again, and its old Node passes for Ready only for a while", async () => {
    const { clock, kubernetes, machines, machine, reinstall } = await joined();
    machines.revokeToken(JOIN_TOKEN);
    await reinstall();
    expect([machine.state, kubernetes.isReady("a")]).to.deep.equal(["failed", true]);
    await clock.advance(NODE_LOST);
    expect(kubernetes.isReady("a")).to.equal(false);
  });

  it("is refused by kubeadm only while its old Node is Ready", async () => {
    const { clock, machine, reinstall } = await joined("kubeadm");
    await reinstall();
    expect(machine.failure).to.contain("a Ready Node of its name");
    await clock.advance(NODE_LOST);
    await reinstall();
    expect(machine.state).to.equal("joined");
  });

  for (const kind of ["k3s", "rke2"] as const) {
    it(`is rejected by ${kind} until its old node password has gone with the Node`, async () => {
      const { clock, kubernetes, machine, reinstall, secrets } = await joined(kind);
      expect(secrets()).to.deep.equal([`a.node-password.${kind}`]);
      await reinstall();
      expect(machine.failure).to.equal("its node password is rejected");
      kubernetes.deleteNode("a");
      await clock.advance(6 * SECOND);
      expect([machine.state, kubernetes.isReady("a")]).to.deep.equal(["joined", true]);
    });
  }

  it("stays out for as long as its old node password has leaked", async () => {
    const { clock, kubernetes, reinstall } = await joined("k3s");
    kubernetes.faults.leak = () => true;
    kubernetes.deleteNode("a");
    await reinstall();
    await clock.advance(600 * SECOND);
    expect(kubernetes.node("a")).to.equal(undefined);
    const secret = "/api/v1/namespaces/kube-system/secrets/a.node-password.k3s";
    await apiClient(kubernetes.systemTransport).send("DELETE", secret);
    await clock.advance(6 * SECOND);
    expect(kubernetes.isReady("a")).to.equal(true);
  });

  it("finds its old pods saying Ready, and starts them afresh", async () => {
    const durations = { orphanedPods: 60 * SECOND, podStart: 4 * SECOND };
    const { clock, kubernetes, reinstall } = await joined("talos", {}, { durations });
    kubernetes.addDaemonSet({ name: "cni" });
    await clock.advance(5 * SECOND);
    const { uid } = kubernetes.pods("a")[0].metadata;
    kubernetes.deleteNode("a");
    await reinstall();
    const seen = [];
    for (let look = 0; look < 3; look++) {
      seen.push(kubernetes.pods("a")[0].status?.conditions?.[0].status);
      await clock.advance(2 * SECOND);
    }
    expect(seen).to.deep.equal(["True", "False", "True"]);
    await clock.advance(60 * SECOND);
    expect(kubernetes.pods("a")[0].metadata.uid).to.equal(uid);

    kubernetes.deleteNode("a");
    await clock.advance(59 * SECOND);
    expect(kubernetes.pods("a")).to.have.length(1);
    await clock.advance(2 * SECOND);
    expect(kubernetes.pods("a")).to.have.length(0);
  });
});

describe("a simulated reset", () => {
  it("cuts the power and starts the same install again, whatever the protection", async () => {
    const { clock, machines, machine, server, act } = await joined("k3s", { protected: true });
    machines.revokeToken(JOIN_TOKEN);
    const { status, body } = await act("reset");
    expect([status, Object.keys(body), machine.state]).to.deep.equal([201, ["action"], "off"]);
    expect(body.action).to.include({ command: "reset_server", status: "running" });
    await clock.advance(2 * JOIN);
    expect([server.status, machine.state]).to.deep.equal(["running", "joined"]);
  });
});
