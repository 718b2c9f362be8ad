import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import * as YAML from "yaml";
import { writeSdks } from "../../scripts/sdks";
import { PULUMI_VERSION } from "../../scripts/tools";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createStack } from "../support/engine";
import { LIFECYCLE_PROGRAM } from "../support/engine/scene";
import { tool } from "../support/tools";
import { ExampleProject, packedPlugin } from "./exampleProject";
import { serveRepository, type GitServer } from "./gitServer";
import { startNodeLanguageHost, type NodeLanguageHost } from "./nodeLanguageHost";
import { manifest, ownEnv, release, run, scratchFolder } from "./release";
import { blocksOf } from "./snippets";

describe("the examples in other languages, outside the checkout", function () {
  this.timeout(900_000);
  let simulator: RunningSimulator;
  beforeEach(async () => void (simulator = await startSimulator()));
  afterEach(() => simulator?.stop());

  /** After an `up`. Returns the inputs of the stack's provider. */
  async function expectGroup(project: ExampleProject) {
    const servers = simulator.hetzner.servers();
    expect(servers.map(({ serverType }) => serverType.name)).to.deep.equal(["cpx32", "cpx32"]);

    const resources = await project.resources();
    const ofType = (type: string) => resources.filter((resource) => resource.type === type);
    const [{ outputs }] = ofType("pulumi:pulumi:Stack");
    expect(outputs!.groupId).to.equal(servers[0].labels["hcloud/node-group"]);
    expect(outputs!.servers.map(({ id }: { id: number }) => id)).to.have.members(
      servers.map(({ id }) => id),
    );

    const saved = JSON.stringify(resources);
    expect(saved).not.to.contain("__provider");
    for (const secret of Object.values(project.secrets)) {
      expect(saved).not.to.contain(JSON.stringify(secret).slice(1, -1));
    }

    // With a second provider, the children would be served by another process than their component.
    const providers = ofType("pulumi:providers:hcloud-nodegroup");
    expect(providers).to.have.length(1);
    return providers[0].inputs!;
  }

  async function expectDestroy(project: ExampleProject) {
    await project.pulumi("destroy", "--yes", "--skip-preview");
    expect(simulator.hetzner.servers()).to.be.empty;
  }

  /** Deploys the group of examples/yaml from a Node.js program, and returns the stack's state. */
  async function deployWithNode(): Promise<string> {
    const stack = await createStack({
      program: LIFECYCLE_PROGRAM,
      project: "workers-yaml",
      engine: "pulumi-recent",
      env: { HCLOUD_ENDPOINT: simulator.hcloudEndpoint },
    });
    const workers = {
      serverType: "cpx32",
      location: "nbg1",
      minSize: 2,
      nodeLabels: { "node-role.kubernetes.io/worker": "true" },
      rollingUpdate: { maxSurge: "50%" },
    };
    try {
      await stack.up({ cluster: { ...simulator.cluster, name: "example" }, groups: { workers } });
      return await stack.cli(["stack", "export", "--show-secrets"]);
    } finally {
      await stack.dispose();
    }
  }

  describe("YAML, on its language host", () => {
    let host: NodeLanguageHost;
    let git: GitServer;
    before(async () => {
      host = await startNodeLanguageHost();
      git = await serveRepository(fileURLToPath((await release()).gitUrl.replace("git+", "")));
    });
    after(() => {
      host?.stop();
      git?.stop();
    });

    async function exampleWith(source: string): Promise<ExampleProject> {
      const programs = [await tool("pulumi-recent"), await tool("pulumi-language-yaml")];
      const project = new ExampleProject("yaml", simulator, programs, { ...host.env, ...git.env });
      await project.pulumi("package", "add", source);
      await project.initStack();
      return project;
    }

    /** Runs an `up`, which must keep the servers. */
    async function expectTakeOver(project: ExampleProject) {
      const ids = () => simulator.hetzner.servers().map(({ id }) => id);
      const before = ids();
      await project.pulumi("up", "--yes", "--skip-preview");
      expect(ids()).to.eql(before);
      return expectGroup(project);
    }

    it("adds the packed package's folder, previews, creates and destroys", async () => {
      const project = await exampleWith(await packedPlugin());
      expect(await project.pulumi("preview")).to.contain("create 2 servers (cpx32 in nbg1)");
      expect(simulator.hetzner.servers()).to.be.empty;

      await project.pulumi("up", "--yes", "--skip-preview");
      expect(await expectGroup(project)).to.include({ version: manifest.version });
      await expectDestroy(project);
    });

    it("moves a group to an explicit provider, and keeps its servers", async () => {
      const project = await exampleWith(await packedPlugin());
      await project.pulumi("up", "--yes", "--skip-preview");

      const file = path.join(project.folder, "Pulumi.yaml");
      const program = YAML.parse(fs.readFileSync(file, "utf8"));
      const [{ code }] = blocksOf("docs/languages.md", "yaml");
      const { nodegroups, workers } = YAML.parse(code).resources;
      const { properties } = program.resources.workers;
      program.resources = { nodegroups, workers: { ...workers, properties } };
      fs.writeFileSync(file, YAML.stringify(program));
      await project.pulumi("config", "set", "--path", "pulumi:disable-default-providers[0]", "*");

      await expectTakeOver(project);
      await expectDestroy(project);
    });

    it("adds a git URL, creates and destroys", async () => {
      const project = await exampleWith(`${git.url}/plugin`);
      await project.pulumi("up", "--yes", "--skip-preview");
      // Such a plugin's version is its commit, and not the one in package.json.
      expect((await expectGroup(project)).version).to.match(/^0\.0\.0-x[0-9a-f]{40}$/);
      await expectDestroy(project);
    });

    // The project has no node_modules and no host of dynamic providers, so the move needs neither.
    it("takes over the stack of a Node.js program, and keeps its servers", async () => {
      const project = await exampleWith(await packedPlugin());
      const state = path.join(project.folder, "state.json");
      fs.writeFileSync(state, await deployWithNode());
      await project.pulumi("stack", "import", "--file", state);

      await expectTakeOver(project);
      await expectDestroy(project);
    });
  });

  describe("Go, through its Automation API", () => {
    it("compiles with the generated SDK, creates and destroys", async () => {
      const plugin = await packedPlugin();
      const project = new ExampleProject("go", simulator, [await tool("pulumi-recent")]);
      const inProject = (file: string) => path.join(project.folder, file);
      const env = { ...ownEnv(), CGO_ENABLED: "0", GOWORK: "off" };
      const go = (...args: string[]) => run("go", args, project.folder, env);

      // What `pulumi package add` does, where it has Go's language host.
      const sdks = scratchFolder("sdks");
      await writeSdks(sdks, path.join(plugin, "../schema.json"));
      const sdk = (await run("go", ["list", "-m"], path.join(sdks, "go"), env)).trim();
      await go("mod", "edit", `-require=${sdk}@v0.0.0`, `-replace=${sdk}=${sdks}/go`);
      fs.appendFileSync(inProject("Pulumi.yaml"), `packages:\n  hcloud-nodegroup: ${plugin}\n`);

      // With the engine's versions and flags, Go has compiled nearly all of it already.
      await go("get", `github.com/pulumi/pulumi/pkg/v3@v${PULUMI_VERSION}`);
      fs.copyFileSync(path.join(__dirname, "automation_test.go"), inProject("automation_test.go"));
      await go("test", "-c", "-o=up", "-mod=mod", "-vet=off", "-gcflags=all=-dwarf=false");

      await project.initStack();
      await project.run(inProject("up"));
      expect(await expectGroup(project)).to.include({ version: manifest.version });
      await expectDestroy(project);
    });
  });
});
