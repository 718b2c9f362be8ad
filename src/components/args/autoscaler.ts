import type * as pulumi from "@pulumi/pulumi";
import type { InputList } from "./values";

/** The value of a command-line flag. A list repeats the flag. */
export type FlagValue =
  pulumi.Input<string | number | boolean | undefined> | InputList<string | number | boolean>;

/** How the Kubernetes cluster autoscaler is deployed. */
export interface ClusterAutoscalerOptions {
  /**
   * The namespace to run it in.
   *
   * @default "kube-system"
   * @replaces no
   */
  readonly namespace?: pulumi.Input<string>;

  /**
   * The autoscaler's version, such as `"1.34.5"`, which is its image's tag.
   *
   * @default the release for `cluster.kubernetesVersion`
   * @replaces no
   */
  readonly version?: pulumi.Input<string>;

  /**
   * Command-line flags, at most 500, merged over ours: `{ "scale-down-unneeded-time": "5m" }`.
   *
   * @default none
   * @replaces no
   */
  readonly flags?: pulumi.Input<Readonly<Record<string, FlagValue>>>;

  /**
   * Where the Helm chart comes from: a repository, or a folder.
   *
   * @default the upstream chart, at a pinned version
   * @replaces no
   */
  readonly chart?: pulumi.Input<RemoteChartArgs | LocalChartArgs>;

  /**
   * Helm values, merged over ours.
   *
   * @default none
   * @replaces no
   */
  readonly values?: pulumi.Input<Readonly<Record<string, unknown>>>;

  /**
   * The Node.js image of the node labeler, for a mirror or a digest. The labeler runs only for
   * labels that a kubelet may not set, such as `node-role.kubernetes.io/*`.
   *
   * @default "docker.io/library/node:24-alpine"
   * @replaces no
   */
  readonly labelerImage?: pulumi.Input<string>;
}

/** The autoscaler's chart in a Helm repository. */
export interface RemoteChartArgs {
  /**
   * The chart's name.
   *
   * @default "cluster-autoscaler"
   * @replaces no
   */
  readonly name?: pulumi.Input<string>;

  /**
   * The repository's URL.
   *
   * @default "https://kubernetes.github.io/autoscaler"
   * @replaces no
   */
  readonly repository?: pulumi.Input<string>;

  /**
   * The chart's version, which is not the autoscaler's.
   *
   * @default the version that this package pins
   * @replaces no
   */
  readonly version?: pulumi.Input<string>;
}

/** A copy of the autoscaler's chart on disk. */
export interface LocalChartArgs {
  /**
   * The chart's folder.
   *
   * @replaces no
   */
  readonly path: pulumi.Input<string>;
}
