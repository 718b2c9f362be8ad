import type { GroupRecord } from "../model/groupRecord";
import type { PriceList, Server } from "../model/hetzner";
import type { Pause } from "../model/pause";
import type { Outlook } from "../plan/aftermath";
import type { CanaryGoal } from "../plan/canaryGoal";
import type { Outage } from "../plan/members";
import type { RunState } from "../plan/runState";
import type { Relabelings } from "./labelForecast";

/** What the host knows, and neither Hetzner nor the cluster shows. */
export interface Hints {
  /** Set if the host will try the change in a run of its own, before the roll. */
  readonly canary?: CanaryGoal;
  readonly relabelings?: Relabelings;
}

/** What a preview has read and planned. */
export interface Findings extends Outlook, Hints {
  readonly run: RunState;
  /** The record that the cluster has. A new group has none. */
  readonly stored: GroupRecord | undefined;
  readonly pause: Pause | undefined;
  readonly adoptees: readonly Server[];
  /** Read only if the cost may change. */
  readonly prices: PriceList | undefined;
  readonly outage: Outage | undefined;
}
