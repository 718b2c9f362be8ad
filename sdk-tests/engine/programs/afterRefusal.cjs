// Two previews in one process, and how each ends. The first has a group whose parent never registers.
const pulumi = require("@pulumi/pulumi");
const { LocalWorkspace } = require("@pulumi/pulumi/automation");
const { NodeGroup } = require("pulumi-hcloud-nodegroup");

async function refused() {
  /** @type {pulumi.dynamic.ResourceProvider} */
  const provider = {
    check: async () => ({ failures: [{ property: "", reason: "no" }] }),
    create: async () => ({ id: "never" }),
  };
  class Failing extends pulumi.dynamic.Resource {}
  const parent = new Failing(provider, "parent", {});
  new NodeGroup("workers", /** @type {never} */ ({}), { parent });
}

async function main() {
  for (const program of [refused, async () => undefined]) {
    const args = { projectName: "inline", stackName: "dev", program };
    const stack = await LocalWorkspace.createOrSelectStack(args);
    const ending = stack.preview().then(
      () => "succeeded",
      () => "failed",
    );
    console.log(await ending);
  }
}

void main();
