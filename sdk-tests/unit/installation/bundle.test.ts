import { expect } from "chai";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { isBuiltin } from "node:module";
import os from "node:os";
import path from "node:path";
import { BUNDLE } from "../../../src/provider/controller";

describe("the controller's bundle", () => {
  let text: string;
  before(() => void (text = fs.readFileSync(BUNDLE, "utf8")));

  it("leaves an eighth of a ConfigMap's 1 MiB free", () => {
    expect(Buffer.byteLength(text)).to.be.below(896 * 1024);
  });

  it("loads nothing but Node.js's own modules", () => {
    const loaded = [...text.matchAll(/\brequire\(\s*"([^"]+)"\s*\)/g)].map(([, name]) => name);
    expect(loaded).to.include("node:https");
    expect(loaded.filter((name) => !isBuiltin(name))).to.be.empty;
  });

  it("has no path of the machine that built it, which would give it another installation", () => {
    expect(text).not.to.contain(path.resolve(BUNDLE, "../../.."));
  });

  it("carries the licences of what is in it", () => {
    expect(text).to.match(/^\/\/ zod \d[^]*^\/\/ Copyright .*Colin McDonnell/m);
    expect(text).to.match(/^\/\/ croner \d/m);
  });

  it("starts in a folder of its own, and says what it lacks", () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "controller-"));
    try {
      fs.writeFileSync(path.join(folder, "controller.js"), text);
      const options = { cwd: folder, env: {}, encoding: "utf8" } as const;
      const { status, stdout, stderr } = spawnSync(process.execPath, ["controller.js"], options);
      expect(stdout + stderr).to.contain("HCLOUD_TOKEN is not set");
      expect(status).to.equal(1);
    } finally {
      fs.rmSync(folder, { recursive: true });
    }
  });
});
