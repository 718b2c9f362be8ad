// Why work on a group failed, for programs. Scripts and stored records hold these: they only grow.

export const FAILURE_CODES = [
  "invalid-args",
  "invalid-credentials",
  "newer-release",
  "another-project",
  "version-skew",
  "sold-out",
  "order-refused",
  "quota",
  "not-attached",
  "no-user-data",
  "not-up",
  "join-timeout",
  "canary-failed",
  "canary-elsewhere",
  "paused-canary",
  "successor-lost",
  "too-many-setbacks",
  "blocked",
  "drain-timeout",
  "hook-timeout",
  "workload-timeout",
  "pods-stranded",
  "health-check-timeout",
  "delete-protection",
  "rebuild-protection",
  "rebuild-failed",
  "edit-undone",
  "evacuation-timeout",
  "another-cluster",
  "cluster-unreachable",
  "autoscaler-running",
  "never-empty",
  "controller-installation",
  "hetzner-error",
  "kubernetes-error",
  "lease-lost",
  "interrupted",
  "resource-failed",
  "unexpected",
] as const;

/** Why a group failed. A code keeps its meaning from release to release, and more may be added. */
export type FailureCode = (typeof FAILURE_CODES)[number];

/** What a failure is about. It holds names and numbers only, and so no secret. */
export interface Evidence {
  /** What stood in the way, such as `budget` or `no-node`. */
  readonly obstacle?: string;
  /** The name of the Hetzner server. */
  readonly server?: string;
  /** The servers that are down, or that should have gone and were kept. */
  readonly servers?: readonly string[];
  /** The name of the Node. */
  readonly node?: string;
  /** As `namespace/name`. */
  readonly pod?: string;
  /** The PodDisruptionBudget, as `namespace/name`. */
  readonly budget?: string;
  /** As `Deployment namespace/name`. */
  readonly workload?: string;
  /** The keys of the hook annotations that were not lifted. */
  readonly hooks?: readonly string[];
  /** What a health check looked at: `Kind namespace/name`, or the kind alone. */
  readonly object?: string;
  /** What Hetzner could not supply. */
  readonly offers?: readonly { readonly serverType: string; readonly location: string }[];
  /** The time limit that ran out. */
  readonly timeoutMs?: number;
  /** Hetzner's own error code, or `no_answer`. */
  readonly hetznerCode?: string;
  /** The Kubernetes API's answer. Left out when there was none. */
  readonly httpStatus?: number;
  /** The Lease in `kube-system`. */
  readonly lease?: string;
  /** Who has the lease. */
  readonly holder?: string;
}

export interface CodedEvidence extends Evidence {
  readonly code: FailureCode;
}

type Dashed<Words> = Words extends `${infer First} ${infer Rest}`
  ? `${First}-${Dashed<Rest>}`
  : Words;

/** The public form of one of our own kinds: `no SSH key` is `no-ssh-key`. */
export function codeOf<Kind extends string>(kind: Kind): Dashed<Lowercase<Kind>> {
  return kind.toLowerCase().replaceAll(" ", "-") as Dashed<Lowercase<Kind>>;
}
