import * as pulumi from "@pulumi/pulumi";
import type { Group } from "../autoscaler/group";
import { planInstallation, type Installation } from "../autoscaler/installation";
import { needsLabeler } from "../autoscaler/labelerConfig";
import { parseOptions, type AutoscalerOptions } from "../autoscaler/options";
import { releaseFor } from "../autoscaler/release";
import { findIssues, type Setup } from "../autoscaler/review";
import { preferOtherNodes } from "../autoscaler/values";
import { findWarnings } from "../autoscaler/warnings";
import { HETZNER_ENDPOINT } from "../clients/hetzner/transport";
import { toLabelValue } from "../model/labelSyntax";
import { parseCluster } from "../validate/parse";
import { isKnown, UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";
import type { ClusterArgs, ClusterAutoscalerOptions } from "./args";
import { claimCluster, findSources, type BoundedSource } from "./autoscalerChecks";
import { createAutoscalerRelease } from "./autoscalerRelease";
import { createClusterTarget } from "./clusterTarget";
import { hetznerAccess } from "./credentials";
import { refuse, refuseSettled, settle, toOutput, withoutInputs } from "./inputs";
import type { NodeGroup } from "./nodeGroup";
import { createNodeLabeler } from "./nodeLabeler";

/** The cluster, its groups, and the options that `autoscaler` takes too. */
export interface ClusterAutoscalerArgs extends ClusterAutoscalerOptions {
  /**
   * The cluster that it runs in: the one that its groups were given.
   *
   * @replaces no
   */
  readonly cluster: ClusterArgs;

  /**
   * The groups that it scales. Each needs a `maxSize`. With none, nothing is installed.
   *
   * @replaces no
   */
  readonly nodeGroups: readonly NodeGroup[];
}

/** All that the children are made from. It exists only once nothing has been refused. */
interface Accepted extends Installation {
  readonly kubeconfig: string;
  readonly options: MaybeUnknown<AutoscalerOptions>;
}

/** The Kubernetes cluster autoscaler for some node groups. A cluster has one. */
export class ClusterAutoscaler extends pulumi.ComponentResource {
  constructor(
    name: string,
    args: ClusterAutoscalerArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const plain = (withoutInputs(args) ?? {}) as Partial<ClusterAutoscalerArgs>;
    const { sources, issues } = findSources(plain.nodeGroups);
    issues.push(...parseCluster(plain.cluster).issues, ...parseOptions(plain).issues);
    refuse(undefined, subject(name), issues);

    super("hcloud-nodegroup:index:ClusterAutoscaler", name, {}, options);
    for (const source of sources) source.claim();
    if (sources.length > 0) createChildren(this, name, args, sources);
    this.registerOutputs({});
  }
}

function subject(name: string): string {
  return `cluster autoscaler "${name}"`;
}

function createChildren(
  component: pulumi.Resource,
  name: string,
  args: ClusterAutoscalerArgs,
  sources: readonly BoundedSource[],
): void {
  const accepted = accept(component, name, args, sources);
  const secretSettings = Promise.all(sources.map((source) => source.secretSettings));
  const groupSecrecy = secretSettings.then((all) => (all.includes(true) ? pulumi.secret(0) : 0));

  /** Settled values have lost their secrecy and dependencies, so they take those of `origin`. */
  const from = <T>(origin: unknown, pick: (all: Accepted) => T | Unknown): pulumi.Output<T> => {
    const picked = toOutput(accepted.then(pick)) as pulumi.Output<T>;
    return pulumi.all([origin, picked]).apply(() => picked);
  };

  const target = createClusterTarget(
    name,
    {
      kubeconfig: from(args.cluster.kubeconfig, ({ kubeconfig }) => kubeconfig),
      namespace: from(args.namespace, ({ options }) => options.namespace),
      dependsOn: sources.map((source) => source.serverGroup),
    },
    component,
  );

  const labelers: pulumi.Resource[] = [];
  if (sources.some(needsLabeler)) {
    const config = pulumi.jsonStringify(from(groupSecrecy, ({ labeler }) => labeler));
    const affinity = preferOtherNodes(sources.map((source) => toLabelValue(source.name)));
    labelers.push(createNodeLabeler(name, { config, affinity }, target));
  }

  const overrides = [args.version, args.flags, args.values];
  createAutoscalerRelease(
    name,
    {
      secret: from(undefined, ({ secret }) => secret),
      settings: from([groupSecrecy, overrides], ({ settings }) => settings),
      chart: from(args.chart, ({ options }) => options.chart),
      dependsOn: labelers,
    },
    target,
  );
}

/** Waits for the args and the groups, then refuses or warns. */
async function accept(
  component: pulumi.Resource,
  name: string,
  args: ClusterAutoscalerArgs,
  sources: readonly BoundedSource[],
): Promise<Accepted> {
  const given = (await settle(args)) as Partial<ClusterAutoscalerArgs>;
  const { parsed: cluster, issues: clusterIssues } = parseCluster(given.cluster);
  const { parsed: options, issues: optionIssues } = parseOptions(given);
  const rivalry = claimCluster(name, cluster);

  const { kubernetesVersion } = cluster;
  const setup: Setup = {
    cluster,
    release:
      options.version ?? (isKnown(kubernetesVersion) ? releaseFor(kubernetesVersion) : UNKNOWN),
    ...(await settleAccess(component, args.cluster)),
    groups: await Promise.all(sources.map(settleGroup)),
  };
  const issues = [...clusterIssues, ...optionIssues, ...rivalry, ...findIssues(setup)];
  await refuseSettled(component, name, subject(name), issues);
  for (const warning of findWarnings(setup)) await pulumi.log.warn(warning, component);

  return { ...planInstallation(setup, options), kubeconfig: cluster.kubeconfig, options };
}

/** The pod cannot read this machine's environment, so what is found there is saved for it. */
async function settleAccess(
  component: pulumi.Resource,
  { hcloudToken }: ClusterArgs,
): Promise<Pick<Setup, "token" | "endpoint">> {
  const access = await settle(hetznerAccess(component, hcloudToken));
  const { token, endpoint } = access as Pick<Setup, "token" | "endpoint">;
  const url = (endpoint ?? process.env.HCLOUD_ENDPOINT)?.trim().replace(/\/+$/, "");
  return {
    token: token ?? process.env.HCLOUD_TOKEN?.trim(),
    endpoint: url && url !== HETZNER_ENDPOINT ? url : undefined,
  };
}

async function settleGroup(source: BoundedSource): Promise<Group> {
  // Under `setMocks`, what the provider would have found out is undefined.
  const found = async <T>(output: pulumi.Output<T>): Promise<T | Unknown> =>
    ((await settle(output)) as T | undefined) ?? UNKNOWN;
  const { name, minSize, maxSize, registers } = source;
  return {
    name,
    minSize,
    maxSize,
    registers,
    parsed: await source.parsed,
    userData: await source.userData,
    groupId: await found(source.groupId),
    template: await found(source.template),
    withdrawn: await found(source.withdrawn),
    nodesWithoutProviderId: await found(source.nodesWithoutProviderId),
  };
}
