// What the two resources keep in the Pulumi state. Every later release must read it.

import type { RolloutReport, ServerInfo } from "../model/report";
import type { RolloutProgress } from "../reconcile/rolloutProgress";
import type { GroupSettings, Template } from "../model/types";
import type { MaybeUnknown, Unknown } from "../model/unknown";

export const STATE_VERSION = 1;

/** The engine keeps an output secret only if a secret input has the same key. */
export interface CommonInputs {
  readonly stateVersion: number;
  /** Where the stub in the state looks for this package first, from the working directory. */
  readonly packageDirectory: string;
  /** Whose row the progress line is shown in. */
  readonly componentUrn: string;
  /** Secret. Left out when it comes from `HCLOUD_TOKEN`. */
  readonly hcloudToken?: string;
  readonly hcloudEndpoint?: string;
  /** Secret. */
  readonly kubeconfig: string;
  /** Secret. */
  readonly userData: string;
  readonly settings: GroupSettings;
}

export interface ServerGroupInputs extends CommonInputs {
  /** Secret. */
  readonly joinToken: string;
  readonly userDataHash: string;
  readonly equivalentHashes?: Template["equivalentHashes"];
  /** Ids as `@pulumi/hcloud` gives them. */
  readonly placementGroupIds: readonly string[];
  readonly firewallId?: string;
  /** Whether a `ClusterAutoscaler` has or may have the group, and so needs `nodesWithoutProviderId`. */
  readonly autoscaled?: boolean;
}

/** What `check` adds. It is stored in plain text, so it holds nothing taken from a secret. */
export interface CheckedServerGroup extends ServerGroupInputs {
  readonly template: Template;
  readonly withdrawn: boolean;
  readonly nodesWithoutProviderId: readonly string[];
  /** Left out when the cluster could not be asked. */
  readonly liveClusterUid?: string;
}

/**
 * What the `ServerGroup`'s update did, for the `Rollout` to go on from. Only the command that wrote
 * it reads it, so its shape may change from release to release.
 */
export interface CanaryResult {
  readonly commandId: string;
  readonly progress: RolloutProgress;
}

export interface ServerGroupState extends CheckedServerGroup {
  /** The UID of `kube-system` in the cluster that the members joined. */
  readonly clusterUid: string;
  /** A `CanaryResult` as JSON, which takes one line of a diff. */
  readonly canary?: string;
}

export interface RolloutInputs extends CommonInputs {
  readonly groupId: string;
  readonly template: Template;
  readonly clusterUid: string;
  readonly canary?: ServerGroupState["canary"];
}

export interface CheckedRollout extends RolloutInputs {
  /** What `up` would do. It is always empty in the outputs. */
  readonly plan: readonly string[];
  /**
   * Goes up with each plan that is not empty. `diff` compares this and not the plan, because a
   * refresh hands it the inputs of the last `up`, whose plan has been carried out.
   */
  readonly revision: number;
  /**
   * The servers that local volumes hold, if there are any. It is never in the outputs: `diff`
   * compares it with `lastRollout.left`, which an `up` with nothing else to do would leave stale.
   */
  readonly held?: readonly string[];
}

export interface RolloutState extends CheckedRollout {
  readonly servers: readonly ServerInfo[];
  readonly lastRollout: RolloutReport;
}

/** Inputs as a preview has them. */
export type InPreview<T extends CommonInputs> = Omit<MaybeUnknown<T>, "settings"> & {
  readonly settings: MaybeUnknown<GroupSettings> | Unknown;
};
