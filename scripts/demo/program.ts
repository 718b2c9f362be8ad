// The Pulumi program of the demo.

import { NodeGroup, type NodeGroupArgs } from "pulumi-hcloud-nodegroup";

export default function program(args: NodeGroupArgs): object {
  const { groupId, nodeSelector, autoscalerConfig } = new NodeGroup("web", args);
  return { groupId, nodeSelector, autoscalerConfig };
}
