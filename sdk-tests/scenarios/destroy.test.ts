import { expect } from "chai";
import { failureOf, MINUTE, running, slowWorld, type TestGroup } from "../support/group";

const FORCE = { env: { HCLOUD_NODEGROUP_FORCE_DELETE: "true" } };
const UNREACHABLE = { env: { PULUMI_K8S_DELETE_UNREACHABLE: "true" } };

function expectNothingLeft({ hetzner, kubernetes }: TestGroup) {
  expect([hetzner.servers(), kubernetes.nodes(), kubernetes.configMaps()]).to.eql([[], [], []]);
}

describe("destroy", () => {
  it("drains all nodes at once, and removes even the members that Pulumi never saw", async () => {
    const group = await running({ minSize: 2, maxSize: 5 });
    await group.scaleUp({ ignoreServerLabels: true });
    await group.addApp();
    await group.rest();
    await group.clock.run(group.stack.scaleUp());
    await group.destroy();
    expectNothingLeft(group);
    expect(group.killedPods).to.be.empty;
    expect(group.kubernetes.evictions).to.have.length(3);
    expect(new Set(group.old.map((server) => group.timeOf("cordon", server))).size).to.equal(1);
    expect(group.kubernetes.leases()).to.be.empty;
  });

  it("ends only when Hetzner lists no member", async () => {
    const group = await running(
      { size: 1 },
      slowWorld({ hetzner: { durations: { delete: 2 * MINUTE } } }),
    );
    group.hetzner.faults.linger = () => true;
    await group.destroy();
    expectNothingLeft(group);
  });

  it("fails while a budget blocks, keeps only the servers concerned, and can be taken back", async () => {
    const group = await running({ size: 3 });
    await group.addApp({ replicas: 1, budget: { minAvailable: 1 } });
    const progress: string[] = [];
    const onLog = (kind: string, text: string) => kind === "progress" && progress.push(text);
    const message = await failureOf(group.destroy({ onLog }));
    expect(message).to.match(/budget default\/web.*HCLOUD_NODEGROUP_FORCE_DELETE=true/);
    expect(progress[0]).to.contain("HCLOUD_NODEGROUP_FORCE_DELETE");
    expect([group.members.length, group.kubernetes.availableReplicas("web")]).to.eql([1, 1]);

    await group.up();
    expect(group.members.map((server) => group.node(server).cordoned)).to.eql([
      false,
      false,
      false,
    ]);
  });

  it("skips the wait with force", async () => {
    const group = await running({ size: 2 });
    await group.addApp({ budget: { maxUnavailable: 0 } });
    const started = group.clock.now();
    await group.destroy(FORCE);
    expectNothingLeft(group);
    expect(group.clock.now() - started).to.be.below(MINUTE);
  });

  it("is not forced by a variable that says false", async () => {
    const group = await running({ size: 2, rollingUpdate: { drainTimeout: "1m" } });
    await group.addApp({ budget: { maxUnavailable: 0 } });
    const env = { HCLOUD_NODEGROUP_FORCE_DELETE: "false" };
    expect(await failureOf(group.destroy({ env }))).to.contain("1 other server");
    expect(group.deleted).to.be.empty;
  });

  it("fails on an unreachable cluster, unless told to go on without it", async () => {
    const group = await running({ size: 2 });
    group.kubernetes.restart(Infinity);
    expect(await failureOf(group.destroy())).to.contain("PULUMI_K8S_DELETE_UNREACHABLE=true");
    expect(group.deleted).to.be.empty;
    expect((await group.destroy(UNREACHABLE)).warn.join()).to.contain("undrained");
    expect(group.hetzner.servers()).to.be.empty;
  });

  it("still drains a cluster that it can reach when told so", async () => {
    const group = await running({ size: 2 });
    await group.addApp();
    await group.destroy(UNREACHABLE);
    expect([group.deleted.length, group.killedPods]).to.deep.equal([2, []]);
  });

  it("fails when the kubeconfig leads to another cluster, unless told to go on", async () => {
    const group = await running({ size: 2 });
    const cluster = slowWorld({ seed: 2 }).kubernetes;
    expect(await failureOf(group.destroy({ cluster }))).to.contain("another cluster");
    expect(group.events).to.be.empty;
    await group.destroy({ cluster, ...UNREACHABLE });
    expect(group.hetzner.servers()).to.be.empty;
  });

  for (const reachable of [true, false]) {
    it(`keeps a protected server, ${reachable ? "drained or not" : "with no cluster too"}, and deletes the rest`, async () => {
      const group = await running({ size: 2 });
      const [kept] = group.old;
      kept.protected = true;
      if (!reachable) group.kubernetes.restart(Infinity);
      expect(await failureOf(group.destroy(UNREACHABLE))).to.contain(
        `disable-protection ${kept.name}`,
      );
      expect([group.members, kept.status, group.node(kept).cordoned]).to.eql([
        [kept],
        "running",
        false,
      ]);
    });
  }

  it("falls back on HCLOUD_TOKEN when the saved token has been revoked", async () => {
    const group = await running({ size: 1 });
    const env = { HCLOUD_TOKEN: `${group.hetzner.addToken()}\n` };
    group.hetzner.revokeToken(group.hetzner.token);
    expect(await failureOf(group.destroy())).to.match(/unauthorized.*HCLOUD_TOKEN/);
    await group.destroy({ env });
    expectNothingLeft(group);
  });

  it("uses a token that was rotated by an up", async () => {
    const group = await running({ size: 1 });
    await group.up({ cluster: { hcloudToken: group.hetzner.addToken() } });
    group.hetzner.revokeToken(group.hetzner.token);
    expect(group.events).to.be.empty;
    await group.destroy();
    expectNothingLeft(group);
  });

  it("gives up when something keeps adding members", async () => {
    const group = await running({ size: 1 });
    const { labels } = group.old[0];
    group.hetzner.onDelete(() => group.hetzner.addServer({ labels }));
    expect(await failureOf(group.destroy())).to.contain("Stop whatever creates them");
  });
});

describe("destroy, while an autoscaler's pod names the group", () => {
  async function withAutoscaler(args = {}, name = "workers") {
    const group = await running({ minSize: 1, maxSize: 3, ...args }, undefined, name);
    const { name: nodeName } = await group.addStranger();
    const pod = group.kubernetes.addPod({ name: "autoscaler", namespace: "kube-system", nodeName });
    const pool = group.members[0].labels["hcloud/node-group"];
    Object.assign(pod.spec.containers![0], { command: [`--nodes=1:3:cpx32:nbg1:${pool}`] });
    return group;
  }

  it("waits for it to stop, and removes the server that it made last", async () => {
    const group = await withAutoscaler();
    group.clock.after(MINUTE, () => group.stack.scaleUp());
    group.clock.after(2 * MINUTE, () => group.kubernetes.removePod("kube-system/autoscaler"));
    expect((await group.destroy()).progress[0]).to.contain("autoscaler kube-system/autoscaler");
    expect([group.deleted.length, group.hetzner.servers().length]).to.deep.equal([2, 1]);
  });

  it("fails, and keeps the servers, when it stays", async () => {
    const group = await withAutoscaler();
    expect(await failureOf(group.destroy())).to.contain("still has the group as a pool");
    expect(group.deleted).to.be.empty;
  });

  for (const name of ["workers", "w".repeat(50)]) {
    it(`knows it by the pool of a location, in the group "${name}"`, async () => {
      const group = await withAutoscaler({ location: undefined, locations: ["nbg1"] }, name);
      expect(await failureOf(group.destroy())).to.contain("still has the group as a pool");
      expect(group.deleted).to.be.empty;
    });
  }

  it("does not wait for one that has finished", async () => {
    const group = await withAutoscaler();
    group.kubernetes.finishPod("kube-system/autoscaler");
    await group.destroy();
    expect(group.deleted).to.deep.equal(group.old);
  });
});
