#!/usr/bin/env node
import { Command } from "commander";

const program = new Command("hcloud-nodegroup");
program
  .command("simulate")
  .description("Start a simulated Hetzner Cloud and cluster, to try the package with no account")
  .action(async () => {
    const { simulate } = await import("./simulate.js");
    const stop = new AbortController();
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort());
    await simulate({
      print: (text) => process.stdout.write(`${text}\n`),
      note: (text) => process.stderr.write(`${text}\n`),
      signal: stop.signal,
    });
  });
void program.parseAsync();
