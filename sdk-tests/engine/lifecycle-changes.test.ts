// What happens to one group between its creation and its end, in order, on the real engine.

import { expect } from "chai";
import { Label } from "../../src/model/keys";
import { said, Scene } from "../support/engine/scene";
import { Workers } from "../support/engine/workers";

describe("a node group that changes on the real engine", function () {
  const scene = Scene.of(this);
  const workers = new Workers(scene);
  const ROLE = "node-role.kubernetes.io/worker";

  before(() => workers.up());

  it("keeps a server above minSize, and says how to remove it", async () => {
    await scene.scaleUp(workers.outputs);
    const servers = scene.servers();
    const preview = await scene.stack.preview(workers.args());
    expect(said(preview)).to.match(
      /keep 1 server above minSize 3.*maxSize.*hcloud-nodegroup delete/,
    );
    expect(preview.changes).to.deep.equal({});

    await workers.up({ nodeLabels: { [ROLE]: "true" } });
    expect(scene.servers()).to.deep.equal(servers).and.have.length(4);
    expect(workers.outputs.servers).to.have.length(4);
  });

  it("drains and removes a server above maxSize", async () => {
    const { kubernetes } = scene;
    kubernetes.addApp({ name: "web", replicas: 4, budget: { minAvailable: 3 } });
    await kubernetes.until(() => kubernetes.availableReplicas("web") === 4);
    expect(scene.servers().map((name) => kubernetes.pods(name).length)).not.to.include(0);

    const deletions = scene.recordDeletions();
    await workers.up({ maxSize: 3 });
    const [{ name, reasons }] = workers.outputs.lastRollout.removed;
    expect(reasons).to.deep.equal(["above maxSize 3"]);
    expect(deletions).to.deep.equal({ [name]: 0 });
    expect(scene.readyNodes()).to.have.length(3);
  });

  it("previews each server that would go with the reason, and changes nothing", async () => {
    const [writes, state] = [scene.recordWrites(), scene.stack.rawState()];
    const result = await scene.stack.preview(workers.args({ serverType: "cpx42" }));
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
    const result = await scene.stack.preview(workers.args());
    expect(result.changes).to.deep.equal({ update: 1 });
    expect(said(result))
      .to.include(`replace ${marked.name}`)
      .and.include(`delete the Node ${lost.name}`)
      .and.include("create 2 servers")
      .and.not.include(untouched.name);
    expect(writes()).to.be.empty;

    await workers.up();
    expect(scene.readyNodes()).to.have.length(3).and.include(untouched.name);
    expect(scene.servers()).not.to.include(marked.name);
  });

  it("marks outdated servers when paused, and replaces none", async () => {
    const servers = scene.servers();
    await workers.up({ serverType: "cpx42", rollingUpdate: { paused: true } });
    expect(scene.servers()).to.deep.equal(servers);
    for (const { labels } of scene.hetzner.servers()) {
      expect(labels).to.include({ [Label.needsUpdate]: "outdated" });
    }
  });

  it("shows no changes while paused", () => workers.expectNothingToDo());

  it("rolls once it is no longer paused, and counts the servers in its live line", async () => {
    const [old, deletions] = [scene.servers(), scene.recordDeletions()];
    const { messages } = await workers.up({ rollingUpdate: {} });
    const progress = messages.filter(({ ephemeral }) => ephemeral).map(({ text }) => text);
    expect(progress.join("\n")).to.match(/^replacing \d\/3: /m);
    expect(deletions).to.deep.equal(Object.fromEntries(old.map((name) => [name, 0])));
    expect(scene.readyNodes()).to.have.length(3);
  });

  it("shows no changes after a roll", () => workers.expectNothingToDo());

  it("keeps its id and its servers when cluster.name changes", async () => {
    const [{ groupId }, servers] = [workers.outputs, scene.servers()];
    workers.cluster = { name: "renamed" };
    await workers.up();
    expect(workers.outputs.groupId).to.equal(groupId);
    expect(scene.servers()).to.deep.equal(servers);
    for (const { name, labels } of scene.hetzner.servers()) {
      expect(labels).to.include({ [Label.cluster]: "renamed" });
      expect(scene.kubernetes.node(name)?.metadata.labels).to.include({
        [Label.cluster]: "renamed",
      });
    }
  });
});
