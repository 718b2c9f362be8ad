// All that the controller tells its host, as data. Logs, metrics and probes are made from it.

import type { GroupRecord } from "../model/groupRecord";
import type { PriceList } from "../model/hetzner";
import type { Member } from "../plan/members";
import type { RolloutPlan } from "../plan/rollout";
import type { Unserved } from "../plan/served";
import type { Task } from "../plan/tasks";
import type { Progress, Warning } from "../reconcile/events";
import type { GroupEvent } from "../reconcile/groupEvents";
import type { PassOutcome } from "../reconcile/recorded";

export type Api = "hetzner" | "kubernetes";

/** A group as the controller last saw it. */
export interface GroupSnapshot {
  readonly record: GroupRecord;
  readonly members: readonly Member[];
  readonly plan: RolloutPlan;
  /** What a pass would start with. With none, the group needs no pass. */
  readonly tasks: readonly Task[];
  /** The time in the cluster, which the record's back-off is compared with. */
  readonly now: number;
  /** Missing until it has been read, and in a single pass. */
  readonly prices?: PriceList;
}

/** What has happened to one group. */
export type GroupNews =
  /** At each look, whether or not anything has changed, and during a pass too. */
  | { readonly kind: "looked"; readonly snapshot: GroupSnapshot }
  /** A fault of this group alone. It is told once, until a look succeeds. */
  | { readonly kind: "look failed"; readonly error: unknown }
  | { readonly kind: "pass began"; readonly tasks: readonly Task[] }
  /** `redact` hides the user data and the secret values that the pass works from. */
  | { readonly kind: "pass read"; readonly redact: (text: string) => string }
  /** With no outcome, it was stopped: the controller is ending, or the group has left it. */
  | { readonly kind: "pass ended"; readonly outcome?: PassOutcome }
  | { readonly kind: "progress"; readonly progress: Progress }
  | { readonly kind: "warning"; readonly warning: Warning }
  /** It has also become a Kubernetes Event. */
  | { readonly kind: "event"; readonly event: GroupEvent };

export type News =
  | { readonly kind: "started" | "stopped" }
  /** The loop is alive. Unless it is stuck, or waits for a slow API, it says so again by then. */
  | { readonly kind: "sleeping"; readonly atMostMs: number; readonly knowsCluster: boolean }
  /** Told once, until `reads again`. No pass begins in between. */
  | { readonly kind: "cannot read"; readonly api: Api; readonly error: unknown }
  | { readonly kind: "reads again"; readonly api: Api }
  /** It is this controller's, which may do nothing for it. Told once. */
  | ({ readonly kind: "not served"; readonly groupId: string } & Unserved)
  /** It is gone, or no longer this controller's. Nothing more is told of it. */
  | { readonly kind: "left"; readonly groupId: string }
  | (GroupNews & { readonly groupId: string; readonly record: GroupRecord });

/** It returns at once, and never throws. */
export type Observer = (news: News) => void;
