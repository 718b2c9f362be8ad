import { isRegular, type Member } from "./members";
import { isAvailable, isRetiring, type TerminationStep } from "./phases";
import { membersIn, slotsOf, type RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import { isGap } from "./slots";
import { drainsAllowed } from "./verification";

/**
 * Keeps servers at or below target + maxSurge, and Ready nodes at or above target − maxUnavailable.
 * Each step that it allows is charged at once, so the limits hold even if all of them run together.
 */
export class DisruptionBudget {
  private readonly floor: number;
  /** How many more servers there may be. */
  private room: number;
  private ready: number;
  private available: number;
  /** Slots that have given up their node before its successor is available. */
  private gaps: number;
  private drains: number;

  constructor(plan: RolloutPlan, run: RunState) {
    const slots = slotsOf(plan);
    const members = membersIn(plan);
    const onOrder = slots.filter(({ launching }) => launching);
    const servers = members.length + onOrder.length + plan.trials.length;

    this.floor = plan.target - plan.maxUnavailable;
    this.room = plan.target + Math.min(plan.maxSurge, run.surgeLimit) - servers;
    this.ready = members.filter(({ ready }) => ready).length;
    this.available = members.filter(isAvailable).length;
    this.gaps = slots.filter(isGap).length;
    this.drains = drainsAllowed(plan, run);
  }

  get hasRoom(): boolean {
    return this.room > 0;
  }

  /** Charges for a new server, if there is room for it. */
  tryLaunch(): boolean {
    if (!this.hasRoom) return false;
    this.room--;
    return true;
  }

  /** Charges for a member's next step out, if the group can spare it. */
  tryTerminate(member: Member, step: TerminationStep): boolean {
    if (!member.ready || !isRegular(member)) return true;
    // A cordoned node still runs its pods, so it is judged among the Ready ones.
    const peers = isAvailable(member) ? this.available : this.ready;
    if (peers <= this.floor) return false;
    if (isAvailable(member)) this.available--;
    if (step !== "drain") this.ready--;
    return true;
  }

  /** The same for a member that is being replaced, whose pods must find room again. */
  tryReplace(member: Member, step: TerminationStep): boolean {
    const displacesPods = step === "drain" && member.ready;
    if (displacesPods && this.drains <= 0 && !isRetiring(member)) return false;
    if (!this.tryTerminate(member, step)) return false;
    if (displacesPods && member.pods > 0) this.drains--;
    return true;
  }

  /** The same for a member whose successor is not available yet, if fewer than `maxGaps` are. */
  tryTerminateEarly(member: Member, step: TerminationStep, maxGaps: number): boolean {
    if (this.gaps >= maxGaps || !this.tryReplace(member, step)) return false;
    this.gaps++;
    return true;
  }
}
