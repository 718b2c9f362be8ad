// From a ClusterAutoscaler's args and groups to its children.

import * as pulumi from "@pulumi/pulumi";
import { planInstallation, type Installation } from "../autoscaler/installation";
import { needsLabeler } from "../autoscaler/labelerConfig";
import { parseOptions, type AutoscalerOptions } from "../autoscaler/options";
import { releaseFor } from "../autoscaler/release";
import { findIssues, type Setup } from "../autoscaler/review";
import { preferOtherNodes } from "../autoscaler/values";
import { findWarnings } from "../autoscaler/warnings";
import { toLabelValue } from "../model/labelSyntax";
import { isKnown, UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";
import type { ClusterArgs, ClusterAutoscalerOptions } from "./args";
import { claimCluster, findSources, type BoundedSource } from "./autoscalerChecks";
import { runPreflight, type SettledGroup } from "./autoscalerPreflight";
import { createAutoscalerRelease } from "./autoscalerRelease";
import { createClusterTarget } from "./clusterTarget";
import { parseCluster } from "./groupSpec";
import { refuseSettled, settle, throwIfInvalid, toOutput, withoutInputs } from "./inputs";
import { createNodeLabeler } from "./nodeLabeler";
import { warn, type Unregistered } from "./notify";

/** It is in users' URNs: never change it. */

export interface AutoscalerArgs extends ClusterAutoscalerOptions {
  readonly cluster: ClusterArgs;
  readonly nodeGroups: readonly pulumi.Resource[];
}

/** All that the children are made from. It exists only once nothing has been refused. */
interface Accepted extends Installation {
  readonly kubeconfig: string;
  readonly options: MaybeUnknown<AutoscalerOptions>;
}

export function subject(name: string): string {
  return `cluster autoscaler "${name}"`;
}

/** Throws if anything is wrong with the args that are neither Outputs nor Promises. */
export function checkAutoscalerArgs(
  component: Unregistered,
  args: AutoscalerArgs,
): BoundedSource[] {
  const plain = (withoutInputs(args) ?? {}) as Partial<AutoscalerArgs>;
  const { sources, issues } = findSources(plain.nodeGroups);
  issues.push(...parseCluster(plain.cluster).issues, ...parseOptions(plain).issues);
  throwIfInvalid(component, subject(component.name), issues);
  return sources;
}

export function createAutoscalerResources(
  component: pulumi.Resource,
  name: string,
  args: AutoscalerArgs,
  sources: readonly BoundedSource[],
): void {
  if (sources.length === 0) return;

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
    const image = from(args.labelerImage, ({ options }) => options.labelerImage);
    labelers.push(createNodeLabeler(name, { config, image, affinity }, target));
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
  args: AutoscalerArgs,
  sources: readonly BoundedSource[],
): Promise<Accepted> {
  const given = (await settle(args)) as Partial<AutoscalerArgs>;
  const { parsed: cluster, issues: clusterIssues } = parseCluster(given.cluster);
  const { parsed: options, issues: optionIssues } = parseOptions(given);
  const rivalry = claimCluster(name, cluster);

  const { kubernetesVersion, kubeconfig } = cluster;
  const { hcloudToken } = args.cluster;
  const groups = await Promise.all(sources.map(settleGroup));
  const setup: Setup = {
    cluster,
    release:
      options.version ?? (isKnown(kubernetesVersion) ? releaseFor(kubernetesVersion) : UNKNOWN),
    ...(await runPreflight(name, { hcloudToken, kubeconfig, groups }, component)),
  };
  const issues = [...clusterIssues, ...optionIssues, ...rivalry, ...findIssues(setup)];
  await refuseSettled(component, name, subject(name), issues);
  const flags = isKnown(options.flags) ? options.flags : undefined;
  for (const warning of findWarnings(setup, flags)) await warn(component, "autoscaler", warning);

  return { ...planInstallation(setup, options), kubeconfig, options };
}

async function settleGroup(source: BoundedSource): Promise<SettledGroup> {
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
  };
}
