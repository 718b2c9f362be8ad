import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { HetznerCloud, serve } from "../../src/testing";
import { tool } from "../support/tools";
import { format, type Figure } from "./figure";
import { Bench, furnish, hetznerDurations } from "./world";

const SERVERS = 100;

/** Hetzner's own command creates and deletes the same servers, in real time. */
export async function hcloudCli(): Promise<Figure[]> {
  const bench = new Bench(1);
  const ours = {
    create: await bench.requestsOf(() => bench.stack.up({ size: SERVERS })),
    delete: await bench.requestsOf(() => bench.stack.destroy()),
  };
  const theirs = await runCli(bench);
  return (["create", "delete"] as const).map((verb) => {
    const polls = theirs[verb].filter(({ route }) => route.startsWith("GET /actions")).length;
    const [all, own] = [theirs[verb].length, ours[verb].length];
    return {
      what: `hcloud CLI, ${verb} ${SERVERS}: requests`,
      figure: `${format(all)}, ${format(polls)} of them polls (ours: ${format(own)})`,
    };
  });
}

async function runCli({ timing }: Bench) {
  const executable = await tool("hcloud");
  // With the real limit the command would be refused before it is done.
  const hetzner = new HetznerCloud({ durations: hetznerDurations(timing), rateLimit: 1e6 });
  const { network, sshKeys } = furnish({ hetzner });
  const listener = await serve(hetzner.transport);
  const home = mkdtempSync(path.join(tmpdir(), "bench-hcloud-"));
  // The environment is bare, so that no token, context or proxy of this machine is used.
  const env = { HOME: home, HCLOUD_TOKEN: hetzner.token, HCLOUD_ENDPOINT: listener.url };

  const forAll = async (args: (name: string) => string[]) => {
    const before = hetzner.requests.length;
    const run = (_: unknown, n: number) =>
      promisify(execFile)(executable, ["server", ...args(`worker-${n}`)], { env });
    await Promise.all(Array.from({ length: SERVERS }, run));
    return hetzner.requests.slice(before);
  };
  try {
    return {
      create: await forAll((name) => [
        ...["create", "--name", name, "--type", "cpx32", "--image", "ubuntu-24.04"],
        ...["--location", "nbg1", "--network", network, "--ssh-key", sshKeys[0]],
      ]),
      delete: await forAll((name) => ["delete", name]),
    };
  } finally {
    hetzner.close();
    await listener.close();
    rmSync(home, { recursive: true });
  }
}
