// One group's life, in order, on the real engine.

import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import { Label } from "../../src/model/keys";
import type { Message } from "../support/engine";
import { said, Scene } from "../support/engine/scene";

describe("a node group on the real engine", function () {
  const scene = Scene.of(this);
  const ROLE = "node-role.kubernetes.io/worker";
  let group: object = { minSize: 3, maxSize: 5, taints: ["class=limited:PreferNoSchedule"] };
  let cluster = {};
  let outputs: Record<string, any>;

  const args = (change = {}) => scene.args({ workers: { ...group, ...change } }, cluster);

  /** The change stays for the steps that follow. */
  async function up(change = {}, onMessage?: (message: Message) => void) {
    group = { ...group, ...change };
    const result = await scene.stack.up(args(), { onMessage });
    outputs = result.outputs.workers;
    return result;
  }

  async function expectNothingToDo() {
    const { lastRollout } = outputs;
    const writes = scene.recordWrites();
    expect((await scene.stack.refresh()).changes, "refresh").to.deep.equal({});
    expect((await scene.stack.preview(args())).changes, "preview").to.deep.equal({});
    expect((await up()).changes, "up").to.deep.equal({});
    expect(writes()).to.be.empty;
    expect(outputs.lastRollout).to.deep.equal(lastRollout);
  }

  it("is previewed with the number of servers to create, and creates none", async () => {
    const writes = scene.recordWrites();
    const result = await scene.stack.preview(args());
    expect(said(result)).to.include("create 3 servers (cpx32 in nbg1)");
    expect(writes()).to.be.empty;
  });

  it("creates its servers in parallel, and returns only when their nodes are Ready", async () => {
    const { kubernetes, simulator } = scene;
    // No node gets Ready until all three have registered, so one after another would never end.
    await simulator.machines.setCni(false);
    const running = up();
    await Promise.race([running, kubernetes.until(() => kubernetes.nodes().length === 3)]);
    expect(await Promise.race([running, sleep(2000, "waiting")])).to.equal("waiting");
    await simulator.machines.setCni(true);
    await running;
    expect(scene.readyNodes()).to.have.length(3);
  });

  it("describes its servers and nodes in its outputs", () => {
    const { groupId, servers, serverSelector, userDataHash, nodeSelector } = outputs;
    expect(groupId).to.match(/^sim-workers-[a-z0-9]{5}$/);
    expect(serverSelector).to.equal(`${Label.group}=${groupId},!${Label.excluded}`);
    expect(servers.map(({ name }: any) => name)).to.deep.equal(scene.servers());
    expect(outputs.lastRollout.created.map(({ name }: any) => name)).to.have.members(
      scene.servers(),
    );
    expect(outputs.tolerations).to.deep.equal([
      { key: "class", operator: "Equal", value: "limited", effect: "PreferNoSchedule" },
    ]);
    for (const { name, labels } of scene.hetzner.servers()) {
      expect(labels).to.include({ [Label.group]: groupId, [Label.userDataHash]: userDataHash });
      expect(scene.kubernetes.node(name)?.metadata.labels).to.include(nodeSelector);
    }
  });

  it("shows no changes at refresh, preview and up", expectNothingToDo);

  it("keeps a server above minSize, and says how to remove it", async () => {
    await scene.scaleUp(outputs);
    const servers = scene.servers();
    const preview = await scene.stack.preview(args());
    expect(said(preview)).to.match(
      /keep 1 server above minSize 3.*maxSize.*hcloud-nodegroup delete/,
    );
    expect(preview.changes).to.deep.equal({});

    await up({ nodeLabels: { [ROLE]: "true" } });
    expect(scene.servers()).to.deep.equal(servers).and.have.length(4);
    expect(outputs.servers).to.have.length(4);
  });

  it("drains and removes a server above maxSize", async () => {
    const { kubernetes } = scene;
    kubernetes.addApp({ name: "web", replicas: 4, budget: { minAvailable: 3 } });
    await kubernetes.until(() => kubernetes.availableReplicas("web") === 4);
    expect(scene.servers().map((name) => kubernetes.pods(name).length)).not.to.include(0);

    const deletions = scene.recordDeletions();
    await up({ maxSize: 3 });
    const [{ name, reasons }] = outputs.lastRollout.removed;
    expect(reasons).to.deep.equal(["above maxSize 3"]);
    expect(deletions).to.deep.equal({ [name]: 0 });
    expect(scene.readyNodes()).to.have.length(3);
  });

  it("previews each server that would go with the reason, and changes nothing", async () => {
    const [writes, state] = [scene.recordWrites(), scene.stack.rawState()];
    const result = await scene.stack.preview(args({ serverType: "cpx42" }));
    for (const name of scene.servers()) {
      expect(result.log).to.include(`replace ${name}: server type cpx32 → cpx42`);
    }
    expect(writes()).to.be.empty;
    expect(scene.stack.rawState()).to.equal(state);
  });

  it("previews what was changed outside Pulumi, with no refresh", async () => {
    const [lost, marked, untouched] = scene.hetzner.servers();
    scene.hetzner.removeServer(lost.id);
    marked.labels = { ...marked.labels, [Label.needsUpdate]: "" };

    const writes = scene.recordWrites();
    const result = await scene.stack.preview(args());
    expect(result.changes).to.deep.equal({ update: 1 });
    expect(said(result))
      .to.include(`replace ${marked.name}`)
      .and.include(`delete the Node ${lost.name}`)
      .and.include("create 2 servers")
      .and.not.include(untouched.name);
    expect(writes()).to.be.empty;

    await up();
    expect(scene.readyNodes()).to.have.length(3).and.include(untouched.name);
    expect(scene.servers()).not.to.include(marked.name);
  });

  it("marks outdated servers when paused, and replaces none", async () => {
    const servers = scene.servers();
    await up({ serverType: "cpx42", rollingUpdate: { paused: true } });
    expect(scene.servers()).to.deep.equal(servers);
    for (const { labels } of scene.hetzner.servers()) {
      expect(labels).to.include({ [Label.needsUpdate]: "outdated" });
    }
  });

  it("shows no changes while paused", expectNothingToDo);

  it("rolls with a live line that names the budget it waits for", async () => {
    const { kubernetes, hetzner } = scene;
    await kubernetes.until(() => kubernetes.availableReplicas("web") === 4);
    kubernetes.setBudget("web", { minAvailable: 4 });
    const [old, deletions] = [scene.servers(), scene.recordDeletions()];
    let fewest = 4;
    const stop = kubernetes.onChange(() => {
      fewest = Math.min(fewest, kubernetes.availableReplicas("web"));
    });

    // Only seeing the line while `up` runs lets it go on.
    let line: Message | undefined;
    await up({ rollingUpdate: {} }, (message) => {
      if (line || !/draining.*budget/.test(message.text)) return;
      line = message;
      kubernetes.setBudget("web", { minAvailable: 3 });
    });
    stop();

    expect(line?.text).to.match(
      /^replacing 1\/3: draining sim-workers-\S+, waiting for the eviction of pod default\/web-\S+: budget default\/web allows 0/,
    );
    expect(line?.ephemeral).to.equal(true);
    expect(line?.urn).to.match(/:NodeGroup::workers$/);
    expect(fewest).to.equal(3);
    expect(deletions).to.deep.equal(Object.fromEntries(old.map((name) => [name, 0])));
    expect(hetzner.servers().map(({ serverType }) => serverType.name)).to.deep.equal(
      Array(3).fill("cpx42"),
    );
    expect(outputs.lastRollout.replaced.map(({ name }: any) => name)).to.have.members(old);
  });

  it("shows no changes after a roll", expectNothingToDo);

  it("keeps its id and its servers when cluster.name changes", async () => {
    const [{ groupId }, servers] = [outputs, scene.servers()];
    cluster = { name: "renamed" };
    await up();
    expect(outputs.groupId).to.equal(groupId);
    expect(scene.servers()).to.deep.equal(servers);
    for (const { name, labels } of scene.hetzner.servers()) {
      expect(labels).to.include({ [Label.cluster]: "renamed" });
      expect(scene.kubernetes.node(name)?.metadata.labels).to.include({
        [Label.cluster]: "renamed",
      });
    }
  });

  it("is destroyed with the members that Pulumi never saw, and spares all others", async () => {
    const { hetzner, kubernetes, simulator } = scene;
    const { [Label.group]: groupId, ...otherLabels } = hetzner.servers()[0].labels;
    const strangers = [
      hetzner.addServer({ name: `${groupId}-namesake` }),
      hetzner.addServer({ name: "lookalike", labels: otherLabels }),
      hetzner.addServer({
        name: "cousin",
        labels: { ...otherLabels, [Label.group]: `${groupId}x` },
      }),
    ];
    for (const stranger of strangers) await simulator.machines.join(stranger);
    const unseen = await scene.scaleUp(outputs, "cpx42");
    expect(scene.stack.rawState()).not.to.include(unseen);

    await scene.stack.destroy();
    const spared = strangers.map(({ name }) => name);
    expect(scene.servers()).to.deep.equal(spared);
    expect(kubernetes.nodes().map(({ metadata }) => metadata.name)).to.deep.equal(spared);
    expect(kubernetes.nodes().filter(({ spec }) => spec?.unschedulable)).to.be.empty;
    expect([...kubernetes.leases(), ...kubernetes.configMaps()]).to.be.empty;
  });
});
