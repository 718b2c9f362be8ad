// The lines of a preview.

import { formatTaint } from "../model/labels";
import type { Change, Note } from "../plan/changes";
import type { CostChange } from "../plan/cost";
import type { Hold } from "../plan/holds";
import type { EditChange } from "../plan/nodeEdits";
import type { RemovalReason } from "../plan/reasons";
import { describeOffer } from "../template/catalogue";
import { formatCost } from "../template/cost";
import { FOR_CONTROLLER } from "./backOff";
import { count } from "./count";
import { describeReason } from "./reasons";
import { describeWhyNotRebuilt } from "./rebuildPreview";
import { describeReset } from "./repair";

export const HOLDS: Readonly<Record<Hold | "deadlock", string>> = {
  paused: "rollingUpdate.paused is set",
  maxReplacements: "rollingUpdate.maxReplacements is reached",
  background: "the controller replaces it in the background",
  "maintenance window": "no maintenance window is open",
  "back-off": "the controller is backing off after a failure",
  "run limit": "one run replaces at most twice the group's size plus 10",
  "delete protection": "it has delete protection, which hcloud server disable-protection lifts",
  "rebuild protection": "it has rebuild protection, which hcloud server disable-protection lifts",
  "local volume": "it has a local volume, and rollingUpdate.deleteLocalVolumes is not set",
  volume: "it has a volume in a location that the group has left, and volumes cannot move",
  "scale-down": "the autoscaler is removing it",
  rollback: "the roll is being rolled back",
  outage: "many nodes are down at once",
  "own node":
    "the controller runs on it, and would have no other node to go to. Allow a surge, add a " +
    "node, or run hcloud-nodegroup reconcile from outside the cluster",
  reset: "a reset may yet bring it back",
  deadlock: "the roll stops before it",
};

export function describeChange(change: Change): string {
  switch (change.kind) {
    case "adopt":
      return `adopt ${change.server}`;
    case "create":
      return `create ${count(change.count, "server")} (${describeOffer(change.offer)})`;
    case "create spare": {
      const spares = `${change.count > 1 ? "up to " : ""}${count(change.count, "spare")}`;
      return `create ${spares} (${describeOffer(change.offer)}), billed until the rebuilds are done`;
    }
    case "rebuild":
    case "replace":
    case "remove": {
      const { kind, server, reasons, againstRebuild, isResumed } = change;
      const why = againstRebuild ? ` (not rebuilt: ${describeWhyNotRebuilt(againstRebuild)})` : "";
      const begun = isResumed
        ? " (an earlier run has begun a rebuild, and may have finished it)"
        : "";
      return `${kind} ${server}: ${describeReasons(reasons)}${why}${begun}`;
    }
    case "reset":
      return describeReset(change);
    case "await":
      return `wait for ${change.server} to join`;
    case "edit":
      return `${change.object} ${change.server}: ${change.edits.map(describeEdit).join(", ")}`;
    case "delete Node":
      return `delete the Node ${change.node}: its server is gone`;
    case "record settings":
      return "record the group's settings in the cluster";
    case "for controller":
      return FOR_CONTROLLER[change.task];
    case "stop":
      return "stop with an error, because the roll is blocked";
  }
}

export function describeNote(note: Note): string {
  switch (note.kind) {
    case "leave":
      return `leave ${note.server} (${describeReasons(note.reasons)}): ${describeHold(note)}`;
    case "above minSize":
      return (
        `keep ${count(note.extra, "server")} above minSize ${note.minSize}. To remove servers, ` +
        `lower maxSize or run hcloud-nodegroup delete <server>`
      );
    case "cost":
      return describeCost(note);
  }
}

function describeHold({
  hold,
  isPausedByCommand,
  isToBeRebuilt,
}: Note & { kind: "leave" }): string {
  if (isPausedByCommand) return "the group is paused";
  if (isToBeRebuilt && hold === "background") return "the controller rebuilds it in the background";
  return HOLDS[hold];
}

export function describeEdit(edit: EditChange): string {
  switch (edit.kind) {
    case "addLabel":
      return `add label ${edit.key}=${edit.value}`;
    case "changeLabel":
      return `change label ${edit.key} ${edit.from} → ${edit.value}`;
    case "removeLabel":
      return `remove label ${edit.key}=${edit.value}`;
    case "addTaint":
      return `add taint ${formatTaint(edit.taint)}`;
    case "removeTaint":
      return `remove taint ${formatTaint(edit.taint)}`;
    case "liftShield":
      return "lift its shield against scale-down";
    case "returnToService":
      return "put it back in service after an interrupted drain";
  }
}

function describeReasons(reasons: readonly RemovalReason[]): string {
  return reasons.map(describeReason).join(", ");
}

function describeCost({ currency, before, after, atMaxSize }: CostChange): string {
  const money = (amount: number | undefined): string =>
    amount === undefined ? "unknown" : formatCost(amount, currency);
  const atMost = atMaxSize && `, and ${money(atMaxSize.amount)} at maxSize ${atMaxSize.maxSize}`;
  return `monthly cost, net: ${money(before)} → ${money(after)}${atMost ?? ""}`;
}
