import type * as pulumi from "@pulumi/pulumi";
import type { Word } from "./values";

/** A firewall rule, in the shape that `hcloud.Firewall` takes. */
export interface FirewallRuleArgs {
  /**
   * `in` or `out`. Once there is an `out` rule, all other outgoing traffic is dropped.
   *
   * @replaces no
   */
  readonly direction: pulumi.Input<Word<"in" | "out">>;

  /**
   * `tcp`, `udp`, `icmp`, `gre` or `esp`.
   *
   * @replaces no
   */
  readonly protocol: pulumi.Input<Word<"tcp" | "udp" | "icmp" | "gre" | "esp">>;

  /**
   * A port, a range such as `"30000-32767"`, or `"any"`. Required for `tcp` and `udp`.
   *
   * @default none
   * @replaces no
   */
  readonly port?: pulumi.Input<string | number | undefined>;

  /**
   * The addresses or CIDR ranges to let in; at most 100. Required for `in`.
   *
   * @default none
   * @replaces no
   */
  readonly sourceIps?: pulumi.Input<readonly pulumi.Input<string>[] | undefined>;

  /**
   * The addresses or CIDR ranges that may be reached; at most 100. Required for `out`.
   *
   * @default none
   * @replaces no
   */
  readonly destinationIps?: pulumi.Input<readonly pulumi.Input<string>[] | undefined>;

  /**
   * A note for people, of at most 255 characters.
   *
   * @default none
   * @replaces no
   */
  readonly description?: pulumi.Input<string | undefined>;
}
