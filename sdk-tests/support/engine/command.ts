import { fork } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { killTree } from "./processTree.cjs";

export interface Command {
  pulumi: string;
  args: string[];
  /** Holds `Pulumi.yaml`. */
  projectFolder: string;
  program?: { path: string; args?: unknown };
}

export interface CommandOptions {
  node: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  onOutput?: (text: string) => void;
  kill?: AbortSignal;
  interrupt?: AbortSignal;
}

export interface CommandResult {
  status: "succeeded" | "failed" | "killed";
  stdout: string;
  /** Stdout and stderr, in the order of their arrival. */
  log: string;
}

/** Runs one Pulumi command under `host.cjs`. Nothing that it starts outlives this process. */
export async function runCommand(command: Command, options: CommandOptions) {
  const { node, cwd, env, onOutput, kill, interrupt } = options;
  const host = fork(path.join(__dirname, "host.cjs"), {
    execPath: node,
    execArgv: [],
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  host.send(command);
  interrupt?.addEventListener("abort", () => host.connected && host.send("interrupt"));

  const result: CommandResult = { status: "failed", stdout: "", log: "" };
  host.stdout?.on("data", (text: string) => (result.stdout += text));
  for (const stream of [host.stdout, host.stderr]) {
    stream?.setEncoding("utf8").on("data", (text: string) => {
      result.log += text;
      onOutput?.(text);
    });
  }

  function killAll() {
    if (host.pid === undefined || host.exitCode !== null || host.signalCode !== null) return;
    result.status = "killed";
    killTree(host.pid);
  }
  if (kill?.aborted) killAll();
  kill?.addEventListener("abort", killAll);
  const [code] = await once(host, "close");
  kill?.removeEventListener("abort", killAll);

  if (code === 0) result.status = "succeeded";
  return result;
}
