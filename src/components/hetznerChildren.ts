// The `@pulumi/hcloud` children. A group that asks for none needs neither that plugin nor its SDK.

import type * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import { windowFor } from "../plan/roll";
import type { GroupSpec } from "../spec/types";

const SERVERS_PER_PLACEMENT_GROUP = 10;

function sdk(): typeof hcloud {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- loaded only when it is used
  return require("@pulumi/hcloud") as typeof hcloud;
}

/** Enough for the group at its largest, in mid-roll. */
export function placementGroupsNeeded(
  spec: Pick<GroupSpec, "placementGroup" | "minSize" | "maxSize" | "rollingUpdate">,
): number {
  if (!spec.placementGroup) return 0;
  const size = spec.maxSize ?? spec.minSize;
  const { maxSurge } = windowFor(spec.rollingUpdate, size);
  return Math.max(1, Math.ceil((size + maxSurge) / SERVERS_PER_PLACEMENT_GROUP));
}

/** Returns their ids. */
export function createPlacementGroups(
  name: string,
  count: number,
  labels: pulumi.Input<Record<string, string>>,
  parent: pulumi.Resource,
): pulumi.Output<string>[] {
  return Array.from({ length: count }, (_, index) => {
    const args = { type: "spread", labels };
    return new (sdk().PlacementGroup)(`${name}-${index}`, args, { parent }).id;
  });
}

/** Returns its id. `ServerGroup` applies it, since only that knows the group's selector. */
export function createFirewall(
  name: string,
  args: Pick<hcloud.FirewallArgs, "rules" | "labels">,
  parent: pulumi.Resource,
): pulumi.Output<string> {
  return new (sdk().Firewall)(name, args, { parent, ignoreChanges: ["applyTos"] }).id;
}
