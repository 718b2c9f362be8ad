// One group's life, in order, on the real engine.

import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import { Label } from "../../src/model/keys";
import type { Message } from "../support/engine";
import { said, Scene } from "../support/engine/scene";
import { Workers } from "../support/engine/workers";

describe("a node group on the real engine", function () {
  const scene = Scene.of(this);
  const workers = new Workers(scene);

  it("is previewed with the number of servers to create, and creates none", async () => {
    const writes = scene.recordWrites();
    const result = await scene.stack.preview(workers.args());
    expect(said(result)).to.include("create 3 servers (cpx32 in nbg1)");
    expect(writes()).to.be.empty;
  });

  it("creates its servers in parallel, and returns only when their nodes are Ready", async () => {
    const { kubernetes, simulator } = scene;
    // No node gets Ready until all three have registered, so one after another would never end.
    await simulator.machines.setCni(false);
    const running = workers.up();
    await Promise.race([running, kubernetes.until(() => kubernetes.nodes().length === 3)]);
    expect(await Promise.race([running, sleep(2000, "waiting")])).to.equal("waiting");
    await simulator.machines.setCni(true);
    await running;
    expect(scene.readyNodes()).to.have.length(3);
  });

  it("describes its servers and nodes in its outputs", () => {
    const { groupId, servers, serverSelector, userDataHash, nodeSelector } = workers.outputs;
    expect(groupId).to.match(/^sim-workers-[a-z0-9]{5}$/);
    expect(serverSelector).to.equal(`${Label.group}=${groupId},!${Label.excluded}`);
    expect(servers.map(({ name }: any) => name)).to.deep.equal(scene.servers());
    expect(workers.outputs.lastRollout.created.map(({ name }: any) => name)).to.have.members(
      scene.servers(),
    );
    expect(workers.outputs.tolerations).to.deep.equal([
      { key: "class", operator: "Equal", value: "limited", effect: "PreferNoSchedule" },
    ]);
    for (const { name, labels } of scene.hetzner.servers()) {
      expect(labels).to.include({ [Label.group]: groupId, [Label.userDataHash]: userDataHash });
      expect(scene.kubernetes.node(name)?.metadata.labels).to.include(nodeSelector);
    }
  });

  it("shows no changes at refresh, preview and up", () => workers.expectNothingToDo());

  it("rolls with a live line that names the budget it waits for", async () => {
    const { kubernetes, hetzner } = scene;
    kubernetes.addApp({ name: "web", replicas: 4, budget: { minAvailable: 4 } });
    await kubernetes.until(() => kubernetes.availableReplicas("web") === 4);
    const [old, deletions] = [scene.servers(), scene.recordDeletions()];
    let fewest = 4;
    const stop = kubernetes.onChange(() => {
      fewest = Math.min(fewest, kubernetes.availableReplicas("web"));
    });

    // Only seeing the line while `up` runs lets it go on.
    let line: Message | undefined;
    await workers.up({ serverType: "cpx42" }, (message) => {
      if (line || !/draining.*budget/.test(message.text)) return;
      line = message;
      kubernetes.setBudget("web", { minAvailable: 3 });
    });
    stop();

    expect(line?.text).to.match(
      /^canary: draining sim-workers-\S+, waiting for the eviction of pod default\/web-\S+: budget default\/web allows 0/,
    );
    expect(line?.ephemeral).to.equal(true);
    expect(line?.urn).to.match(/:NodeGroup::workers$/);
    expect(fewest).to.equal(3);
    expect(deletions).to.deep.equal(Object.fromEntries(old.map((name) => [name, 0])));
    expect(hetzner.servers().map(({ serverType }) => serverType.name)).to.deep.equal(
      Array(3).fill("cpx42"),
    );
    expect(workers.outputs.lastRollout.replaced.map(({ name }: any) => name)).to.have.members(old);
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
    const unseen = await scene.scaleUp(workers.outputs, "cpx42");
    expect(scene.stack.rawState()).not.to.include(unseen);

    await scene.stack.destroy();
    const spared = strangers.map(({ name }) => name);
    expect(scene.servers()).to.deep.equal(spared);
    expect(kubernetes.nodes().map(({ metadata }) => metadata.name)).to.deep.equal(spared);
    expect(kubernetes.nodes().filter(({ spec }) => spec?.unschedulable)).to.be.empty;
    expect([...kubernetes.leases(), ...kubernetes.configMaps()]).to.be.empty;
  });
});
