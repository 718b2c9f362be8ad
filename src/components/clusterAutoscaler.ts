import * as pulumi from "@pulumi/pulumi";
import { AUTOSCALER_TYPE } from "../model/resourceTypes";
import { limitInputs, throwIfOversized } from "./argLimits";
import type { ClusterArgs, ClusterAutoscalerOptions } from "./args";
import { checkAutoscalerArgs, createAutoscalerResources, subject } from "./autoscalerResources";
import type { NodeGroup } from "./nodeGroup";

/** The cluster, its groups, and the options that `autoscaler` takes too. */
export interface ClusterAutoscalerArgs extends ClusterAutoscalerOptions {
  /**
   * The cluster that it runs in: the one that its groups were given.
   *
   * @replaces no
   */
  readonly cluster: ClusterArgs;

  /**
   * The groups that it scales. Each needs a `maxSize`. With none, nothing is installed.
   *
   * @replaces no
   */
  readonly nodeGroups: readonly NodeGroup[];
}

/** The Kubernetes cluster autoscaler for some node groups. A cluster has one. */
export class ClusterAutoscaler extends pulumi.ComponentResource {
  constructor(
    name: string,
    args: ClusterAutoscalerArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const self = { type: AUTOSCALER_TYPE, name, parent: options?.parent };
    throwIfOversized(self, subject(name), args);
    const sources = checkAutoscalerArgs(self, args);
    super(AUTOSCALER_TYPE, name, {}, options);
    createAutoscalerResources(this, name, limitInputs(this, name, subject(name), args), sources);
    this.registerOutputs({});
  }
}
