// What a URN tells of a resource's place in a group.

import {
  AUTOSCALER_TYPE,
  dynamicType,
  NODE_GROUP_TYPE,
  PACKAGE,
  pluginType,
  typeOf,
  typesOf,
  type ChildType,
} from "../model/resourceTypes";

const isChild = (urn: string, type: ChildType): boolean =>
  [dynamicType(type), pluginType(type)].includes(typeOf(urn));

export const nameOf = (urn: string): string => urn.split("::").slice(3).join("::");

export const isNodeGroup = (urn: string): boolean => typeOf(urn) === NODE_GROUP_TYPE;
export const isServerGroup = (urn: string): boolean => isChild(urn, "ServerGroup");
export const isRollout = (urn: string): boolean => isChild(urn, "Rollout");

/** Whether its code is this package's, and so sends notices. */
export const isOurs = (urn: string): boolean =>
  [`${PACKAGE}:index:`, `pulumi-nodejs:dynamic/${PACKAGE}:`].some((start) =>
    typeOf(urn).startsWith(start),
  );

/** Where among its types the nearest group is, or else an autoscaler that is in no group. */
function componentIndex(urn: string): number {
  const types = typesOf(urn);
  return types.lastIndexOf(types.includes(NODE_GROUP_TYPE) ? NODE_GROUP_TYPE : AUTOSCALER_TYPE);
}

export const isInComponent = (urn: string): boolean => componentIndex(urn) >= 0;

/**
 * The component that a resource is, or is in. `parents` has each resource that had a step. One that
 * fails its check has none, but a child's name is its component's, or starts with that and a dash.
 */
export function componentOf(urn: string, parents: ReadonlyMap<string, string | undefined>): string {
  const [types, index] = [typesOf(urn), componentIndex(urn)];
  if (index === types.length - 1) return urn;
  const parent = parents.get(urn);
  if (parent) return componentOf(parent, parents);

  const prefix = [...urn.split("::", 2), types.slice(0, index + 1).join("$")].join("::");
  const words = nameOf(urn).split("-");
  const candidates = words.map(
    (_, cut) => `${prefix}::${words.slice(0, words.length - cut).join("-")}`,
  );
  return candidates.find((each) => parents.has(each)) ?? `${prefix}::${nameOf(urn)}`;
}
