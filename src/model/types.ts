// A group after validation: defaults filled in, input normalised, durations in milliseconds.

import type { UserDataChange } from "./userDataChange";

export type Labels = Readonly<Record<string, string>>;

export type TaintEffect = "NoSchedule" | "PreferNoSchedule" | "NoExecute";

/** A Kubernetes taint. An empty value is left out. */
export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: TaintEffect;
}

/** What a node registers with. It holds only labels that a kubelet may set. */
export interface Registration {
  readonly nodeLabels: Record<string, string>;
  readonly taints: Taint[];
}

/** What decides which labels and taints a node has. */
export interface NodeMarks {
  readonly nodeLabels: Labels;
  readonly taints: readonly Taint[];
  /** Whether a cloud controller adds its labels. */
  readonly externalCloudProvider?: boolean;
}

/** How servers join. Its other fields are known only to its distribution, in `src/bootstrap`. */
export interface Bootstrap {
  /** The distribution's key under `cluster.bootstrap`, such as `k3s`. It is stored and hashed. */
  readonly kind: string;
}

export interface KubernetesVersion {
  readonly major: number;
  readonly minor: number;
  readonly patch: number;
  /** What follows `+`, such as `k3s1`. */
  readonly build?: string;
}

export type RequirementKey =
  | "cpu"
  | "memory"
  | "disk"
  | "category"
  | "cpuType"
  | "kubernetes.io/arch"
  | "node.kubernetes.io/instance-type";

export type RequirementOperator = "In" | "NotIn" | "Gt" | "Lt" | "Exists";

export interface Requirement {
  readonly key: RequirementKey;
  readonly operator: RequirementOperator;
  /** Lower case. Architectures are `amd64` and `arm64`. */
  readonly values: readonly string[];
}

export interface Fallback {
  readonly serverType?: string;
  readonly location?: string;
}

/** A number of servers, or a share of the group's target size. */
export type Amount = { readonly count: number } | { readonly percent: number };

/** The objects that a health check is about. At most one of `name` and `selector` is set. */
export interface HealthCheckTarget {
  readonly apiVersion: string;
  /** In any letter case. */
  readonly kind: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly selector?: string;
}

/** A `condition` is `Type` or `Type=Status`. A `jsonPath` is one that `parseJsonPath` reads. */
export type HealthCheck = HealthCheckTarget &
  ({ readonly condition: string } | { readonly jsonPath: string; readonly value: string });

export interface RollingUpdate {
  /** Left out for `replace`, so that older states and records read the same. */
  readonly strategy?: "rebuild";
  readonly maxSurge: Amount;
  readonly maxUnavailable: Amount;
  readonly joinTimeoutMs: number;
  readonly drainTimeoutMs: number;
  readonly minReadyTimeMs: number;
  /** Left out unless it is set. Read it with `workloadTimeoutOf`. */
  readonly workloadTimeoutMs?: number;
  /** Left out when there are none. */
  readonly healthChecks?: readonly HealthCheck[];
  /** Left out unless it is set. */
  readonly soakTimeMs?: number;
  readonly deleteAfterDrainTimeout: boolean;
  /** Left out unless it is set, so that older states and records read the same. */
  readonly deleteLocalVolumes?: boolean;
  /** Left out unless it is true. */
  readonly keepFailedCanary?: boolean;
  readonly maxReplacements?: number;
  readonly paused: boolean;
  readonly parallel: boolean;
  /** Left out unless it is true. */
  readonly background?: boolean;
}

/** A time in which the controller may start planned replacements. */
export interface MaintenanceWindow {
  /** A cron expression for its start. */
  readonly schedule: string;
  readonly durationMs: number;
  /** An IANA name. */
  readonly timeZone: string;
}

export interface FirewallRule {
  readonly direction: "in" | "out";
  readonly protocol: "tcp" | "udp" | "icmp" | "gre" | "esp";
  readonly port?: string;
  readonly sourceIps?: readonly string[];
  readonly destinationIps?: readonly string[];
  readonly description?: string;
}

export type IpFamily = "IPv4" | "IPv6";

/** What the cluster's groups and its autoscaler share. */
export interface ClusterSpec {
  readonly clusterName: string;
  readonly kubeconfig: string;
  readonly kubernetesVersion: KubernetesVersion;
  readonly bootstrap: Bootstrap;
  /** A name, or an id in digits. So are the keys. */
  readonly network?: string;
  readonly subnet?: string;
  readonly sshKeys: readonly string[];
  readonly publicIpv4: boolean;
  readonly publicIpv6: boolean;
  /** The primary one first. Left out for IPv4 alone. */
  readonly ipFamilies?: readonly IpFamily[];
  readonly externalCloudProvider: boolean;
  readonly hcloudToken?: string;
}

export interface GroupSpec extends ClusterSpec {
  /** The resource's name as a label value. */
  readonly name: string;
  /** Exactly one of `serverType` and `requirements` is set. */
  readonly serverType?: string;
  readonly requirements?: readonly Requirement[];
  /** Exactly one of `location` and `locations` is set. `locationsIn` reads either. */
  readonly location?: string;
  /** Sorted. */
  readonly locations?: readonly string[];
  /** The same in the program's order, by which an issue names one. */
  readonly locationsAsListed?: readonly string[];
  /** A name, an id in digits, or a label selector. */
  readonly image: string;
  readonly fallbacks: readonly Fallback[];
  readonly minSize: number;
  readonly maxSize?: number;
  /** The cluster's, the group's own, then the automatic cluster and name labels. */
  readonly nodeLabels: Labels;
  /** Merged like `nodeLabels`. */
  readonly serverLabels: Labels;
  readonly taints: readonly Taint[];
  /** The cluster's, then the group's own. Left out when there are none. */
  readonly startupTaints?: readonly Taint[];
  /** Flag names, without dashes in front, to values. */
  readonly kubeletArgs: Readonly<Record<string, string>>;
  /** The same with pasted quotes still in, where the hash covers those. Else left out. */
  readonly kubeletArgsAsHashed?: Readonly<Record<string, string>>;
  /** Extra cloud-config, parsed. */
  readonly cloudInit?: Readonly<Record<string, unknown>>;
  readonly rollingUpdate: RollingUpdate;
  readonly expireAfterMs?: number;
  readonly repairAfterMs?: number;
  /** Left out when no controller may act on the group. How one is installed is no setting. */
  readonly controller?: { readonly install: boolean };
  /** Left out when there are none. */
  readonly maintenanceWindows?: readonly MaintenanceWindow[];
  readonly placementGroup?: "spread";
  readonly firewallRules?: readonly FirewallRule[];
  readonly adopt?: string;
  readonly skipAwait: boolean;
  readonly priority?: number;
}

/** What the two resources keep of a group in the state. It holds no secret. */
export type GroupSettings = Omit<
  GroupSpec,
  | "kubeconfig"
  | "hcloudToken"
  | "bootstrap"
  | "ipFamilies"
  | "locationsAsListed"
  | "kubeletArgs"
  | "kubeletArgsAsHashed"
  | "cloudInit"
  | "firewallRules"
  | "placementGroup"
  | "priority"
> & {
  readonly bootstrapKind: Bootstrap["kind"];
  /** What the bootstrap's own config gives a node for good. No run patches it. Left out if none. */
  readonly fromBootstrap?: NodeMarks;
};

export type Architecture = "x86" | "arm";

/** A server type in a location. */
export interface Offer {
  readonly serverType: string;
  readonly location: string;
  readonly architecture: Architecture;
  readonly cores: number;
  /** In GB, like `disk`. */
  readonly memory: number;
  readonly disk: number;
}

/** How a group's servers are divided among the autoscaler's pools, of which each has one location. */
export interface Pools {
  /** The locations that the group is spread over, sorted. There may be only one left. */
  readonly locations: readonly string[];
  /** Where the group was before it had `locations`. That pool keeps the group's id. */
  readonly home?: string;
  /** The locations whose first choice can no longer be ordered, for good. Left out if none. */
  readonly withdrawn?: readonly string[];
}

/** What a server is made from, with names resolved against the Hetzner project. */
export interface Template {
  readonly userDataHash: string;
  /** What the hash was while some startup taints were in `taints`. Left out when there are none. */
  readonly equivalentHashes?: readonly string[];
  /** From each earlier user data to this one, the latest last. Left out when there are none. */
  readonly userDataChanges?: readonly UserDataChange[];
  /** The first choice, then the fallbacks. With `locations`, that for each of them in turn. */
  readonly offers: readonly [Offer, ...Offer[]];
  /** Left out for a group that has never had `locations`, which is one pool. */
  readonly pools?: Pools;
  /** When set, any type that meets them is current. */
  readonly requirements?: readonly Requirement[];
  /** A system image's name, which survives a re-issue, or else an id in digits. */
  readonly images: Readonly<Partial<Record<Architecture, string>>>;
  readonly networkId?: number;
  /** The IP range that new servers get their address from. One in another is not outdated. */
  readonly subnet?: string;
  readonly sshKeyIds: readonly number[];
  readonly publicIpv4: boolean;
  readonly publicIpv6: boolean;
  readonly placementGroupIds: readonly number[];
}
