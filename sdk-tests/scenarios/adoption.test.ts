import { expect } from "chai";
import { BIGGER, failureOf, names, running, TestGroup } from "../support/group";

const OLD = { labels: { pool: "old" } };

describe("adopt", () => {
  it("lists the servers at preview, and takes them over as they are", async () => {
    const group = new TestGroup({ size: 2, adopt: "pool=old" });
    const servers = [await group.addStranger(OLD), await group.addStranger(OLD)];
    const { plan } = await group.preview();
    expect(plan).to.include.members(servers.map(({ name }) => `adopt ${name}`));
    expect(plan.join("\n")).not.to.match(/^(create|replace)/m);
    expect(servers[0].labels).to.deep.equal(OLD.labels);

    await group.up();
    expect([group.members, group.created]).to.deep.equal([servers, []]);
    expect(servers[0].labels).to.include(OLD.labels);
    expect(names(group.lastRollout.adopted)).to.deep.equal(names(servers));
    await group.rest();
    await group.expectSettled();
    await group.up({ adopt: undefined });
    expect(group.members).to.deep.equal(servers);
  });

  it("warns when a new group's selector matches nothing", async () => {
    const { warn } = await new TestGroup({ size: 2 }).preview({ adopt: "pool=typo" });
    expect(warn.join()).to.include("adopt matches no server");
  });

  it("keeps them until the template changes", async () => {
    const group = new TestGroup({ size: 1, adopt: "pool=old" });
    const server = await group.addStranger(OLD);
    await group.up();
    await group.up({ kubeletArgs: { "max-pods": "200" } });
    expect(group.deleted).to.deep.equal([server]);
  });

  const differing = {
    "server type cpx22 → cpx32": { seed: { serverType: "cpx22" }, args: {} },
    "taint none → gpu:NoExecute": { seed: {}, args: { taints: ["gpu:NoExecute"] } },
  };
  for (const [reason, { seed, args }] of Object.entries(differing)) {
    it(`drains and replaces one whose spec differs: ${reason}`, async () => {
      const group = new TestGroup({ size: 1, adopt: "pool=old", ...args });
      const server = await group.addStranger({ ...OLD, ...seed });
      group.kubernetes.addPod({ name: "bare", nodeName: server.name });
      expect((await group.preview()).plan).to.include(`replace ${server.name}: ${reason}`);
      await group.up();
      expect([group.deleted, group.kubernetes.evictions.length]).to.deep.equal([[server], 1]);
    });
  }

  it("finds a node with no provider id by its name, in a group of fixed size", async () => {
    const group = new TestGroup({ size: 1, adopt: "pool=old" });
    const server = await group.addStranger(OLD, { setsProviderId: false });
    await group.up();
    await group.up(BIGGER);
    expect(group.timeOf("cordon", server)).to.be.below(group.timeOf("off", server));
    expect(group.kubernetes.nodes()).to.have.length(1);
  });

  const role = (name: string) => `node-role.kubernetes.io/${name}`;
  const owned = { labels: { pool: "old", "hcloud/node-group": "theirs" } };
  const refusals: { of: string; says: RegExp; args?: object; add: (g: TestGroup) => unknown }[] = [
    ...["control-plane", "master", "etcd"].map((name) => ({
      of: `a ${name} node`,
      says: /is a control-plane node/,
      add: async (g: TestGroup) =>
        g.kubernetes.patchNode((await g.addStranger(OLD)).name, {
          metadata: { labels: { [role(name)]: "" } },
        }),
    })),
    {
      of: "a node with the control plane's taint",
      says: /is a control-plane node/,
      add: (g) =>
        g.addStranger(OLD, { taints: [{ key: role("control-plane"), effect: "NoSchedule" }] }),
    },
    { of: "a server with no Node", says: /has no Node/, add: (g) => g.hetzner.addServer(OLD) },
    {
      of: "a node with no provider id, where the group may grow",
      says: /no hcloud:\/\/ provider id/,
      add: (g) => g.addStranger(OLD, { setsProviderId: false }),
    },
    {
      of: "more than maxSize",
      says: /above maxSize 1/,
      args: { maxSize: 1 },
      add: (g) => g.addStranger(OLD),
    },
    ...["pool=old", "pool=old,hcloud/node-group!=mine"].map((adopt) => ({
      of: `another group's member, by ${adopt}`,
      says: /belongs to the group theirs.*hcloud\/node-group=theirs/,
      args: { adopt },
      add: (g: TestGroup) => g.addStranger(owned),
    })),
  ];
  for (const { of, says, args, add } of refusals) {
    it(`refuses ${of}, and then takes none`, async () => {
      const group = new TestGroup({ minSize: 0, maxSize: 5, adopt: "pool=old", ...args });
      await group.addStranger(OLD);
      await add(group);
      expect(await failureOf(group.preview()))
        .to.match(says)
        .and.contain("adopt: ");
      expect(await failureOf(group.up())).to.match(says);
      expect(group.hetzner.requests.filter(({ method }) => method !== "GET")).to.be.empty;
    });
  }

  it("refuses at the canary too, when the template changes in the same up", async () => {
    const group = await running({ size: 1 });
    await group.addStranger(OLD);
    expect(await failureOf(group.up({ ...BIGGER, adopt: "pool=old" }))).to.contain(
      "above maxSize 1",
    );
    expect(group.created).to.be.empty;
  });

  it("is suggested for a lost stack's servers, and takes them by the selector shown", async () => {
    const lost = await running({ size: 2, nodeLabels: { gone: "soon" } });
    const group = new TestGroup({ size: 2 }, lost.world);
    const adopt = /adopt: "(.*?)"/.exec((await group.preview()).warn.join())?.[1];
    expect(adopt).to.equal(`hcloud/node-group=${lost.id}`);
    expect((await group.preview({ adopt })).warn).to.be.empty;

    await group.up({ adopt });
    expect([group.members, group.created]).to.deep.equal([lost.old, []]);
    await group.expectSettled({ adopt });
    await lost.destroy();
    expect(group.members).to.deep.equal(lost.old);
    expect(group.kubernetes.nodes()).to.have.length(2);
  });
});
