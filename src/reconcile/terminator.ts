import type { Server } from "../model/hetzner";
import type { Member } from "../plan/members";
import { nodeFinder } from "../plan/nodes";
import { isBusy, type Phase } from "../plan/phases";
import { cordonPatch, stoppingPatch } from "../plan/retirement";
import type { ReconcileContext } from "./context";
import { drain } from "./drain";
import type { Activity } from "./events";
import { RolloutError } from "./failures";
import { PowerWatch } from "./power";

export interface DrainOptions {
  /** Not when all nodes go at once, which would leave a load balancer no target. */
  readonly leaveLoadBalancers: boolean;
  /** The whole group is being deleted, which gives a person one more way out of a timeout. */
  readonly deletingGroup?: boolean;
  /** A last check, before the Node is touched. */
  readonly before?: () => Promise<void>;
  /** Called once no further pod can land on the Node. */
  readonly beforeEviction?: () => Promise<void>;
}

export interface DeleteOptions {
  readonly beforeShutdown?: () => Promise<void>;
  /** Asked once the server is off, which is the last moment at which it can be started again. */
  readonly isNeededAgain?: () => boolean;
}

/**
 * Takes members through the phases `draining`, `verifying` and `deleting`. A member is in the new
 * phase as soon as a method is called. If that fails, the member's Node tells its phase again.
 */
export class Terminator {
  private readonly inHand = new Map<number, Activity>();
  private readonly power: PowerWatch;

  constructor(private readonly context: ReconcileContext) {
    this.power = new PowerWatch(context);
  }

  /** By server id. */
  phases(): Map<number, Phase> {
    return new Map([...this.inHand].map(([id, { phase }]) => [id, phase]));
  }

  activities(): Activity[] {
    return [...this.inHand.values()].filter(isBusy);
  }

  /** A drained member stays after all. */
  callOff(id: number): void {
    this.inHand.delete(id);
  }

  async cordon({ node, server }: Member, { leaveLoadBalancers }: DrainOptions): Promise<void> {
    if (!node) return;
    const { nodes } = this.context.inventory;
    const how = { leaveLoadBalancers, hasVolume: Boolean(server.volumes?.length) };
    await nodes.edit(node.metadata.name, (latest) => cordonPatch(latest, how));
  }

  async drain(member: Member, options: DrainOptions): Promise<void> {
    const { id } = member.server;
    const name = member.node?.metadata.name;
    if (name === undefined) return;

    this.inHand.set(id, { name, phase: "draining" });
    try {
      await options.before?.();
      await this.cordon(member, options);
      await options.beforeEviction?.();
      await this.evictPods(id, name, options);
      this.inHand.set(id, { name, phase: "verifying" });
    } catch (error) {
      this.inHand.delete(id);
      throw error;
    }
  }

  /**
   * Shuts a drained member down and deletes it, then its Node. It returns false if the server had
   * left the group, was gone already, turns out to need a drain, or is needed again.
   */
  async delete(member: Member, options: DeleteOptions = {}): Promise<boolean> {
    const { server, node } = member;
    const { hetzner, inventory } = this.context;
    this.inHand.set(server.id, { name: server.name, phase: "deleting" });
    try {
      // A drain is long, and the list older still. Someone may have changed their mind.
      const latest = await inventory.reload(server.id);
      if (!latest) return false;
      refuseProtected(latest);
      // It has joined after all, and may have pods. The next plan drains it.
      if (!node && nodeFinder(inventory.nodes.all())(latest)) return false;
      await this.markStopping(member, true);
      await options.beforeShutdown?.();

      // One that is still booting has nothing to lose, and must not get the time to join.
      const needsShutdown = latest.status !== "off" && member.phase !== "provisioning";
      if (needsShutdown && !(await this.shutDown(member, options))) return false;
      await hetzner.delete(server.id);
      inventory.noteDeleted(server);
      if (node) await inventory.nodes.delete(node);
      return true;
    } finally {
      this.inHand.delete(server.id);
    }
  }

  private async evictPods(id: number, name: string, options: DrainOptions): Promise<void> {
    const { kubernetes, inventory, group, report } = this.context;
    const { drainTimeoutMs: timeoutMs, deleteAfterDrainTimeout } = group.settings.rollingUpdate;
    const obstacle = await drain(kubernetes, {
      name,
      node: () => inventory.nodes.get(name),
      timeoutMs,
      onWait: (obstacle) => this.inHand.set(id, { name, phase: "draining", obstacle }),
    });
    if (!obstacle) return;

    const timeout = { node: name, timeoutMs, obstacle };
    if (deleteAfterDrainTimeout) return report.warn({ kind: "drain cut short", ...timeout });
    const deletingGroup = options.deletingGroup ?? false;
    throw new RolloutError({ code: "drain-timeout", deletingGroup, ...timeout });
  }

  /** A server that leaves the group, gets delete protection or is needed meanwhile is started again. */
  private async shutDown(member: Member, { isNeededAgain }: DeleteOptions): Promise<boolean> {
    const { hetzner, inventory } = this.context;
    const { id } = member.server;
    await hetzner.power(id, "shutdown");
    const latest = (await this.power.untilOff(id)) ?? (await inventory.reload(id));
    if (latest && !latest.protection?.delete && !isNeededAgain?.()) return true;

    await hetzner.power(id, "poweron");
    await this.markStopping(member, false);
    if (latest) refuseProtected(inventory.note(id, latest) ?? latest);
    return false;
  }

  private async markStopping({ node }: Member, stopping: boolean): Promise<void> {
    const { nodes } = this.context.inventory;
    if (node) await nodes.edit(node.metadata.name, (latest) => stoppingPatch(latest, stopping));
  }
}

export function refuseProtected({ name, protection }: Server): void {
  if (protection?.delete) throw new RolloutError({ code: "delete-protection", server: name });
}
