import { SECOND } from "../clients/clock";
import type { Server } from "../model/hetzner";
import type { Node } from "../model/kubernetes";
import type { Member } from "../plan/members";
import type { DrainObstacle } from "../plan/obstacles";
import { hasDied } from "../plan/outage";
import { backInServicePatch, DETACH_TIMEOUT, holdsVolumes } from "../plan/outOfService";
import { stoppingPatch } from "../plan/retirement";
import type { ReconcileContext } from "./context";
import { RolloutError } from "./failures";
import { takeOutOfService } from "./outOfService";
import { PowerWatch } from "./power";

export interface ShutdownOptions {
  /** Called once the shutdown is on record. */
  readonly beforeShutdown?: () => Promise<void>;
  /** Asked after any wait, and once the server is off, while it can still be started again. */
  readonly isNeededAgain?: () => boolean;
}

type OnWait = (obstacle: DrainObstacle) => void;

/** What a server is stopped for. Hetzner has a protection against each. */
type Purpose = "delete" | "rebuild";

/** Stops servers ahead of their deletion or rebuild, and frees what a dead node could not give up. */
export class Shutdown {
  constructor(
    private readonly context: ReconcileContext,
    private readonly purpose: Purpose = "delete",
    private readonly power: Pick<PowerWatch, "untilOff"> = new PowerWatch(context),
  ) {}

  /**
   * `server` is the member's, as just read. It returns that as it is afterwards, if its disk may go.
   * One that leaves the group, gets protection or is needed meanwhile is started again.
   */
  async stop(
    member: Member,
    server: Server,
    { beforeShutdown, isNeededAgain }: ShutdownOptions,
    onWait: OnWait,
  ): Promise<Server | undefined> {
    const { hetzner, inventory } = this.context;
    await this.editNode(member, (node) => stoppingPatch(node, true));
    await beforeShutdown?.();
    // One that is still booting has nothing to lose, and must not get the time to join.
    if (member.phase === "provisioning" && this.purpose === "delete") return server;

    const wasOff = server.status === "off";
    const stopped = wasOff ? server : await this.switchOff(member);
    const isSpared = (latest: Server | undefined): boolean =>
      !latest || this.isProtected(latest) || (!wasOff && Boolean(isNeededAgain?.()));
    const latest =
      stopped?.status === "off" && !isSpared(stopped)
        ? await this.freeIfDead(member, stopped, onWait)
        : stopped;
    if (!isSpared(latest)) return latest;

    await this.editNode(member, backInServicePatch);
    if (!wasOff) await hetzner.power(server.id, "poweron");
    await this.editNode(member, (node) => stoppingPatch(node, false));
    if (latest) this.refuseProtected(inventory.note(server.id, latest) ?? latest);
    return undefined;
  }

  refuseProtected(server: Server): void {
    if (!this.isProtected(server)) return;
    throw new RolloutError({ code: `${this.purpose}-protection`, server: server.name });
  }

  private isProtected({ protection }: Server): boolean {
    return protection?.[this.purpose] ?? false;
  }

  /** It returns the server as it is then, which may still be running. */
  private async switchOff(member: Member): Promise<Server | undefined> {
    const { hetzner, inventory, events } = this.context;
    const { id } = member.server;
    const press = async (command: "shutdown" | "poweroff"): Promise<Server | undefined> => {
      await hetzner.power(id, command);
      return (await this.power.untilOff(id)) ?? inventory.reload(id);
    };
    events.about(member, { reason: "ShuttingDown" });
    const server = await press("shutdown");
    // A hung server ignores the button. Deleted running, it would keep its volumes for minutes.
    // Before a rebuild, its agent would register the Node again that has just been deleted.
    const mustBeOff = this.purpose === "rebuild" || holdsVolumes(this.deadNode(member));
    if (!server || server.status === "off" || this.isProtected(server) || !mustBeOff) return server;
    events.about(member, { reason: "PoweringOff" });
    return press("poweroff");
  }

  /**
   * Waits before the server's deletion, since Hetzner's cloud controller would then delete the Node,
   * and the taint with it. It returns the server as it is afterwards.
   */
  private async freeIfDead(
    member: Member,
    server: Server,
    onWait: OnWait,
  ): Promise<Server | undefined> {
    const { inventory, clock, tasks } = this.context;
    const node = this.deadNode(member);
    if (!node) return server;
    await takeOutOfService(this.context, node);
    if (!holdsVolumes(node)) return server;

    const deadline = clock.now() + DETACH_TIMEOUT;
    while (holdsVolumes(this.deadNode(member)) && clock.now() < deadline) {
      onWait({ kind: "volumes" });
      await tasks.sleep(SECOND);
    }
    return inventory.reload(server.id);
  }

  /** Its Node, unless that was alive when its deletion began, and so has been drained properly. */
  private deadNode({ node }: Member): Node | undefined {
    return node && hasDied(node) ? this.context.inventory.nodes.get(node.metadata.name) : undefined;
  }

  private async editNode({ node }: Member, patch: typeof backInServicePatch): Promise<void> {
    if (node) await this.context.inventory.nodes.edit(node.metadata.name, patch);
  }
}

export function refuseProtected({ name, protection }: Server): void {
  if (protection?.delete) throw new RolloutError({ code: "delete-protection", server: name });
}
