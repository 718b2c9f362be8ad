import type { ValidationIssue } from "../../model/errors";
import type { Bootstrap, GroupSpec, NodeMarks } from "../../model/types";
import type { Unknown } from "../../model/unknown";
import type { BootstrapParser } from "../../validate/fields/bootstrap";
import type { Hashes } from "./hash";
import type { HashedArgs } from "./hashedArgs";
import type { NodeSpec } from "./nodeSpec";

/** All that the package knows of one way to join a cluster. `B` is what its args are parsed to. */
export interface Distribution<B extends Bootstrap = Bootstrap> extends BootstrapParser<B> {
  /** The fields that its user data is made from, if it reads only part of its `NodeSpec`. */
  readonly inputs?: readonly (keyof GroupSpec)[];
  /** The issues of the group's other args, which hold whatever the bootstrap says. */
  checkArgs(spec: NodeSpec): ValidationIssue[];
  /** Likewise, their warnings. */
  warnAbout?(spec: NodeSpec): ValidationIssue[];
  /** The part of its args that labels and taints are read from, if any is. */
  configOf?(bootstrap: B): unknown;
  render(bootstrap: B, spec: NodeSpec): Rendering;
  /** Names the arg to shorten. `excess` is a clause that says by how much the user data is over. */
  tooLarge(excess: string, bootstrap: B, spec: NodeSpec): ValidationIssue;
  /** Whether nodes get the provider id `hcloud://<id>`, or undefined where that cannot be known. */
  setsProviderId(bootstrap: B, externalCloudProvider: boolean | Unknown): boolean | undefined;
}

export interface RenderedUserData extends Hashes {
  /** For the servers that the package creates. */
  readonly text: string;
  /** The same, with the labeler's taint if it has labels to add. */
  readonly forAutoscaler: string;
  /** With `locations`: the latter for each of them, with its region and zone among the labels. */
  readonly forPools?: Readonly<Record<string, string>>;
  /** Secret. What went into the hash. */
  readonly hashedArgs: HashedArgs;
  /** The credential that the hash leaves out. Empty for a custom bootstrap. */
  readonly joinToken: string;
  /** Whether nodes register with their labels, taints and hash. Custom user data may not. */
  readonly registers: boolean;
  /** What the distribution's own config gives a node for good. Left out when that is nothing. */
  readonly fromBootstrap?: NodeMarks;
  /** What works, but not as the args lead one to expect. Left out when there are none. */
  readonly warnings?: readonly ValidationIssue[];
}

export interface Rendering {
  readonly userData?: RenderedUserData;
  readonly issues: readonly ValidationIssue[];
}
