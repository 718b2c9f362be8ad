import * as pulumi from "@pulumi/pulumi";
import type { AutoscalerPool, NodeConfig } from "../autoscaler/config";
import type { RolloutReport, ServerInfo, Toleration } from "../model/report";
import { NODE_GROUP_TYPE } from "../model/resourceTypes";
import { limitInputs, throwIfOversized } from "./argLimits";
import type { MultiLocationNodeGroupArgs, NodeGroupArgs } from "./args";
import { createGroupAutoscaler } from "./groupAutoscaler";
import { checkPlainArgs, declareGroup, subject } from "./groupDeclaration";
import { groupOutputs } from "./groupOutputs";
import { poolSource } from "./groupPool";
import { createGroupResources } from "./groupResources";
import { poolSources } from "./pool";
import { watchForRename } from "./renameWatch";

/** A group of Kubernetes workers on Hetzner Cloud, made from one template and rolled as it changes. */
export class NodeGroup extends pulumi.ComponentResource {
  /**
   * The value of the `hcloud/node-group` label, and the start of each server's name. With
   * `locations`, both may end in the server's location.
   */
  readonly groupId: pulumi.Output<string>;
  /** The members as of the last change or refresh, the autoscaler's included. */
  readonly servers: pulumi.Output<ServerInfo[]>;
  /** Pins a pod to the group. What uses it is created after the group, and deleted before it. */
  readonly nodeSelector: pulumi.Output<Record<string, string>>;
  /** Lets a pod past the group's `taints`, but not its startup taints. */
  readonly tolerations: pulumi.Output<Toleration[]>;
  /**
   * The Hetzner label selector for a load balancer's targets. It selects the members, except those
   * that are leaving their balancers to be removed. It changes once, when the group first gets
   * `locations`. For a firewall, use `memberSelector`.
   */
  readonly serverSelector: pulumi.Output<string>;
  /** The Hetzner label selector for a firewall. It selects every member, and never changes. */
  readonly memberSelector: pulumi.Output<string>;
  /** The hash that a current server has. */
  readonly userDataHash: pulumi.Output<string>;
  /**
   * The group's entry in `nodeConfigs`, for an autoscaler that you deploy yourself. A secret.
   * With a label that a kubelet may not set, its nodes stay tainted until the next `pulumi up`.
   * With `locations`, it is the entry of one pool only: use `autoscalerPools`.
   *
   * @secret
   */
  readonly autoscalerConfig: pulumi.Output<NodeConfig>;
  /**
   * The group's pool in each of its locations, with its sizes and its entry in `nodeConfigs`, for an
   * autoscaler that you deploy yourself. A secret.
   *
   * @secret
   */
  readonly autoscalerPools: pulumi.Output<AutoscalerPool[]>;
  /** What the last run created, replaced and left, and why. One with nothing to do leaves it. */
  readonly lastRollout: pulumi.Output<RolloutReport>;

  constructor(
    name: string,
    args: NodeGroupArgs | MultiLocationNodeGroupArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const self = { type: NODE_GROUP_TYPE, name, parent: options?.parent };
    throwIfOversized(self, subject(name), args);
    const plain = checkPlainArgs(self, args);
    // The args would be saved in the state, secrets and all.
    super(self.type, name, {}, options);

    const limited = limitInputs(this, name, subject(name), args);
    const group = declareGroup(name, limited, plain, this);
    const resources = createGroupResources(group, this);

    const { autoscalerPools, ...outputs } = groupOutputs(group, resources);
    this.groupId = outputs.groupId;
    this.servers = outputs.servers;
    this.nodeSelector = outputs.nodeSelector;
    this.tolerations = outputs.tolerations;
    this.serverSelector = outputs.serverSelector;
    this.memberSelector = outputs.memberSelector;
    this.userDataHash = outputs.userDataHash;
    this.autoscalerConfig = outputs.autoscalerConfig;
    this.autoscalerPools = autoscalerPools;
    this.lastRollout = outputs.lastRollout;

    poolSources.set(this, poolSource(resources));
    createGroupAutoscaler(name, limited, this);
    watchForRename({ component: this, declaration: group, id: resources.serverGroup.id });

    // The pools would put the user data into the state once more for each location.
    this.registerOutputs(outputs);
  }
}
