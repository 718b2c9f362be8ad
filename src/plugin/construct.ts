import type * as pulumi from "@pulumi/pulumi";
import type { NodeGroupArgs } from "../components/args";
import { ClusterAutoscaler, type ClusterAutoscalerArgs } from "../components/clusterAutoscaler";
import { NodeGroup } from "../components/nodeGroup";

/** Makes one of the two components for a program in any language. */
export async function construct(
  name: string,
  type: string,
  inputs: pulumi.Inputs,
  options: pulumi.ComponentResourceOptions,
): Promise<pulumi.provider.ConstructResult> {
  switch (type) {
    case "hcloud-nodegroup:index:NodeGroup": {
      const group = new NodeGroup(name, inputs as NodeGroupArgs, options);
      const outputs = Object.entries(group).filter(([key]) => !/^(__|urn$)/.test(key));
      return { urn: group.urn, state: Object.fromEntries(outputs) };
    }
    case "hcloud-nodegroup:index:ClusterAutoscaler": {
      const { urn } = new ClusterAutoscaler(name, inputs as ClusterAutoscalerArgs, options);
      return { urn, state: {} };
    }
    default:
      throw new Error(`the hcloud-nodegroup plugin has no component ${type}`);
  }
}
