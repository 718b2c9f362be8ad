import { expect } from "chai";
import { KubernetesCluster } from "../../src/testing";
import { BIGGER, DAY, failureOf, NO_SURGE, running, slowWorld } from "../support/group";

const BLOCKED = { budget: { maxUnavailable: 0 } };

describe("what a failed run left behind", () => {
  const nextRuns = {
    resumed: BIGGER,
    reverted: {},
    paused: { rollingUpdate: { paused: true } },
  };
  for (const [how, changes] of Object.entries(nextRuns)) {
    it(`is not taken for drained once a person has uncordoned it, when the roll is ${how}`, async () => {
      const group = await running({ size: 2 });
      group.hetzner.faults.request = ({ route }) =>
        route.endsWith("shutdown") ? { kind: "error", code: "locked" } : undefined;
      expect(await failureOf(group.up(BIGGER))).to.contain("locked");
      delete group.hetzner.faults.request;

      const { name } = group.old.find((server) => group.node(server).cordoned)!;
      group.kubernetes.patchNode(name, { spec: { unschedulable: false, taints: [] } });
      await group.addApp({ replicas: 6, ...BLOCKED });
      expect(group.kubernetes.pods(name)).to.not.be.empty;

      await group.up(changes).catch(({ message }) => expect(message).to.contain("did not drain"));
      expect([group.deleted, group.killedPods]).to.eql([[], []]);
    });
  }

  it("goes back into service when a revert makes it and its successor both current", async () => {
    const group = await running({ size: 1 });
    await group.addApp(BLOCKED);
    await group.clock.advance(40 * DAY);
    expect(await failureOf(group.up({ expireAfter: "30d" }))).to.contain("did not drain");

    await group.up();
    expect(group.members).to.eql(group.old);
    expect(group.node(group.old[0]).cordoned).to.equal(false);
  });

  it("is a canary, when that may have joined another cluster, which the right kubeconfig drains", async () => {
    const group = await running({ size: 1 });
    await group.addApp();
    const cluster = new KubernetesCluster({ clock: group.clock, random: group.world.random });
    expect(await failureOf(group.up({}, { cluster }))).to.match(/another cluster.*was kept/);
    expect([group.created.length, group.deleted]).to.eql([1, []]);

    await group.up();
    expect([group.members, group.killedPods]).to.eql([group.old, []]);
  });

  it("is refilled in a new location too, although a volume had tied it to the old one", async () => {
    const group = await running({ size: 1, rollingUpdate: NO_SURGE });
    group.old[0].volumes = [7];
    group.hetzner.setStock("cpx42", "sold-out", "nbg1");
    expect(await failureOf(group.up(BIGGER))).to.contain("a volume ties the node to nbg1");

    const { warn } = await group.up({ ...BIGGER, location: "fsn1" });
    expect(warn.join()).to.contain("had a volume in nbg1");
    expect(group.members.map(({ location }) => location)).to.eql(["fsn1"]);
  });
});

describe("what decays", () => {
  it("is repaired although its kubelet reports, and finishes no pod", async () => {
    const world = slowWorld();
    const group = await running({ size: 5, repairAfter: "10m" }, world);
    await group.addApp();
    const [{ name }] = group.old;
    // The simulator has no such kubelet, so this reaches into its store.
    const { pods, nodes } = (group.kubernetes as any).store;
    const remove = pods.remove.bind(pods);
    pods.remove = (key: string) =>
      (pods.get(key)?.spec.nodeName === name && nodes.get(name)) || remove(key);
    const lastTransitionTime = new Date(group.clock.now()).toISOString();
    const conditions = [{ type: "Ready", status: "False", lastTransitionTime }];
    nodes.put({ ...nodes.get(name), status: { conditions } });
    expect(group.kubernetes.pods(name)).to.not.be.empty;

    await group.clock.advance(DAY);
    await group.up();
    expect(group.deleted.map((server) => server.name)).to.eql([name]);
  });

  it("is not outdated when Hetzner forgets which image it was made from", async () => {
    const group = await running({ size: 2 });
    const { transport } = group.hetzner;
    const forgetful: typeof transport = async (request) => {
      const response = await transport(request);
      let text = "";
      for await (const chunk of response.body) text += chunk;
      const json = JSON.parse(text, (key, value) => (key === "image" ? null : value));
      return { ...response, body: [JSON.stringify(json)] };
    };
    Object.assign(group.hetzner, { transport: forgetful });
    await group.expectSettled();
  });
});
