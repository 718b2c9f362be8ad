import fs from "node:fs";
import path from "node:path";
import { runCommand, type CommandResult } from "./engine/command";
import { followEvents, type Listeners, type Report } from "./engine/events";
import { createWorkspace, REPOSITORY, type Workspace } from "./engine/workspace";
import { tool } from "./tools";

export type { Message, Step } from "./engine/events";

export interface StackOptions {
  /**
   * The path of a TypeScript or JavaScript module, absolute or from the repository's root. Either
   * its default export is a function from `args` to the outputs, or its exports are the outputs.
   * It gets "pulumi-hcloud-nodegroup" from `dist/`, so build first.
   */
  program: string;
  /** Added to an environment that has none of this machine's settings. */
  env?: NodeJS.ProcessEnv;
  /** Default: `TEST_ENGINE` in the environment, else "pulumi". */
  engine?: "pulumi" | "pulumi-recent";
  /** Whether the program needs the Kubernetes provider plugin. */
  kubernetes?: boolean;
  /** Whether it needs this package's own plugin, which then comes from `dist/`. */
  plugin?: boolean;
  /** The Node.js that runs the program and its dynamic providers. Default: this one. */
  node?: string;
  /** The program's working directory, where `@pulumi/pulumi` is found. Default: the repository. */
  cwd?: string;
  /**
   * The path of a `pulumi-language-nodejs` that fits the engine. With it, `program` is the
   * project's `main`, runs as under a plain `pulumi up`, and gets no args. Default: it runs inline.
   */
  languageHost?: string;
  project?: string;
  stack?: string;
}

export interface RunOptions extends Listeners {
  /** In place of the stack's program, for this operation. */
  program?: string;
  env?: NodeJS.ProcessEnv;
  /** More arguments for the CLI, such as `--diff` or `--refresh`. */
  flags?: string[];
  /** Resolve when the operation fails, and reject when it succeeds. */
  expectFailure?: boolean;
  /**
   * Aborting it SIGKILLs the engine, the program and the providers before `abort()` returns. The
   * lock and the pending operations are then cleared, as a user would, and the operation resolves.
   */
  kill?: AbortSignal;
  /** Aborting it is a first Ctrl-C. It reaches the engine alone, since plugins have their own group. */
  interrupt?: AbortSignal;
  onOutput?: (text: string) => void;
}

export interface RunResult extends Report {
  status: CommandResult["status"];
  /** The stack's outputs as they are saved afterwards, with secrets revealed. */
  outputs: Record<string, any>;
  /** All that the engine, the program and the providers printed. */
  log: string;
}

export interface Deployment {
  resources: SavedResource[];
  pending_operations?: unknown[];
}

export interface SavedResource {
  urn: string;
  type: string;
  id?: string;
  inputs?: Record<string, any>;
  outputs?: Record<string, any>;
}

/** The key that marks a secret in saved state. */
const SECRET_SIGNATURE = "4dabf18193072939515e22adb298388d";

export function defaultEngine(): "pulumi" | "pulumi-recent" {
  return process.env.TEST_ENGINE === "pulumi-recent" ? "pulumi-recent" : "pulumi";
}

/** A new stack on the real Pulumi engine, with a temporary backend. End with `dispose()`. */
export async function createStack(options: StackOptions): Promise<TestStack> {
  const { project = "test", stack = "dev", cwd = REPOSITORY, node = process.execPath } = options;
  const pulumi = await tool(options.engine ?? defaultEngine());
  const plugins: Record<string, string> = {};
  if (options.kubernetes) plugins.kubernetes = await tool("pulumi-resource-kubernetes");

  const { languageHost } = options;
  const main = languageHost ? path.resolve(REPOSITORY, options.program) : cwd;
  const workspace = createWorkspace({
    project,
    cwd,
    main,
    node,
    plugins,
    languageHost,
    ownPlugin: options.plugin,
  });
  const created = new TestStack({ ...options, project, stack, cwd, node, pulumi }, workspace);
  try {
    await created.cli(["stack", "init", stack]);
  } catch (error) {
    await created.dispose();
    throw error;
  }
  return created;
}

type Settings = StackOptions & Record<"project" | "stack" | "cwd" | "node" | "pulumi", string>;

export class TestStack {
  /** The logs of all operations so far, with every live status line. */
  transcript = "";

  private readonly disposed = new AbortController();
  private readonly running = new Set<Promise<unknown>>();
  private operations = 0;

  constructor(
    private readonly settings: Settings,
    private readonly workspace: Workspace,
  ) {}

  /** `args` reach the program as JSON. */
  up(args?: unknown, options: RunOptions = {}): Promise<RunResult> {
    return this.operate(["up", "--yes", "--skip-preview"], options, { args });
  }

  preview(args?: unknown, options: RunOptions = {}): Promise<RunResult> {
    return this.operate(["preview"], options, { args });
  }

  refresh(options: RunOptions = {}): Promise<RunResult> {
    return this.operate(["refresh", "--yes", "--skip-preview"], options);
  }

  destroy(options: RunOptions = {}): Promise<RunResult> {
    return this.operate(["destroy", "--yes", "--skip-preview"], options);
  }

  async setConfig(key: string, value: string, { secret = false } = {}): Promise<void> {
    await this.cli(["config", "set", secret ? "--secret" : "--plaintext", "--", key, value]);
  }

  /** The saved state, with secrets revealed. */
  async exportState(): Promise<Deployment> {
    const { deployment } = JSON.parse(await this.cli(["stack", "export", "--show-secrets"]));
    return { resources: [], ...deployment };
  }

  /** The text of the state file. */
  rawState(): string {
    const { project, stack } = this.settings;
    return fs.readFileSync(this.file(`backend/.pulumi/stacks/${project}/${stack}.json`), "utf8");
  }

  /** Any other Pulumi command. Returns its stdout, and rejects when it fails. */
  async cli(args: string[]): Promise<string> {
    const { status, stdout, log } = await this.run(args);
    if (status !== "succeeded") throw new Error(`pulumi ${args[0]} ${status}:\n${log}`);
    return stdout;
  }

  /** Kills what still runs and removes the backend. It destroys no resources. */
  async dispose(): Promise<void> {
    this.disposed.abort();
    await Promise.allSettled(this.running);
    fs.rmSync(this.workspace.folder, { recursive: true, force: true });
  }

  private async operate(args: string[], options: RunOptions, input?: { args: unknown }) {
    const eventLog = this.file(`events-${++this.operations}.json`);
    const flags = ["--color=never", `--event-log=${eventLog}`, ...(options.flags ?? [])];
    const finishReport = followEvents(eventLog, options);
    const { status, log } = await this.run([...args, ...flags], options, input);
    const report = finishReport();
    this.transcript += [log, ...report.messages.map(({ text }) => text), ""].join("\n");

    const expected = options.kill ? "killed" : options.expectFailure ? "failed" : "succeeded";
    if (status !== expected) {
      throw new Error(`pulumi ${args[0]}: ${status}, but expected: ${expected}\n${log}`);
    }
    if (status === "killed") await this.recover();
    return { status, log, outputs: await this.outputs(), ...report };
  }

  private run(args: string[], options: RunOptions = {}, input?: { args: unknown }) {
    const { pulumi, node, cwd, languageHost } = this.settings;
    const programPath = path.resolve(REPOSITORY, options.program ?? this.settings.program);
    const run = runCommand(
      {
        pulumi,
        args: ["--non-interactive", ...args],
        projectFolder: this.workspace.folder,
        program: input && !languageHost ? { path: programPath, args: input.args } : undefined,
      },
      {
        node,
        cwd,
        env: { ...this.workspace.env, ...this.settings.env, ...options.env },
        onOutput: options.onOutput,
        interrupt: options.interrupt,
        kill: AbortSignal.any([this.disposed.signal, ...(options.kill ? [options.kill] : [])]),
      },
    );
    this.running.add(run);
    return run.finally(() => this.running.delete(run));
  }

  private async recover(): Promise<void> {
    await this.cli(["cancel", "--yes"]);
    const state = JSON.parse(await this.cli(["stack", "export"]));
    if (!state.deployment.pending_operations) return;
    delete state.deployment.pending_operations;
    fs.writeFileSync(this.file("recovered.json"), JSON.stringify(state));
    await this.cli(["stack", "import", "--file", this.file("recovered.json")]);
  }

  /** Read from the state file, which saves a command, unless there are secrets to decrypt. */
  private async outputs(): Promise<Record<string, any>> {
    const saved: SavedResource[] = JSON.parse(this.rawState()).checkpoint.latest?.resources ?? [];
    const outputs = saved.find(({ type }) => type === "pulumi:pulumi:Stack")?.outputs ?? {};
    if (!JSON.stringify(outputs).includes(SECRET_SIGNATURE)) return outputs;
    return JSON.parse(await this.cli(["stack", "output", "--json", "--show-secrets"]));
  }

  private file(name: string): string {
    return path.join(this.workspace.folder, name);
  }
}
