import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { nodeConfig, type NodeConfig } from "../autoscaler/config";
import type { RenderedUserData } from "../bootstrap";
import { mayGrow } from "../plan/rollout";
import type { RolloutReport, ServerInfo } from "../reconcile/report";
import { Label } from "../model/keys";
import type { GroupSpec, Taint, Template } from "../model/types";
import { knownFields, UNKNOWN } from "../model/unknown";
import type { NodeGroupArgs } from "./args";
import { ClusterAutoscaler } from "./clusterAutoscaler";
import { hetznerAccess } from "./credentials";
import { plainPlacementGroups, readGroup, type ReadGroup } from "./groupSpec";
import { createHetznerChildren } from "./hetznerChildren";
import { refuse, refuseSettled, settle, toOutput, withoutInputs } from "./inputs";
import { poolSources } from "./pool";
import { Rollout, ServerGroup } from "./resources";

/** A pod's toleration of one of a group's taints. */
export interface Toleration {
  readonly key: string;
  readonly operator: "Equal";
  readonly value: string;
  readonly effect: string;
}

/** A group of Kubernetes workers on Hetzner Cloud, made from one template and rolled as it changes. */
export class NodeGroup extends pulumi.ComponentResource {
  /** The value of the `hcloud/node-group` label, and the start of each server's name. */
  readonly groupId: pulumi.Output<string>;
  /** The members as of the last change or refresh, the autoscaler's included. */
  readonly servers: pulumi.Output<ServerInfo[]>;
  /** Pins a pod to the group. What uses it is created after the group, and deleted before it. */
  readonly nodeSelector: pulumi.Output<Record<string, string>>;
  /** Lets a pod past the group's taints. */
  readonly tolerations: pulumi.Output<Toleration[]>;
  /** The Hetzner label selector of the members, as for a load balancer's targets. */
  readonly serverSelector: pulumi.Output<string>;
  /** The hash that a current server has. */
  readonly userDataHash: pulumi.Output<string>;
  /**
   * The group's entry in `nodeConfigs`, for an autoscaler that you deploy yourself. A secret.
   * With a label that a kubelet may not set, its nodes stay tainted until the next `pulumi up`.
   */
  readonly autoscalerConfig: pulumi.Output<NodeConfig>;
  /** What the last run created, replaced and left, and why. One with nothing to do leaves it. */
  readonly lastRollout: pulumi.Output<RolloutReport>;

  constructor(name: string, args: NodeGroupArgs, options?: pulumi.ComponentResourceOptions) {
    const subject = `node group "${name}"`;
    const plainArgs = withoutInputs(args) as object;
    const early = readGroup(name, plainArgs);
    refuse(undefined, subject, early.issues);
    // The args would be saved in the state, secrets and all.
    super("hcloud-nodegroup:index:NodeGroup", name, {}, options);

    const placementGroups = plainPlacementGroups(name, plainArgs);
    const group = settle(args).then(async (settled) => {
      const read = readGroup(name, settled);
      const fits = (read.placementGroups ?? 0) <= placementGroups;
      const issues = fits ? read.issues : [...read.issues, SURGE_NOT_PLAIN];
      await refuseSettled(this, name, subject, issues);
      return read;
    });
    const from = <T>(pick: (read: ReadGroup) => T): pulumi.Output<Exclude<T, typeof UNKNOWN>> =>
      toOutput(group.then(pick));
    const fromUserData = (key: "text" | "hash" | "joinToken"): pulumi.Output<string> =>
      from(({ userData }) => (userData === UNKNOWN ? UNKNOWN : userData[key]));

    const secretSettings = hasSecretSettings(args);
    const hetzner = hetznerAccess(this, args.cluster.hcloudToken);
    const common = {
      // As an Output it would make each child wait for all of the component's children.
      componentUrn: settle(this.urn),
      hcloudToken: hetzner.token,
      hcloudEndpoint: hetzner.endpoint,
      kubeconfig: pulumi.secret(from(({ parsed }) => parsed.kubeconfig)),
      userData: pulumi.secret(fromUserData("text")),
      // Not through `from`: the fields that are known must reach `check` even if others are not.
      settings: group.then(async ({ settings }) =>
        (await secretSettings) ? pulumi.secret(settings) : settings,
      ),
    };

    const children = createHetznerChildren(
      name,
      {
        placementGroups,
        firewallRules:
          args.firewallRules &&
          from(({ parsed }) => parsed.firewallRules as hcloud.types.input.FirewallRule[]),
        labels: from(({ parsed }) => parsed.serverLabels),
        access: args.cluster.hcloudToken === undefined ? undefined : hetzner,
      },
      this,
    );
    const sizes = early.parsed as Pick<GroupSpec, "minSize" | "maxSize">;
    // A claim that comes after an `await` is too late, so a group that may grow does not rely on one.
    let autoscaled = mayGrow(sizes);
    const serverGroup = new ServerGroup(
      name,
      {
        ...common,
        joinToken: pulumi.secret(fromUserData("joinToken")),
        userDataHash: fromUserData("hash"),
        placementGroupIds: children.placementGroupIds,
        firewallId: children.firewallId,
        autoscaled: group.then(() => autoscaled),
      },
      // Settled values have lost their dependencies. This has them all, such as the control plane.
      { parent: this, dependsOn: pulumi.output(args).apply(() => []) },
    );
    const { id: groupId, template, clusterUid } = serverGroup;
    const rollout = new Rollout(
      name,
      { ...common, groupId, template, clusterUid },
      { parent: this },
    );

    const afterRollout = <T>(value: pulumi.Output<T>): pulumi.Output<T> =>
      rollout.urn.apply(() => value);
    this.groupId = groupId;
    this.servers = rollout.servers;
    this.lastRollout = rollout.lastRollout;
    this.userDataHash = fromUserData("hash");
    this.serverSelector = pulumi.interpolate`${Label.group}=${groupId}`;
    this.nodeSelector = afterRollout(
      pulumi.output<Record<string, string>>({ [Label.name]: early.parsed.name }),
    );
    this.tolerations = afterRollout(
      from(({ parsed }) => parsed.taints).apply((all) => all.map(toleration)),
    );
    this.autoscalerConfig = pulumi.secret(
      groupId.apply((id) =>
        template.apply((resolved) => from((read) => poolConfig(id, resolved, read))),
      ),
    );

    poolSources.set(this, {
      name,
      minSize: sizes.minSize,
      maxSize: sizes.maxSize,
      nodeLabelKeys: Object.keys({ ...args.cluster.nodeLabels, ...args.nodeLabels }),
      registers: registersItself(args),
      claim: () => (autoscaled = true),
      parsed: unwatched(group.then(({ parsed }) => parsed)),
      userData: unwatched(
        group.then(({ userData }): RenderedUserData | typeof UNKNOWN => userData),
      ),
      secretSettings,
      serverGroup,
      groupId,
      template,
      withdrawn: serverGroup.withdrawn,
      nodesWithoutProviderId: serverGroup.nodesWithoutProviderId,
    });
    if (args.autoscaler) {
      const own = args.autoscaler === true ? {} : args.autoscaler;
      new ClusterAutoscaler(
        name,
        { ...own, cluster: args.cluster, nodeGroups: [this] },
        { parent: this },
      );
    }

    this.registerOutputs({
      groupId: this.groupId,
      servers: this.servers,
      nodeSelector: this.nodeSelector,
      tolerations: this.tolerations,
      serverSelector: this.serverSelector,
      userDataHash: this.userDataHash,
      autoscalerConfig: this.autoscalerConfig,
      lastRollout: this.lastRollout,
    });
  }
}

const SURGE_NOT_PLAIN = {
  path: "rollingUpdate.maxSurge",
  message: "decides how many placement groups there are, so here it must be a plain value",
};

function toleration({ key, value = "", effect }: Taint): Toleration {
  return { key, operator: "Equal", value, effect };
}

function poolConfig(
  groupId: string,
  template: Template | undefined,
  { parsed, userData }: ReadGroup,
): NodeConfig | typeof UNKNOWN {
  const declared = knownFields(parsed, [
    "nodeLabels",
    "taints",
    "serverLabels",
    "externalCloudProvider",
  ]);
  // Under `setMocks` nothing resolves a template.
  if (!template || !declared || userData === UNKNOWN) return UNKNOWN;
  return nodeConfig({ groupId, template, userData: userData.forAutoscaler, ...declared });
}

/** Whether a secret went into anything but the credentials, which are kept apart. */
function hasSecretSettings(args: NodeGroupArgs): Promise<boolean> {
  const credentials = { kubeconfig: null, bootstrap: null, hcloudToken: null };
  const elsewhere = { cloudInit: null, kubeletArgs: null, autoscaler: null };
  return pulumi.isSecret(
    pulumi.output({ ...args, ...elsewhere, cluster: { ...args.cluster, ...credentials } }),
  );
}

function registersItself({ cluster }: NodeGroupArgs): boolean {
  const { custom } = cluster.bootstrap as { custom?: { userData?: unknown } };
  return custom === undefined || typeof custom.userData === "function";
}

/** The refusal is reported through the resources. A promise that nobody awaits must not repeat it. */
function unwatched<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}
