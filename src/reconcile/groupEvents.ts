// What becomes a Kubernetes Event, as data. `messages/groupEvents.ts` puts it into words.
// Users' alerts match on the reasons and their types: never change one.

import type { BackOff, BackOffScope } from "../model/backOff";
import type { Server } from "../model/hetzner";
import type { RolloutHistory } from "../model/rolloutStatus";
import type { Departure } from "../plan/departures";
import type { Outage } from "../plan/members";
import type { DrainObstacle, JoinObstacle } from "../plan/obstacles";
import type { ArrivalReason } from "../plan/reasons";
import type { Warning } from "./events";

/** What has been done to a dead node in place. */
export type RepairEvent =
  | { readonly reason: "Reset"; readonly wasOff: boolean; readonly timeoutMs: number }
  | { readonly reason: "ResetFailed"; readonly answer: string }
  | { readonly reason: "PoweringOff" | "OutOfService" | "BackInService" };

/** What has happened to one server. */
export type ServerEvent =
  | RepairEvent
  | {
      readonly reason: "Launched";
      readonly server: Server;
      readonly why: ArrivalReason;
      readonly isCanary: boolean;
    }
  | { readonly reason: "Adopted"; readonly why: ArrivalReason }
  | { readonly reason: "Joining" | "Available" | "Unavailable" }
  | { readonly reason: "Overdue"; readonly timeoutMs: number; readonly obstacle: JoinObstacle }
  | { readonly reason: "Retiring"; readonly departure: Departure }
  | { readonly reason: "Draining" | "Verifying" | "ShuttingDown" | "Rebuilding" }
  | { readonly reason: "Drained"; readonly keepsServer?: boolean }
  | { readonly reason: "CalledOff"; readonly isPaused: boolean }
  | { readonly reason: "Blocked" | "Waiting"; readonly obstacle: DrainObstacle }
  | { readonly reason: "Soaking"; readonly soakTimeMs: number }
  | { readonly reason: "Rebuilt" | "Deleted" | "Gone"; readonly server: Server }
  | { readonly reason: "GaveUp" | "WaitCutShort"; readonly warning: Warning }
  | { readonly reason: "Failed"; readonly error: unknown };

export type GroupEvent =
  /** A server with no Node goes by its own name, which its Node will have. */
  | (ServerEvent & { readonly node: string })
  | { readonly reason: "RunFinished"; readonly history: RolloutHistory; readonly left: number }
  | { readonly reason: "RunFailed"; readonly error: unknown }
  | {
      readonly reason: "BackingOff";
      readonly scope: BackOffScope;
      readonly backOff: BackOff;
      readonly waitMs: number;
      readonly error: unknown;
    }
  | { readonly reason: "RepairStopped"; readonly outage: Outage }
  | { readonly reason: "Paused"; readonly note?: string }
  | { readonly reason: "RollingBack" | "Resumed" | "GroupDeleted" };

/** It returns at once, and never throws. */
export type Publish = (event: GroupEvent) => void;

export const EVENT_TYPES: Readonly<Record<GroupEvent["reason"], "Normal" | "Warning">> = {
  Launched: "Normal",
  Adopted: "Normal",
  Joining: "Normal",
  Available: "Normal",
  Unavailable: "Warning",
  Overdue: "Warning",
  GaveUp: "Warning",
  Reset: "Warning",
  ResetFailed: "Warning",
  PoweringOff: "Warning",
  OutOfService: "Warning",
  BackInService: "Normal",
  RepairStopped: "Warning",
  Retiring: "Normal",
  Draining: "Normal",
  Blocked: "Warning",
  Waiting: "Normal",
  WaitCutShort: "Warning",
  Verifying: "Normal",
  Soaking: "Normal",
  Drained: "Normal",
  CalledOff: "Normal",
  ShuttingDown: "Normal",
  Rebuilding: "Normal",
  Rebuilt: "Normal",
  Deleted: "Normal",
  Gone: "Normal",
  Failed: "Warning",
  RollingBack: "Warning",
  RunFinished: "Normal",
  RunFailed: "Warning",
  BackingOff: "Warning",
  Paused: "Normal",
  Resumed: "Normal",
  GroupDeleted: "Normal",
};
