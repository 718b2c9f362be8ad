// Whether a controller may act on a group, and what it must leave alone for now. Times are the cluster's.

import type { BackOffs } from "../model/backOff";
import type { GroupRecord, StoredGroup } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { unknownSettings } from "../model/knownSettings";
import { activeBackOffs } from "./backOff";
import type { Deferral } from "./runState";
import { windowAt } from "./maintenanceWindows";

/** Why a controller does nothing for a group. */
export type Unserved =
  | { readonly why: "no record" | "damaged record" | "no controller" | "deleting" }
  /** No `up` has succeeded yet, so nothing shows that its template works. */
  | { readonly why: "not accepted" }
  /** `unknown` are the settings that give it away. There are none if its whole format is newer. */
  | { readonly why: "newer record"; readonly unknown: readonly string[] };

export type GroupStanding =
  | { readonly isServed: true; readonly record: GroupRecord }
  | ({ readonly isServed: false } & Unserved);

export function standingOf(stored: StoredGroup | undefined): GroupStanding {
  const not = (unserved: Unserved): GroupStanding => ({ isServed: false, ...unserved });
  if (!stored) return not({ why: "no record" });
  if (!stored.record) {
    return not(
      stored.fault === "newer" ? { why: "newer record", unknown: [] } : { why: "damaged record" },
    );
  }
  const { record } = stored;
  if (!record.settings.controller) return not({ why: "no controller" });
  if (record.deleting) return not({ why: "deleting" });
  const unknown = unknownSettings(record);
  if (unknown.length > 0) return not({ why: "newer record", unknown });
  return record.clusterUid === undefined
    ? not({ why: "not accepted" })
    : { isServed: true, record };
}

/** `deferral` and `cannotLaunch` go into a `RunState` as they are. */
export interface Restraints {
  readonly deferral?: Deferral;
  readonly cannotLaunch: boolean;
  /** Those that have not run out. */
  readonly backOff: BackOffs;
  /** When any of this next changes by itself. */
  readonly until?: number;
}

export function restraintsOf({ settings, backOff: stored }: GroupRecord, now: number): Restraints {
  const backOff = activeBackOffs(stored, now);
  const window = windowAt(settings.maintenanceWindows, now);
  const deferral = (): Deferral | undefined => {
    if (backOff.replacements) return "back-off";
    if (!window.isOpen) return "maintenance window";
    return settings.rollingUpdate.maxReplacements === undefined ? undefined : "maxReplacements";
  };
  const ends = [window, backOff.launches, backOff.replacements].flatMap(
    (each) => each?.until ?? [],
  );
  return {
    deferral: deferral(),
    cannotLaunch: backOff.launches !== undefined,
    backOff,
    until: ends.length > 0 ? Math.min(...ends) : undefined,
  };
}

/** Whether a destroy that cannot reach the cluster has said so on the group's servers. */
export const saysGroupIsDeleted = ({ labels }: Server): boolean => Label.groupDeleted in labels;
