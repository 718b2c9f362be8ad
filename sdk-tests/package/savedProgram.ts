import { NodeGroup, type NodeGroupArgs } from "pulumi-hcloud-nodegroup";

export default function (groups: Record<string, NodeGroupArgs>) {
  for (const [name, args] of Object.entries(groups)) new NodeGroup(name, args);
}
