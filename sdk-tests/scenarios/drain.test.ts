import { expect } from "chai";
import { BIGGER, failureOf, MINUTE, NO_SURGE, running, slowWorld } from "../support/group";

const BLOCKED = { budget: { maxUnavailable: 0 } };

describe("a drain", () => {
  it("names the pod and the budget that block it, times out, and resumes at the next up", async () => {
    const group = await running({ size: 2 });
    await group.addApp(BLOCKED);
    const progress: string[] = [];
    const message = await failureOf(group.up(BIGGER, { onLog: (_, text) => progress.push(text) }));
    expect(progress.at(-1)).to.match(
      /canary: draining .* pod default\/web-\w+: budget default\/web/,
    );
    expect(message).to.match(/did not drain within 15m.*budget default\/web.*kept.*drainTimeout/);
    expect(group.deleted).to.be.empty;

    group.kubernetes.setBudget("web", { maxUnavailable: 1 });
    await group.up(BIGGER);
    expect([group.created.length, group.deleted.length, group.killedPods]).to.eql([2, 2, []]);
  });

  it("names each node that it could not empty", async () => {
    const group = await running({ size: 2, rollingUpdate: { maxSurge: 2, workloadTimeout: "0s" } });
    await group.addApp(BLOCKED);
    const message = await failureOf(group.up(BIGGER));
    expect(message).to.contain("did not drain");
    for (const { name } of group.old) expect(message).to.contain(name);
  });

  it("gives up on a budget, with a warning, under deleteAfterDrainTimeout", async () => {
    const rollingUpdate = { drainTimeout: "5m", deleteAfterDrainTimeout: true };
    const group = await running({ size: 1, rollingUpdate });
    await group.addApp(BLOCKED);
    expect((await group.up(BIGGER)).warn.join()).to.contain("deleteAfterDrainTimeout");
    const [old] = group.old;
    expect(group.timeOf("off", old) - group.timeOf("cordon", old)).to.be.within(
      5 * MINUTE,
      6 * MINUTE,
    );
  });

  it("says so when a pod has two budgets, which no eviction can pass", async () => {
    const group = await running({ size: 1 });
    await group.addApp({ budget: { maxUnavailable: 1 } });
    group.kubernetes.setBudget("web", { maxUnavailable: 1 }, "second");
    expect(await failureOf(group.up(BIGGER))).to.contain("more than one PodDisruptionBudget");
    expect(group.deleted).to.be.empty;
  });

  it("stops at once when the kubeconfig's user may not evict", async () => {
    const group = await running({ size: 1 });
    await group.addApp();
    group.kubernetes.faults.request = ({ path }) =>
      path.endsWith("/eviction") ? { kind: "error", status: 403 } : undefined;
    expect(await failureOf(group.up(BIGGER))).to.match(/403.*eviction.*kubeconfig's user/);
    expect(group.kubernetes.requests.filter(({ status }) => status === 403)).to.have.length(1);
    expect(group.deleted).to.be.empty;
  });

  it("evicts bare pods, and leaves DaemonSets' and static pods to go with the node", async () => {
    const group = await running({ size: 1 });
    const nodeName = group.old[0].name;
    group.kubernetes.addPod({ name: "bare", nodeName });
    group.kubernetes.addPod({
      name: "static",
      nodeName,
      annotations: { "kubernetes.io/config.mirror": "x" },
    });
    group.kubernetes.addDaemonSet({ name: "agent" });
    await group.up(BIGGER);
    expect(group.kubernetes.evictions.map(({ pod }) => pod.metadata.name)).to.deep.equal(["bare"]);
  });

  it('waits for a pod that is annotated safe-to-evict: "false" to finish', async () => {
    const group = await running({ size: 1 });
    group.kubernetes.addPod({ name: "job", nodeName: group.old[0].name, safeToEvict: false });
    const finishesAt = group.clock.now() + 10 * MINUTE;
    group.clock.after(10 * MINUTE, () => group.kubernetes.finishPod("job"));
    expect((await group.up(BIGGER)).progress.join()).to.contain("pod default/job to finish");
    expect(group.kubernetes.evictions.filter(({ at }) => at < finishesAt)).to.be.empty;
    expect(group.timeOf("off", group.old[0])).to.be.above(finishesAt);
  });

  it("evicts a pod that tolerates everything once, although it comes back", async () => {
    const group = await running({ size: 1 });
    const nodeSelector = { "kubernetes.io/hostname": group.old[0].name };
    await group.addApp({ tolerateEverything: true, nodeSelector });
    await group.up(BIGGER);
    expect(group.kubernetes.evictions).to.have.length(1);
    expect(group.deleted).to.deep.equal(group.old);
  });

  it("lets a StatefulSet's pods move one at a time", async () => {
    const group = await running({ size: 2, rollingUpdate: { maxSurge: 2 } });
    await group.addApp({ stateful: true, volume: true, budget: { maxUnavailable: 1 } });
    await group.up(BIGGER);
    expect(group.kubernetes.evictions.filter(({ status }) => status === 201)).to.have.length(2);
    expect(group.killedPods).to.be.empty;
  });

  it("does not wait for the pods of a dead node to stop", async () => {
    const group = await running({ size: 1 });
    await group.addApp({ volume: true, safeToEvict: false });
    await group.machines.kill(group.old[0]);
    const started = group.clock.now();
    await group.up(BIGGER);
    expect(group.timeOf("delete", group.old[0]) - started).to.be.below(3 * MINUTE);
  });

  it("ends when the node dies, or is deleted, in the middle of it", async () => {
    for (const fate of ["dies", "is deleted"]) {
      const group = await running({ size: 1 });
      const [old] = group.old;
      group.kubernetes.addPod({ name: "job", nodeName: old.name, safeToEvict: false });
      group.clock.after(3 * MINUTE, () =>
        fate === "dies" ? group.machines.kill(old) : group.hetzner.removeServer(old.id),
      );
      await group.up(BIGGER);
      expect(group.types(), fate).to.deep.equal(["cpx42"]);
      expect(group.kubernetes.nodes(), fate).to.have.length(1);
    }
  });

  it("is followed by a delete even when the server ignores the power button", async () => {
    const group = await running({ size: 1 });
    group.hetzner.faults.ignoreShutdown = () => true;
    await group.up(BIGGER);
    expect(group.deleted).to.deep.equal(group.old);
  });

  it("is not needed for a server that never joined", async () => {
    const group = await running({ size: 1 });
    const { labels } = group.old[0];
    const { name } = group.hetzner.addServer({ serverType: "cpx32", labels });
    await group.rest();
    expect((await group.preview({ size: 2 })).plan[0]).to.contain(`replace ${name}: never joined`);
    await group.up({ size: 2 });
    expect(group.deleted).to.deep.equal([group.old[1]]);
  });
});

describe("a node with a volume", () => {
  const fallbacks = [{ location: "hel1" }, { serverType: "cpx52" }];

  it("is shut down only when the volume has been detached", async () => {
    const world = slowWorld({ kubernetes: { durations: { volumeDetach: MINUTE } } });
    const group = await running({ size: 1 }, world);
    await group.addApp({ volume: true });
    expect((await group.up(BIGGER)).progress.join()).to.contain("volumes to detach");
    const [old] = group.old;
    expect(group.timeOf("off", old) - group.timeOf("cordon", old)).to.be.within(MINUTE, 2 * MINUTE);
  });

  it("does not hold the roll up for ever when the volume stays attached", async () => {
    const group = await running({ size: 1 });
    await group.machines.holdVolume(group.old[0]);
    await group.up(BIGGER);
    expect(group.deleted).to.deep.equal(group.old);
  });

  for (const [name, rollingUpdate] of Object.entries({ surge: {}, "no surge": NO_SURGE })) {
    it(`gets no fallback in another location, with ${name}`, async () => {
      const group = await running({ size: 2, fallbacks, rollingUpdate });
      group.old[0].volumes = [1];
      group.hetzner.setStock("cpx42", "sold-out", "nbg1");
      await group.up(BIGGER);
      const places = group.members.map(
        ({ serverType, location }) => `${serverType.name} ${location}`,
      );
      expect(places).to.deep.equal(["cpx52 nbg1", "cpx42 hel1"]);
    });
  }

  it("gets none either when a killed run has already detached the volume", async () => {
    const group = await running({ size: 1, fallbacks, rollingUpdate: NO_SURGE });
    const [old] = group.old;
    await group.addApp({ stateful: true, volume: true });
    old.volumes = [1];
    group.hetzner.setStock("cpx42", "sold-out", "nbg1");
    await group.killUp(BIGGER, /stopping/);
    old.volumes = [];
    await group.up(BIGGER);
    expect(group.members.map(({ location }) => location)).to.deep.equal(["nbg1"]);
  });

  it("stays, with the reason, when its location is sold out", async () => {
    const group = await running({ size: 1, fallbacks: [{ location: "hel1" }] });
    group.old[0].volumes = [1];
    group.hetzner.setStock("cpx42", "sold-out", "nbg1");
    expect(await failureOf(group.up(BIGGER))).to.contain("a volume ties the node to nbg1");
    expect(group.events).to.be.empty;
  });

  it("has a change of location refused, at preview and at up", async () => {
    const group = await running({ size: 2 });
    group.old[1].volumes = [1];
    const refusal = new RegExp(`location: ${group.old[1].name} has a volume in nbg1`);
    expect(await failureOf(group.preview({ location: "hel1" }))).to.match(refusal);
    expect(await failureOf(group.up({ location: "hel1" }))).to.match(refusal);
    expect(group.events).to.be.empty;
  });
});
