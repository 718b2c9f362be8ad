import type { RenderedUserData } from "../bootstrap";
import type { GroupSpec, Template } from "../model/types";
import { isKnown, knownFields, type MaybeUnknown, type Unknown } from "../model/unknown";
import { isWithdrawn, splitIntoPools, type ScaledPool } from "./pools";

/** A node group, as far as this run knows it. */
export interface Group {
  /** The resource's name. */
  readonly name: string;
  readonly minSize: number;
  readonly maxSize: number;
  /** What the program's start can tell of `userData.registers`. Use `registersItself`. */
  readonly registers: boolean;
  readonly parsed: MaybeUnknown<GroupSpec>;
  readonly userData: RenderedUserData | Unknown;
  readonly groupId: string;
  readonly template: Template | Unknown;
  /** Its server type can no longer be ordered, in any of its locations. */
  readonly withdrawn: boolean | Unknown;
  readonly nodesWithoutProviderId: readonly string[] | Unknown;
}

/** Whether its nodes register with their labels. An Output may turn out to hold a function. */
export function registersItself({ userData, registers }: Group): boolean {
  return isKnown(userData) ? userData.registers : registers;
}

/** The pools that can grow, unless a preview does not know all of the group yet. */
export function poolsOf(group: Group): ScaledPool[] | undefined {
  // Up to 1.34, one pool whose type has left Hetzner's catalogue fails every pool's scale-up.
  if (group.withdrawn === true) return [];

  const { groupId, template, userData, minSize, maxSize } = group;
  const spec = knownFields(group.parsed, [
    "name",
    "locations",
    "nodeLabels",
    "taints",
    "startupTaints",
    "serverLabels",
    "externalCloudProvider",
    "priority",
    "rollingUpdate",
  ]);
  if (!spec || !isKnown(template) || !isKnown(userData)) return undefined;
  if (!isKnown([groupId, group.withdrawn])) return undefined;
  const { rollingUpdate, locations, ...settings } = spec;
  const whole = {
    ...settings,
    groupId,
    template,
    userData: userData.forAutoscaler,
    fromBootstrap: userData.fromBootstrap,
    minSize,
    maxSize,
    joinTimeoutMs: rollingUpdate.joinTimeoutMs,
  };
  const pools = splitIntoPools(whole, { locations, userDataIn: userData.forPools });
  return pools.filter((pool) => !isWithdrawn(pool));
}
