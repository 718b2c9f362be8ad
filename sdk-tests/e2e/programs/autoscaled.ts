import { ClusterAutoscaler, NodeGroup } from "pulumi-hcloud-nodegroup";

/** Makes `groups`, and with `shared` one autoscaler for those of them that have a `maxSize`. */
export default function program({ cluster, groups, shared }: any) {
  const made = Object.entries<any>(groups).map(([name, args]) => {
    const group = new NodeGroup(name, { ...args, cluster: { ...cluster, ...args.cluster } });
    return { name, group, scaled: args.maxSize !== undefined };
  });
  const nodeGroups = made.filter(({ scaled }) => scaled).map(({ group }) => group);
  if (shared) new ClusterAutoscaler("shared", { cluster, nodeGroups, ...shared });
  return Object.fromEntries(made.map(({ name, group }) => [name, group.groupId]));
}
