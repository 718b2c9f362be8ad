import type * as pulumi from "@pulumi/pulumi";
import type { TaintEffect } from "../../model/types";
import type { Word } from "./values";

/** A Kubernetes taint. */
export interface TaintArgs {
  /**
   * The key, in the syntax of a label's.
   *
   * @replaces no (except for NoExecute in `taints`)
   */
  readonly key: pulumi.Input<string>;

  /**
   * The value, in the syntax of a label's.
   *
   * @default none
   * @replaces no (except for NoExecute in `taints`)
   */
  readonly value?: pulumi.Input<string | number | boolean>;

  /**
   * `NoSchedule`, `PreferNoSchedule` or `NoExecute`.
   *
   * @replaces no (except to or from NoExecute in `taints`)
   */
  readonly effect: pulumi.Input<Word<TaintEffect>>;
}
