// What the plugin can do only on a recent engine.

import { expect } from "chai";
import { said, Scene } from "../support/engine/scene";

describe("the plugin on a recent engine", function () {
  const scene = Scene.of(this, {
    program: "sdk-tests/engine/programs/hosts.ts",
    plugin: true,
    engine: "pulumi-recent",
  });
  const group = { size: 1 };
  const args = (groups: Record<string, object>, more = {}) => ({
    ...scene.args(groups),
    host: "plugin",
    ...more,
  });
  let servers: string[];

  before(async () => {
    await scene.stack.up(args({ red: group }));
    servers = scene.servers();
  });

  it("warns of a rename without an alias", async () => {
    const result = await scene.stack.preview(args({ green: group }));
    expect(said(result)).to.include('aliases: [{ name: "red" }]');
  });

  it("keeps a group that is renamed with an alias", async () => {
    const { changes } = await scene.stack.up(args({ green: { ...group, formerly: "red" } }));
    expect(changes).to.have.all.keys("update");
    expect(scene.readyNodes()).to.eql(servers);
  });

  it("keeps a group that gets an explicit provider, with all default providers disabled", async () => {
    await scene.stack.setConfig("pulumi:disable-default-providers", '["*"]');
    const options = { green: { transformed: true } };
    await scene.stack.up(args({ green: group }, { provider: "explicit", options }));
    expect(scene.readyNodes()).to.eql(servers);
  });

  it("leaves the servers of a group that is deleted with another", async () => {
    const options = { blue: { deletedWith: "green" } };
    await scene.stack.up(args({ green: group, blue: group }, { provider: "explicit", options }));
    const left = scene.servers().filter((name) => !servers.includes(name));
    await scene.stack.destroy();
    expect(scene.servers()).to.eql(left).and.have.length(1);
  });
});

for (const host of ["node", "plugin"]) {
  describe(`a replacement that a user asks for on a recent engine (${host})`, function () {
    const scene = Scene.of(this, {
      program: "sdk-tests/engine/programs/hosts.ts",
      plugin: true,
      engine: "pulumi-recent",
    });

    it("is not taken for a change of provider, although the engine calls no diff", async () => {
      const options = { workers: { replaceWith: true } };
      const args = { ...scene.args({ workers: { size: 0 } }), host, options };
      await scene.stack.up(args);
      const { steps } = await scene.stack.preview(args, { flags: ["--replace", "**::trigger"] });
      const replaced = steps.filter(({ op }) => op === "replace").map(({ type }) => type);
      expect(replaced.join()).to.include(":ServerGroup");
    });
  });
}
