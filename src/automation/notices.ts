// From the planner's and the reconciler's own types to what a notice says.

import { describeChange, describeNote } from "../messages/changes";
import { describeReason, toReason } from "../messages/reasons";
import { InvalidArgsError } from "../model/errors";
import type { Change, Note } from "../plan/changes";
import type { CostChange } from "../plan/cost";
import type { RemovalReason } from "../plan/reasons";
import { evidenceOf } from "../reconcile/evidence";
import type { Notice } from "./notice";
import type { ChangeReason, HeldServer, MonthlyCost, PlannedChange, UnknownPlan } from "./types";

export function planNotice(changes: readonly Change[], notes: readonly Note[]): Notice {
  const cost = notes.find((note) => note.kind === "cost");
  const plan = {
    changes: changes.map(toChange),
    left: notes.filter((note) => note.kind === "leave").map(toHeldServer),
    monthlyCost: cost && toMonthlyCost(cost),
  };
  return { type: "plan", plan };
}

export function unknownPlanNotice(unknown: UnknownPlan): Notice {
  return { type: "plan", plan: { unknown, changes: [], left: [] } };
}

/** `message` is what the terminal shows of the error. */
export function failureNotice(error: unknown, message: string): Notice {
  const issues = error instanceof InvalidArgsError ? error.issues : undefined;
  return { type: "failure", failure: { ...evidenceOf(error), message, issues } };
}

export function toChange(change: Change): PlannedChange {
  const message = describeChange(change);
  switch (change.kind) {
    case "rebuild":
    case "replace":
    case "reset":
    case "remove": {
      const reasons = change.reasons.map(toChangeReason);
      return { action: change.kind, server: change.server, reasons, message };
    }
    case "create":
    case "create spare": {
      const { serverType, location } = change.offer;
      const action = change.kind === "create" ? "create" : "create-spare";
      return { action, count: change.count, serverType, location, message };
    }
    case "adopt":
    case "await":
      return { action: change.kind, server: change.server, message };
    case "edit":
      return { action: `edit-${change.object}`, server: change.server, message };
    case "delete Node":
      return { action: "delete-node", node: change.node, message };
    case "record settings":
    case "for controller":
      return { action: "record-settings", message };
    case "stop":
      return { action: "stop", message };
  }
}

function toChangeReason(reason: RemovalReason): ChangeReason {
  switch (reason.kind) {
    case "above maxSize":
    case "trial over":
    case "superseded":
    case "not needed":
      return { kind: reason.kind, message: describeReason(reason) };
    case "spare over":
      return { kind: "not needed", message: describeReason(reason) };
    case "given up":
      return reason.wasKept
        ? { kind: "not needed", message: describeReason(reason) }
        : toReason(reason);
    default:
      return toReason(reason);
  }
}

export function toHeldServer(note: Note & { kind: "leave" }): HeldServer {
  const reasons = note.reasons.map(toChangeReason);
  return { server: note.server, reasons, heldBy: note.hold, message: describeNote(note) };
}

function toMonthlyCost({ currency, before, after, atMaxSize }: CostChange): MonthlyCost {
  const round = (amount?: number): number | undefined => amount && Math.round(amount * 100) / 100;
  return {
    currency,
    before: round(before),
    after: round(after),
    atMaxSize: atMaxSize && { maxSize: atMaxSize.maxSize, amount: round(atMaxSize.amount) },
  };
}
