import * as pulumi from "@pulumi/pulumi";
import type { Chart } from "../autoscaler/options";
import type { SecretData } from "../autoscaler/secret";
import { helmValues, type ChartSettings } from "../autoscaler/values";
import { objectName, type ClusterTarget } from "./clusterTarget";

export interface AutoscalerReleaseArgs {
  readonly secret: pulumi.Output<SecretData>;
  readonly settings: pulumi.Output<ChartSettings>;
  readonly chart: pulumi.Output<Chart>;
  readonly dependsOn: pulumi.Resource[];
}

/** Installs the chart, and the Secret that it reads. */
export function createAutoscalerRelease(
  name: string,
  args: AutoscalerReleaseArgs,
  { kubernetes, namespace, instance, options }: ClusterTarget,
): void {
  // New data makes a Secret with a new name, and the old one goes only after the release has moved
  // on. So a pod never starts with one version's flags and another's config, or with no Secret.
  const secret = new kubernetes.core.v1.Secret(
    objectName(name, "hcloud-config"),
    {
      metadata: { namespace },
      immutable: true,
      stringData: args.secret,
    },
    options,
  );

  const values = pulumi
    .all([args.settings, secret.metadata.name])
    .apply(([settings, secretName]) => helmValues(settings, secretName));

  new kubernetes.helm.v3.Release(
    name,
    {
      name: instance,
      namespace,
      chart: args.chart.apply((chart) => ("path" in chart ? chart.path : chart.name)),
      version: args.chart.apply((chart) => ("path" in chart ? "" : chart.version)),
      repositoryOpts: args.chart.apply((chart) =>
        "path" in chart ? {} : { repo: chart.repository },
      ),
      values,
      // The pod may have no node to run on until the groups have rolled, or a CNI is installed.
      skipAwait: true,
      maxHistory: 5,
    },
    // A replacement has the same name, and may land in the same cluster under a new address.
    pulumi.mergeOptions(options, { dependsOn: args.dependsOn, deleteBeforeReplace: true }),
  );
}
