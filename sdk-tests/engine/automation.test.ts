import { execFile } from "node:child_process";
import fs from "node:fs";
import { promisify } from "node:util";
import { expect } from "chai";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createAutomationWorkspace } from "../support/engine/automation";
import { REPOSITORY, type Workspace } from "../support/engine/workspace";

const DAY = 24 * 60 * 60 * 1000;

describe("the nightly Automation API example", function () {
  this.timeout(400_000);
  this.bail(true);
  let simulator: RunningSimulator;
  let workspace: Workspace;
  let env: NodeJS.ProcessEnv;

  before(async () => {
    simulator = await startSimulator();
    workspace = await createAutomationWorkspace(simulator);
    env = workspace.env;
  });

  after(async () => {
    await simulator?.stop();
    if (workspace) fs.rmSync(workspace.folder, { recursive: true, force: true });
  });

  const nightly = () =>
    promisify(execFile)(process.execPath, ["--import=tsx", "examples/automation/nightly.ts"], {
      cwd: REPOSITORY,
      env,
    });
  const names = (entries: readonly { name: string }[]) => entries.map(({ name }) => name);
  const servers = () => simulator.hetzner.servers().filter(({ status }) => status !== "deleting");

  it("creates the group on its first night", async () => {
    const { created } = JSON.parse((await nightly()).stdout);
    expect(names(created)).to.have.length(4).and.members(names(servers()));
  });

  it("does not print the last night's report again when only the kubeconfig is new", async () => {
    fs.appendFileSync(env.KUBECONFIG!, "\n# renewed\n");
    const { stdout, stderr } = await nightly();
    expect(stderr).to.match(/\d updated/);
    expect(stdout).to.equal("");
  });

  it("prints nothing and changes nothing while no node has expired", async () => {
    const before = names(servers());
    const { stdout, stderr } = await nightly();
    expect(stdout).to.equal("");
    expect(stderr).to.include("Nothing to do.");
    expect(names(servers())).to.deep.equal(before);
  });

  it("renews two of three expired nodes, and reports the third as left", async () => {
    const [young, ...expired] = servers();
    Object.assign(young, { created: Date.now() - 29 * DAY });
    for (const server of expired) Object.assign(server, { created: Date.now() - 31 * DAY });

    const { stdout, stderr } = await nightly();
    const { created, replaced, left } = JSON.parse(stdout);
    expect(replaced).to.have.length(2);
    expect(names([...replaced, ...left])).to.have.members(names(expired));
    expect(left[0].heldBy).to.equal("maxReplacements");
    expect(replaced[0].reasons).to.deep.equal(["expired: 31d old, expireAfter 30d"]);
    expect(names(servers())).to.have.members(names([young, ...left, ...created]));
    expect(stderr).to.include(`replace ${replaced[0].name}: expired`);
    expect(stdout + stderr).not.to.include(simulator.hcloudToken);
  });
});
