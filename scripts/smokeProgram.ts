// The Pulumi program of `npm run smoke`.

import { NodeGroup, type NodeGroupArgs } from "pulumi-hcloud-nodegroup";

export default function program(args: NodeGroupArgs): object {
  return { servers: new NodeGroup("smoke", args).servers };
}
