import type { Server } from "../model/hetzner";
import { isGivenUp, type Member } from "./members";
import type { RemovalReason } from "./reasons";
import { isToBeRebuilt } from "./rebuilds";
import { whyItGoes, type RolloutPlan } from "./rollout";
import type { RunState } from "./runState";

/** Why a server goes, and who takes its place. */
export type Departure =
  | {
      readonly kind: "replacement";
      readonly reasons: readonly RemovalReason[];
      /** Missing when the server goes before there is one. */
      readonly successor?: string;
    }
  | { readonly kind: "rebuild"; readonly reasons: readonly RemovalReason[] }
  | { readonly kind: "removal"; readonly reasons: readonly RemovalReason[] }
  | { readonly kind: "rollback" | "kept canary" | "group deletion" | "request" };

export function replacement(member: Member, plan: RolloutPlan, successor?: Server): Departure {
  const reasons = whyItGoes(member, plan);
  if (member.isSpare) return { kind: "removal", reasons };
  if (isToBeRebuilt(member)) return { kind: "rebuild", reasons };
  return { kind: "replacement", reasons, successor: successor?.name };
}

export function removal(member: Member, plan: RolloutPlan, run: RunState): Departure {
  if (member.server.id === run.keptCanary) return { kind: "kept canary" };
  if (run.rollingBack && isGivenUp(member)) return { kind: "rollback" };
  return { kind: "removal", reasons: whyItGoes(member, plan) };
}
