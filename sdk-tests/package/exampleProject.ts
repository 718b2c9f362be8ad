import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import type { RunningSimulator } from "../../src/testing";
import type { SavedResource } from "../support/engine";
import { REPOSITORY } from "../support/engine/workspace";
import { tool } from "../support/tools";
import { manifest, release, run, scratchFolder } from "./release";
import { UserProject } from "./userProject";

let installed: Promise<string> | undefined;

/** The plugin's folder in the packed package, which npm has installed outside the checkout. */
export function packedPlugin(): Promise<string> {
  return (installed ??= installPackedPlugin());
}

async function installPackedPlugin(): Promise<string> {
  const setup = { node: process.execPath, pulumi: await tool("pulumi-recent") };
  const project = new UserProject({ ...setup, manager: "npm", main: "main.cjs" });
  const sdk = `@pulumi/pulumi@${manifest.devDependencies["@pulumi/pulumi"]}`;
  await project.install((await release()).tarball, sdk);
  return path.join(project.folder, "node_modules", manifest.name, "plugin");
}

/** A copy of an example outside the checkout, with a backend and a Pulumi home of its own. */
export class ExampleProject {
  readonly folder = scratchFolder("example");
  readonly env: NodeJS.ProcessEnv;

  /** `programs` are put on `PATH`, and one of them is `pulumi`. */
  constructor(
    example: string,
    private readonly simulator: RunningSimulator,
    programs: string[],
    env: NodeJS.ProcessEnv = {},
  ) {
    fs.cpSync(path.join(REPOSITORY, "examples", example), this.folder, { recursive: true });
    const folders = [...programs, process.execPath].map((program) => path.dirname(program));
    const home = scratchFolder("home");
    this.env = {
      PATH: [...folders, process.env.PATH].join(path.delimiter),
      HOME: home,
      TMPDIR: home,
      PULUMI_HOME: path.join(home, ".pulumi"), // Pulumi asks the system for the home, not HOME.
      PULUMI_BACKEND_URL: pathToFileURL(scratchFolder("backend")).href,
      PULUMI_CONFIG_PASSPHRASE: "test",
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
      HCLOUD_ENDPOINT: simulator.hcloudEndpoint,
      ...env,
    };
  }

  /** The stack's secret settings. */
  get secrets(): Record<string, string> {
    const { hcloudToken, kubeconfig, cluster } = this.simulator;
    return { "hcloud:token": hcloudToken, kubeconfig, token: cluster.bootstrap.k3s.token };
  }

  /** Makes the stack `dev`, with the settings that the example's README asks for. */
  async initStack(): Promise<void> {
    const { server } = this.simulator.cluster.bootstrap.k3s;
    const secrets = Object.entries(this.secrets).map(([key, value]) => `--secret=${key}=${value}`);
    await this.pulumi("stack", "init", "dev");
    await this.pulumi("config", "set-all", `--plaintext=server=${server}`, ...secrets);
  }

  run(program: string, ...args: string[]): Promise<string> {
    return run(program, args, this.folder, this.env);
  }

  pulumi(...args: string[]): Promise<string> {
    return this.run("pulumi", "--non-interactive", "--color=never", ...args);
  }

  /** The saved resources, with their secrets encrypted. */
  async resources(): Promise<(SavedResource & { provider?: string })[]> {
    return JSON.parse(await this.pulumi("stack", "export")).deployment.resources;
  }
}
