import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { devTool, manifest, ownEnv, run, scratchFolder } from "./release";

export interface Setup {
  readonly manager: "npm" | "pnpm";
  readonly main: "main.cjs" | "main.mjs";
  readonly node: string;
  readonly pulumi: string;
}

export interface Cloud {
  /** What the command prints: where the simulator is, and a Pulumi backend. */
  readonly env: Record<string, string>;
  servers(): Promise<{ id: number; type: string }[]>;
  stop(): Promise<void>;
}

/** A project outside the checkout, with the files of project/. */
export class UserProject {
  readonly folder = scratchFolder("project");
  private readonly home = scratchFolder("home");

  constructor(private readonly setup: Setup) {
    fs.cpSync(path.join(__dirname, "project"), this.folder, { recursive: true });
    this.write("package.json", JSON.stringify({ name: "user", private: true }));
  }

  write(file: string, text: string): void {
    fs.writeFileSync(path.join(this.folder, file), text);
  }

  /** Scripts run only for a git URL, which is built as it is installed. */
  async install(...specs: string[]): Promise<this> {
    const { manager, node } = this.setup;
    const flags = specs.some((spec) => spec.startsWith("git+")) ? [] : ["--ignore-scripts"];
    const env = {
      ...ownEnv(),
      PATH: [path.dirname(node), process.env.PATH].join(path.delimiter),
      PULUMI_HOME: this.home,
      npm_config_audit: "false",
      npm_config_prefer_offline: String(!specs.some((spec) => spec.endsWith("@latest"))),
    };
    const executable = manager === "pnpm" ? devTool("pnpm") : "npm";
    await run(executable, ["add", ...flags, ...specs], this.folder, env);
    return this;
  }

  version(name: string): string {
    const file = path.join(this.folder, "node_modules", name, "package.json");
    return JSON.parse(fs.readFileSync(file, "utf8")).version;
  }

  /** Runs Node.js here, with none of this machine's settings. */
  node(args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
    return run(this.setup.node, args, this.folder, { ...this.env, ...env });
  }

  command(...args: string[]): Promise<string> {
    return run(this.bin, args, this.folder, this.env);
  }

  async up(cloud: Cloud, serverType: string, workspace: object = {}): Promise<void> {
    const env = { ...cloud.env, WORKSPACE: JSON.stringify(workspace) };
    await this.node([this.setup.main, "up", serverType], env);
  }

  async destroy(cloud: Cloud): Promise<void> {
    await this.node([this.setup.main, "destroy"], cloud.env);
  }

  /** Starts the installed package's simulator through its command. */
  async simulate(): Promise<Cloud> {
    const child = spawn(this.bin, ["simulate"], { cwd: this.folder, env: this.env });
    const closed = once(child, "close");
    const stop = async () => void (child.kill(), await closed);
    let log = "";
    child.stderr.on("data", (text) => (log += text));

    const env: Record<string, string> = {};
    for await (const line of readline.createInterface(child.stdout)) {
      const [, name, value] = /^export (\w+)='?(.*?)'?$/.exec(line) ?? [];
      if (name) env[name] = value;
      if (SETTINGS.every((each) => each in env)) return { env, servers: () => servers(env), stop };
    }
    throw new Error(`the simulator ended early:\n${log}`);
  }

  private get bin(): string {
    return path.join(this.folder, "node_modules/.bin", Object.keys(manifest.bin)[0]);
  }

  private get env(): NodeJS.ProcessEnv {
    const { node, pulumi } = this.setup;
    // An engine that came without the host of dynamic providers finds it in the SDK.
    const sdk = path.join(this.folder, "node_modules/@pulumi/pulumi");
    return {
      PATH: [path.dirname(node), path.dirname(pulumi), sdk, process.env.PATH].join(path.delimiter),
      HOME: this.home,
      TMPDIR: this.home,
      PULUMI_HOME: this.home, // Pulumi asks the system for the home, not HOME.
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
      HCLOUD_ENDPOINT: "http://127.0.0.1:0/v1",
    };
  }
}

const SETTINGS = [
  "HCLOUD_ENDPOINT",
  "HCLOUD_TOKEN",
  "KUBECONFIG",
  "K3S_URL",
  "K3S_TOKEN",
  "PULUMI_BACKEND_URL",
  "PULUMI_CONFIG_PASSPHRASE",
];

async function servers(env: Cloud["env"]): ReturnType<Cloud["servers"]> {
  const headers = { authorization: `Bearer ${env.HCLOUD_TOKEN}`, connection: "close" };
  const body: any = await (await fetch(`${env.HCLOUD_ENDPOINT}/servers`, { headers })).json();
  return body.servers.map((server: any) => ({ id: server.id, type: server.server_type.name }));
}
