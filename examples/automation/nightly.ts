// Renews at most two expired nodes each time that it runs. See README.md beside it.

import { readFileSync } from "node:fs";
import { LocalWorkspace } from "@pulumi/pulumi/automation";
import { NodeGroup, type RolloutReport } from "pulumi-hcloud-nodegroup";

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set.`);
  return value;
}

async function main(): Promise<void> {
  const cluster = {
    name: "prod",
    kubeconfig: readFileSync(setting("KUBECONFIG"), "utf8"),
    kubernetesVersion: "1.34.3",
    bootstrap: { k3s: { server: setting("K3S_URL"), token: setting("K3S_TOKEN") } },
  };

  const stack = await LocalWorkspace.createOrSelectStack({
    projectName: "nightly-renewal",
    stackName: process.argv[2] ?? "prod",
    program: async () => {
      const workers = new NodeGroup("workers", {
        cluster,
        serverType: "cpx32",
        location: "nbg1",
        size: 4,
        expireAfter: "30d",
        rollingUpdate: { maxReplacements: 2 },
      });
      return { lastRollout: workers.lastRollout };
    },
  });

  const { changeSummary, stdout } = await stack.preview({ color: "never" });
  console.error(stdout);
  // A roll is an update. Deleting a resource would drain a whole group, which is for a person.
  if (changeSummary.delete || changeSummary.replace) {
    throw new Error("The preview deletes or replaces a resource, so nothing was changed.");
  }
  if (!changeSummary.create && !changeSummary.update) {
    console.error("Nothing to do.");
    return;
  }

  const startedAt = Date.now();
  const { outputs } = await stack.up({
    color: "never",
    onOutput: (text) => process.stderr.write(text),
  });
  const lastRollout: RolloutReport = outputs.lastRollout.value;
  // A run that touches no server, as for a new kubeconfig, keeps the report of an earlier one.
  if (Date.parse(lastRollout.finishedAt) < startedAt) return;
  console.log(JSON.stringify(lastRollout, undefined, 2));
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
