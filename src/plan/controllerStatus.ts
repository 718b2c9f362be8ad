// How a group's controller stands, as an onlooker can tell. Times are the cluster's.

import type { BackOffs } from "../model/backOff";
import { MINUTE } from "../model/duration";
import type { GroupRecord } from "../model/groupRecord";
import type { InstalledController } from "../model/installedController";
import { windowAt, type WindowState } from "./maintenanceWindows";
import { isAlive, type RunActivity } from "./runActivity";
import { restraintsOf, standingOf, type Unserved } from "./served";

export interface ControllerStatus extends Omit<InstalledController, "state"> {
  /** An `external` one is the user's to run, and the cluster does not show whether they do. */
  readonly state: InstalledController["state"] | "external";
  /** Why it leaves the group alone. */
  readonly unserved?: Unserved;
  readonly backOff: BackOffs;
  /** Missing if the group has no maintenance windows. */
  readonly window?: WindowState;
}

/** Long enough to pull the image, or to move off a dead node. */
const STARTS_WITHIN = 10 * MINUTE;

/** Undefined for a group without `controller`. */
export function controllerStatus(
  record: GroupRecord,
  installed: InstalledController | undefined,
  activity: RunActivity,
  now: number,
): ControllerStatus | undefined {
  const { controller, maintenanceWindows } = record.settings;
  if (!controller) return undefined;
  const standing = standingOf({ id: record.id, record });
  return {
    ...installed,
    state: controller.install ? (installed?.state ?? "unknown") : "external",
    unserved: standing.isServed ? undefined : standing,
    // A pass stores its attempt as failed before it begins, in case it is killed.
    backOff: activity === "running" ? {} : restraintsOf(record, now).backOff,
    window: maintenanceWindows?.length ? windowAt(maintenanceWindows, now) : undefined,
  };
}

export function isLongUnavailable(
  { state, since = -Infinity }: Pick<ControllerStatus, "state" | "since">,
  now: number,
): boolean {
  return state === "unavailable" && now - since >= STARTS_WITHIN;
}

/** An `up` installs it after the canary, and a destroy removes it before the servers. */
export function isDown(status: ControllerStatus, activity: RunActivity, now: number): boolean {
  if (status.state !== "missing") return isLongUnavailable(status, now);
  return !status.unserved && !isAlive(activity);
}
