// The engine's call for a component, answered with the classes that a Node.js program uses.

import * as pulumi from "@pulumi/pulumi";
import type { NodeGroupArgs } from "../components/args";
import { ClusterAutoscaler, type ClusterAutoscalerArgs } from "../components/clusterAutoscaler";
import { refuse, settle } from "../components/inputs";
import { NodeGroup } from "../components/nodeGroup";
import { inRun } from "../components/run";
import { InvalidArgsError } from "../model/errors";
import { AUTOSCALER_TYPE, NODE_GROUP_TYPE } from "../model/resourceTypes";
import { toArgs } from "./args";
import { RenameWarnings } from "./renames";
import { toOptions } from "./request";

type Options = pulumi.ComponentResourceOptions;
type Constructed = pulumi.provider.ConstructResult;

/** The components of one run of a program. The engine starts the plugin anew for each run. */
export class Components {
  /** By URN, which is all that a reference to one brings. */
  private readonly groups = new Map<unknown, NodeGroup>();
  private readonly renames = new RenameWarnings();

  construct(
    name: string,
    type: string,
    inputs: pulumi.Inputs,
    given: Options,
  ): Promise<Constructed> {
    return inRun(this, async () => {
      const args = await toArgs(inputs);
      const options = toOptions(given);
      try {
        return await this.component(type, name, args, options);
      } catch (error) {
        // An older engine would hand it to the program, which prints it with a stack trace.
        const cause = pulumi.ResourceError.isInstance(error) && !error.resource && error.cause;
        if (cause instanceof InvalidArgsError) {
          await refuse(new pulumi.ComponentResource(type, name, {}, options), name, cause);
        }
        throw error;
      }
    });
  }

  private component(
    type: string,
    name: string,
    args: pulumi.Inputs,
    options: Options,
  ): Promise<Constructed> {
    if (type === NODE_GROUP_TYPE) return this.nodeGroup(name, args, options);
    if (type === AUTOSCALER_TYPE) return this.autoscaler(name, args, options);
    throw new Error(
      `this release of the hcloud-nodegroup plugin has no component ${type}. Nothing was ` +
        "changed. Use the release of the plugin that the SDK was generated from.",
    );
  }

  private async nodeGroup(name: string, args: object, options: Options): Promise<Constructed> {
    const group = new NodeGroup(name, args as NodeGroupArgs, options);
    const [urn] = await Promise.all([settle(group.urn), this.renames.watch(group)]);
    this.groups.set(urn, group);
    return { urn: group.urn, state: outputsOf(group) };
  }

  private async autoscaler(
    name: string,
    args: pulumi.Inputs,
    options: Options,
  ): Promise<Constructed> {
    const urns = await settle(args.nodeGroups);
    // What is no list of groups is left for the component to refuse.
    const nodeGroups: unknown = Array.isArray(urns)
      ? urns.map((urn) => this.groups.get(urn))
      : args.nodeGroups;
    const complete = { ...args, nodeGroups } as ClusterAutoscalerArgs;
    return { urn: new ClusterAutoscaler(name, complete, options).urn, state: {} };
  }
}

function outputsOf(component: pulumi.Resource): pulumi.Inputs {
  const isOutput = ([key, value]: [string, unknown]): boolean =>
    key !== "urn" && pulumi.Output.isInstance(value);
  return Object.fromEntries(Object.entries(component).filter(isOutput));
}
