import type { Fault } from "../spec/faults";
import type { GroupSpec, KubernetesVersion, Registration } from "../spec/types";

/** What a distribution reads of a group, beside its own bootstrap. */
export interface NodeSpec extends Pick<
  GroupSpec,
  | "publicIpv4"
  | "publicIpv6"
  | "externalCloudProvider"
  | "nodeLabels"
  | "taints"
  | "kubeletArgs"
  | "cloudInit"
> {
  /** Absent while a preview does not know it: the recipe is then only asked for its faults. */
  readonly kubernetesVersion?: KubernetesVersion;
  readonly privateNetwork: boolean;
}

/** How one group's servers join. Each distribution has a function that makes one. */
export interface Recipe {
  readonly faults: readonly Fault[];
  /** What the user decided in the bootstrap, less `joinToken`. It is hashed: never reshape it. */
  readonly decisions: unknown;
  readonly joinToken: string;
  render(registration: Registration): string;
}

/** `1.34.3`, with no build. */
export function releaseOf({ kubernetesVersion: version }: NodeSpec): string {
  return version ? `${version.major}.${version.minor}.${version.patch}` : "0.0.0";
}
