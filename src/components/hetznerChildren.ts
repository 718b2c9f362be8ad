// The `@pulumi/hcloud` children. A group that asks for none needs neither that plugin nor its SDK.

import type * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import { limitsFor } from "../plan/size";
import type { GroupSpec } from "../model/types";
import type { HetznerAccess } from "./credentials";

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
  const { maxSurge } = limitsFor(spec.rollingUpdate, size);
  return Math.max(1, Math.ceil((size + maxSurge) / SERVERS_PER_PLACEMENT_GROUP));
}

export interface HetznerChildrenArgs {
  readonly placementGroups: number;
  readonly firewallRules?: hcloud.FirewallArgs["rules"];
  readonly labels: pulumi.Input<Record<string, string>>;
  /** Set when the token is an arg, which no `hcloud` provider would otherwise know of. */
  readonly access?: HetznerAccess;
}

export interface HetznerChildren {
  readonly placementGroupIds: pulumi.Output<string>[];
  readonly firewallId?: pulumi.Output<string>;
}

export function createHetznerChildren(
  name: string,
  { placementGroups, firewallRules: rules, labels, access }: HetznerChildrenArgs,
  parent: pulumi.Resource,
): HetznerChildren {
  if (placementGroups === 0 && !rules) return { placementGroupIds: [] };
  const { Firewall, PlacementGroup, Provider } = sdk();
  const provider = access && new Provider(name, access, { parent });
  const options = { parent, provider };
  return {
    placementGroupIds: Array.from(
      { length: placementGroups },
      (_, index) => new PlacementGroup(`${name}-${index}`, { type: "spread", labels }, options).id,
    ),
    // `ServerGroup` applies it, since only that knows the group's selector.
    firewallId:
      rules &&
      new Firewall(name, { rules, labels }, { ...options, ignoreChanges: ["applyTos"] }).id,
  };
}
