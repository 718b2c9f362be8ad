import { expect } from "chai";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createAutomationWorkspace } from "../support/engine/automation";
import { REPOSITORY, type Workspace } from "../support/engine/workspace";
import { failureOf } from "../support/failure";

const SCRIPT = path.join(__dirname, "programs/inline.cjs");
const PROJECT = { name: "inline", runtime: "nodejs" };

describe("an inline program", function () {
  this.timeout(300_000);
  let simulator: RunningSimulator;
  let workspace: Workspace;

  beforeEach(async () => {
    simulator = await startSimulator();
    workspace = await createAutomationWorkspace(simulator);
  });

  afterEach(async () => {
    await simulator?.stop();
    if (workspace) fs.rmSync(workspace.folder, { recursive: true, force: true });
  });

  async function run(operation: "up" | "destroy", options: object, cwd = REPOSITORY) {
    const args = [SCRIPT, operation, JSON.stringify(options)];
    return (await promisify(execFile)(process.execPath, args, { cwd, env: workspace.env })).stdout;
  }
  const up = async (options: object, cwd?: string) => JSON.parse(await run("up", options, cwd));

  /** A folder from which the SDK can be found, and this package cannot. */
  function folderWithSdk(): string {
    const folder = path.join(fs.realpathSync(workspace.folder), "elsewhere");
    const scope = "node_modules/@pulumi";
    fs.mkdirSync(path.join(folder, "node_modules"), { recursive: true });
    fs.symlinkSync(path.join(REPOSITORY, scope), path.join(folder, scope));
    return folder;
  }

  it("needs no main in the project that the Automation API makes up", async () => {
    expect((await up({})).packageDirectories).to.deep.equal(["."]);
    expect(simulator.hetzner.servers()).to.have.length(1);
  });

  it("with a main of its own saves the same state, wherever the script is started", async () => {
    const options = { projectSettings: { ...PROJECT, main: REPOSITORY } };
    expect((await up(options, workspace.folder)).packageDirectories).to.deep.equal(["."]);
    expect((await up(options, REPOSITORY)).changes).to.deep.equal(["same"]);
    expect(simulator.hetzner.servers()).to.have.length(1);
  });

  const optionsFor: Record<string, (folder: string) => object> = {
    "a main": (main) => ({ projectSettings: { ...PROJECT, main } }),
    "no main, and a workDir": (workDir) => ({ projectSettings: PROJECT, workDir }),
  };
  for (const [what, options] of Object.entries(optionsFor)) {
    it(`with ${what} that has only the SDK finds the package, even to destroy`, async () => {
      const folder = folderWithSdk();
      const { packageDirectories } = await up(options(folder));
      expect(packageDirectories).to.deep.equal([path.relative(folder, REPOSITORY)]);
      expect(simulator.hetzner.servers()).to.have.length(1);

      await run("destroy", options(folder));
      expect(simulator.hetzner.servers()).to.be.empty;
    });
  }

  it("runs after one in the same process whose group was refused under a failed parent", async () => {
    const script = path.join(__dirname, "programs/afterRefusal.cjs");
    const options = { cwd: REPOSITORY, env: workspace.env };
    const { stdout } = await promisify(execFile)(process.execPath, [script], options);
    expect(stdout).to.equal("failed\nsucceeded\n");
  });

  it("with no main and no SDK in reach fails as the troubleshooting page says", async () => {
    const failure = await failureOf(run("up", { projectSettings: PROJECT }));
    const page = fs.readFileSync(path.join(REPOSITORY, "docs/troubleshooting.md"), "utf8");
    for (const words of [
      "Cannot find module '@pulumi/pulumi/cmd/dynamic-provider'",
      "could not read plugin",
    ]) {
      expect(failure).to.contain(words);
      expect(page).to.contain(words);
    }
    expect(simulator.hetzner.requests).to.be.empty;
  });
});
