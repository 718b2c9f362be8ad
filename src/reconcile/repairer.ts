import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { HetznerError, mayHaveBeenCarriedOut } from "../clients/hetzner/errors";
import { readyCondition, type Node } from "../model/kubernetes";
import type { Member } from "../plan/members";
import { isUnreachable } from "../plan/nodes";
import { backInServicePatch } from "../plan/outOfService";
import { stoppedRepairs } from "../plan/repair";
import { repairSteps, type RepairStep } from "../plan/repairSteps";
import { canBeReset, resetPatch, resetTimeoutOf } from "../plan/reset";
import type { RolloutPlan } from "../plan/rollout";
import type { RunState } from "../plan/runState";
import type { ReconcileContext } from "./context";
import { OrphanCollector, takeOutOfService } from "./outOfService";
import { PowerWatch } from "./power";

const STEPS_AT_ONCE = 10;
const RETRY_AFTER = 20 * SECOND;
/** A reset that Hetzner has refused this often counts as tried, so that the repair goes on. */
const MAX_REFUSALS = 3;
/** More than this means that something undoes the step. */
const MAX_ATTEMPTS = 10;

const keyOf = ({ kind, member }: RepairStep): string => `${kind} ${member.server.id}`;

/** Carries out the repair steps, and deletes the Nodes whose server is gone. */
export class Repairer {
  readonly orphans: OrphanCollector;
  private readonly power: PowerWatch;
  private readonly attempts = new Map<string, number>();
  /** The steps that switch the power, once they may have been carried out. */
  private readonly sent = new Set<string>();
  /** By server id. */
  private readonly refusals = new Map<number, { readonly count: number; readonly at: number }>();
  private goingOff = 0;
  private isBraked = false;

  constructor(private readonly context: ReconcileContext) {
    this.orphans = new OrphanCollector(context);
    this.power = new PowerWatch(context);
  }

  /** Pods or volumes are about to be freed, so the run must not end yet. */
  get isWaiting(): boolean {
    return this.goingOff > 0 || this.orphans.isWaiting;
  }

  /** It returns whether it took a step, which outdates the plan. */
  async apply(members: readonly Member[], plan: RolloutPlan, run: RunState): Promise<boolean> {
    const { group, pause } = this.context;
    if (run.mode === "rollout") this.tellOfBrake(plan);
    const steps = repairSteps(group.settings, members, plan, run).filter((step) =>
      this.mayTry(step),
    );
    if (steps.length === 0) return false;
    if ((await pause.read()) !== run.paused) return true;
    await forEachLimited(steps, STEPS_AT_ONCE, (step) => this.take(step));
    return true;
  }

  private tellOfBrake(plan: RolloutPlan): void {
    const outage = stoppedRepairs(plan)[0]?.outage;
    if (outage && !this.isBraked) this.context.events.publish({ reason: "RepairStopped", outage });
    this.isBraked = outage !== undefined;
  }

  private mayTry(step: RepairStep): boolean {
    const key = keyOf(step);
    if (this.sent.has(key) || (this.attempts.get(key) ?? 0) >= MAX_ATTEMPTS) return false;
    const refusedAt = this.refusals.get(step.member.server.id)?.at ?? -Infinity;
    return step.kind !== "reset" || this.context.clock.now() - refusedAt >= RETRY_AFTER;
  }

  private async take(step: RepairStep): Promise<void> {
    const { kind, member, node } = step;
    const { inventory, events } = this.context;
    this.attempts.set(keyOf(step), (this.attempts.get(keyOf(step)) ?? 0) + 1);
    if (kind === "untaint") {
      await inventory.nodes.edit(node.metadata.name, backInServicePatch);
      return events.about(member, { reason: "BackInService" });
    }
    // The list may be minutes old. What has changed since is for the next plan.
    const server = await inventory.reload(member.server.id);
    if (server?.status !== member.server.status) return;
    if (kind === "taint") return takeOutOfService(this.context, node);
    if (!canBeReset(server)) return;
    await (kind === "reset" ? this.reset(step) : this.powerOff(step));
  }

  /** It goes on record first and is never sent twice: a second reset could hit a node that is back. */
  private async reset(step: RepairStep): Promise<void> {
    const { member } = step;
    const { name } = step.node.metadata;
    const { hetzner, inventory, events, group } = this.context;
    const { id, status } = member.server;
    const isStillDown = (latest: Node | undefined): boolean =>
      latest !== undefined && readyCondition(latest)?.status === readyCondition(step.node)?.status;
    await inventory.nodes.edit(name, (latest) =>
      isStillDown(latest)
        ? { ...resetPatch(latest, inventory.now().cluster), ...backInServicePatch(latest) }
        : undefined,
    );
    if (!isStillDown(inventory.nodes.get(name))) return this.takeBack(step);

    const wasOff = status === "off";
    this.sent.add(keyOf(step));
    try {
      await hetzner.powerOnce(id, wasOff ? "poweron" : "reset");
      events.about(member, { reason: "Reset", wasOff, timeoutMs: resetTimeoutOf(group.settings) });
    } catch (error) {
      if (!(error instanceof HetznerError)) throw error;
      events.about(member, { reason: "ResetFailed", answer: error.answer });
      if (!mayHaveBeenCarriedOut(error)) await this.noteRefusal(step);
    }
  }

  private async noteRefusal(step: RepairStep): Promise<void> {
    const { id } = step.member.server;
    const count = (this.refusals.get(id)?.count ?? 0) + 1;
    this.refusals.set(id, { count, at: this.context.clock.now() });
    if (count === MAX_REFUSALS) return;
    this.sent.delete(keyOf(step));
    await this.takeBack(step);
  }

  private takeBack({ node }: RepairStep): Promise<void> {
    const { nodes } = this.context.inventory;
    return nodes.edit(node.metadata.name, (latest) => resetPatch(latest, undefined));
  }

  /** If this fails, the server is stopped when it is deleted. Its successor does not wait for it. */
  private async powerOff(step: RepairStep): Promise<void> {
    const { member, node } = step;
    const { hetzner, inventory, events, tasks } = this.context;
    const { id } = member.server;
    if (!isUnreachable(inventory.nodes.get(node.metadata.name))) return;
    this.sent.add(keyOf(step));
    events.about(member, { reason: "PoweringOff" });
    try {
      await hetzner.powerOnce(id, "poweroff");
    } catch (error) {
      if (!(error instanceof HetznerError)) throw error;
      if (!mayHaveBeenCarriedOut(error)) return;
    }
    this.goingOff++;
    const watch = this.power.untilOff(id, () => !inventory.has(id));
    tasks.spawn(
      watch.then((server) => {
        if (server && inventory.has(id)) inventory.note(id, server);
        this.goingOff--;
      }),
    );
  }
}
