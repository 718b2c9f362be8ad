// Label, annotation and taint keys. They are stored on users' servers and nodes: never change one.

const OURS = "hcloud-nodegroup/";

export const Label = {
  /** On a server: the id of one of its group's pools. Membership is this label and nothing else. */
  group: "hcloud/node-group",
  cluster: `${OURS}cluster`,
  name: `${OURS}name`,
  userDataHash: `${OURS}user-data-hash`,
  /** On a server: its image's name or id, which Hetzner may forget when the image is deleted. */
  image: `${OURS}image`,
  /** On a server: the id of the server that it succeeds. */
  replaces: `${OURS}replaces`,
  /** On a successor that evens out the locations: the one that its predecessor is in. */
  movedFrom: `${OURS}moved-from`,
  /** On a server that has been rebuilt: when, in Unix seconds by Hetzner's clock. */
  provisionedAt: `${OURS}provisioned-at`,
  /** On a server: `outdated` under `paused`. Any other value is a person's request. */
  needsUpdate: `${OURS}needs-update`,
  /** On a server: `pulumi`, `adopted`, or `trial` for one that only tries a template. */
  origin: `${OURS}origin`,
  /** On a server that was created switched off, to be attached to a subnet and then started. */
  createdOff: `${OURS}created-off`,
  /** On a server of a group with a controller: the record's `revision` at its launch. */
  revision: `${OURS}revision`,
  /** On a server that is being removed: `serverSelector` leaves it out. */
  excluded: `${OURS}exclude-from-load-balancers`,
  /** On a canary that has failed, and is kept until the next `up`. */
  failedCanary: `${OURS}failed-canary`,
  /** On a server: its group is being deleted by a run that cannot tell the cluster so. */
  groupDeleted: `${OURS}group-deleted`,
  /** On a placement group: whose it is. Unlike a group's names, it never changes. */
  owner: `${OURS}owner`,
  /** On a placement group: its place among its owner's, from 0. */
  index: `${OURS}index`,
  /** On the ConfigMap that describes a group. */
  summary: `${OURS}summary`,
  /** On the ConfigMap that says how a group's latest roll stands. */
  rolloutStatus: `${OURS}rollout-status`,
  /** On the ConfigMap that pauses a group. */
  pause: `${OURS}pause`,
  /** On the ConfigMap by which a group joins an installed controller: the installation's name. */
  controller: `${OURS}controller`,
  /** On an Event that tells of a failure: its code. */
  failure: `${OURS}failure`,
  excludeFromLoadBalancers: "node.kubernetes.io/exclude-from-external-load-balancers",
  /** On a load balancer that Hetzner's cloud controller keeps for a Service. */
  serviceUid: "hcloud-ccm/service-uid",
} as const;

/** The value of `Label.excluded`. */
export const EXCLUDED = "true";

export const Annotation = {
  /** On a node: its group id, and the labels and taints that the group put there. */
  owned: `${OURS}owned`,
  /** On a node with no `hcloud://` provider id: its server's id, which outlasts a rename. */
  server: `${OURS}server`,
  /** On a node: the labeler has patched it. */
  labeled: `${OURS}labeled`,
  /** On a node: how far its retirement has come, and what to undo if that is called off. */
  retiring: `${OURS}retiring`,
  /** On a retiring node: its phase, for others to read. No run does. */
  phase: `${OURS}phase`,
  /** On a node: when its server was last reset to repair it, by the cluster's clock. */
  resetAt: `${OURS}reset-at`,
  /** On a node: `scaleDownDisabled` is ours to lift. */
  shielded: `${OURS}shielded`,
  /** On the autoscaler's pod: the ids of its groups that have pools, with commas between them. */
  groups: `${OURS}groups`,
  scaleDownDisabled: "cluster-autoscaler.kubernetes.io/scale-down-disabled",
  safeToEvict: "cluster-autoscaler.kubernetes.io/safe-to-evict",
} as const;

/** On a Lease. */
export const LeaseAnnotation = {
  /** These two tell a person what holds it. */
  command: `${OURS}command`,
  user: `${OURS}user`,
  /** `true` while its holder is blocked, and would hand it over. */
  offered: `${OURS}offered`,
  /** The identity of the run that is to get it then, and since when that has waited. */
  claimedBy: `${OURS}claimed-by`,
  claimedSince: `${OURS}claimed-since`,
} as const;

/** A node annotation with such a prefix is a hook: the step waits until it is gone. */
export const HookPrefix = {
  "pre-drain": `pre-drain.${OURS}`,
  "pre-delete": `pre-delete.${OURS}`,
} as const;

export const TaintKey = {
  /** Steers evicted pods away from nodes that are about to go too. */
  outdated: "status-taint.cluster-autoscaler.kubernetes.io/hcloud-nodegroup-outdated",
  /** Keeps pods off a failed canary that is kept. */
  failedCanary: "status-taint.cluster-autoscaler.kubernetes.io/hcloud-nodegroup-failed-canary",
  /** Keeps pods off an autoscaled node until the labeler has patched it. */
  unlabeled: "startup-taint.cluster-autoscaler.kubernetes.io/hcloud-nodegroup-unlabeled",
  toBeDeleted: "ToBeDeletedByClusterAutoscaler",
  notReady: "node.kubernetes.io/not-ready",
  outOfService: "node.kubernetes.io/out-of-service",
  uninitialized: "node.cloudprovider.kubernetes.io/uninitialized",
  unschedulable: "node.kubernetes.io/unschedulable",
} as const;

/** Whether a label key belongs to this package, so that users may not declare it. */
export function isReservedKey(key: string): boolean {
  return key === Label.group || key.startsWith(OURS);
}

/** The environment variables that lift a safeguard. */
export const Variable = {
  forceDelete: "HCLOUD_NODEGROUP_FORCE_DELETE",
  trustToken: "HCLOUD_NODEGROUP_TRUST_TOKEN",
  deleteUnreachable: "PULUMI_K8S_DELETE_UNREACHABLE",
} as const;
