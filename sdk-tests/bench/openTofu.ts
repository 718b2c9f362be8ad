// OpenTofu with Hetzner's own provider does the same work as the package, in real time.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { systemClock } from "../../src/clients/clock";
import { HetznerCloud, serve, type ApiCall } from "../../src/testing";
import { tool } from "../support/tools";
import { format, type Figure } from "./figure";
import { Bench, hetznerDurations, PODS_PER_NODE, timingFor, withRoundTrip } from "./world";

const SEED = 1;
const SERVERS = 100;
const OLD_IMAGE = "ubuntu-24.04";
// The provider changes a server's type in place. A new image makes both tools replace the server.
const NEW_IMAGE = "debian-13";
const PROVIDER_PATH = process.env.BENCH_HCLOUD_PROVIDER ?? "";

/** Why the row cannot run, and the way out. */
export function missingProvider(): string | undefined {
  if (fs.statSync(PROVIDER_PATH, { throwIfNoEntry: false })?.isFile()) return undefined;
  const evidence = PROVIDER_PATH ? `is ${PROVIDER_PATH}, which is not a file` : "is not set";
  return (
    `BENCH_HCLOUD_PROVIDER ${evidence}. Set it to the path of the terraform-provider-hcloud ` +
    "binary, from https://github.com/hetznercloud/terraform-provider-hcloud/releases"
  );
}

export async function openTofu(): Promise<Figure[]> {
  const theirs = await measureOpenTofu();
  const ours = await measurePackage();
  const show = (requests: ApiCall[]) =>
    `${format(requests.length)}, ${format(requests.filter(isPoll).length)} of them polls`;
  const compare = (task: string, their: ApiCall[], our: ApiCall[]): Figure => ({
    what: `OpenTofu, ${task}: requests`,
    figure: `${show(their)} (ours: ${show(our)})`,
  });
  return [
    compare(`create ${SERVERS}`, theirs.create, ours.create),
    compare("no change", theirs.unchanged, ours.unchanged),
    compare(`replace ${SERVERS}, ours with surge 10`, theirs.replace, ours.replaceByTen),
    compare(`replace ${SERVERS}, ours with surge 1`, theirs.replace, ours.replaceByOne),
    compare(`destroy ${SERVERS}`, theirs.destroy, ours.destroy),
  ];
}

/** The provider follows its servers through their actions, and the package also by listing them. */
const isPoll = ({ route }: ApiCall) => route === "GET /servers" || /^GET .*\/actions/.test(route);

/** The servers that are there after a task, by whether they were there before it. */
interface Outcome {
  readonly kept: number;
  readonly added: number;
}

const ALL_NEW: Outcome = { kept: 0, added: SERVERS };
const ALL_KEPT: Outcome = { kept: SERVERS, added: 0 };
const NONE: Outcome = { kept: 0, added: 0 };

/** Throws on another outcome, so that no figure comes from other work than its name says. */
async function requestsOf(hetzner: HetznerCloud, wanted: Outcome, task: () => Promise<unknown>) {
  const old = new Set(hetzner.servers().map(({ id }) => id));
  const before = hetzner.requests.length;
  await task();
  const kept = hetzner.servers().filter(({ id }) => old.has(id)).length;
  assert.deepEqual({ kept, added: hetzner.servers().length - kept }, wanted);
  return hetzner.requests.slice(before);
}

async function measurePackage() {
  const running = () => Bench.withGroup(SEED, SERVERS, PODS_PER_NODE);
  const up = ({ world, stack }: Bench, wanted: Outcome, args: object = {}) =>
    requestsOf(world.hetzner, wanted, () => stack.up({ size: SERVERS, ...args }));
  const replace = async (maxSurge: number) =>
    up(await running(), ALL_NEW, { image: NEW_IMAGE, rollingUpdate: { maxSurge } });
  const destroy = ({ world, stack }: Bench) =>
    requestsOf(world.hetzner, NONE, () => stack.destroy());
  return {
    create: await up(new Bench(SEED), ALL_NEW),
    unchanged: await up(await running(), ALL_KEPT),
    replaceByTen: await replace(10),
    replaceByOne: await replace(1),
    destroy: await destroy(await running()),
  };
}

async function measureOpenTofu() {
  const executable = await tool("tofu");
  // Together, its tasks need more than an hour's requests.
  const hetzner = new HetznerCloud({
    durations: hetznerDurations(timingFor(SEED)),
    rateLimit: 1e6,
  });
  const cwd = createProject(hetzner.addNetwork("prod").id, hetzner.addSshKey("ops").name);
  const listener = await serve(withRoundTrip(systemClock, hetzner.transport));
  // The environment is bare, so that no token, setting or proxy of this machine is used.
  const env = {
    HOME: cwd,
    TF_CLI_CONFIG_FILE: path.join(cwd, "tofurc"),
    HCLOUD_TOKEN: hetzner.token,
    HCLOUD_ENDPOINT: listener.url,
  };
  const tofu = (command: string, image: string, wanted: Outcome) => {
    // Each server makes its own requests, so the default of 10 at a time would only take longer.
    const flags = ["-auto-approve", "-no-color", `-parallelism=${SERVERS}`, `-var=image=${image}`];
    return requestsOf(hetzner, wanted, () =>
      promisify(execFile)(executable, [command, ...flags], { cwd, env, maxBuffer: Infinity }),
    );
  };
  try {
    return {
      create: await tofu("apply", OLD_IMAGE, ALL_NEW),
      unchanged: await tofu("apply", OLD_IMAGE, ALL_KEPT),
      replace: await tofu("apply", NEW_IMAGE, ALL_NEW),
      destroy: await tofu("destroy", NEW_IMAGE, NONE),
    };
  } finally {
    hetzner.close();
    await listener.close();
    fs.rmSync(cwd, { recursive: true });
  }
}

/** With `dev_overrides`, OpenTofu needs no `init`, and so asks no registry. */
function createProject(networkId: number, sshKey: string): string {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "bench-opentofu-"));
  fs.symlinkSync(path.resolve(PROVIDER_PATH), path.join(folder, "terraform-provider-hcloud"));
  fs.writeFileSync(
    path.join(folder, "tofurc"),
    `provider_installation {
      dev_overrides { "hetznercloud/hcloud" = ${JSON.stringify(folder)} }
    }`,
  );
  fs.writeFileSync(
    path.join(folder, "main.tf"),
    `terraform {
      required_providers {
        hcloud = { source = "hetznercloud/hcloud" }
      }
    }

    variable "image" {}

    resource "hcloud_server" "worker" {
      count       = ${SERVERS}
      name        = "worker-\${count.index}"
      server_type = "cpx32"
      image       = var.image
      location    = "nbg1"
      ssh_keys    = ["${sshKey}"]

      network {
        network_id = ${networkId}
        alias_ips  = [] # Without it, each apply attaches the network again.
      }
    }`,
  );
  return folder;
}
