import type { GroupSpec, KubernetesVersion, Taint } from "../../model/types";
import { isKnown, type MaybeUnknown, type Unknown, UNKNOWN } from "../../model/unknown";
import { formatRelease } from "../../model/versions";

/** What a distribution reads of a group, beside its own bootstrap. */
export interface NodeSpec extends Pick<
  GroupSpec,
  | "publicIpv4"
  | "publicIpv6"
  | "ipFamilies"
  | "nodeLabels"
  | "taints"
  | "kubeletArgs"
  | "kubeletArgsAsHashed"
  | "cloudInit"
  | "locations"
> {
  // These two are absent while a preview does not know them. Only the issues count then.
  readonly kubernetesVersion?: KubernetesVersion;
  readonly externalCloudProvider?: boolean;
  readonly privateNetwork: boolean;
  readonly startupTaints: readonly Taint[];
}

/** Stands in for each unknown value with one that adds no issue, so the others can be checked. */
export function nodeSpecOf(parsed: MaybeUnknown<GroupSpec>): NodeSpec {
  const known = <T>(value: T | Unknown): T | undefined => (isKnown(value) ? value : undefined);
  const lenientFamilies = parsed.network === undefined ? undefined : (["IPv4", "IPv6"] as const);
  return {
    kubernetesVersion: known(parsed.kubernetesVersion),
    privateNetwork: parsed.network !== undefined,
    publicIpv4: known(parsed.publicIpv4) ?? true,
    publicIpv6: known(parsed.publicIpv6) ?? true,
    ipFamilies: parsed.ipFamilies === UNKNOWN ? lenientFamilies : parsed.ipFamilies,
    externalCloudProvider: known(parsed.externalCloudProvider),
    nodeLabels: known(parsed.nodeLabels) ?? {},
    taints: known(parsed.taints) ?? [],
    startupTaints: known(parsed.startupTaints) ?? [],
    kubeletArgs: known(parsed.kubeletArgs) ?? {},
    kubeletArgsAsHashed: known(parsed.kubeletArgsAsHashed),
    cloudInit: known(parsed.cloudInit),
    locations: known(parsed.locations),
  };
}

/** The taints that a node registers with. */
export function initialTaints({ taints, startupTaints }: NodeSpec): Taint[] {
  return [...taints, ...startupTaints];
}

/** `1.34.3`, with no build. */
export function releaseOf({ kubernetesVersion: version }: NodeSpec): string {
  return version ? formatRelease(version) : "0.0.0";
}
