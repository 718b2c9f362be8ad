import * as pulumi from "@pulumi/pulumi";
import { ClusterAutoscaler, NodeGroup } from "pulumi-hcloud-nodegroup";
import { remoteAutoscaler, remoteNodeGroup, RemoteProvider } from "../../support/remote";
import lifecycle from "./lifecycle";

/** An `hcloud.Provider`, without the time that its SDK takes to load. */
class HcloudProvider extends pulumi.ProviderResource {
  constructor({ token, endpoint }: any) {
    super("hcloud", "project", { token: pulumi.secret(token), endpoint });
  }
}

/**
 * The lifecycle program, on either host. `scaled` names the groups of a shared autoscaler, `hcloud`
 * has a provider's args, `provider` names an explicit one of the plugin, and `options` has more
 * options for each group, by its name. One with `replaceWith` follows a resource called `trigger`.
 */
export default function program({ host, scaled, hcloud, provider, options = {}, ...args }: any) {
  const isRemote = host === "plugin";
  const providers: pulumi.ProviderResource[] = [];
  if (hcloud) providers.push(new HcloudProvider(hcloud));
  if (provider) providers.push(new RemoteProvider(provider));
  const made: Record<string, NodeGroup> = {};
  const follows = Object.values<any>(options).some(({ replaceWith }) => replaceWith);
  const trigger = follows && new RemoteProvider("trigger");

  const outputs = lifecycle(args, (name, groupArgs, given) => {
    const { deletedWith, replaceWith, transformed, ...more } = options[name] ?? {};
    const all = { ...given, ...more, providers, deletedWith: made[deletedWith] };
    if (transformed) all.transforms = [({ props, opts }: any) => ({ props, opts })];
    // No child inherits this option, so it takes a transform to give it to them.
    if (replaceWith) {
      all.transforms = [
        ({ props, opts }: any) => ({ props, opts: { ...opts, replaceWith: [trigger] } }),
      ];
    }
    made[name] = isRemote
      ? remoteNodeGroup(name, groupArgs, all)
      : new NodeGroup(name, groupArgs, all);
    return made[name];
  });

  if (scaled) {
    const shared = { cluster: args.cluster, nodeGroups: scaled.map((name: string) => made[name]) };
    if (isRemote) remoteAutoscaler("shared", shared, { providers });
    else new ClusterAutoscaler("shared", shared);
  }
  return outputs;
}
