import type { ValidationIssue } from "../model/errors";
import type { Template } from "../model/types";
import { offersIn } from "./launch";
import { replacementOf, type Member } from "./members";
import type { RolloutPlan } from "./rollout";

/** Whether no successor could attach a member's volume. */
export const isPinned = (member: Member, template: Template): boolean =>
  offersIn(template, replacementOf(member).location).length === 0;

/** Refuses to replace a node that has a volume by one that could not attach it. */
export function volumeIssues(plan: RolloutPlan, template: Template): ValidationIssue[] {
  const stranded = [
    ...plan.replace.map(({ outdated }) => outdated).filter((member) => isPinned(member, template)),
    ...plan.held.filter(({ hold }) => hold === "volume").map(({ member }) => member),
  ];
  const path = plan.locations ? "locations" : "location";
  return stranded.map(({ server: { name, location } }) => ({
    path,
    message:
      `${name} has a volume in ${location?.name}, and volumes cannot move. Keep the location, ` +
      `or add a second group and move the data there first.`,
  }));
}
