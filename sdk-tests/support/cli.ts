// Runs the command in this process, against a world on a virtual clock.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Readable } from "node:stream";
import type { Context } from "../../src/cli/context";
import * as deleteCommand from "../../src/cli/delete";
import * as explain from "../../src/cli/explain";
import * as list from "../../src/cli/list";
import * as pause from "../../src/cli/pause";
import { run } from "../../src/cli/program";
import * as reconcile from "../../src/cli/reconcile";
import * as replace from "../../src/cli/replace";
import * as simulate from "../../src/cli/simulate";
import * as status from "../../src/cli/status";
import { Terminal } from "../../src/cli/terminal";
import type { World } from "./virtualStack";

const commands = {
  list: async () => list,
  status: async () => status,
  replace: async () => replace,
  delete: async () => deleteCommand,
  reconcile: async () => reconcile,
  pause: async () => pause,
  explain: async () => explain,
  simulate: async () => simulate,
};

export interface CliOptions {
  readonly env?: Record<string, string | undefined>;
  readonly stdin?: string | Buffer;
  /** By how many milliseconds the machine's clock is ahead of the world's. */
  readonly clockSkew?: number;
  /** Whether the three streams are a terminal. */
  readonly tty?: boolean;
  /** Files in the home folder. `~/` in an argument leads there. */
  readonly files?: Record<string, string | Buffer>;
  /** Called before each request to either API, with a function that presses Ctrl-C. */
  readonly onRequest?: (request: { method: string; path: string }, interrupt: () => void) => void;
}

export async function cli(world: World, args: string[], options: CliOptions = {}) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "cli-"));
  const files = { ".kube/config": world.clusterArgs.kubeconfig, ...options.files };
  fs.mkdirSync(path.join(home, ".kube"));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(home, name), text);

  const said = { stdout: "", stderr: "" };
  const isTTY = options.tty;
  const output = (name: keyof typeof said) => ({
    isTTY,
    write: (text: string) => (said[name] += text),
  });
  const stdin = Object.assign(Readable.from([Buffer.from(options.stdin ?? "")]), { isTTY });
  const env = { HCLOUD_TOKEN: world.hetzner.token, ...options.env };
  let listener: (() => void) | undefined;
  const interrupt = () => listener?.();
  let connect!: () => void;
  const connected = new Promise<void>((resolve) => (connect = resolve));
  const context: Context = {
    terminal: new Terminal({ stdin, stdout: output("stdout"), stderr: output("stderr") }, env),
    env,
    home,
    clock: {
      now: () => world.clock.now() + (options.clockSkew ?? 0),
      after: (ms, callback) => world.clock.after(ms, callback),
    },
    hetzner: () => (request) => {
      options.onRequest?.(request, interrupt);
      return world.hetzner.transport(request);
    },
    kubernetes: async (kubeconfig) => {
      connect();
      const authorization = `Bearer ${JSON.parse(kubeconfig).users[0].user.token}`;
      return (request) => {
        options.onRequest?.(request, interrupt);
        const headers = { ...request.headers, authorization };
        return world.kubernetes.transport({ ...request, headers });
      };
    },
    onInterrupt: (added) => {
      listener = added;
      return () => (listener = undefined);
    },
  };

  try {
    const expanded = args.map((arg) => arg.replace(/^~\//, `${home}/`));
    const running = run(expanded, commands, context);
    // Files are read in real time, and all of them before the cluster is asked.
    await Promise.race([running, connected]);
    return { code: await world.clock.run(running), ...said };
  } finally {
    fs.rmSync(home, { recursive: true });
  }
}
