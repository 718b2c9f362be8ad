#!/usr/bin/env node
import { homedir } from "node:os";
import { hetznerTransport } from "../clients/hetzner/transport";
import { systemClock } from "../clients/clock";
import { transportFromKubeconfig } from "../clients/kubernetes/transport";
import type { Context } from "./context";
import { run, type Commands } from "./program";
import { Terminal } from "./terminal";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Each is loaded when it is called for, so that `--help` is quick. */
const commands: Commands = {
  list: () => import("./list.js"),
  status: () => import("./status/index.js"),
  replace: () => import("./replace.js"),
  delete: () => import("./delete.js"),
  reconcile: () => import("./reconcile/index.js"),
  pause: () => import("./pause.js"),
  explain: () => import("./explain.js"),
  simulate: () => import("./simulate.js"),
};

function onInterrupt(listener: () => void): () => void {
  // npx passes on a Ctrl-C that the terminal has sent here already, so only the first one counts.
  let heard = false;
  const hear = (): void => {
    if (!heard) listener();
    heard = true;
  };
  for (const signal of SIGNALS) process.on(signal, hear);
  return () => SIGNALS.forEach((signal) => process.off(signal, hear));
}

// A reader that leaves early, as `head` does, must not stop a drain halfway.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
  });
}

const context: Context = {
  terminal: new Terminal(process, process.env),
  env: process.env,
  home: homedir(),
  clock: systemClock,
  hetzner: hetznerTransport,
  kubernetes: transportFromKubeconfig,
  onInterrupt,
};
void run(process.argv.slice(2), commands, context).then((code) => (process.exitCode = code));
