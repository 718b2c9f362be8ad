import type { ValidationIssue } from "../model/errors";
import type { Template } from "../model/types";
import { offersIn } from "./launch";
import { replacementOf } from "./members";
import type { RolloutPlan } from "./rollout";

/** Refuses to replace a node that has a volume by one that could not attach it. */
export function volumeIssues(plan: RolloutPlan, template: Template): ValidationIssue[] {
  const stranded = plan.replace
    .map(({ outdated }) => outdated)
    .filter((member) => offersIn(template, replacementOf(member).location).length === 0);
  return stranded.map(({ server: { name, location } }) => ({
    path: "location",
    message:
      `${name} has a volume in ${location?.name}, and volumes cannot move. Keep the location, ` +
      `or add a second group and move the data there first.`,
  }));
}
