import type * as pulumi from "@pulumi/pulumi";
import type { HealthCheckArgs } from "./healthCheck";
import type { Duration, InputList, Word } from "./values";

/** How servers are replaced. Each duration is at most 7 days. */
export interface RollingUpdateArgs {
  /**
   * What becomes of an outdated server. `"replace"` orders another and deletes it. `"rebuild"` wipes
   * its disk and installs it again, so its id, name, addresses and volumes stay. That serves for a
   * change of image or user data, an expiry and a mark. Any other reason, such as another type or
   * location, still replaces the server. With a surge, spare servers carry the load meanwhile.
   *
   * @default "replace"
   * @replaces no
   */
  readonly strategy?: pulumi.Input<Word<"replace" | "rebuild">>;

  /**
   * Extra servers that may exist while nodes are replaced: a count, or a share such as `"25%"`.
   * They are billed and count against the project's limit. With `0`, a node is drained before its
   * successor exists, so `maxUnavailable` must be above 0. A share is rounded up. With the strategy
   * `"rebuild"`, these are the spares, which are deleted when the roll ends.
   *
   * @default 1
   * @replaces no
   */
  readonly maxSurge?: pulumi.Input<number | string>;

  /**
   * How far Ready nodes may fall below the group's size: a count, or a share such as `"25%"`. A share
   * is rounded down, but not below 1 when there is no surge.
   *
   * @default 0
   * @replaces no
   */
  readonly maxUnavailable?: pulumi.Input<number | string>;

  /**
   * How long a new or rebuilt server has to become a Ready node.
   *
   * @default "10m"
   * @replaces no
   */
  readonly joinTimeout?: Duration;

  /**
   * How long a node has to drain, and how long its pre-drain and its pre-delete hooks each get.
   * After that the update fails and the server is kept.
   *
   * @default "15m"
   * @replaces no
   */
  readonly drainTimeout?: Duration;

  /**
   * How long a new node must stay Ready before its predecessor goes.
   *
   * @default "0s"
   * @replaces no
   */
  readonly minReadyTime?: Duration;

  /**
   * How long the pods that a drain has displaced get to be Ready elsewhere. After that, the old
   * node goes back into service, its successor is removed, and `pulumi up` fails. With `"0s"`, a
   * roll waits for no pod, not even a DaemonSet's.
   *
   * @default "10m"
   * @replaces no
   */
  readonly workloadTimeout?: Duration;

  /**
   * How long a drained server is kept, cordoned, while its displaced pods stay Ready and the health
   * checks go on holding. If either fails for a minute, every kept node goes back into service and
   * the new servers beside them are removed. With `maxSurge: "100%"` this is a blue-green roll. It
   * needs a surge.
   *
   * @default "0s"
   * @replaces no
   */
  readonly soakTime?: Duration;

  /**
   * What must hold in the cluster before a roll drains a node, and before it deletes one; at most
   * 32 checks. They get `workloadTimeout`. After that, drained nodes go back into service and
   * `pulumi up` fails.
   *
   * @default none
   * @replaces no
   */
  readonly healthChecks?: InputList<HealthCheckArgs>;

  /**
   * Delete a server that has not drained by `drainTimeout`, even if that breaks a
   * PodDisruptionBudget. Hooks that are still there by then are overruled too.
   *
   * @default false
   * @replaces no
   */
  readonly deleteAfterDrainTimeout?: pulumi.Input<boolean>;

  /**
   * Replace, rebuild and remove servers although their nodes have bound local PersistentVolumes, such as
   * local-path's. The data is lost. Without this, such a server is held, and the others roll.
   *
   * @default false
   * @replaces no (setting it lets the held servers go)
   */
  readonly deleteLocalVolumes?: pulumi.Input<boolean>;

  /**
   * Keep a canary that fails, so that you can log in and find out why. It stays powered on, drained
   * and tainted, and is billed until the next `pulumi up` deletes it.
   *
   * @default false
   * @replaces no
   */
  readonly keepFailedCanary?: pulumi.Input<boolean>;

  /**
   * The most servers that one `pulumi up` replaces or rebuilds; at least 1. The next run goes on
   * with the rest. A controller leaves outdated servers to those runs, and replaces at most this
   * many expired or marked ones in a pass.
   *
   * @default no limit
   * @replaces no
   */
  readonly maxReplacements?: pulumi.Input<number>;

  /**
   * Mark outdated servers with the label `hcloud-nodegroup/needs-update`, and replace none. This
   * binds the controller too.
   *
   * @default false
   * @replaces no (lifting it replaces those that are outdated)
   */
  readonly paused?: pulumi.Input<boolean>;

  /**
   * Roll beside the cluster's other groups, instead of taking turns with them.
   *
   * @default false
   * @replaces no
   */
  readonly parallel?: pulumi.Input<boolean>;

  /**
   * Let `pulumi up` return once the first new node has proved the template, and leave the rest of
   * the roll to the controller. It needs a `controller`, and does not go with `maxReplacements`.
   *
   * @default false
   * @replaces no
   */
  readonly background?: pulumi.Input<boolean>;
}
