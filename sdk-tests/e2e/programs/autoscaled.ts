import { ClusterAutoscaler, NodeGroup } from "pulumi-hcloud-nodegroup";
import { remoteAutoscaler, remoteNodeGroup } from "../../support/remote";

/** Makes `groups`, and with `shared` one autoscaler for those of them that have a `maxSize`. */
export default function program({ cluster, groups, shared, host }: any) {
  const isRemote = host === "plugin";
  const made = Object.entries<any>(groups).map(([name, args]) => {
    const all = { ...args, cluster: { ...cluster, ...args.cluster } };
    const group = isRemote ? remoteNodeGroup(name, all) : new NodeGroup(name, all);
    return { name, group, scaled: args.maxSize !== undefined };
  });
  const nodeGroups = made.filter(({ scaled }) => scaled).map(({ group }) => group);
  if (shared && isRemote) remoteAutoscaler("shared", { cluster, nodeGroups, ...shared });
  else if (shared) new ClusterAutoscaler("shared", { cluster, nodeGroups, ...shared });
  return Object.fromEntries(made.map(({ name, group }) => [name, group.groupId]));
}
