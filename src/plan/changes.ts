// What an `up` would do to a group, and what it would leave.

import type { GroupRecord } from "../model/groupRecord";
import type { Offer } from "../model/types";
import type { CostChange } from "./cost";
import { isFromCandidate, rolesIn, serverEdit } from "./edits";
import type { Deadlock } from "./forecast";
import type { Hold } from "./holds";
import { isProtected, type Member } from "./members";
import { nodeEdit, type EditChange } from "./nodeEdits";
import { countOffers, plannedOffers } from "./orders";
import { OUT_OF_SERVICE } from "./outOfService";
import type { RemovalReason, ReplacementReason } from "./reasons";
import { hasUnconfirmedRebuild, isToBeRebuilt, reasonsAgainstRebuild } from "./rebuilds";
import { stoppedRepairs } from "./repair";
import { resettingMembers, type RepairStep } from "./repairSteps";
import { resetTimeoutOf } from "./reset";
import {
  goingMembers,
  heldCanaries,
  serversToCreate,
  stillToJoin,
  unneededMembers,
  whyItGoes,
  type RolloutPlan,
} from "./rollout";
import { spareOrders } from "./spareOrders";

export interface ResetChange {
  readonly kind: "reset";
  readonly server: string;
  readonly reasons: readonly RemovalReason[];
  /** If not, the run only waits for the server. */
  readonly isDue: boolean;
  readonly timeoutMs: number;
}

/** Servers and Nodes are given by name. */
export type Change =
  | { readonly kind: "adopt"; readonly server: string }
  /** Spares are created only for the time of the roll, and their count is the most that it takes. */
  | { readonly kind: "create" | "create spare"; readonly count: number; readonly offer: Offer }
  | {
      readonly kind: "rebuild" | "replace" | "remove";
      readonly server: string;
      readonly reasons: readonly RemovalReason[];
      /** Set for a replacement in a group that rebuilds: the reasons that rule a rebuild out. */
      readonly againstRebuild?: readonly ReplacementReason[];
      /** An earlier run has begun the rebuild, and only Hetzner can tell how far it came. */
      readonly isResumed?: boolean;
    }
  | ResetChange
  | { readonly kind: "await"; readonly server: string }
  | {
      readonly kind: "edit";
      readonly object: "node" | "server";
      readonly server: string;
      readonly edits: readonly EditChange[];
    }
  | { readonly kind: "delete Node"; readonly node: string }
  | { readonly kind: "record settings" }
  | {
      readonly kind: "for controller";
      readonly task: "update record" | "store user data" | "end back-off" | "call off deletion";
    }
  /** The run would fail here, with work left. */
  | { readonly kind: "stop" };

/** What a person should know although `up` does nothing about it. */
export type Note =
  | {
      readonly kind: "leave";
      readonly server: string;
      readonly reasons: readonly RemovalReason[];
      readonly hold: Hold | "deadlock";
      readonly isPausedByCommand?: boolean;
      readonly isToBeRebuilt?: boolean;
    }
  | { readonly kind: "above minSize"; readonly extra: number; readonly minSize: number }
  | ({ readonly kind: "cost" } & CostChange);

export const affectsCost = ({ kind }: Change): boolean =>
  kind === "adopt" || kind === "create" || kind === "replace" || kind === "remove";

/**
 * With a deadlock, only what the run would get done before it. `accepted` is what the old members
 * keep to, which is `record` unless that stays on trial.
 */
export function listChanges(
  record: GroupRecord,
  members: readonly Member[],
  plan: RolloutPlan,
  deadlock?: Deadlock,
  accepted = record,
): Change[] {
  const isReached = (member: Member): boolean => !isStuck(member, deadlock);
  const about = (kind: "rebuild" | "replace" | "remove", member: Member) =>
    ({ kind, server: member.server.name, reasons: whyItGoes(member, plan) }) as const;
  const renewal = (member: Member): Change => {
    if (member.isSpare) return about("remove", member);
    if (isToBeRebuilt(member)) {
      return { ...about("rebuild", member), isResumed: hasUnconfirmedRebuild(member) };
    }
    return {
      ...about("replace", member),
      ...(record.settings.rollingUpdate.strategy === "rebuild" && {
        againstRebuild: reasonsAgainstRebuild(member),
      }),
    };
  };
  const replace = plan.replace.filter(({ outdated }) => isReached(outdated));
  const spares = plan.cannotLaunch ? [] : spareOrders(record.template, { ...plan, replace });
  const count = plan.cannotLaunch ? 0 : (deadlock?.created ?? serversToCreate(plan));
  const orders = countOffers(record.template, plannedOffers(record.template, plan, count));
  const joining = stillToJoin(plan, record.settings.skipAwait);

  return [
    ...replace.map(({ outdated }) => renewal(outdated)),
    ...unneededMembers(plan)
      .filter(isReached)
      .map((member) => about("remove", member)),
    ...orders.map((order): Change => ({ kind: "create", ...order })),
    ...spares.map((order): Change => ({ kind: "create spare", ...order })),
    ...joining.map(({ server }): Change => ({ kind: "await", server: server.name })),
    ...listEdits(members, plan, (member) =>
      isFromCandidate(member, accepted.template) ? record : accepted,
    ),
    ...(deadlock ? [{ kind: "stop" } as const] : []),
  ];
}

/** A server that goes has its own line, which covers what is done to it first. */
export function listRepairs(
  { settings }: GroupRecord,
  plan: RolloutPlan,
  steps: readonly RepairStep[],
): Change[] {
  const going = goingMembers(plan);
  const resets = resettingMembers(plan).map(({ server, reasons, reset }): Change => ({
    kind: "reset",
    server: server.name,
    reasons,
    isDue: reset === "due",
    timeoutMs: resetTimeoutOf(settings),
  }));
  const taints = steps
    .filter(({ kind, member }) => (kind === "taint" || kind === "untaint") && !going.has(member))
    .map(({ kind, member }): Change => {
      const edit = {
        kind: kind === "taint" ? "addTaint" : "removeTaint",
        taint: OUT_OF_SERVICE,
      } as const;
      return { kind: "edit", object: "node", server: member.server.name, edits: [edit] };
    });
  return [...resets, ...taints];
}

function listEdits(
  members: readonly Member[],
  plan: RolloutPlan,
  recordOf: (member: Member) => GroupRecord,
): Change[] {
  const roleOf = rolesIn(plan, false);
  return members.flatMap((member) => {
    const role = roleOf(member);
    const record = recordOf(member);
    const edit = (object: "node" | "server", edits: readonly EditChange[] = []): Change[] =>
      edits.length > 0 ? [{ kind: "edit", object, server: member.server.name, edits }] : [];
    return [
      ...edit("node", member.node && nodeEdit(member.node, record, role)?.changes),
      ...edit("server", role.going ? [] : serverEdit(member, record)?.changes),
    ];
  });
}

export function listNotes(minSize: number, plan: RolloutPlan, deadlock?: Deadlock): Note[] {
  const leave = (member: Member, hold: Hold | "deadlock"): Note => ({
    kind: "leave",
    server: member.server.name,
    reasons: whyItGoes(member, plan),
    hold,
    ...(isToBeRebuilt(member) && { isToBeRebuilt: true }),
  });
  const stuck = [...goingMembers(plan)].filter((member) => isStuck(member, deadlock));
  const extra = plan.target - minSize;
  return [
    ...stuck.map((member) => leave(member, "deadlock")),
    ...heldCanaries(plan).map((member) =>
      leave(member, isProtected(member) ? "delete protection" : "local volume"),
    ),
    ...stoppedRepairs(plan).map(({ member, reason }) => ({
      ...leave(member, "outage"),
      reasons: [reason],
    })),
    ...plan.held
      .filter(({ hold }) => hold !== "reset")
      .map(({ member, hold, isPausedByCommand }) => ({
        ...leave(member, hold),
        ...(isPausedByCommand && { isPausedByCommand }),
      })),
    ...(extra > 0 ? [{ kind: "above minSize", extra, minSize } as const] : []),
  ];
}

const isStuck = ({ server }: Member, deadlock: Deadlock | undefined): boolean =>
  deadlock !== undefined && !deadlock.deleted.has(server.id);
