import { MINUTE, SECOND } from "../clients/clock";
import type { Server } from "../model/hetzner";
import type { Member } from "../plan/members";
import { nodeFinder } from "../plan/nodes";
import type { DrainObstacle } from "../plan/obstacles";
import { isBusy, type Phase } from "../plan/phases";
import { cordonPatch, phasePatch, type AnnouncedPhase, type Cordon } from "../plan/retirement";
import type { ReconcileContext } from "./context";
import type { Activity } from "./events";
import { Evictor, type EvictionOptions } from "./evictor";
import { HookWatch } from "./hookWatch";
import { LoadBalancerGuard } from "./loadBalancerGuard";
import { PowerWatch } from "./power";
import { ServerReader } from "./serverReader";
import { Shutdown, type ShutdownOptions } from "./shutdown";

const REBUILD_WAIT = { everyMs: 10 * SECOND, forMs: 15 * MINUTE };

interface StepOptions {
  /**
   * A wait for a hook, a load balancer or the turn outdates the plan that chose the step. With this,
   * the step ends after such a wait, and the member is ready for the next plan to choose it again.
   */
  readonly plansAgain?: boolean;
}

export interface DrainOptions extends StepOptions, EvictionOptions {
  /** Not when all nodes go at once, which would leave a load balancer no target. */
  readonly leaveLoadBalancers: boolean;
  /** Its pods will be waited for, before it is deleted. */
  readonly isVerified?: boolean;
  /** A last check, before the Node is touched. */
  readonly before?: () => Promise<void>;
  /** Called once no further pod can land on the Node. */
  readonly beforeEviction?: () => Promise<void>;
}

export interface DeleteOptions extends StepOptions, ShutdownOptions {
  /** A pause leaves the member to the next plan, up to its shutdown. It takes `plansAgain`. */
  readonly isPausable?: boolean;
}

/** What becomes of a drained member's server. */
export interface Ending {
  readonly phase: "deleting" | "rebuilding";
  readonly shutdown: Shutdown;
  /** Asked with the server as just read, before it is touched. */
  readonly isStillDue?: (server: Server) => Promise<boolean>;
  readonly onceStopped: (server: Server) => Promise<void>;
}

/**
 * Takes members through the phases `draining`, `verifying`, and `deleting` or `rebuilding`. A member
 * is in the new phase as soon as a method is called. If that fails, its Node tells its phase again.
 */
export class Terminator {
  private readonly inHand = new Map<number, Activity>();
  /** How each server was drained. One that goes undrained waits for no hook and no balancer. */
  private readonly drains = new Map<number, DrainOptions>();
  /** The drains that are to end early. */
  private readonly interrupted = new Set<number>();
  private readonly reader: ServerReader;
  private readonly shutdown: Shutdown;
  private readonly hooks: HookWatch;
  private readonly balancers: LoadBalancerGuard;
  private readonly evictor: Evictor;

  constructor(private readonly context: ReconcileContext) {
    const power = new PowerWatch(context, () =>
      this.activities().some(({ phase }) => phase === "draining"),
    );
    this.reader = new ServerReader(context, power);
    this.shutdown = new Shutdown(context, "delete", power);
    this.hooks = new HookWatch(context);
    this.balancers = new LoadBalancerGuard(context);
    this.evictor = new Evictor(context);
  }

  /** By server id. */
  phases(): Map<number, Phase> {
    return new Map([...this.inHand].map(([id, { phase }]) => [id, phase]));
  }

  heldByBudget(): Set<number> {
    if (this.context.group.settings.rollingUpdate.deleteAfterDrainTimeout) return new Set();
    const held = [...this.inHand].filter(([, { obstacle }]) => obstacle?.kind === "budget");
    return new Set(held.map(([id]) => id));
  }

  activities(): Activity[] {
    return [...this.inHand.values()].filter(isBusy);
  }

  /** A drained member stays after all. */
  callOff(id: number): void {
    this.inHand.delete(id);
    this.drains.delete(id);
    this.interrupted.delete(id);
  }

  /** A member that is draining stays after all, so no further pod is evicted from it. */
  interrupt(id: number): void {
    this.interrupted.add(id);
  }

  async cordon(
    { node, server, isTied }: Member,
    { leaveLoadBalancers }: DrainOptions,
    phase: () => Cordon["phase"] = () => "waitingToDrain",
  ): Promise<void> {
    if (!node) return;
    const how = { leaveLoadBalancers, hasVolume: Boolean(isTied || server.volumes?.length) };
    await this.context.inventory.nodes.edit(node.metadata.name, (latest) =>
      cordonPatch(latest, { ...how, phase: phase() }),
    );
  }

  /** It returns false if the member has no Node, or its drain is interrupted or left to the next plan. */
  async drain(member: Member, options: DrainOptions): Promise<boolean> {
    const { id } = member.server;
    const name = member.node?.metadata.name;
    if (name === undefined) return false;

    this.enter(member, { name, phase: "draining" });
    try {
      await options.before?.();
      if (this.interrupted.has(id)) {
        this.callOff(id);
        return false;
      }
      while (await this.cordonAndAwaitHooks(member, name, options)) {
        if (!options.plansAgain) continue;
        this.callOff(id);
        return false;
      }
      this.inHand.set(id, { name, phase: "draining" });
      this.context.events.draining(member, options.isVerified ?? false);
      if (options.leaveLoadBalancers) await this.balancers.beginToLeave(member.server);
      await options.beforeEviction?.();
      const hasEnded = await this.evictor.evictPods({
        ...options,
        server: member.server.name,
        node: name,
        onWait: this.noteWait(member),
        isMoot: () => this.interrupted.has(id),
      });
      if (!hasEnded && !options.plansAgain) {
        await this.context.turn.take();
        return await this.drain(member, options);
      }
      if (!hasEnded || this.interrupted.has(id)) {
        this.callOff(id);
        return false;
      }
      await this.announce(name, "verifying");
      this.drains.set(id, options);
      this.enter(member, { name, phase: "verifying" });
      return true;
    } catch (error) {
      this.callOff(id);
      throw error;
    }
  }

  /**
   * Shuts a drained member down and deletes it, then its Node. It returns false if the server had
   * left the group, was gone already, turns out to need a drain, is needed again, or is left to the
   * next plan.
   */
  delete(member: Member, options: DeleteOptions = {}): Promise<boolean> {
    const { server, node } = member;
    const { hetzner, inventory, phases } = this.context;
    return this.takeDown(member, options, {
      phase: "deleting",
      shutdown: this.shutdown,
      onceStopped: async () => {
        await hetzner.delete(server.id);
        inventory.noteDeleted(server);
        phases.enter(member, "deleted");
        if (node) await inventory.nodes.delete(node);
      },
    });
  }

  /** Takes a drained member to its ending. It returns whether it came to that. */
  async takeDown(member: Member, options: DeleteOptions, ending: Ending): Promise<boolean> {
    const { server } = member;
    const { inventory } = this.context;
    const { phase, shutdown, isStillDue, onceStopped } = ending;
    const activity: Activity = { name: server.name, phase };
    let staysDrained = false;
    this.enter(member, activity);
    try {
      let latest = await this.lookAgain(member, shutdown);
      while (latest && (await this.awaitRelease(member, latest, options))) {
        if (options.isNeededAgain?.()) return await this.spare(member);
        staysDrained = options.plansAgain ?? false;
        if (staysDrained) return false;
        this.inHand.set(server.id, activity);
        latest = await this.lookAgain(member, shutdown);
      }
      if (!inventory.has(server.id)) this.context.events.about(member, { reason: "Gone", server });
      if (!latest || (await isStillDue?.(latest)) === false) return false;
      if (options.isPausable && (await this.context.pause.read())) {
        staysDrained = this.drains.has(server.id);
        return false;
      }
      const stopped = await shutdown.stop(member, latest, options, this.noteWait(member));
      if (!stopped) return false;
      this.inHand.set(server.id, activity);
      await onceStopped(stopped);
      if (phase === "rebuilding") this.balancers.forget(server.id);
      return true;
    } finally {
      if (staysDrained) this.enter(member, { ...activity, phase: "verifying" });
      else this.callOff(server.id);
    }
  }

  /** Keeps a member in the phase `rebuilding` for as long as `work` takes. */
  async whileRebuilding(member: Member, work: () => Promise<unknown>): Promise<void> {
    const { id, name } = member.server;
    this.inHand.set(id, { name, phase: "rebuilding" });
    await work().finally(() => this.callOff(id));
  }

  /** It returns true if it had to wait, and the Node is then yet to be marked as draining. */
  private async cordonAndAwaitHooks(
    member: Member,
    node: string,
    options: DrainOptions,
  ): Promise<boolean> {
    // Decided with the patch, which fails and is decided again if a hook is added meanwhile.
    let isHeld = false;
    await this.cordon(member, options, () => {
      isHeld = this.hooks.holds(node, "pre-drain");
      return isHeld ? "waitingToDrain" : "draining";
    });
    if (!isHeld) return false;
    const { deletingGroup = false } = options;
    const onWait = this.noteWait(member);
    const isMoot = (): boolean => this.interrupted.has(member.server.id);
    await this.hooks.untilGone({
      server: member.server.name,
      node,
      point: "pre-drain",
      deletingGroup,
      onWait,
      isMoot,
    });
    return true;
  }

  /** A drain is long, and the list older still. Someone may have changed their mind. */
  private async lookAgain(
    { server, node }: Member,
    shutdown: Shutdown,
  ): Promise<Server | undefined> {
    const { inventory, clock, tasks } = this.context;
    let latest = await this.reader.read(server.id, this.inHand.size - 1);
    // It is locked meanwhile, for longer than a request is retried.
    const deadline = clock.now() + REBUILD_WAIT.forMs;
    while (latest?.status === "rebuilding" && clock.now() < deadline) {
      await tasks.sleep(REBUILD_WAIT.everyMs);
      latest = await inventory.reload(server.id);
    }
    if (!latest) return undefined;
    shutdown.refuseProtected(latest);
    // It has joined after all, and may have pods. The next plan drains it.
    return !node && nodeFinder(inventory.nodes.all())(latest) ? undefined : latest;
  }

  /** Waits for the turn, the pre-delete hooks, or else the load balancers. It returns whether it did. */
  private async awaitRelease(
    member: Member,
    latest: Server,
    { isNeededAgain, isPausable, plansAgain }: DeleteOptions,
  ): Promise<boolean> {
    const { context } = this;
    const drained = this.drains.get(latest.id);
    const node = member.node?.metadata.name;
    if (!drained || node === undefined) return false;

    const { deletingGroup = false, leaveLoadBalancers } = drained;
    const onWait = this.noteWait(member);
    const isMoot = (): boolean =>
      Boolean(isNeededAgain?.() || (isPausable && context.pause.isPaused));
    if (!context.turn.covers(context.inventory.nodes.get(node))) {
      // It was dead, and has come back.
      if (!plansAgain) await context.turn.take();
    } else if (this.hooks.holds(node, "pre-delete")) {
      await this.announce(node, "drained");
      await this.hooks.untilGone({
        server: member.server.name,
        node,
        point: "pre-delete",
        deletingGroup,
        onWait,
        isMoot,
      });
    } else {
      if (!leaveLoadBalancers || !(await this.balancers.finishLeaving(latest, onWait)))
        return false;
      this.drains.set(latest.id, { ...drained, leaveLoadBalancers: false });
    }
    while (!context.mayAct) await context.tasks.sleep(SECOND);
    return true;
  }

  /** Tells the owners of its hooks that the node is not about to go after all. */
  private async spare({ node }: Member): Promise<false> {
    if (node) await this.announce(node.metadata.name, "waitingToDrain");
    return false;
  }

  private enter(member: Member, activity: Activity): void {
    this.inHand.set(member.server.id, activity);
    this.context.phases.enter(member, activity.phase);
  }

  private noteWait(member: Member): (obstacle: DrainObstacle) => void {
    const { id } = member.server;
    return (obstacle) => {
      this.context.events.waiting(member, obstacle);
      const activity = this.inHand.get(id);
      if (activity) this.inHand.set(id, { ...activity, obstacle });
    };
  }

  private announce(node: string, phase: AnnouncedPhase): Promise<void> {
    return this.context.inventory.nodes.edit(node, (latest) => phasePatch(latest, phase));
  }
}
