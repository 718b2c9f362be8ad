// Whether a group has a controller, and the args that depend on that. How the controller is
// installed is read in installation/options.ts.

import { z } from "zod";
import { MINUTE } from "../model/duration";
import type { GroupSpec } from "../model/types";
import { type MaybeUnknown, UNKNOWN } from "../model/unknown";
import { check, type Fields, isRecord, NOT_PLAIN, type Report } from "./check";
import { NEVER } from "./fields/rollingUpdate";
import { flag, optional } from "./fields/scalars";
import type { groupFields } from "./shapes";

const DEFAULT_REPAIR_AFTER = 10 * MINUTE;

type Given = MaybeUnknown<Fields<typeof groupFields>>;
type Managed = MaybeUnknown<Pick<GroupSpec, "controller" | "maintenanceWindows" | "repairAfterMs">>;

const controllerArg = z
  .union([
    flag.transform((isOn) => (isOn ? { install: true } : undefined)),
    z.object({ install: optional(flag) }).transform(({ install = true }) => ({ install })),
  ])
  .optional();

function readSwitch(arg: unknown, report: Report): Managed["controller"] {
  if (arg === UNKNOWN) return report("controller", NOT_PLAIN);
  if (isRecord(arg) && arg.install === UNKNOWN) return report("controller.install", NOT_PLAIN);
  // An unknown among the pod's values must not hide whether there is a controller.
  const bare = isRecord(arg) ? { install: arg.install } : arg;
  const { value, issues } = check(controllerArg, bare, "controller");
  for (const { path, message } of issues) report(path, message);
  return value;
}

/** `arg` is `controller` as it was written. An unknown beside it may yet turn out to be undefined. */
export function readController(
  arg: unknown,
  { maintenanceWindows, repairAfter }: Given,
  isBackground: boolean,
  report: Report,
): Managed {
  const controller = readSwitch(arg, report);
  if (!controller && Array.isArray(maintenanceWindows)) {
    report(
      "maintenanceWindows",
      "needs controller: {}. Windows bind only the controller, and pulumi up ignores them",
    );
  }
  if (!controller && isBackground) {
    report("rollingUpdate.background", "needs controller: {}, or nothing would finish the roll");
  }
  const byDefault = controller && DEFAULT_REPAIR_AFTER;
  return {
    ...(controller && { controller }),
    ...(maintenanceWindows && { maintenanceWindows }),
    repairAfterMs: repairAfter === NEVER ? undefined : (repairAfter ?? byDefault),
  };
}
