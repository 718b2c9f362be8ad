import { execFile } from "node:child_process";
import fs from "node:fs";
import { promisify } from "node:util";
import { expect } from "chai";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createAutomationWorkspace } from "../support/engine/automation";
import { REPOSITORY, type Workspace } from "../support/engine/workspace";
import { runAsSteps } from "../support/steps";

describe("the Automation API example", function () {
  this.timeout(400_000);
  runAsSteps(this);
  let simulator: RunningSimulator;
  let workspace: Workspace;

  before(async () => {
    simulator = await startSimulator();
    workspace = await createAutomationWorkspace(simulator);
  });

  after(async () => {
    await simulator?.stop();
    if (workspace) fs.rmSync(workspace.folder, { recursive: true, force: true });
  });

  async function deploy(expectedCode: number, env: NodeJS.ProcessEnv = {}) {
    const args = ["--import=tsx", "examples/automation/deploy.ts"];
    const options = { cwd: REPOSITORY, env: { ...workspace.env, ...env } };
    const run = await promisify(execFile)(process.execPath, args, options).catch((error) => error);
    const { code = 0, stdout, stderr } = run as { code?: number; stdout: string; stderr: string };
    expect(code, stdout + stderr).to.equal(expectedCode);
    expect(stdout + stderr).not.to.include(simulator.hcloudToken);
    return { stdout, stderr };
  }
  const servers = () => simulator.hetzner.servers().filter(({ status }) => status !== "deleting");
  const types = (group: string) =>
    servers()
      .filter(({ name }) => name.startsWith(`prod-${group}-`))
      .map(({ serverType }) => serverType.name);

  it("creates the groups, and sums that up in Markdown", async () => {
    const { stdout } = await deploy(0);
    expect(stdout).to.match(/^## Node groups: Applied\n/);
    expect(stdout).to.include("- `db`: finished, 1 created\n- `web`: finished, 2 created\n");
    expect(stdout).to.match(/- `web`: 0\.00 → \d+\.\d\d EUR/);
    expect(servers()).to.have.length(3);
  });

  it("refuses a plan above its limit, and has counted each of a thousand servers", async () => {
    const { labels } = servers()[0];
    const extra = Array.from({ length: 997 }, () => simulator.hetzner.addServer({ labels }));
    const before = servers();
    const { stdout } = await deploy(3, { SERVER_TYPE: "cpx42", MAX_SERVERS: "999" });
    expect(stdout).to.include("Servers to replace or remove: 1000. The limit is 999.");
    expect(stdout).to.have.length.below(10_000);
    expect(servers()).to.deep.equal(before);
    for (const { id } of extra) simulator.hetzner.removeServer(id);
  });

  it("reports one group's result beside the other's failure", async () => {
    simulator.kubernetes.faults.request = ({ method, path }) =>
      method === "PATCH" && path.includes("/nodes/prod-db-")
        ? { kind: "error", status: 403 }
        : undefined;
    const { stdout, stderr } = await deploy(1, { SERVER_TYPE: "cpx42", MAX_SERVERS: "3" });
    expect(stdout).to.match(
      /### Failures\n\n- `db`: \*\*kubernetes-error\*\*\n {2}- `node group "db": .*`\n\n/,
    );
    expect(stdout).to.include("- `db`: stopped");
    expect(stdout).to.include("- `web`: finished, 2 created, 2 replaced\n");
    expect(stdout).to.match(/- `db`: `replace prod-db-.*: server type cpx32 → cpx42`/);
    expect([types("db")[0], types("web")]).to.deep.equal(["cpx32", ["cpx42", "cpx42"]]);
    expect(stderr).to.include("replace prod-db-").and.not.include("\u2063");
  });
});
