import { expect } from "chai";
import { BIGGER, HOUR, MINUTE, running, TestGroup } from "../support/group";

const ROLE = "node-role.kubernetes.io/db";
const SCRIPT = { cluster: { bootstrap: { custom: { userData: "#!/bin/sh\n./join\n" } } } };

describe("a group's node labels and taints", () => {
  it("are on a new node, even those that a kubelet may not set", async () => {
    const group = await running({ nodeLabels: { [ROLE]: "" }, taints: [`${ROLE}:NoSchedule`] });
    const [server] = group.members;
    expect(group.node(server).labels).to.include({ [ROLE]: "" });
    expect(group.node(server).taints).to.deep.equal([`${ROLE}:NoSchedule`]);
    await group.expectSettled();
  });

  it("are never copied into Hetzner's labels", async () => {
    const group = await running({ nodeLabels: { tier: "web" }, taints: ["class=a:NoSchedule"] });
    const foreign = Object.keys(group.members[0].labels).filter((key) => !key.startsWith("hcloud"));
    expect(foreign).to.be.empty;
  });

  it("pin a pod to the group with no label declared", async () => {
    const workers = await running({ size: 2 });
    const builders = await running({ size: 1 }, workers.world, "builders");
    await workers.addApp({ replicas: 3, nodeSelector: { "hcloud-nodegroup/name": "builders" } });
    expect(workers.kubernetes.pods(builders.members[0].name)).to.have.length(3);
  });

  it("include the cluster's, under the group's own", async () => {
    const cluster = { nodeLabels: { team: "platform", tier: "any" } };
    const web = await running({ cluster, nodeLabels: { tier: "web" } });
    const other = await running({ cluster }, web.world, "other");
    expect(web.node(web.members[0]).labels).to.include({ team: "platform", tier: "web" });
    expect(web.node(other.members[0]).labels).to.include({ team: "platform", tier: "any" });
  });

  it("reach the autoscaler's template from a group of zero, with no server made for it", async () => {
    const group = await running({ minSize: 0, maxSize: 2 });
    await group.up({ nodeLabels: { tier: "ci" }, taints: ["ci:NoSchedule"] });
    expect(group.created).to.be.empty;
    const { labels, taints } = group.node(await group.scaleUp());
    expect(labels).to.include({ tier: "ci" });
    expect(taints).to.deep.equal(["ci:NoSchedule"]);
  });

  const before = { nodeLabels: { a: "1" }, taints: ["t=1:NoSchedule"], serverLabels: { s: "1" } };
  const edits: [line: string, changes: object][] = [
    ["node: add label b=2", { nodeLabels: { a: "1", b: "2" } }],
    ["node: change label a 1 → 2", { nodeLabels: { a: "2" } }],
    ["node: remove label a=1", { nodeLabels: {} }],
    ["node: add taint u:PreferNoSchedule", { taints: ["t=1:NoSchedule", "u:PreferNoSchedule"] }],
    ["node: remove taint t=1:NoSchedule, add taint t=2:NoSchedule", { taints: ["t=2:NoSchedule"] }],
    ["node: remove taint t=1:NoSchedule", { taints: [] }],
    ["server: add label r=2", { serverLabels: { s: "1", r: "2" } }],
    ["server: change label s 1 → 2", { serverLabels: { s: "2" } }],
    ["server: remove label s=1", { serverLabels: {} }],
  ];
  for (const [line, changes] of edits) {
    it(`are previewed, and edited in place: ${line}`, async () => {
      const group = await running({ size: 2, ...before });
      const lines = group.old.map(({ name }) => line.replace(":", ` ${name}:`));
      expect((await group.preview(changes)).plan).to.deep.equal(lines);
      await group.up(changes);
      expect(group.events).to.be.empty;
      await group.expectSettled(changes);
    });
  }

  it("come back when a person removes them", async () => {
    const group = await running(before);
    const [server] = group.old;
    group.kubernetes.patchNode(server.name, {
      metadata: { labels: { a: null } },
      spec: { taints: [] },
    });
    await group.up();
    expect(group.node(server).labels).to.include({ a: "1" });
    expect(group.node(server).taints).to.deep.equal(before.taints);
  });

  it("leave alone a label that a person sets after the group has given it up", async () => {
    const group = await running({ ...before, minSize: 1, maxSize: 3 });
    const none = { nodeLabels: {}, serverLabels: {} };
    await group.up(none);
    await group.rest();
    const [server] = group.old;
    group.kubernetes.patchNode(server.name, { metadata: { labels: { a: "1" } } });
    server.labels.s = "1";
    await group.expectSettled(none);
  });

  it("leave a node that joins late, with user data from before they were withdrawn", async () => {
    const group = await running({ ...before, minSize: 0, maxSize: 2 });
    const late = await group.clock.run(group.stack.scaleUp());
    const none = { nodeLabels: {}, taints: [], serverLabels: {} };
    await group.up(none);
    await group.clock.advance(HOUR);
    expect(group.node(late).labels).to.include({ a: "1" });

    await group.up(none);
    expect(group.node(late).labels).not.to.have.property("a");
    expect(group.node(late).taints).to.be.empty;
    expect(late.labels).not.to.have.property("s");
  });

  it("still leave when the node's record of them is damaged", async () => {
    const group = await running(before);
    const metadata = { annotations: { "hcloud-nodegroup/owned": "{" } };
    group.kubernetes.patchNode(group.old[0].name, { metadata });
    await group.up({ nodeLabels: {} });
    expect(group.node(group.old[0]).labels).not.to.have.property("a");
  });

  it("still leave after the group's record was deleted", async () => {
    const group = await running(before);
    const path = `/api/v1/namespaces/kube-system/configmaps/${group.id}`;
    await group.kubernetes.systemTransport({ method: "DELETE", path, headers: {} });
    await group.up({ nodeLabels: {}, taints: [] });
    expect(group.node(group.old[0]).labels).not.to.have.property("a");
    expect(group.node(group.old[0]).taints).to.be.empty;
  });

  it("are patched on when the user data is a custom string, and edited in place", async () => {
    const group = await running({ ...SCRIPT, ...before });
    const [server] = group.old;
    expect(group.node(server).labels).to.include({ a: "1" });
    expect(group.node(server).taints).to.deep.equal(before.taints);
    await group.up({ nodeLabels: { b: "2" } });
    expect(group.node(server).labels).to.include({ b: "2" }).and.not.have.property("a");
    expect(group.events).to.be.empty;
  });

  it("are put on an autoscaled node by up too, which lifts the startup taint", async () => {
    const group = await running({ minSize: 0, maxSize: 2, nodeLabels: { [ROLE]: "true" } });
    const server = await group.scaleUp();
    expect(group.node(server).taints.join()).to.contain("startup-taint");
    await group.up();
    expect(group.node(server).labels).to.include({ [ROLE]: "true" });
    expect(group.node(server).taints).to.be.empty;
  });

  it("follow a new cluster.name, which keeps the id and the servers", async () => {
    const group = await running({ size: 1 });
    const { id } = group;
    await group.up({ cluster: { name: "renamed" } });
    expect([group.id, group.events]).to.deep.equal([id, []]);
    expect(group.old[0].labels).to.include({ "hcloud-nodegroup/cluster": "renamed" });
    expect(group.node(group.old[0]).labels).to.include({ "hcloud-nodegroup/cluster": "renamed" });
  });
});

describe("a NoExecute taint", () => {
  const scenes = [
    { name: "k3s nodes", args: {}, age: HOUR },
    { name: "k3s nodes a minute old", args: {}, age: MINUTE },
    { name: "nodes from a custom string", args: SCRIPT, age: HOUR },
    { name: "nodes from a custom string, a minute old", args: SCRIPT, age: MINUTE },
  ];
  for (const { name, args, age } of scenes) {
    it(`rolls ${name}, and is never put on one that has pods`, async () => {
      // The app does not tolerate the taint, so its pods never come back.
      const group = new TestGroup({ size: 2, rollingUpdate: { workloadTimeout: "0s" }, ...args });
      await group.up();
      await group.rest(age);
      await group.addApp();
      const tainted = new Set<string>();
      group.kubernetes.onChange(({ object }: any) => {
        if (object.spec?.taints?.some((t: any) => t.key === "gpu"))
          tainted.add(object.metadata.name);
      });

      await group.up({ taints: ["gpu:NoExecute"] });

      expect([...tainted]).to.have.members(group.created.map((server) => server.name));
      expect(group.deleted).to.have.members(group.old);
      await group.rest();
      await group.expectSettled({ taints: ["gpu:NoExecute"] });
    });
  }

  it("is kept off old nodes while the roll is paused", async () => {
    const group = await running({ size: 1, rollingUpdate: { paused: true } });
    await group.up({ taints: ["gpu:NoExecute"] });
    expect(group.node(group.old[0]).taints).to.be.empty;
  });
});

describe("a group's server labels", () => {
  it("are edited without disturbing those of others, even ones set since the list", async () => {
    const group = await running({ serverLabels: { s: "1" } });
    const [server] = group.old;
    void group.kubernetes
      .until(() => group.kubernetes.leases().length > 0)
      .then(() => (server.labels = { ...server.labels, backup: "daily" }));
    await group.up({ serverLabels: { r: "2" } });
    expect(server.labels).to.include({ backup: "daily", r: "2" }).and.not.have.property("s");
  });
});

describe("a server from the autoscaler", () => {
  for (const ignoreServerLabels of [false, true]) {
    const release = ignoreServerLabels ? "before 1.36" : "1.36";
    it(`${release} is current and shows no change, joined or not`, async () => {
      const group = await running({ minSize: 1, maxSize: 4, nodeLabels: { a: "1" } });
      await group.clock.run(group.stack.scaleUp({ ignoreServerLabels }));
      await group.expectSettled();
      await group.rest();
      await group.expectSettled();
    });

    it(`${release} is replaced, one for one, when the user data changes`, async () => {
      const group = await running({ minSize: 0, maxSize: 4 });
      await group.scaleUp({ ignoreServerLabels });
      await group.rest();
      await group.up({ kubeletArgs: { "max-pods": "200" } });
      expect(group.deleted).to.deep.equal(group.old);
      expect(group.members).to.have.length(1);
    });
  }

  it("before 1.36 gets the group's server labels at the next up", async () => {
    const group = await running({ minSize: 0, maxSize: 4, serverLabels: { s: "1" } });
    const server = await group.scaleUp({ ignoreServerLabels: true });
    await group.up();
    expect(server.labels).to.include({ s: "1", "hcloud-nodegroup/name": "workers" });
  });

  it("before 1.36 cannot show the hash of a custom string, and preview says so", async () => {
    const group = await running({ ...SCRIPT, minSize: 0, maxSize: 4 });
    const { name } = await group.scaleUp({ ignoreServerLabels: true });
    expect((await group.preview()).plan[0]).to.contain(`replace ${name}: user data none →`);
  });

  it("gets its labels when it joins in mid-roll", async () => {
    const group = await running({ minSize: 2, maxSize: 5, nodeLabels: { [ROLE]: "true" } });
    group.hetzner.onDelete(() => group.deleted.length === 1 && void group.stack.scaleUp());
    await group.up({ ...BIGGER, rollingUpdate: { minReadyTime: "30s" } });
    const labels = group.members.map((server) => group.node(server).labels[ROLE]);
    expect(labels).to.deep.equal(["true", "true", "true"]);
  });

  it("stays above minSize, and preview says how to remove it", async () => {
    const group = await running({ minSize: 1, maxSize: 4 });
    await group.scaleUp();
    expect((await group.preview()).info.join()).to.match(/keep 1 server above minSize 1.*delete/);
    await group.up(BIGGER);
    expect(group.types()).to.deep.equal(["cpx42", "cpx42"]);
  });
});
