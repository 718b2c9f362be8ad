// How a component declares the children that this package itself serves.

import { AsyncLocalStorage } from "node:async_hooks";
import type * as pulumi from "@pulumi/pulumi";
import { dynamicType, pluginType, type ChildType } from "../model/resourceTypes";

/** The options that lead a child to the instance of the plugin that constructs its component. */
export type PluginInstance = Pick<
  pulumi.CustomResourceOptions,
  "provider" | "version" | "pluginDownloadURL"
>;

const constructing = new AsyncLocalStorage<PluginInstance>();

/** The children that `construct` declares, at once or later, are the plugin's and not dynamic. */
export function inPlugin<T>(instance: PluginInstance, construct: () => T): T {
  return constructing.run(instance, construct);
}

/** Whether the component at hand is constructed by the plugin, and not by a Node.js program. */
export function isInPlugin(): boolean {
  return constructing.getStore() !== undefined;
}

interface Child {
  readonly type: ChildType;
  readonly name: string;
  readonly props: pulumi.Inputs;
  /** What a dynamic resource needs besides, to find its code. */
  readonly code: pulumi.Inputs;
  readonly options: pulumi.CustomResourceOptions;
}

/**
 * The arguments of `CustomResource`'s constructor. Each kind of child has the other as an alias.
 * Without it, a stack that moves to another language would delete its groups.
 */
export function childArguments(
  child: Child,
): [type: string, name: string, props: pulumi.Inputs, options: pulumi.CustomResourceOptions] {
  const { type, name, props, code, options } = child;
  const instance = constructing.getStore();
  if (!instance) {
    const aliases = [{ type: pluginType(type) }];
    return [dynamicType(type), name, { ...props, ...code }, { ...options, aliases }];
  }
  const aliases = [{ type: dynamicType(type) }];
  return [pluginType(type), name, props, { ...options, ...instance, aliases }];
}
