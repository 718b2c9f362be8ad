// What `explainPod` takes and gives. All of it is plain data that survives JSON.

import type { Labels, Offer, Taint } from "../model/types";

/** A node group, as far as scheduling goes. */
export interface GroupShape {
  readonly name: string;
  /** The labels that the group gives its nodes. Well-known ones are added for you. */
  readonly nodeLabels: Labels;
  readonly taints: readonly Taint[];
  /**
   * Those of the labels and taints above that come from the bootstrap's own config, so that a fix
   * can say where to change them.
   *
   * @default none
   */
  readonly fromBootstrap?: Pick<GroupShape, "nodeLabels" | "taints">;
  /** The server type and location of a new node. */
  readonly offer: Offer;
  /** How many servers the group has now. */
  readonly size: number;
  /** @default no ceiling */
  readonly maxSize?: number;
  /**
   * For a group with `locations`: all of them, with how many servers it has in each. Its nodes then
   * have a region and a zone, and `maxSize` is shared out. Pass one shape for each location.
   *
   * @default the group has one location
   */
  readonly sizeByLocation?: Readonly<Record<string, number>>;
  /**
   * Whether Hetzner's cloud controller manager runs, and labels nodes with type, region and zone.
   *
   * @default false
   */
  readonly externalCloudProvider?: boolean;
  /**
   * `status.allocatable` of a live Node of this server type.
   *
   * @default the type's whole capacity, which overestimates
   */
  readonly allocatable?: Readonly<Record<string, string | number>>;
}

/** The kind of a reason. These values are stable, unlike the wording of messages. */
export type MisfitCode =
  | "node-name"
  | "node-selector"
  | "node-affinity"
  | "architecture"
  | "taint"
  | "cpu"
  | "memory"
  | "ephemeral-storage"
  | "pods"
  | "extended-resource"
  | "max-size";

/** One reason why a pod does not fit a new node. */
export interface Misfit {
  readonly code: MisfitCode;
  /** What the pod asks for, and what the node would have. */
  readonly message: string;
  /** What to change, in the group's args or in the pod. */
  readonly fix: string;
}

export interface GroupFit {
  /** The group's name. */
  readonly name: string;
  /** Whether the group can add a node that the pod fits: true when there are no `reasons`. */
  readonly fits: boolean;
  readonly reasons: readonly Misfit[];
  /** The DaemonSets that would run on the node, as `namespace/name`. */
  readonly daemonSets: readonly string[];
  /** What they leave for the pod, as Kubernetes quantities. */
  readonly free: Readonly<Record<string, string>>;
  /** Whether `free` starts from the type's whole capacity, so that a close fit may be none. */
  readonly overestimated: boolean;
  /** Caveats for people to read, that one included. */
  readonly notes: readonly string[];
}

/** A hard constraint of the pod that may keep it off a node that it otherwise fits. */
export interface Unjudged {
  readonly code:
    | "pod-affinity"
    | "pod-anti-affinity"
    | "topology-spread"
    | "volumes"
    | "host-ports"
    | "resource-claims"
    | "scheduling-gates"
    | "runtime-class"
    | "scheduler";
  readonly message: string;
}

export interface Explanation {
  /** What the scheduler reserves for the pod, as Kubernetes quantities. */
  readonly requests: Readonly<Record<string, string>>;
  /** One for each group, in the order given. */
  readonly groups: readonly GroupFit[];
  readonly notJudged: readonly Unjudged[];
}
