import { expect } from "chai";
import { BAD_TEMPLATE, BIGGER, failureOf, HOUR, joinWith, MINUTE, names } from "../support/group";
import { NO_SURGE, running, SECOND, slowWorld, TestGroup } from "../support/group";

describe("a new group", () => {
  it("starts all its servers at once, and is up when their nodes are Ready", async () => {
    const group = new TestGroup({ size: 5 });
    await group.up();
    const order = group.events.map(({ what }) => what);
    expect(order).to.deep.equal([...Array(5).fill("create"), ...Array(5).fill("ready")]);
    expect(new Set(names(group.members)).size).to.equal(5);
    for (const { name } of group.members) expect(name).to.match(/^sim-workers-\w{5}-\w+$/);
    await group.expectSettled();
  });

  it("waits for an API server that is still starting", async () => {
    const group = new TestGroup({ size: 1 });
    group.kubernetes.restart(5 * MINUTE);
    expect((await group.up()).progress[0]).to.contain("waiting for the API server");
    expect(group.members).to.have.length(1);
  });

  it("bills nothing when the API server never comes", async () => {
    const group = new TestGroup({ size: 1 });
    group.kubernetes.restart(Infinity);
    expect(await failureOf(group.up())).to.contain("Kubernetes API did not answer");
    expect(group.created).to.be.empty;
  });

  it("keeps servers that do not join, fails until they do, and replaces them once mended", async () => {
    const group = new TestGroup({ size: 3 });
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.match(/did not join.*kept.*billed/);
    await group.rest();
    expect(group.old).to.have.length(3);
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("did not join");

    await group.up();
    expect(group.members.map(({ name }) => group.kubernetes.isReady(name))).to.eql([
      true,
      true,
      true,
    ]);
  });

  it("does not call itself up at a second try while its nodes are not Ready", async () => {
    const group = new TestGroup({ size: 2 }, slowWorld({ machines: { cni: false } }));
    expect(await failureOf(group.up())).to.contain("CNI");
    expect(await failureOf(group.up())).to.contain("CNI");
    await group.machines.setCni(true);
    await group.clock.advance(SECOND);
    await group.up();
    expect(group.created).to.have.length(2);
  });
});

describe("skipAwait", () => {
  const withNoCni = () => slowWorld({ machines: { cni: false } });

  it("does not wait for added nodes, and does not replace them for being NotReady", async () => {
    const group = await running({ size: 2, skipAwait: true }, withNoCni());
    expect(group.members).to.have.length(2);
    await group.expectSettled();
    await group.up({ size: 3 });
    expect(group.kubernetes.node(group.created[0].name)).to.equal(undefined);
  });

  it("still waits for replacements", async () => {
    const group = await running({ size: 2, skipAwait: true });
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("did not join");
    expect(group.members).to.deep.equal(group.old);
  });

  it("still notices a create that fails after Hetzner accepted it", async () => {
    const group = new TestGroup({ size: 2, skipAwait: true });
    const fates = ["off" as const];
    group.hetzner.faults.create = () => fates.pop();
    await group.up();
    expect(group.members.map(({ status }) => status)).to.deep.equal(["running", "running"]);
    expect(group.created).to.have.length(3);
  });
});

describe("the canary", () => {
  it("goes alone, and the window opens once it is Ready", async () => {
    const group = await running({ size: 4, rollingUpdate: { maxSurge: 4, maxUnavailable: 2 } });
    await group.up(BIGGER);
    expect(group.events.slice(0, 2).map(({ what }) => what)).to.deep.equal(["create", "ready"]);
    expect(group.timeOf("create", group.created[3])).to.be.below(
      group.timeOf("ready", group.created[1]),
    );
    expect(group.created).to.have.length(4);
  });

  it("goes alone too when the group grows in the same up", async () => {
    const group = await running({ size: 1 });
    expect(await failureOf(group.up({ ...BAD_TEMPLATE, size: 5 }))).to.contain("did not join");
    expect(group.created).to.have.length(1);
    expect(group.members).to.deep.equal(group.old);
  });

  it("goes alone too when servers are replaced under an unchanged template", async () => {
    const group = await running({ size: 3, rollingUpdate: { maxSurge: 3 } });
    group.machines.faults.neverJoin = () => true;
    expect(await failureOf(group.up({ expireAfter: "30m" }))).to.contain("canary");
    expect(group.created).to.have.length(1);
    expect(group.members).to.deep.equal(group.old);
  });

  it("costs one node with no surge, however often it is tried, and a revert brings that back", async () => {
    const group = await running({ minSize: 1, maxSize: 5, rollingUpdate: NO_SURGE });
    await group.scaleUp();
    await group.scaleUp();
    await group.rest();
    for (const tries of [1, 2]) {
      expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("did not join");
      expect([group.created.length, group.members.length]).to.deep.equal([tries, 2]);
    }
    await group.up();
    expect([group.members.length, group.fewestServing, group.mostServers]).to.eql([3, 2, 3]);
  });

  it("leaves nothing to do once a bad template is reverted and up has run", async () => {
    const group = await running({ size: 2 });
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("did not join");
    await group.up();
    expect(group.members).to.deep.equal(group.old);
    await group.expectSettled();
  });

  it("must stay Ready for minReadyTime before a node goes", async () => {
    const group = await running({ size: 2, rollingUpdate: { minReadyTime: "3m" } });
    await group.up(BIGGER);
    for (const [index, server] of group.created.entries()) {
      const waited = group.timeOf("cordon", group.deleted[index]) - group.timeOf("ready", server);
      expect(waited).to.be.within(3 * MINUTE - SECOND, 4 * MINUTE);
    }
  });

  it("fails, and says so, when it flaps within minReadyTime", async () => {
    const group = await running({
      size: 1,
      rollingUpdate: { minReadyTime: "3m", joinTimeout: "2m" },
    });
    group.clock.after(2 * MINUTE, () => group.machines.kill(group.created[0]));
    group.clock.after(4 * MINUTE, () => group.machines.revive(group.created[0]));
    expect(await failureOf(group.up(BIGGER))).to.contain("not stayed Ready for minReadyTime");
    expect(group.members).to.deep.equal(group.old);
  });

  it("fails when it dies within minReadyTime", async () => {
    const group = await running({ size: 2, rollingUpdate: { minReadyTime: "3m" } });
    group.hetzner.onCreate((server) =>
      group.clock.after(2 * MINUTE, () => group.machines.kill(server)),
    );
    expect(await failureOf(group.up(BIGGER))).to.contain("stopped posting node status");
    expect(group.members).to.deep.equal(group.old);
    expect(group.kubernetes.nodes()).to.have.length(2);
  });
});

describe("a template that no roll would try", () => {
  const scenes = [
    { name: "an empty group", args: { minSize: 0, maxSize: 3 }, good: BIGGER, bad: BAD_TEMPLATE },
    {
      name: "a paused group",
      args: { minSize: 1, maxSize: 3, rollingUpdate: { paused: true } },
      good: BIGGER,
      bad: BAD_TEMPLATE,
    },
    {
      name: "a new join token",
      args: { minSize: 1, maxSize: 3 },
      good: joinWith("second-token"),
      bad: joinWith("mistyped-token"),
    },
  ];
  for (const { name, args, good, bad } of scenes) {
    it(`is tried on a throwaway server: ${name}`, async () => {
      const group = await running(args);
      group.machines.acceptToken("second-token");
      await group.up(good);
      expect(group.created.map(({ labels }) => labels["hcloud-nodegroup/origin"])).to.eql([
        "trial",
      ]);
      expect(group.members).to.deep.equal(group.old);
      expect(group.kubernetes.nodes()).to.have.length(group.old.length);
      await group.expectSettled(good);
    });

    it(`is kept from the autoscaler when the throwaway fails: ${name}`, async () => {
      const group = await running(args);
      expect(await failureOf(group.up(bad))).to.contain("did not join");
      expect(group.created).to.have.length(1);
      expect(group.members).to.deep.equal(group.old);
      expect(group.kubernetes.isReady((await group.scaleUp()).name)).to.equal(true);
    });
  }

  it("is not tried in a group that cannot grow", async () => {
    const group = await running({ size: 2 });
    await group.up(joinWith("second-token"));
    expect(group.events).to.be.empty;
  });

  it("does not take a full group with no surge above its size", async () => {
    const group = await running({ minSize: 1, maxSize: 2, rollingUpdate: NO_SURGE });
    await group.scaleUp();
    group.machines.acceptToken("second-token");
    await group.up(joinWith("second-token"));
    expect(group.mostServers).to.equal(2);
  });

  it("has its throwaway removed by the next up after a kill", async () => {
    const group = await running({ minSize: 0, maxSize: 3 });
    await group.killUp(BIGGER, /^PATCH/);
    expect((await group.preview()).plan[0]).to.contain(`remove ${group.created[0].name}`);
    await group.up();
    expect(group.members).to.be.empty;
  });
});

describe("a server that does not join", () => {
  const diagnoses = [
    { says: /never started.*console/, world: { hetzner: { durations: { create: HOUR } } } },
    { says: /running \(.*\), but no Node has registered.*journalctl/, args: BAD_TEMPLATE },
    { says: /Node is not Ready.*CNI.*kubectl describe node/, world: { machines: { cni: false } } },
    {
      says: /still uninitialized.*cloud controller/,
      args: { cluster: { externalCloudProvider: true } },
    },
  ];
  for (const { says, world, args } of diagnoses) {
    it(`is diagnosed: ${says.source.split(/\.\*| \\/)[0]}`, async () => {
      const group = new TestGroup({ size: 1, ...args }, slowWorld(world));
      expect(await failureOf(group.up()))
        .to.match(says)
        .and.contain(group.created[0].name);
    });
  }

  it("is tried again in mid-roll, with a warning", async () => {
    const group = await running({ size: 3 });
    group.machines.faults.neverJoin = (server) => server === group.created[1];
    expect((await group.up(BIGGER)).warn.join()).to.contain(group.created[1].name);
    expect(group.types()).to.deep.equal(["cpx42", "cpx42", "cpx42"]);
    expect([group.fewestServing, group.mostServers]).to.deep.equal([3, 4]);
  });

  it("is tried again only a few times, and none is left", async () => {
    const group = await running({ size: 3 });
    group.machines.faults.neverJoin = (server) => server !== group.created[0];
    expect(await failureOf(group.up(BIGGER))).to.contain("new servers have failed");
    expect(group.created.length).to.be.within(3, 6);
    expect(group.types()).to.have.members(["cpx32", "cpx32", "cpx42"]);
  });

  for (const fate of ["off", "vanish"] as const) {
    it(`is not waited for when its create fails after 201 (${fate})`, async () => {
      const group = await running({ size: 1 });
      const fates = [fate];
      group.hetzner.faults.create = () => fates.pop();
      await group.up(BIGGER);
      const [first, second] = group.created.map((server) => group.timeOf("create", server));
      expect(second - first).to.be.below(3 * MINUTE);
      expect(group.members).to.deep.equal([group.created[1]]);
    });
  }

  it("is made again when someone deletes it while it boots", async () => {
    const group = await running({ size: 1 });
    group.hetzner.onPowerOn((server) => {
      if (server === group.created[0])
        group.clock.after(39 * SECOND, () => group.hetzner.removeServer(server.id));
    });
    await group.up(BIGGER);
    expect(group.members).to.deep.equal([group.created[1]]);
  });
});

describe("an agent newer than the API server", () => {
  const newer = { cluster: { kubernetesVersion: "1.35.0" } };

  it("is refused before a server is created", async () => {
    const fresh = new TestGroup(newer);
    expect(await failureOf(fresh.up())).to.match(/1\.35\.0 is newer than the API server.*1\.34/);
    const group = await running({ size: 1 });
    expect(await failureOf(group.up(newer))).to.contain("Upgrade the control plane first");
    expect([...fresh.created, ...group.created]).to.be.empty;
  });

  it("passes preview, since the same up may upgrade the control plane", async () => {
    const group = await running({ size: 1 });
    expect((await group.preview(newer)).plan[0]).to.contain("replace");
    group.kubernetes.version = "1.35.1";
    await group.up(newer);
    expect(group.deleted).to.deep.equal(group.old);
  });

  it("is refused when the control plane was rolled back and the group grows", async () => {
    const group = await running({ size: 1 });
    group.kubernetes.version = "1.33.0";
    expect(await failureOf(group.up({ size: 2 }))).to.contain("newer than the API server");
    expect(group.created).to.be.empty;
  });

  it("is allowed by a patch release", async () => {
    const group = await running({ cluster: { kubernetesVersion: "1.34.9" } });
    expect(group.members).to.have.length(1);
  });
});
