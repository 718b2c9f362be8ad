// A user's Automation API script: `node inline.cjs up|destroy <the workspace's options as JSON>`.
// After an `up` it prints the changes, and each `packageDirectory` that the state holds.
const fs = require("node:fs");
const { LocalWorkspace, Stack } = require("@pulumi/pulumi/automation");

async function program() {
  // Imported as late as it can be, when the run has already begun.
  const { NodeGroup } = require("pulumi-hcloud-nodegroup");
  const { KUBECONFIG = "", K3S_URL = "", K3S_TOKEN = "" } = process.env;
  const cluster = {
    name: "sim",
    kubeconfig: fs.readFileSync(KUBECONFIG, "utf8"),
    kubernetesVersion: "1.34.3",
    bootstrap: { k3s: { server: K3S_URL, token: K3S_TOKEN } },
  };
  new NodeGroup("workers", { cluster, serverType: "cpx22", location: "nbg1", size: 1 });
}

/** @param {object} options */
async function up(options) {
  const args = { projectName: "inline", stackName: "dev", program };
  const stack = await LocalWorkspace.createOrSelectStack(args, options);
  const { summary } = await stack.up();
  const state = JSON.stringify(await stack.exportStack());
  const saved = [...state.matchAll(/"packageDirectory":"(.*?)"/g)].map(([, path]) => path);
  const changes = Object.keys(summary.resourceChanges ?? {});
  console.log(JSON.stringify({ changes, packageDirectories: [...new Set(saved)] }));
}

/**
 * With no program, so the providers have only the state to go by.
 * @param {object} options
 */
async function destroy(options) {
  await (await Stack.select("dev", await LocalWorkspace.create(options))).destroy();
}

const [operation, options] = process.argv.slice(2);
(operation === "up" ? up : destroy)(JSON.parse(options)).catch((error) => {
  // When the engine exits in the middle of a program, the SDK swallows an unhandled rejection.
  console.error(error);
  process.exitCode = 1;
});
