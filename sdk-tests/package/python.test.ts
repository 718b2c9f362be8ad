// examples/python, from its creation to its destroy, on Python's own language host.

import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import { writeSdks } from "../../scripts/sdks";
import { PULUMI_VERSION } from "../../scripts/tools";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { runCommand } from "../support/engine/command";
import { REPOSITORY } from "../support/engine/workspace";
import { runAsSteps } from "../support/steps";
import { tool } from "../support/tools";
import { ExampleProject, packedPlugin } from "./exampleProject";
import { run, scratchFolder } from "./release";

describe("the Python example, outside the checkout", function () {
  this.timeout(900_000);
  runAsSteps(this);
  let simulator: RunningSimulator;
  let project: ExampleProject;

  const inProject = (file: string) => path.join(project.folder, file);
  const up = () => project.pulumi("up", "--yes", "--skip-preview");
  const names = () => simulator.hetzner.servers().map(({ name }) => name);
  const types = () => simulator.hetzner.servers().map(({ serverType }) => serverType.name);

  function edit(from: string, to: string): void {
    const program = fs.readFileSync(inProject("__main__.py"), "utf8");
    expect(program).to.contain(from);
    fs.writeFileSync(inProject("__main__.py"), program.replace(from, to));
  }

  /** The steps of `pulumi package add`, for which conda-forge's language host is too old. */
  async function addPackage(plugin: string): Promise<void> {
    const sdks = scratchFolder("sdks");
    await writeSdks(sdks, path.join(plugin, "../schema.json"));
    fs.cpSync(path.join(sdks, "python"), inProject("sdks/hcloud-nodegroup"), { recursive: true });
    fs.appendFileSync(inProject("requirements.txt"), "sdks/hcloud-nodegroup\n");
    fs.appendFileSync(inProject("Pulumi.yaml"), `packages:\n  hcloud-nodegroup: ${plugin}\n`);

    await run("python3", ["-m", "venv", "venv"], project.folder);
    const install = ["install", "--requirement=requirements.txt", `pulumi==${PULUMI_VERSION}`];
    await run(inProject("venv/bin/pip"), install, project.folder);
  }

  async function expectSavedGroup(): Promise<void> {
    const resources = await project.resources();
    const { outputs } = resources.find(({ type }) => type === "pulumi:pulumi:Stack")!;
    const servers = simulator.hetzner.servers();
    expect(outputs!.groupId).to.equal(servers[0].labels["hcloud/node-group"]);
    expect(outputs!.servers.map(({ id }: any) => id)).to.have.members(servers.map(({ id }) => id));

    const saved = JSON.stringify(resources);
    expect(saved).not.to.contain("__provider");
    for (const secret of Object.values(project.secrets)) {
      expect(saved).not.to.contain(JSON.stringify(secret).slice(1, -1));
    }
  }

  before(async () => {
    simulator = await startSimulator();
    const programs = [await tool("pulumi-recent"), await tool("pulumi-language-python")];
    project = new ExampleProject("python", simulator, programs);
    await addPackage(await packedPlugin());
    await project.initStack();
  });
  after(() => simulator?.stop());

  it("refuses all bad args at once, each with its path", async () => {
    edit('max_surge="50%"', 'max_surge="half", drain_timeout="soon"');
    const refusal = await project.pulumi("preview").catch((error: Error) => error.message);
    expect(refusal).to.contain("rollingUpdate.maxSurge").and.contain("rollingUpdate.drainTimeout");
    edit('max_surge="half", drain_timeout="soon"', 'max_surge="50%"');
  });

  it("previews the servers that it would create", async () => {
    expect(await project.pulumi("preview")).to.contain("create 2 servers (cpx32 in nbg1)");
    expect(names()).to.be.empty;
  });

  it("creates them, and saves neither code nor a secret's text", async () => {
    await up();
    expect(types()).to.eql(["cpx32", "cpx32"]);
    for (const name of names()) {
      expect(simulator.kubernetes.isReady(name), name).to.equal(true);
      const { labels } = simulator.kubernetes.node(name)!.metadata;
      expect(labels).to.include({ "node-role.kubernetes.io/worker": "true" });
    }
    await expectSavedGroup();
  });

  it("then has no change to preview", async () => {
    expect(await project.pulumi("preview", "--expect-no-changes")).to.contain("unchanged");
  });

  it("keeps the credentials secret when the program gives them as plain text", async () => {
    const old = names();
    for (const key of ["kubeconfig", "token"])
      edit(`require_secret("${key}")`, `require("${key}")`);
    await up();
    expect(names()).to.eql(old);
    await expectSavedGroup();
  });

  it("previews a roll to another server type, and rolls", async () => {
    const old = names();
    edit('"cpx32"', '"cpx42"');
    expect(await project.pulumi("preview")).to.match(/replace .*cpx32.*cpx42/);
    expect(names()).to.eql(old);

    await up();
    expect(types()).to.eql(["cpx42", "cpx42"]);
    await expectSavedGroup();
  });

  it("resumes a roll that was killed, with the servers that it had created", async () => {
    const { hetzner, kubernetes } = simulator;
    const created: string[] = [];
    const podsAtDeletion: number[] = [];
    kubernetes.addApp({ name: "web", replicas: 4, budget: { minAvailable: 3 } });
    await kubernetes.until(() => kubernetes.availableReplicas("web") === 4);
    hetzner.onDelete(({ name }) => podsAtDeletion.push(kubernetes.pods(name).length));

    // At the second successor, before the plugin has the reply that names it.
    const kill = new AbortController();
    hetzner.onCreate(({ name }) => created.push(name) === 2 && kill.abort());
    edit('"cpx42"', '"cpx52"');
    const args = ["up", "--yes", "--skip-preview", "--non-interactive"];
    const { status, log } = await runCommand(
      { pulumi: await tool("pulumi-recent"), args, projectFolder: project.folder },
      { node: process.execPath, cwd: REPOSITORY, env: project.env, kill: kill.signal },
    );
    expect(status, log).to.equal("killed");
    expect(types()).to.include.members(["cpx42", "cpx52"]);

    await project.pulumi("cancel", "--yes");
    await up();
    expect(names()).to.eql(created);
    expect(types()).to.eql(["cpx52", "cpx52"]);
    expect(podsAtDeletion).to.eql([0, 0]);
    await expectSavedGroup();
  });

  it("destroys the group without its program", async () => {
    const { kubernetes } = simulator;
    kubernetes.setBudget("web", { minAvailable: 0 });
    fs.rmSync(inProject("__main__.py"));
    await project.pulumi("destroy", "--yes", "--skip-preview");
    expect(names()).to.be.empty;
    expect([...kubernetes.nodes(), ...kubernetes.leases(), ...kubernetes.configMaps()]).to.be.empty;
  });
});
