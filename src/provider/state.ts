// What the components' children keep in the Pulumi state. Every later release must read it.

import { fingerprintOfToken } from "../clients/hetzner/project";
import type { ControllerOptions } from "../installation/options";
import type { GroupOrder } from "../model/groupOrder";
import type { SavedGroup } from "../plan/project";
import type { RolloutReport, ServerInfo } from "../model/report";
import type { RolloutProgress } from "../reconcile/rolloutProgress";
import type { GroupSettings, HealthCheck, Template } from "../model/types";
import type { MaybeUnknown, Unknown } from "../model/unknown";
import type { UserDataHistory } from "../template/userDataHistory";

export const STATE_VERSION = 1;

/** The engine keeps an output secret only if a secret input has the same key. */
export interface CallInputs {
  readonly stateVersion: number;
  /**
   * Where the stub in the state looks for this package first, from the working directory. The
   * plugin gives none, so a stack that moves to it or from it is updated, and loses or gains the stub.
   */
  readonly packageDirectory?: string;
  /** Whose row the progress line is shown in. */
  readonly componentUrn: string;
  /** Secret. Left out when it comes from `HCLOUD_TOKEN`. */
  readonly hcloudToken?: string;
  readonly hcloudEndpoint?: string;
  /** Secret. */
  readonly kubeconfig: string;
}

export interface CommonInputs extends CallInputs {
  /** Secret. */
  readonly userData: string;
  readonly settings: GroupSettings;
  /** Secret. The labels and taints whose values no log or output may show, if there are any. */
  readonly secretKeys?: readonly string[];
}

export interface PlacementInputs extends CommonInputs {
  /** How many placement groups the args call for. `check` raises it to what the servers do. */
  readonly count: number;
}

export interface CheckedPlacement extends PlacementInputs {
  /** The value of the placement groups' owner label. */
  readonly owner: string;
}

export type PlacementState = Pick<CheckedPlacement, "packageDirectory" | "owner" | "count">;

/** What an autoscaler takes from the program, besides the settings. */
export interface AutoscalerCopy {
  readonly userData: string;
  /** By location. Left out for a group without `locations`. */
  readonly forPools?: Readonly<Record<string, string>>;
  readonly registers: boolean;
  readonly hasSecretSettings: boolean;
}

/** Secret. The last template that was accepted, with the args that it was declared with. */
export interface Accepted extends Pick<
  CheckedServerGroup,
  "template" | "withdrawn" | "settings" | "userData" | "joinToken"
> {
  /** Missing if release 0.1.0 was the last to deploy it. */
  readonly forAutoscaler?: AutoscalerCopy;
}

export interface ServerGroupInputs extends CommonInputs {
  /** Secret. */
  readonly joinToken: string;
  readonly userDataHash: string;
  readonly equivalentHashes?: Template["equivalentHashes"];
  /**
   * Secret. The program gives the current user data, and `check` puts the earlier ones before it.
   * It is read from the saved inputs, which the engine renews even when `diff` finds no change.
   * Release 0.1.0 saved none.
   */
  readonly userDataHistory: UserDataHistory;
  /** Secret. Like `userDataHistory`, it is read from the saved inputs. Release 0.1.0 saved none. */
  readonly forAutoscaler: AutoscalerCopy;
  /** Ids as `@pulumi/hcloud` gives them. */
  readonly placementGroupIds: readonly string[];
  readonly firewallId?: string;
  /** Never saved: `check` takes it out, so that adding a group changes no other. */
  readonly order?: GroupOrder;
  /** For the paths of issues. Never saved either, so that reordering `locations` changes nothing. */
  readonly locationsAsListed?: readonly string[];
}

/** What `check` adds. It is stored in plain text, so it holds nothing taken from a secret. */
export interface CheckedServerGroup extends ServerGroupInputs {
  readonly template: Template;
  readonly withdrawn: boolean;
  /** Secret, as the input is. `saved` is that of the saved inputs. */
  readonly forAutoscaler: AutoscalerCopy & { readonly saved?: AutoscalerCopy };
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
  /** Of the Hetzner token that created or last updated it. Release 0.1.0 saved none. */
  readonly tokenFingerprint?: string;
  readonly landmark?: SavedGroup["landmark"];
  /** A `CanaryResult` as JSON, which takes one line of a diff. */
  readonly canary?: string;
  /** Set only while `template` is not accepted, because a pause has kept its canary from passing. */
  readonly accepted?: Accepted;
}

export interface RolloutInputs extends CommonInputs {
  readonly groupId: string;
  readonly template: Template;
  readonly clusterUid: string;
  readonly canary?: ServerGroupState["canary"];
  /** Secret. The `ServerGroup`'s. In a preview, `check` sets it to what that will be. */
  readonly accepted?: Accepted;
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
   * The servers that local volumes or the command's pause hold, if there are any. It is never in
   * the outputs: `diff` compares it with `lastRollout.left`, which an `up` with nothing else to do
   * would leave stale.
   */
  readonly held?: readonly string[];
}

export interface RolloutState extends CheckedRollout {
  readonly servers: readonly ServerInfo[];
  readonly lastRollout: RolloutReport;
}

export interface PreflightGroup {
  readonly id: string;
  readonly template: Template;
}

export interface PreflightInputs extends CallInputs {
  readonly groups: readonly PreflightGroup[];
}

export interface CheckedPreflight extends PreflightInputs {
  /** Secret. The arg, or else `HCLOUD_TOKEN`. Empty if there is neither. */
  readonly token: string;
  readonly endpoint: string;
  /** The Nodes whose provider id is not `hcloud://…`, by the id of their group. */
  readonly nodesWithoutProviderId: Readonly<Record<string, readonly string[]>>;
}

export interface ControllerInputs extends CallInputs {
  readonly groupId: string;
  /** Its `env` is secret. */
  readonly options: ControllerOptions;
  readonly healthChecks: readonly HealthCheck[];
  /** Left out unless the group rebuilds k3s or RKE2 nodes. */
  readonly deletesNodePasswords?: true;
}

/** A token from `HCLOUD_TOKEN` is not in it: a new one shows in the installation's name. */
export interface CheckedController
  extends ControllerInputs, Pick<CheckedRollout, "plan" | "revision"> {
  readonly installation: string;
}

/** What a state knows of its group's project. One with no fingerprint may have the token itself. */
export function savedGroup(state: SavedGroup & Pick<CallInputs, "hcloudToken">): SavedGroup {
  const { template, landmark, tokenFingerprint, hcloudToken } = state;
  return {
    template,
    landmark,
    tokenFingerprint:
      tokenFingerprint ?? (hcloudToken ? fingerprintOfToken(hcloudToken) : undefined),
  };
}

/** Inputs as a preview has them. */
export type InPreview<T extends CommonInputs> = Omit<MaybeUnknown<T>, "settings" | "secretKeys"> &
  Pick<T, "secretKeys"> & {
    readonly settings: MaybeUnknown<GroupSettings> | Unknown;
  };
