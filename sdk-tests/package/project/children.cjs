// Prints what a group registers under mocks, and which providers' SDKs were loaded for it.
const pulumi = require("@pulumi/pulumi");
const { NodeGroup } = require("pulumi-hcloud-nodegroup");

const resources = [];
pulumi.runtime.setMocks({
  call: ({ inputs }) => inputs,
  newResource({ type, name, inputs }) {
    resources.push(`${type} ${name}`);
    return { id: "1", state: inputs };
  },
});
new NodeGroup("workers", JSON.parse(process.argv[2]));

process.on("exit", () => {
  const isLoaded = (name) => require.resolve(name) in require.cache;
  const loaded = ["@pulumi/hcloud", "@pulumi/kubernetes"].filter(isLoaded);
  console.log(JSON.stringify({ resources: resources.sort(), loaded }));
});
