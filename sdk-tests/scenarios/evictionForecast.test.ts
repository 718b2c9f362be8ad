import { expect } from "chai";
import { cli } from "../support/cli";
import { BIGGER, MINUTE, running, type TestGroup } from "../support/group";
import type { Args } from "../support/virtualStack";

/** Two cores, where the group's cpx32 has four. */
const SMALLER = { serverType: "cpx22" };
const THREE_CORES = { requests: { cpu: "3" } };
const AUTOSCALED = { minSize: 2, maxSize: 5 };

async function withApp(args: Args, app: Parameters<TestGroup["addApp"]>[0] = {}) {
  const group = await running(args);
  await group.addApp(app);
  return group.rest();
}

const warnings = async (group: TestGroup, changes: Args) => (await group.preview(changes)).warn;

async function onlyWarning(group: TestGroup, changes: Args) {
  const warn = await warnings(group, changes);
  expect(warn).to.have.length(1);
  return warn[0];
}

async function runAutoscaler(group: TestGroup, pool: string) {
  const { name: nodeName } = await group.addStranger();
  group.kubernetes.patchNode(nodeName, { spec: { unschedulable: true } });
  const pod = group.kubernetes.addPod({ name: "autoscaler", nodeName });
  Object.assign(pod.spec.containers![0], { command: [`--nodes=${pool}`] });
}

describe("a preview, of where pods will go", () => {
  it("names the pods that are too large for the new type, and says that the roll will fail", async () => {
    const group = await withApp({ size: 2 }, THREE_CORES);
    expect(await onlyWarning(group, SMALLER)).to.match(
      /^2 pods .* default\/web-00001, default\/web-00002 .*requests 3 cpu, but a cpx22 has 2.*then fail/,
    );
  });

  it("does not say that a roll will fail when it waits for no pod", async () => {
    const group = await withApp({ size: 2, rollingUpdate: { workloadTimeout: "0s" } }, THREE_CORES);
    expect(await onlyWarning(group, SMALLER)).to.contain("stay Pending");
  });

  it("adds up pods that each fit, after the DaemonSets", async () => {
    const group = await withApp({ size: 2 }, { replicas: 4, requests: { cpu: "1" } });
    expect(await warnings(group, SMALLER)).to.be.empty;
    group.kubernetes.addDaemonSet({ name: "logs", requests: { cpu: "100m" } });
    await group.rest();
    expect(await onlyWarning(group, SMALLER)).to.match(/^2 pods .*too little room/);
  });

  it("counts the free room on other nodes, and no more", async () => {
    const group = await withApp({ size: 2 }, THREE_CORES);
    const [, busy] = [await group.addStranger(), await group.addStranger()];
    expect(await warnings(group, SMALLER)).to.be.empty;
    group.kubernetes.addPod({ name: "busy", nodeName: busy.name, requests: { cpu: "1" } });
    expect(await onlyWarning(group, SMALLER)).to.match(/^1 pod will/);
  });

  it("counts the nodes that the group may grow by", async () => {
    const group = await withApp(AUTOSCALED, { replicas: 4, requests: { cpu: "1500m" } });
    expect(await warnings(group, SMALLER)).to.be.empty;
    expect(await onlyWarning(group, { ...SMALLER, maxSize: 3 })).to.match(/^1 pod will/);
  });

  it("counts the nodes that a running autoscaler can add to another group", async () => {
    const group = await withApp({ size: 2 }, THREE_CORES);
    const other = await running({ minSize: 0, maxSize: 1 }, group.world, "other");
    expect(await onlyWarning(group, SMALLER)).to.match(/^2 pods will/);
    await runAutoscaler(group, `0:1:cpx32:nbg1:${other.id}`);
    expect(await onlyWarning(group, SMALLER)).to.match(/^1 pod will/);
  });

  it("sees a label that is withdrawn, and a taint that is added", async () => {
    const nodeLabels = { tier: "web" };
    const group = await withApp({ size: 2, nodeLabels }, { nodeSelector: nodeLabels });
    expect(await onlyWarning(group, { ...BIGGER, nodeLabels: {} })).to.contain("needs tier=web");
    expect(await onlyWarning(group, { taints: ["gpu:NoExecute"] })).to.contain(
      "taint gpu:NoExecute",
    );
  });

  it("expects a label that something else has put on every node", async () => {
    const group = await running({ size: 2 });
    const labels = { "feature.example.com/avx": "true" };
    for (const { name } of group.members)
      group.kubernetes.patchNode(name, { metadata: { labels } });
    await group.addApp({ nodeSelector: labels });
    expect(await warnings(group, BIGGER)).to.be.empty;
  });

  it("counts the successor that a killed run has left", async () => {
    const group = await withApp({ size: 2 }, THREE_CORES);
    await group.killUp({ image: "debian-12" }, /eviction/);
    expect(await warnings(group, { image: "debian-12" })).to.be.empty;
  });

  it("reads no pod and no budget when nothing is drained", async () => {
    const group = await withApp({ size: 2 }, { safeToEvict: false, budget: { maxUnavailable: 0 } });
    for (const changes of [{}, { size: 3 }, { ...BIGGER, rollingUpdate: { paused: true } }]) {
      expect(await warnings(group, changes)).to.be.empty;
    }
    expect(group.kubernetes.requests.filter(({ path }) => path.includes("/pod"))).to.be.empty;
  });
});

describe("a preview, of what will block a drain", () => {
  it("names a budget that allows no disruption, and not one that allows some", async () => {
    const group = await withApp({ size: 2 }, { budget: { minAvailable: 2 } });
    await group.addApp({ name: "api", budget: { maxUnavailable: 1 } });
    expect(await onlyWarning(group, BIGGER)).to.match(
      /^a budget allows no disruption: default\/web \(2 of 2 healthy, holds default\/web-00001\)\. .*then fail/,
    );
  });

  it("passes over a budget and an annotation whose pods stay where they are", async () => {
    const group = await withApp({ size: 2 });
    const { name } = await group.addStranger();
    const nodeSelector = { "kubernetes.io/hostname": name };
    await group.addApp({
      name: "db",
      nodeSelector,
      safeToEvict: false,
      budget: { maxUnavailable: 0 },
    });
    expect(await warnings(group, BIGGER)).to.be.empty;
  });

  it("names the right that it lacks, and still shows the plan", async () => {
    const group = await withApp({ size: 2 });
    group.kubernetes.faults.request = ({ path }) =>
      path.includes("poddisruptionbudgets") ? { kind: "error", status: 403 } : undefined;
    const { warn, plan } = await group.preview(BIGGER);
    expect(warn.join()).to.contain("may not list poddisruptionbudgets");
    expect(plan).to.have.length(3);
  });

  it("names a pod that is not safe to evict, unless its node is dead", async () => {
    const group = await running({ size: 2, rollingUpdate: { deleteAfterDrainTimeout: true } });
    const [server] = group.members;
    group.kubernetes.addPod({ name: "batch", nodeName: server.name, safeToEvict: false });
    expect(await onlyWarning(group, BIGGER)).to.match(
      /safe-to-evict: "false": default\/batch\..*delete the server/,
    );
    await group.clock.run(group.machines.kill(server));
    await group.clock.advance(2 * MINUTE);
    expect(await warnings(group, BIGGER)).to.be.empty;
  });
});

describe("removing servers whose pods have nowhere to go", () => {
  for (const size of [1, 0]) {
    it(`warns and goes on, in a shrink to ${size}`, async () => {
      const group = await withApp({ size: 2 }, THREE_CORES);
      const started = group.clock.now();
      const { warn } = await group.up({ size });
      expect(warn).to.have.length(1);
      expect(warn[0]).to.match(
        new RegExp(`^${2 - size} pods? will have nowhere to go: default/web-.*stay Pending`),
      );
      expect(group.members).to.have.length(size);
      expect(group.clock.now() - started).to.be.below(MINUTE);
    });
  }

  it("is silent in a shrink that leaves room", async () => {
    const group = await withApp({ size: 2 }, { requests: { cpu: "1" } });
    expect((await group.up({ size: 1 })).warn).to.be.empty;
  });

  it("warns before the command's question, and deletes on a yes", async () => {
    const group = await withApp({ size: 2 }, THREE_CORES);
    const [{ name }] = group.members;
    const { code, stderr } = await cli(group.world, ["delete", name], { tty: true, stdin: "y\n" });
    expect(stderr).to.match(/1 pod will have nowhere to go: default\/web-[^]*Drain and delete/);
    expect([code, group.members.length]).to.eql([0, 1]);
  });

  it("is silent in the command when the autoscaler can make the server good", async () => {
    const group = await withApp({ ...AUTOSCALED, maxSize: 3 }, THREE_CORES);
    await runAutoscaler(group, `2:3:cpx32:nbg1:${group.id}`);
    const { code, stderr } = await cli(group.world, ["delete", "-y", group.members[0].name]);
    expect([code, stderr.includes("nowhere to go")]).to.eql([0, false]);
  });
});
