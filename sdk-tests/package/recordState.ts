// Saves a stack made by today's code as states/<version>.json. Run it once for each release.

import fs from "node:fs";
import path from "node:path";
import { format } from "prettier";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createStack } from "../support/engine";
import { manifest } from "./release";
import { furnish, PROGRAM, save, STATES } from "./savedState";

function groups({ cluster }: RunningSimulator, serverType: string) {
  return {
    workers: {
      cluster: { ...cluster, network: "private", sshKeys: ["admin"], nodeLabels: { team: "web" } },
      serverType,
      location: "nbg1",
      fallbacks: [{ location: "fsn1" }],
      minSize: 2,
      maxSize: 5,
      nodeLabels: { "node-role.kubernetes.io/worker": "true" },
      taints: ["class=limited:NoSchedule", "class=limited:NoExecute"],
      serverLabels: { owner: "platform" },
      kubeletArgs: { "max-pods": 200 },
      cloudInit: { packages: ["nfs-common"] },
      rollingUpdate: { maxSurge: "50%", drainTimeout: "5m" },
    },
    batch: {
      cluster: { ...cluster, hcloudToken: undefined, publicIpv6: false },
      requirements: [{ key: "cpu", operator: "Gt", values: [4] }],
      location: "fsn1",
    },
  };
}

async function main(): Promise<void> {
  const file = path.join(STATES, `${manifest.version}.json`);
  if (fs.existsSync(file)) {
    throw new Error(`${file} exists. Users have stacks like it, so raise the version instead.`);
  }

  const simulator = await startSimulator();
  const stack = await createStack({ program: PROGRAM, env: simulator.env });
  try {
    furnish(simulator);
    // Rolled once, so that it holds what a roll leaves behind.
    await stack.up(groups(simulator, "cpx22"));
    const args = groups(simulator, "cpx32");
    await stack.up(args);
    const text = await save(simulator, stack, args);
    fs.writeFileSync(file, await format(text, { ...manifest.prettier, parser: "json" }));
    console.log(`Wrote ${path.relative(".", file)}`);
  } finally {
    await Promise.all([stack.dispose(), simulator.stop()]);
  }
}

void main();
