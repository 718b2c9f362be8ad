// The types of the components' children. They are in users' URNs: never change one.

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

/** In the plugin. */
export const pluginType = (type: ChildType): string => `${PACKAGE}:index:${type}`;
