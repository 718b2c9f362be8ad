import type * as pulumi from "@pulumi/pulumi";
import type { RequirementKey, RequirementOperator } from "../../model/types";
import type { ClusterAutoscalerOptions } from "./autoscaler";
import type { ClusterArgs } from "./cluster";
import type { ControllerArgs, MaintenanceWindowArgs } from "./controller";
import type { FirewallRuleArgs } from "./firewall";
import type { RollingUpdateArgs } from "./rollingUpdate";
import type { TaintArgs } from "./taint";
import type { Duration, InputList, NameOrId, Settings, TextMap, Word } from "./values";

/** A group of like servers that are nodes of one cluster. */
export interface NodeGroupArgs {
  /**
   * The cluster to join. A plain object, whose values may be Outputs.
   *
   * @replaces yes (as each of its fields says)
   */
  readonly cluster: ClusterArgs;

  /**
   * The server type, such as `"cpx32"`. Set this or `requirements`.
   *
   * @default the cheapest that meets `requirements`
   * @replaces yes
   */
  readonly serverType?: pulumi.Input<string>;

  /**
   * What a server type must offer. The cheapest that fits is picked, and kept while it can be
   * ordered. From 1 to 100 entries. Set this or `serverType`.
   *
   * @default none
   * @replaces yes (only servers that no longer fit)
   */
  readonly requirements?: InputList<RequirementArgs>;

  /**
   * The location, such as `"nbg1"`. A change is refused while nodes have volumes, which cannot move.
   * For several, give `locations` in its place.
   *
   * @replaces yes
   */
  readonly location: pulumi.Input<string>;

  /**
   * The image, by name, id or label selector. A selector stands for its newest snapshot, so a new
   * snapshot rolls the group. Required for Talos.
   *
   * @default "ubuntu-24.04"
   * @replaces yes (or rebuilds them, with that strategy)
   */
  readonly image?: NameOrId;

  /**
   * What to try, in order, when the first choice is sold out; at most 100. The autoscaler does not
   * use them. With `locations`, each is another type, to be tried in every location.
   *
   * @default none
   * @replaces no (except servers on a fallback that is removed)
   */
  readonly fallbacks?: InputList<FallbackArgs>;

  /**
   * A fixed number of servers, from 0 to 5,000. It sets both `minSize` and `maxSize`. Not an Output.
   *
   * @default none
   * @replaces no (a smaller size drains and removes servers)
   */
  readonly size?: number;

  /**
   * The fewest servers, from 0 to 5,000. Servers above it stay. Not an Output.
   *
   * @default 1
   * @replaces no
   */
  readonly minSize?: number;

  /**
   * The most servers, up to 5,000. Required when the group is autoscaled. Not an Output.
   *
   * @default no limit
   * @replaces no (servers above it are drained and removed)
   */
  readonly maxSize?: number;

  /**
   * Kubernetes labels for each node, whoever created it; at most 200. `node-role.kubernetes.io/*`
   * works too. The object must be plain; its values may be Outputs.
   *
   * @default none
   * @replaces no
   */
  readonly nodeLabels?: TextMap;

  /**
   * Taints for each node, as `"key[=value]:Effect"` or as objects; at most 200.
   *
   * @default none
   * @replaces no (except NoExecute taints, which would evict every pod at once)
   */
  readonly taints?: InputList<string | TaintArgs>;

  /**
   * Taints that a node registers with and that something else lifts, such as a CNI. Written like
   * `taints`; at most 200, and with the cluster's at most 6 `NoExecute` ones. A successor that still
   * has one is not available. They are never put on a running node or taken off it, so a
   * `custom.userData` string must register them itself.
   *
   * @default none
   * @replaces no (nor does moving one here from `taints`)
   */
  readonly startupTaints?: InputList<string | TaintArgs>;

  /**
   * Hetzner labels for each server; at most 200. Labels that others set are left alone.
   *
   * @default none
   * @replaces no
   */
  readonly serverLabels?: pulumi.Input<TextMap>;

  /**
   * More kubelet flags, as `{ "max-pods": 200 }` or `["--max-pods=200"]`; at most 200. An entry of a
   * list may be pasted from a command line or a unit file. Repeats of a flag that takes a list or a
   * map, such as `feature-gates`, are merged.
   *
   * @default none
   * @replaces yes (or rebuilds them, with that strategy)
   */
  readonly kubeletArgs?: pulumi.Input<TextMap | readonly pulumi.Input<string>[]>;

  /**
   * More cloud-config, as text or an object, merged with ours. Not for Talos or a custom bootstrap.
   * The server joins after its `runcmd`, even if that exits early or reboots.
   *
   * @default none
   * @replaces yes (or rebuilds them, with that strategy)
   */
  readonly cloudInit?: Settings;

  /**
   * How servers are replaced, or rebuilt in place.
   *
   * @default one at a time, each after its successor is Ready
   * @replaces no
   */
  readonly rollingUpdate?: pulumi.Input<RollingUpdateArgs>;

  /**
   * Replace or rebuild servers older than this, such as `"30d"`: at the next `pulumi up`, or when the
   * controller's next maintenance window is open. It must be longer than
   * `rollingUpdate.joinTimeout`. A rebuilt server's age counts from its rebuild.
   *
   * @default never
   * @replaces no (except servers that are already older)
   */
  readonly expireAfter?: Duration;

  /**
   * Repair servers whose node has been NotReady this long: at least `"1m"`, or `"never"`. With a
   * `controller`, the server is reset once, and replaced if that does not help. Without one, the
   * next `pulumi up` replaces it.
   *
   * @default 10 minutes with a `controller`, else never
   * @replaces no (except servers that have been NotReady longer)
   */
  readonly repairAfter?: Duration;

  /**
   * Look after the group between two runs of `pulumi up`: restore `minSize`, repair dead nodes, and
   * replace expired, marked and outdated servers. `true` installs a controller in the cluster, with
   * the Hetzner token in a Secret. Not an Output.
   *
   * @default false
   * @replaces no
   */
  readonly controller?: boolean | ControllerArgs;

  /**
   * When the controller may start to replace outdated, expired and marked servers; at most 20
   * windows. Repair, `minSize` and `pulumi up` ignore them. They need a `controller`.
   *
   * @default at any time
   * @replaces no
   */
  readonly maintenanceWindows?: InputList<MaintenanceWindowArgs>;

  /**
   * `"spread"` puts servers on different physical hosts, in sets of up to 10. The group gets as many
   * Hetzner placement groups as its largest size needs in mid-roll, and keeps each while a server is
   * in it. A project has at most 50. Not an Output.
   *
   * @default none
   * @replaces yes
   */
  readonly placementGroup?: Word<"spread">;

  /**
   * The rules of a Hetzner firewall on the servers' public interface; at most 500. What no rule lets
   * in is dropped, so an empty list closes every port.
   *
   * @default no firewall
   * @replaces no
   */
  readonly firewallRules?: InputList<FirewallRuleArgs>;

  /**
   * A Hetzner label selector, such as `"pool=workers"`, of existing servers to take over. They
   * become members, which the group may drain and delete.
   *
   * @default none
   * @replaces yes (adopted servers that differ from the group's template)
   */
  readonly adopt?: pulumi.Input<string>;

  /**
   * Do not wait for added nodes to be Ready, as in a new cluster that has no CNI yet. Replacements
   * are always awaited.
   *
   * @default false
   * @replaces no
   */
  readonly skipAwait?: pulumi.Input<boolean>;

  /**
   * Deploy a cluster autoscaler for this group alone. Several groups share one `ClusterAutoscaler`
   * instead. Not an Output.
   *
   * @default false
   * @replaces no
   */
  readonly autoscaler?: boolean | ClusterAutoscalerOptions;

  /**
   * The group's rank when the autoscaler could grow several, from 0 to 1,000,000. The highest wins.
   *
   * @default none
   * @replaces no
   */
  readonly priority?: pulumi.Input<number>;
}

/** A group that is spread over several locations. */
export interface MultiLocationNodeGroupArgs extends Omit<NodeGroupArgs, "location"> {
  /**
   * The locations to spread the servers evenly over, such as `["nbg1", "fsn1", "hel1"]`; from 1 to
   * 6. When one is sold out, the others take its share. Removing one is refused while nodes there
   * have volumes, which cannot move.
   *
   * @replaces yes (only servers in a removed location, and the fewest that give an added one its share)
   */
  readonly locations: InputList<string>;
}

/** One thing that a server type must offer. */
export interface RequirementArgs {
  /**
   * The property: `cpu`, `memory` or `disk` (in GB), `category`, `cpuType`, `kubernetes.io/arch` or
   * `node.kubernetes.io/instance-type`.
   *
   * @replaces yes (only servers that no longer fit)
   */
  readonly key: pulumi.Input<Word<RequirementKey>>;

  /**
   * `In`, `NotIn`, `Gt`, `Lt` or `Exists`.
   *
   * @replaces yes (only servers that no longer fit)
   */
  readonly operator: pulumi.Input<Word<RequirementOperator>>;

  /**
   * What to compare with: one number for `Gt` and `Lt`, and nothing for `Exists`.
   *
   * @default none
   * @replaces yes (only servers that no longer fit)
   */
  readonly values?: InputList<string | number>;
}

/** A second choice. Set at least one of the two. */
export interface FallbackArgs {
  /**
   * Another server type.
   *
   * @default the group's
   * @replaces yes (only servers on this fallback)
   */
  readonly serverType?: pulumi.Input<string>;

  /**
   * Another location. It is not used to replace a node that has a volume. Not with `locations`.
   *
   * @default the group's
   * @replaces yes (only servers on this fallback)
   */
  readonly location?: pulumi.Input<string>;
}
