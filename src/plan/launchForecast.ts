// The servers that a run will order and that its plan does not show, from a play on paper.

import type { CanaryGoal } from "./canaryGoal";
import { play, type Start } from "./forecast";
import { hasRoomForProbe, type Launch } from "./launch";
import { moveOf, replacementOf, type Member } from "./members";
import { needsSupplyCheck } from "./slots";

/** The server that will try a change, if any will. */
export function forecastCanary(
  start: Start,
  { mode, needsOwnCanary }: CanaryGoal,
): Launch | undefined {
  const run = { ...start.run, mode };
  for (const { steps } of play({ ...asJoined(start), run, needsOwnCanary })) {
    const launch = steps.find((step) => step.kind === "launch");
    if (launch) return launch;
  }
  return undefined;
}

/** The id of the server that will try a change itself, as one does in a rebuild with no surge. */
export function rebuiltAsCanary(
  start: Start,
  { mode, needsOwnCanary }: CanaryGoal,
): number | undefined {
  for (const { steps } of play({
    ...asJoined(start),
    run: { ...start.run, mode },
    needsOwnCanary,
  })) {
    for (const step of steps) if (step.kind === "rebuild") return step.member.server.id;
  }
  return undefined;
}

/**
 * The drains that have to make sure of a successor first, and may order a throwaway for that. Each
 * is given by the location that its successor is tied to, if any.
 */
export function forecastSupplyChecks(start: Start, hasCanaryRun: boolean): (string | undefined)[] {
  // An order settles the doubt for the rest of a run, and the canary's is a run of its own.
  let runs = hasCanaryRun ? 2 : 1;
  for (const { plan, steps, members } of play(asJoined(start))) {
    const checked = plan.replace.filter(
      (slot) =>
        needsSupplyCheck(slot) &&
        steps.some((step) => step.kind === "drain" && step.member === slot.outdated),
    );
    if (checked.length === 0) continue;
    const isOrdering = steps.some(({ kind }) => kind === "launch");
    if (!isOrdering && hasRoomForProbe(plan, members.length)) {
      return checked.map(
        ({ outdated }) => moveOf(outdated)?.to ?? replacementOf(outdated).location,
      );
    }
    if (--runs === 0) break;
  }
  return [];
}

/** A run waits for the servers that are on their way, and then goes on. */
function asJoined(start: Start): Start {
  const join = (member: Member): Member =>
    member.phase === "provisioning" || member.phase === "joining"
      ? { ...member, phase: "available", ready: true }
      : member;
  return { ...start, members: start.members.map(join) };
}
