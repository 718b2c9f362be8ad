// How `up` and the controller share a roll under `rollingUpdate.background`.

import type { GroupSettings } from "../model/types";
import { withinCanary } from "./canary";
import type { CanaryGoal } from "./canaryGoal";
import type { Start } from "./forecast";
import type { Deferral } from "./runState";
import { forecastCanary, rebuiltAsCanary } from "./launchForecast";
import { planRollout } from "./rollout";
import type { RunState } from "./runState";
import { verifiesRoll } from "./verification";

type GroupStart = Start & { readonly settings: GroupSettings };

/** Why an `up` that is past its canary begins no planned replacement. */
export const deferralOfUp = ({ rollingUpdate }: GroupSettings): Deferral | undefined =>
  rollingUpdate.background ? "background" : undefined;

/** The run that an `up` comes to. What its canary replaces has begun, and so is not deferred. */
export function shareOfUp(start: GroupStart, canary: CanaryGoal | undefined): RunState {
  const begun = new Set(canary && replacedByCanary(start, canary));
  return { ...start.run, deferral: "background", begun };
}

function replacedByCanary(start: GroupStart, goal: CanaryGoal): number[] {
  const { settings, members, pendingReplacements, run } = start;
  const plan = planRollout(settings, members, pendingReplacements, run);
  const { replace } = withinCanary(plan, { ...run, verifies: verifiesRoll(settings) });
  if (replace !== plan.replace) return replace.map(({ outdated }) => outdated.server.id);
  // With no pods to move, the first server that joins is all there is to it.
  const id = forecastCanary(start, goal)?.predecessor?.serverId ?? rebuiltAsCanary(start, goal);
  return id === undefined ? [] : [id];
}
