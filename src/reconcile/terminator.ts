import { drain } from "./drain";
import type { Member } from "../plan/members";
import { cordonPatch, stoppingPatch } from "../plan/nodeEdits";
import { nodeFinder } from "../plan/nodes";
import { formatDuration } from "../model/duration";
import { NodeGroupError } from "../model/errors";
import type { Server } from "../model/hetzner";
import { PowerWatch } from "./power";
import type { Shift } from "./context";

export interface DrainOptions {
  /** Not when all nodes go at once, which would leave a load balancer no target. */
  readonly leaveLoadBalancers: boolean;
  /** Added to the error's advice. */
  readonly orElse?: string;
}

/** Takes members out of service. */
export class Retirer {
  private readonly activity = new Map<number, string>();
  private readonly power: PowerWatch;

  constructor(private readonly shift: Shift) {
    this.power = new PowerWatch(shift);
  }

  /** For the progress line: the activity that most needs a person's attention. */
  describe(): string | undefined {
    const all = [...this.activity.values()];
    const first = all.find((text) => text.includes("waiting for budget")) ?? all[0];
    return all.length > 1 ? `${first} (and ${all.length - 1} more)` : first;
  }

  async cordon({ node, server }: Member, { leaveLoadBalancers }: DrainOptions): Promise<void> {
    if (!node) return;
    const { nodes } = this.shift.inventory;
    const how = { leaveLoadBalancers, hasVolume: Boolean(server.volumes?.length) };
    await nodes.edit(node.metadata.name, (latest) => cordonPatch(latest, how));
  }

  async drain(member: Member, options: DrainOptions): Promise<void> {
    const { kubernetes, inventory, group, session } = this.shift;
    const { drainTimeoutMs, deleteAfterDrainTimeout } = group.settings.rollingUpdate;
    const name = member.node?.metadata.name;
    if (name === undefined) return;

    const obstacle = await this.doing(member.server, `draining ${name}`, async (update) => {
      await this.cordon(member, options);
      return drain(kubernetes, {
        name,
        node: () => inventory.nodes.get(name),
        timeoutMs: drainTimeoutMs,
        onWait: (what) => update(`draining ${name}, waiting for ${what}`),
      });
    });
    if (obstacle === undefined) return;

    const failure = `${name} did not drain within ${formatDuration(drainTimeoutMs)}: it is still waiting for ${obstacle}.`;
    if (deleteAfterDrainTimeout) {
      return session.report.warn(`${failure} Deleting it, as deleteAfterDrainTimeout asks.`);
    }
    throw new NodeGroupError(
      `${failure} The node is still cordoned and its server was kept. Relax the budget, remove ` +
        `the pod or raise rollingUpdate.drainTimeout${options.orElse ?? ""}, then try again.`,
    );
  }

  /**
   * Shuts a drained member down and deletes it, then its Node. It returns false if the server had
   * left the group, was gone already, or turns out to need a drain.
   */
  remove({ server, node, joining }: Member, beforeDelete?: () => Promise<void>): Promise<boolean> {
    const { hetzner, inventory } = this.shift;
    const markStopping = async (stopping: boolean): Promise<void> => {
      if (node) await inventory.nodes.edit(node.metadata.name, (n) => stoppingPatch(n, stopping));
    };

    return this.doing(server, `deleting ${server.name}`, async () => {
      // A drain is long, and the list older still. Someone may have changed their mind.
      let latest = await inventory.reload(server.id);
      if (!latest) return false;
      refuseProtected(latest);
      // It has joined after all, and may have pods. The next plan drains it.
      if (!node && nodeFinder(inventory.nodes.all())(latest)) return false;
      await markStopping(true);
      await beforeDelete?.();

      // One that is still booting has nothing to lose, and must not get the time to join.
      if (latest.status !== "off" && (node || !joining)) {
        await hetzner.power(server.id, "shutdown");
        latest = (await this.power.untilOff(server.id)) ?? (await inventory.reload(server.id));
        if (!latest || latest.protection?.delete) {
          await hetzner.power(server.id, "poweron");
          await markStopping(false);
          if (!latest) return false;
          refuseProtected(inventory.note(server.id, latest) ?? latest);
        }
      }
      await hetzner.delete(server.id);
      inventory.noteDeleted(server);
      if (node) await inventory.nodes.delete(node);
      return true;
    });
  }

  private async doing<T>(
    { id }: Server,
    what: string,
    action: (update: (what: string) => void) => Promise<T>,
  ): Promise<T> {
    const update = (text: string): void => void this.activity.set(id, text);
    update(what);
    try {
      return await action(update);
    } finally {
      this.activity.delete(id);
    }
  }
}

export function refuseProtected({ name, protection }: Server): void {
  if (!protection?.delete) return;
  throw new NodeGroupError(
    `${name} has delete protection, so it was kept. Lift that with ` +
      `hcloud server disable-protection ${name} delete rebuild, then try again.`,
  );
}
