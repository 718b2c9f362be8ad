import * as pulumi from "@pulumi/pulumi";
import { NodeGroup } from "pulumi-hcloud-nodegroup";

/** Stands for the control plane: its output is its input, and is unknown until it exists. */
class Echo extends pulumi.dynamic.Resource {
  declare readonly value: pulumi.Output<unknown>;

  constructor(name: string, given: unknown) {
    const provider: pulumi.dynamic.ResourceProvider = {
      create: async (inputs) => ({ id: "echo", outs: { ...inputs, value: inputs.given } }),
    };
    // Under the input's own key, a preview would know the output.
    super(provider, name, { given, value: undefined });
  }
}

/** Stands for a Deployment: it tells `url` when it is created and when it is deleted. */
class App extends pulumi.dynamic.Resource {
  constructor(url: string, nodeSelector: unknown) {
    const provider: pulumi.dynamic.ResourceProvider = {
      create: (outs) => fetch(`${outs.url}/create`).then(() => ({ id: "app", outs })),
      delete: (_id, outs) => fetch(`${outs.url}/delete`).then(() => undefined),
    };
    super(provider, "app", { url, nodeSelector });
  }
}

/** Args come as JSON, so `{ $output }`, `{ $secret }` and `{ $later }` say what is an Output. */
function toInputs(value: any, path: string): any {
  if (typeof value !== "object" || value === null) return value;
  if ("$output" in value) return pulumi.output(value.$output);
  if ("$secret" in value) return pulumi.secret(toInputs(value.$secret, path));
  if ("$later" in value) return new Echo(path, value.$later).value;
  const entries = Object.entries(value).map(([key, each]) => [
    key,
    toInputs(each, `${path}.${key}`),
  ]);
  return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
}

type MakeGroup = (name: string, args: any, options: pulumi.ComponentResourceOptions) => NodeGroup;

/** Makes `groups`, and returns the outputs of each. `formerly` is an alias, `after` a `dependsOn`. */
export default function program(
  { cluster, groups, appUrl }: any,
  makeGroup: MakeGroup = (...given) => new NodeGroup(...given),
) {
  const shared = toInputs(cluster, "cluster");
  const outputs: Record<string, object> = {};
  const made: Record<string, NodeGroup> = {};
  for (const [name, { formerly, after, ...given }] of Object.entries<any>(groups)) {
    const args = { cluster: shared, ...toInputs(given, name) };
    const aliases = formerly ? [{ name: formerly }] : [];
    const group = makeGroup(name, args, { aliases, dependsOn: after ? [made[after]] : [] });
    made[name] = group;
    const { groupId, servers, nodeSelector, serverSelector, userDataHash } = group;
    const { tolerations, autoscalerConfig, lastRollout } = group;
    outputs[name] = {
      groupId,
      servers,
      nodeSelector,
      tolerations,
      serverSelector,
      userDataHash,
      autoscalerConfig,
      lastRollout,
    };
    if (appUrl) new App(appUrl, nodeSelector);
  }
  return outputs;
}
