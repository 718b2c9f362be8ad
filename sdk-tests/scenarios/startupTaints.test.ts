import { expect } from "chai";
import type { Registration } from "../../src";
import { BIGGER, HOUR, running, SECOND, TestGroup } from "../support/group";
import type { Args } from "../support/virtualStack";

const KEY = "node.cilium.io/agent-not-ready";
const EVICTING = `${KEY}=true:NoExecute`;
const HASH = "hcloud-nodegroup/user-data-hash";

const custom = (userData: unknown) => ({ cluster: { bootstrap: { custom: { userData } } } });
const BOOTSTRAPS = {
  k3s: {},
  "a custom string": custom("#!/bin/sh\n./join\n"),
  "a custom function": custom(
    (given: Registration) => `#!/bin/sh\n./join '${JSON.stringify(given)}'\n`,
  ),
};

function lift({ kubernetes }: TestGroup, name: string) {
  const node = kubernetes.node(name);
  const taints = node?.spec?.taints?.filter(({ key }) => key !== KEY);
  if (node) kubernetes.patchNode(name, { spec: { taints } });
}

/** Lifts the taint a while after a node registers with it, as a CNI does. Returns those nodes. */
function installCni(group: TestGroup): string[] {
  const tainted: string[] = [];
  group.kubernetes.onChange(({ kind, object, previous }: any) => {
    if (kind !== "Node" || previous || !object.spec?.taints?.some(({ key }: any) => key === KEY))
      return;
    tainted.push(object.metadata.name);
    group.clock.after(20 * SECOND, () => lift(group, object.metadata.name));
  });
  return tainted;
}

async function expectNoServerTouched(group: TestGroup, changes: Args) {
  const { plan } = await group.preview(changes);
  expect(plan).to.deep.equal(["record the group's settings in the cluster"]);
  await group.up(changes);
  await group.clock.advance(HOUR);
  await group.expectSettled(changes);
  expect(group.events).to.deep.equal([]);
}

describe("a startup taint", () => {
  for (const effect of ["NoSchedule", "NoExecute"]) {
    const taint = `${KEY}=true:${effect}`;

    it(`is on each node that registers, and stays off once it is lifted: ${effect}`, async () => {
      const group = new TestGroup({ minSize: 1, maxSize: 3, cluster: { startupTaints: [taint] } });
      const tainted = installCni(group);
      await group.up();
      await group.scaleUp();
      await group.up(BIGGER);
      expect(tainted)
        .to.have.length(4)
        .and.have.members(group.created.map(({ name }) => name));

      await group.rest();
      await group.expectSettled(BIGGER);
      expect(group.members.flatMap((server) => group.node(server).taints)).to.deep.equal([]);
    });

    it(`stays on a node that still has it, when it is moved from taints and when it is dropped: ${effect}`, async () => {
      const group = await running({ taints: [taint] });
      for (const startupTaints of [[taint], []]) {
        await expectNoServerTouched(group, { taints: [], startupTaints });
        expect(group.node(group.old[0]).taints).to.deep.equal([taint]);
      }
    });
  }

  for (const [name, args] of Object.entries(BOOTSTRAPS)) {
    it(`is added, changed and removed with no node touched: ${name}`, async () => {
      const group = await running({ minSize: 2, maxSize: 3, ...args });
      for (const startupTaints of [[EVICTING], [`${KEY}:NoSchedule`], []]) {
        await expectNoServerTouched(group, { startupTaints });
        expect(group.node(group.old[0]).taints).to.deep.equal([]);
      }
    });

    it(`is moved from taints with no server made or replaced, then or later: ${name}`, async () => {
      const group = await running({ minSize: 2, maxSize: 3, taints: [EVICTING], ...args });
      for (const server of group.old) lift(group, server.name);
      for (const startupTaints of [[EVICTING], [EVICTING, "csi:NoExecute"], []]) {
        await expectNoServerTouched(group, { taints: [], startupTaints });
      }
    });
  }

  it("is moved in an empty group with no throwaway", async () => {
    const group = await running({ minSize: 0, maxSize: 3, taints: [EVICTING] });
    await expectNoServerTouched(group, { taints: [], startupTaints: [EVICTING] });
  });

  for (const ignoreServerLabels of [false, true]) {
    it(`is moved while a server of an autoscaler ${ignoreServerLabels ? "before" : "from"} 1.36 boots`, async () => {
      const group = await running({ minSize: 0, maxSize: 3, taints: [EVICTING] });
      const late = await group.clock.run(group.stack.scaleUp({ ignoreServerLabels }));
      const moved = { taints: [], startupTaints: [EVICTING] };
      await group.up(moved);
      await group.rest();

      await expectNoServerTouched(group, { ...moved, expireAfter: "30d" });
      expect(group.node(late).taints).to.deep.equal([EVICTING]);
      expect(late.labels[HASH]).to.equal(group.stack.serverGroup!.outputs.userDataHash);
    });
  }

  it("hides no other change that is made with its move", async () => {
    const group = await running({ size: 2, taints: [EVICTING] });
    installCni(group);
    await group.up({ taints: [], startupTaints: [EVICTING], kubeletArgs: { "max-pods": 200 } });
    expect(group.deleted).to.have.members(group.old);
  });

  it("rolls the group when it is moved back to taints as NoExecute", async () => {
    const group = await running({ taints: [EVICTING] });
    lift(group, group.old[0].name);
    await group.up({ taints: [], startupTaints: [EVICTING] });
    await group.up();
    expect(group.deleted).to.have.members(group.old);
  });

  it("leaves no key in the state of a group that has none", async () => {
    const { stack } = await running({ startupTaints: [] });
    expect(JSON.stringify([stack.serverGroup, stack.rollout])).not.to.match(
      /startupTaints|equivalentHashes/,
    );
  });
});
