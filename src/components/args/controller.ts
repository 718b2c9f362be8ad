import type * as pulumi from "@pulumi/pulumi";
import type { TaintEffect } from "../../model/types";
import type { Duration, InputList, TextMap, Word } from "./values";

/** How the controller is run. Groups with the same values and Hetzner token share one pod. */
export interface ControllerArgs {
  /**
   * With `false`, nothing is deployed and no Hetzner token goes into the cluster for it: you run
   * `hcloud-nodegroup reconcile` yourself. Not an Output.
   *
   * @default true
   * @replaces no
   */
  readonly install?: boolean;

  /**
   * The namespace to run it in, which must exist.
   *
   * @default "kube-system"
   * @replaces no
   */
  readonly namespace?: pulumi.Input<string>;

  /**
   * The image that runs it, for a mirror or a digest. It needs only `node`, in version 20 or later.
   *
   * @default "docker.io/library/node:24-alpine"
   * @replaces no
   */
  readonly image?: pulumi.Input<string>;

  /**
   * The container's requests and limits, merged over ours.
   *
   * @default requests of 10m CPU and 128Mi of memory, and no limits
   * @replaces no
   */
  readonly resources?: pulumi.Input<ResourcesArgs>;

  /**
   * Labels that its node must have; at most 50.
   *
   * @default none
   * @replaces no
   */
  readonly nodeSelector?: pulumi.Input<TextMap>;

  /**
   * Tolerations beside ours, which let it run on a control plane; at most 200.
   *
   * @default none
   * @replaces no
   */
  readonly tolerations?: InputList<TolerationArgs>;

  /**
   * The pod's affinity.
   *
   * @default it prefers nodes that are in no group
   * @replaces no
   */
  readonly affinity?: pulumi.Input<AffinityArgs>;

  /**
   * The pod's PriorityClass, or `""` for none.
   *
   * @default system-cluster-critical
   * @replaces no
   */
  readonly priorityClassName?: pulumi.Input<string>;

  /**
   * Secrets in its namespace to pull the image with, by name; at most 50.
   *
   * @default none
   * @replaces no
   */
  readonly imagePullSecrets?: InputList<string | { readonly name: pulumi.Input<string> }>;

  /**
   * More labels for the pod; at most 50.
   *
   * @default none
   * @replaces no
   */
  readonly podLabels?: pulumi.Input<TextMap>;

  /**
   * More annotations for the pod; at most 50, of up to 4,096 characters each.
   *
   * @default none
   * @replaces no
   */
  readonly podAnnotations?: pulumi.Input<TextMap>;

  /**
   * More environment variables; at most 50, of up to 4,096 characters each. To reach Hetzner
   * through a proxy, set `HTTPS_PROXY`, which needs Node.js 24 or later in the image.
   *
   * @default none
   * @replaces no
   */
  readonly env?: pulumi.Input<TextMap>;
}

/** Amounts of `cpu`, `memory` and `ephemeral-storage`, as in `{ memory: "256Mi" }`. */
export interface ResourcesArgs {
  /**
   * What the scheduler sets aside.
   *
   * @default 10m CPU and 128Mi of memory
   * @replaces no
   */
  readonly requests?: pulumi.Input<TextMap>;

  /**
   * What the container may use at most.
   *
   * @default none
   * @replaces no
   */
  readonly limits?: pulumi.Input<TextMap>;
}

/** A Kubernetes toleration. */
export interface TolerationArgs {
  /**
   * The taint's key.
   *
   * @default any key, which needs `Exists`
   * @replaces no
   */
  readonly key?: pulumi.Input<string>;

  /**
   * `Equal` or `Exists`.
   *
   * @default Equal
   * @replaces no
   */
  readonly operator?: pulumi.Input<Word<"Equal" | "Exists">>;

  /**
   * The taint's value, for `Equal`.
   *
   * @default none
   * @replaces no
   */
  readonly value?: pulumi.Input<string | number | boolean>;

  /**
   * `NoSchedule`, `PreferNoSchedule` or `NoExecute`.
   *
   * @default any effect
   * @replaces no
   */
  readonly effect?: pulumi.Input<Word<TaintEffect>>;

  /**
   * How long the pod stays on a node that gets the `NoExecute` taint.
   *
   * @default no limit
   * @replaces no
   */
  readonly tolerationSeconds?: pulumi.Input<number>;
}

/** A pod's affinity, each part as Kubernetes has it. At most 2,000 values and 32 KiB in all. */
export interface AffinityArgs {
  /**
   * The nodes to run on. It takes the place of ours.
   *
   * @default it prefers nodes that are in no group
   * @replaces no
   */
  readonly nodeAffinity?: pulumi.Input<object>;

  /**
   * The pods to run beside.
   *
   * @default none
   * @replaces no
   */
  readonly podAffinity?: pulumi.Input<object>;

  /**
   * The pods to keep away from.
   *
   * @default none
   * @replaces no
   */
  readonly podAntiAffinity?: pulumi.Input<object>;
}

/** A time in which the controller may start planned replacements. What has begun is finished. */
export interface MaintenanceWindowArgs {
  /**
   * When the window opens, as a CronJob's schedule: `"0 2 * * sat"` is 02:00 on Saturdays. At most
   * 256 characters.
   *
   * @replaces no
   */
  readonly schedule: pulumi.Input<string>;

  /**
   * How long it stays open, from `"5m"` to `"31d"`. This is elapsed time, even if clocks change.
   *
   * @replaces no
   */
  readonly duration: Duration;

  /**
   * The schedule's time zone, by its IANA name, such as `"Europe/Berlin"`.
   *
   * @default "UTC"
   * @replaces no
   */
  readonly timeZone?: pulumi.Input<string>;
}
