import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import { REPOSITORY } from "../support/engine/workspace";
import { devTool, release, run } from "./release";

const PLUGIN_FOLDER = [
  "PulumiPlugin.yaml",
  "install.js",
  "package.json",
  "pulumi-resource-hcloud-nodegroup",
];

describe("the tarball", function () {
  this.timeout(600_000);
  let tarball: string;
  before(async () => void ({ tarball } = await release()));

  it("holds the compiled sources with their types, the controller, the plugin, the README and the licence, and no more", async () => {
    const compiled = fs
      .readdirSync(path.join(REPOSITORY, "src"), { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".ts"))
      .flatMap((file) => [".js", ".d.ts"].map((end) => `dist/${file.replace(/\.ts$/, end)}`));
    const listing = await run("tar", ["-tzf", tarball], REPOSITORY);
    const files = listing.replace(/^package\//gm, "").trim();
    expect(files.split("\n")).to.have.members([
      ...compiled,
      "dist/controller/bundle.cjs",
      "LICENSE",
      "README.md",
      "package.json",
      ...PLUGIN_FOLDER.map((file) => `plugin/${file}`),
      "schema.json",
    ]);
  });

  it("passes publint", async () => {
    expect(await run(devTool("publint"), ["--strict", tarball], REPOSITORY)).to.contain("All good");
  });

  it("has types that resolve in every module system", async () => {
    const report = await run(devTool("attw"), ["--no-definitely-typed", tarball], REPOSITORY);
    expect(report).to.contain("No problems found");
  });
});
