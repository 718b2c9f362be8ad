import type * as pulumi from "@pulumi/pulumi";

/**
 * Something that `kubectl wait` could wait for: a `condition`, or a `jsonPath` with a `value`. It
 * must hold for every object that matches, and at least one must match. Each text is at most 1,024
 * characters.
 */
export interface HealthCheckArgs {
  /**
   * The objects' API version, such as `"apps/v1"` or `"postgresql.cnpg.io/v1"`.
   *
   * @replaces no
   */
  readonly apiVersion: pulumi.Input<string>;

  /**
   * The objects' kind, such as `"Deployment"`.
   *
   * @replaces no
   */
  readonly kind: pulumi.Input<string>;

  /**
   * The objects' namespace. It is ignored for a kind that has none.
   *
   * @default `default` with a `name`, and otherwise all namespaces
   * @replaces no
   */
  readonly namespace?: pulumi.Input<string>;

  /**
   * The name of the one object to check. Not with `selector`.
   *
   * @default every object of the kind
   * @replaces no
   */
  readonly name?: pulumi.Input<string>;

  /**
   * A label selector for the objects to check, such as `"app=db,tier in (a,b)"`. Not with `name`.
   *
   * @default every object of the kind
   * @replaces no
   */
  readonly selector?: pulumi.Input<string>;

  /**
   * A status condition that must be true, such as `"Ready"`, or have another status, such as
   * `"Degraded=False"`. Letter case does not count. Not with `jsonPath`.
   *
   * @default none
   * @replaces no
   */
  readonly condition?: pulumi.Input<string>;

  /**
   * The path of a field that must be `value`, such as `"{.status.phase}"`. It may have keys, indexes
   * and filters with `==`. Not with `condition`.
   *
   * @default none
   * @replaces no
   */
  readonly jsonPath?: pulumi.Input<string>;

  /**
   * What the field at `jsonPath` must be, compared as text. Letter case counts.
   *
   * @default none
   * @replaces no
   */
  readonly value?: pulumi.Input<string | number | boolean>;
}
