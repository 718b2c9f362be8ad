import type { GroupPlan } from "pulumi-hcloud-nodegroup/automation";

/** Why these plans are for a person to apply. None means that the script may go on. */
export function objectionsTo(plans: readonly GroupPlan[], maxServers: number): string[] {
  const actions = plans.flatMap(({ changes }) => changes.map(({ action }) => action));
  // With `rollingUpdate.background`, the changes have only the canary, and the rest go afterwards.
  const later = plans.flatMap(({ left }) => left.filter(({ heldBy }) => heldBy === "background"));
  const going =
    actions.filter((action) => action === "replace" || action === "remove").length + later.length;
  const objections: string[] = [];
  if (going > maxServers) {
    objections.push(`Servers to replace or remove: ${going}. The limit is ${maxServers}.`);
  }
  if (actions.includes("delete-group")) objections.push("The plan deletes a whole group.");
  if (actions.includes("stop")) objections.push("A roll is blocked, and would fail.");
  // An unknown plan lists no changes, and may yet replace every server. A new group has none to lose.
  if (plans.some(({ unknown }) => unknown && unknown.newServers === undefined)) {
    objections.push("A group's plan is unknown.");
  }
  return objections;
}
