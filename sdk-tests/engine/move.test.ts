// A stack that changes its language, as docs/languages.md describes. Its children change their
// type and their provider, and the engine must take neither for a replacement.

import { expect } from "chai";
import semver from "semver";
import type { RunResult } from "../support/engine";
import { said, Scene } from "../support/engine/scene";
import { startHcloudPlugin, type HcloudPlugin } from "../support/hcloudPlugin";
import { HcloudResources } from "../support/hcloudResources";

type Host = "node" | "plugin";

const CHILDREN = ["Placement", "ServerGroup", "Rollout", "Controller"];
const CHILD = new RegExp(`:(${CHILDREN.join("|")})$`);
const typesIn = (module: string) => CHILDREN.map((child) => `${module}:${child}`);

describe("a stack that moves to another language", function () {
  const scene = Scene.of(this, { program: "sdk-tests/engine/programs/hosts.ts", plugin: true });
  const workers = {
    size: 2,
    controller: {},
    placementGroup: "spread",
    firewallRules: [{ direction: "in", protocol: "tcp", port: "443", sourceIps: ["0.0.0.0/0"] }],
  };
  const args = (host: Host) => ({ ...scene.args({ workers }), host });
  let hcloudPlugin: HcloudPlugin;
  let env: NodeJS.ProcessEnv;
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
    const preview = await scene.stack.preview(args(host), { env });
    expectOnlyUpdates(preview);
    expect(said(preview)).not.to.match(/^(replace|create|remove|install) /m);

    const moved = await scene.stack.up(args(host), { env });
    expectOnlyUpdates(moved);
    expect(moved.outputs.workers.groupId).to.equal(groupId);
    expect(scene.readyNodes()).to.eql(servers);
    expect(writes().filter((write) => /servers|nodes|deployments/.test(write))).to.eql([]);
    expect(scene.stack.rawState()).not.to.contain(scene.hetzner.token);
  }

  before(async () => {
    hcloudPlugin = await startHcloudPlugin(new HcloudResources(scene.hetzner));
    ({ env } = hcloudPlugin);
    ({ groupId } = (await scene.stack.up(args("node"), { env })).outputs.workers);
  });
  after(() => hcloudPlugin?.stop());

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
    await scene.stack.destroy({ env });
    expect(scene.servers()).to.be.empty;
  });

  it("keeps them on the way from an explicit provider, which an older engine is refused", async () => {
    await scene.stack.up({ ...args("plugin"), provider: "explicit" }, { env });
    const servers = scene.servers();
    const isOlder = semver.lt((await scene.stack.cli(["version"])).trim(), "3.151.0");
    const result = await scene.stack.up(args("node"), { env, expectFailure: isOlder });
    if (isOlder) expect(said(result)).to.include("Upgrade the CLI to 3.151");
    expect(scene.readyNodes()).to.eql(servers).and.have.length(2);
  });
});
