// A stack that changes its language, as docs/languages.md describes. Its children change their
// type and their provider, and the engine must take neither for a replacement.

import { expect } from "chai";
import type { RunResult } from "../support/engine";
import { said, Scene } from "../support/engine/scene";

type Host = "node" | "plugin";

const CHILDREN = ["ServerGroup", "Rollout", "Controller"];
const CHILD = new RegExp(`:(${CHILDREN.join("|")})$`);
const typesIn = (module: string) => CHILDREN.map((child) => `${module}:${child}`);

describe("a stack that moves to another language", function () {
  const scene = Scene.of(this, { program: "sdk-tests/engine/programs/hosts.ts", plugin: true });
  const args = (host: Host) => ({
    ...scene.args({ workers: { size: 2, controller: {} } }),
    host,
  });
  let groupId: string;

  async function childTypes(): Promise<string[]> {
    const { resources } = await scene.stack.exportState();
    return resources.map(({ type }) => type).filter((type) => CHILD.test(type));
  }

  function expectOnlyUpdates({ steps }: RunResult): void {
    expect(steps.filter(({ op }) => op !== "update")).to.eql([]);
  }

  async function expectMove(host: Host): Promise<void> {
    const servers = scene.servers();
    const writes = scene.recordWrites();
    const preview = await scene.stack.preview(args(host));
    expectOnlyUpdates(preview);
    expect(said(preview)).not.to.match(/^(replace|create|remove|install) /m);

    const moved = await scene.stack.up(args(host));
    expectOnlyUpdates(moved);
    expect(moved.outputs.workers.groupId).to.equal(groupId);
    expect(scene.readyNodes()).to.eql(servers);
    expect(writes().filter((write) => /servers|nodes|deployments/.test(write))).to.eql([]);
    expect(scene.stack.rawState()).not.to.contain(scene.hetzner.token);
  }

  before(async () => {
    ({ groupId } = (await scene.stack.up(args("node"))).outputs.workers);
  });

  it("keeps its group and its servers on the way from Node.js, and is left with no code", async () => {
    await expectMove("plugin");
    expect(await childTypes()).to.have.members(typesIn("hcloud-nodegroup:index"));
    expect(JSON.stringify(await scene.stack.exportState())).not.to.contain("__provider");
  });

  it("keeps them on the way back", async () => {
    await expectMove("node");
    expect(await childTypes()).to.have.members(typesIn("pulumi-nodejs:dynamic/hcloud-nodegroup"));
  });

  it("can be destroyed without the program afterwards", async () => {
    await scene.stack.destroy();
    expect(scene.servers()).to.be.empty;
  });
});
