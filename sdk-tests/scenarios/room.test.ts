// Rolls in which it matters where displaced pods find room.

import { expect } from "chai";
import { expectRolledBack, onBiggerNode } from "../support/badTemplates";
import { BIGGER, failureOf, MINUTE, running, type TestGroup } from "../support/group";
import type { Args } from "../support/virtualStack";

const FITS = { fits: "yes" };

/** The simulated scheduler counts no CPU, so a label stands for being large enough. */
async function withAppThatFitsOnlyOldNodes(args: Args) {
  const group = await running(args);
  for (const { name } of group.old)
    group.kubernetes.patchNode(name, { metadata: { labels: FITS } });
  await group.addApp({ nodeSelector: FITS });
  return group;
}

describe("pods that fit no new node, and move to other old ones", () => {
  const windows = {
    "one at a time": {},
    "in a blue-green roll": { maxSurge: "100%", soakTime: "30m" },
  };
  for (const [name, rollingUpdate] of Object.entries(windows)) {
    it(`fail the canary, ${name}`, async () => {
      const group = await withAppThatFitsOnlyOldNodes({ size: 3, rollingUpdate });
      expect(await failureOf(group.up(BIGGER))).to.match(
        /only on other old nodes: ReplicaSet default\/web.*wrong labels.*back into service.*"0s"/,
      );
      expect([group.created.length, group.kubernetes.evictions.length]).to.eql([1, 1]);
      await expectRolledBack(group);
    });
  }

  it("cost no old server, wherever the run is killed", async () => {
    for (let nth = 1; ; nth++) {
      const rollingUpdate = { workloadTimeout: "1m" };
      const group = await withAppThatFitsOnlyOldNodes({ size: 3, rollingUpdate });
      let changes = 0;
      await failureOf(group.up(BIGGER, { kill: () => (++changes === nth ? "after" : undefined) }));
      if (changes < nth) return void expect(nth).to.be.above(10);
      await failureOf(group.up(BIGGER));
      expect(group.members, `killed at change ${nth}`).to.eql(group.old);
    }
  });

  it("stop no roll whose new nodes a controller labels in time", async () => {
    const group = await withAppThatFitsOnlyOldNodes({ size: 3 });
    const label = (name: string) =>
      group.kubernetes.patchNode(name, { metadata: { labels: FITS } });
    onBiggerNode(group, (name) => group.clock.after(3 * MINUTE, () => label(name)));
    await group.up(BIGGER);
    expect(group.deleted).to.have.members(group.old);
    expect(group.kubernetes.availableReplicas("web")).to.equal(3);
  });
});

describe("a hard spread over hostnames", () => {
  it("costs no server when something else keeps the pods off the successor", async () => {
    const group = await withAppThatFitsOnlyOldNodes({ size: 1 });
    const labelSelector = { matchLabels: { app: "web" } };
    const hard = { topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "DoNotSchedule" };
    group.kubernetes.onChange(({ kind, object }: any) => {
      if (kind === "Pod") object.spec.topologySpreadConstraints = [{ ...hard, labelSelector }];
    });
    expect(await failureOf(group.up(BIGGER))).to.contain("is unschedulable");
    await expectRolledBack(group);
  });
});

describe("pods that were Pending, and fill the canary,", () => {
  /** An old node has room for two pods, and a new one for four. */
  async function withApps(count: number, args: Args) {
    const group = await running(args);
    const limit = (name: string, pods: string) =>
      Object.assign(group.kubernetes.node(name)!.status!.allocatable!, { pods });
    for (const { name } of group.old) limit(name, "2");
    group.kubernetes.onChange(({ kind, object: { metadata } }) => {
      const isNew = !group.old.some(({ name }) => name === metadata.name);
      if (kind === "Node" && isNew && group.kubernetes.node(metadata.name))
        limit(metadata.name, "4");
    });
    for (let n = 0; n < count; n++) group.kubernetes.addApp({ name: `app-${n}`, replicas: 1 });
    await group.clock.advance(MINUTE);
    return group;
  }

  async function readyApps(group: TestGroup, count: number) {
    await group.clock.advance(MINUTE);
    const names = Array.from({ length: count }, (_, n) => `app-${n}`);
    return names.filter((name) => group.kubernetes.availableReplicas(name) > 0);
  }

  const rolls: [name: string, apps: number, before: Args, size: number][] = [
    ["a roll to a type that has room for all", 9, { size: 3 }, 3],
    ["the same with a larger surge", 9, { size: 3, rollingUpdate: { maxSurge: 3 } }, 3],
    ["the same with a short timeout", 9, { size: 3, rollingUpdate: { workloadTimeout: "30s" } }, 3],
    ["a roll to half as many servers of twice the size", 12, { size: 6 }, 3],
  ];
  for (const [name, apps, before, size] of rolls) {
    it(`do not stop ${name}`, async () => {
      const group = await withApps(apps, before);
      await group.up({ ...BIGGER, size });
      expect(group.types()).to.eql(Array(size).fill("cpx42"));
      expect(await readyApps(group, apps)).to.have.length(apps);
    });
  }

  it("cost no running pod its place when they would fill the next successor too", async () => {
    const group = await withApps(20, { size: 3 });
    const before = await readyApps(group, 20);
    expect(await failureOf(group.up(BIGGER))).to.match(/back into service.*"0s"/);
    expect(group.members).to.eql(group.old);
    expect(await readyApps(group, 20)).to.have.length(before.length);
  });
});
