// The types of the components and of their children. They are in users' URNs: never change one.

export const PACKAGE = "hcloud-nodegroup";

export const RESOURCE_TYPES = [
  "ServerGroup",
  "Rollout",
  "Placement",
  "Preflight",
  "Controller",
] as const;

export type ResourceType = (typeof RESOURCE_TYPES)[number];

/** `Args` only carries a refusal to the engine, and is never in a state. */
export type ChildType = ResourceType | "Args";

/** In a Node.js program. */
export const dynamicType = (type: ChildType): string => `pulumi-nodejs:dynamic/${PACKAGE}:${type}`;

/** A name in the package's own module. */
export const token = (name: string): string => `${PACKAGE}:index:${name}`;

/** In the plugin. */
export const pluginType: (type: ChildType) => string = token;

export const NODE_GROUP_TYPE = token("NodeGroup");
export const AUTOSCALER_TYPE = token("ClusterAutoscaler");

/** A URN is `urn:pulumi:<stack>::<project>::<its ancestors' types and its own, joined by $>::<name>`. */
export const typesOf = (urn: string): string[] => urn.split("::")[2]?.split("$") ?? [];
export const typeOf = (urn: string): string => typesOf(urn).at(-1) ?? "";
