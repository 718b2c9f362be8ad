import type { ValidationIssue } from "../model/errors";
import type { GroupSpec, KubernetesVersion, Registration } from "../model/types";

/** What a distribution reads of a group, beside its own bootstrap. */
export interface NodeSpec extends Pick<
  GroupSpec,
  "publicIpv4" | "publicIpv6" | "nodeLabels" | "taints" | "kubeletArgs" | "cloudInit"
> {
  // These two are absent while a preview does not know them. Only the issues count then.
  readonly kubernetesVersion?: KubernetesVersion;
  readonly externalCloudProvider?: boolean;
  readonly privateNetwork: boolean;
}

/** How one group's servers join. Each distribution has a function that makes one. */
export interface Recipe {
  readonly issues: readonly ValidationIssue[];
  /** What the user decided in the bootstrap, less `joinToken`. It is hashed: never reshape it. */
  readonly decisions: unknown;
  readonly joinToken: string;
  render(registration: Registration): string;
}

/** `1.34.3`, with no build. */
export function releaseOf({ kubernetesVersion: version }: NodeSpec): string {
  return version ? `${version.major}.${version.minor}.${version.patch}` : "0.0.0";
}
