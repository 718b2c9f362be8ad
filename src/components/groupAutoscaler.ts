import * as pulumi from "@pulumi/pulumi";
import { AUTOSCALER_TYPE } from "../model/resourceTypes";
import {
  checkAutoscalerArgs,
  createAutoscalerResources,
  type AutoscalerArgs,
} from "./autoscalerResources";
import type { GroupArgs } from "./groupDeclaration";

/**
 * To the engine this is a `ClusterAutoscaler`. That class names `NodeGroup` in its args, so a group
 * cannot import it without a cycle.
 */
class GroupAutoscaler extends pulumi.ComponentResource {
  constructor(name: string, args: AutoscalerArgs, parent: pulumi.Resource) {
    const sources = checkAutoscalerArgs({ type: AUTOSCALER_TYPE, name, parent }, args);
    super(AUTOSCALER_TYPE, name, {}, { parent });
    createAutoscalerResources(this, name, args, sources);
    this.registerOutputs({});
  }
}

/** Creates the autoscaler that a group's `autoscaler` arg asks for, if it asks for one. */
export function createGroupAutoscaler(
  name: string,
  { autoscaler, cluster }: GroupArgs,
  group: pulumi.Resource,
): void {
  if (!autoscaler) return;
  const options = autoscaler === true ? {} : autoscaler;
  new GroupAutoscaler(name, { ...options, cluster, nodeGroups: [group] }, group);
}
