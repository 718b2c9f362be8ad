import { MINUTE, SECOND } from "../clients/clock";
import {
  hasCode,
  HetznerError,
  isTransient,
  mayHaveBeenCarriedOut,
} from "../clients/hetzner/errors";
import type { Action } from "../clients/hetzner/schemas";
import { retry } from "../clients/http/retry";
import type { PendingRebuild, PendingReplacement } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { predecessorId, replacementOf, type Member } from "../plan/members";
import { nodeFinder } from "../plan/nodes";
import { showsRebuild } from "../plan/rebuilds";
import {
  earliestStart,
  labelsAfterRebuild,
  objectionToRebuild,
  pendingRebuildOf,
  rebuildImage,
  staleNodesOf,
} from "../plan/reinstall";
import { installedAt } from "../plan/time";
import type { ReconcileContext } from "./context";
import { RolloutError, type RebuildFault } from "./failures";
import type { GroupRecordStore } from "./groupRecordStore";
import { NodeEraser } from "./nodeEraser";
import { RebuildWatch } from "./rebuildWatch";
import { Shutdown } from "./shutdown";
import type { DeleteOptions, Ending, Terminator } from "./terminator";
import { refuseNewerAgent } from "./versionSkew";

const PATIENCE = 2 * MINUTE;
/** How old a read of a server may be when its disk is wiped. */
const FRESH_FOR = 5 * SECOND;
/** In one run. More than this means that a rebuild does not bring the server up to date. */
const MAX_ATTEMPTS = 3;

interface RebuildOptions extends Omit<DeleteOptions, "beforeShutdown"> {
  /** Called in the same turn as the inventory learns that the server has been rebuilt. */
  readonly onRebuilt: (server: Server) => void;
}

/**
 * Reinstalls servers. The record says that a disk may be wiped from before its server is shut down,
 * and the server's labels say that it has been. In between, only its actions at Hetzner tell.
 */
export class Rebuilder {
  /** The names of the Nodes that it has deleted. What was known under them is out of date. */
  readonly erasedNodes = new Set<string>();
  private readonly watch: RebuildWatch;
  private readonly shutdown: Shutdown;
  private readonly eraser: NodeEraser;
  /** By server id. */
  private readonly attempts = new Map<number, number>();
  /** The servers that have had an action fail. */
  private readonly failedOnce = new Set<number>();
  private versionChecked?: Promise<void>;

  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly terminator: Terminator,
    private readonly userData: string,
  ) {
    this.watch = new RebuildWatch(context);
    this.shutdown = new Shutdown(context, "rebuild", this.watch);
    this.eraser = new NodeEraser(context);
  }

  /** How many of its steps only wait for Hetzner, which the next run can go on with. */
  get awaitedActions(): number {
    return this.watch.awaitedActions;
  }

  /** The ids of the servers that are on record as being rebuilt. */
  underWay(): number[] {
    const { pendingReplacements } = this.store.record;
    return pendingReplacements.filter(({ rebuild }) => rebuild).map(({ serverId }) => serverId);
  }

  /** Before a node is drained: it throws if its server could not be rebuilt afterwards. */
  async refuseHopeless({ server, reasons }: Member): Promise<void> {
    const { catalogue, group, kubernetes, hetznerClock } = this.context;
    await (this.versionChecked ??= refuseNewerAgent(kubernetes, group.settings));
    const attempts = this.attempts.get(server.id) ?? 0;
    if (attempts >= MAX_ATTEMPTS) {
      throw failure(server, { kind: "still outdated", attempts, reasons });
    }

    const image = rebuildImage(server, group.template);
    const images = image === undefined ? [] : await catalogue.images(image);
    const objection = objectionToRebuild(server, { types: [], images, now: hetznerClock.now() });
    if (objection) throw failure(server, { kind: "image", objection });
  }

  /** Finishes a rebuild that an earlier run has asked Hetzner for. One that it has not is left. */
  resume(member: Member): Promise<void> {
    return this.terminator.whileRebuilding(member, () => this.finishEarlier(member.server));
  }

  /** For a drained member. What keeps it from being rebuilt now leaves it to the next plan. */
  async rebuild(member: Member, { onRebuilt, ...options }: RebuildOptions): Promise<void> {
    const { group, inventory, clock, hetznerClock } = this.context;
    const stale = staleNodesOf(member, inventory.nodes.all());
    const rebuild = pendingRebuildOf(member, group.template, hetznerClock.now());
    // An install that never served is no measure for the next one.
    const { baseline = member.baseline } = this.pendingFor(member.server.id) ?? {};
    const beforeShutdown = (): Promise<void> =>
      this.store.addPending({ ...replacementOf(member), baseline, rebuild });

    const onceStopped = async (server: Server): Promise<void> => {
      const readAt = clock.now();
      this.attempts.set(server.id, (this.attempts.get(server.id) ?? 0) + 1);
      if (server.status !== "off") throw failure(server, { kind: "stays on" });
      inventory.note(server.id, server);
      if (!(await this.eraser.erase(server, stale))) return this.startAgain(server);
      for (const { metadata } of stale) this.erasedNodes.add(metadata.name);
      const action = await this.send(server, rebuild, readAt);
      if (action !== undefined) await this.finish(server, rebuild, action, onRebuilt);
    };
    const ending: Ending = {
      phase: "rebuilding",
      shutdown: this.shutdown,
      isStillDue: (latest) => this.isStillDue(member, latest),
      onceStopped,
    };
    await this.terminator.takeDown(member, { ...options, beforeShutdown }, ending);
  }

  /** The plan may have gone by an older read of the server than `latest`. */
  private async isStillDue(member: Member, latest: Server): Promise<boolean> {
    if (installedAt(latest) !== installedAt(member.server)) return false;
    if (await this.finishEarlier(latest)) return false;
    await this.refuseHopeless(member);
    return true;
  }

  /** It returns whether Hetzner had taken on the rebuild that is on record. */
  private async finishEarlier(server: Server): Promise<boolean> {
    const rebuild = this.pendingFor(server.id)?.rebuild;
    if (!rebuild || showsRebuild(server, rebuild)) return false;
    const action = await this.context.hetzner.lastRebuild(server.id, earliestStart(rebuild));
    if (!action || action.status === "error") return false;
    await this.finish(server, rebuild, action.id);
    return true;
  }

  /**
   * Asks Hetzner for the rebuild, and returns its action. A request is repeated only if the server's
   * actions do not show it, and the server is still off. `readAt` is when that was last seen.
   */
  private async send(
    server: Server,
    rebuild: PendingRebuild,
    readAt: number,
  ): Promise<number | undefined> {
    const { hetzner, inventory, clock, tasks, events } = this.context;
    const { id } = server;
    let [isRepeat, mayBeSent] = [false, false];
    const findAction = async (): Promise<number | undefined> =>
      (await hetzner.lastRebuild(id, earliestStart(rebuild)))?.id;

    const attempt = async (): Promise<number | undefined> => {
      const taken = isRepeat ? await findAction() : undefined;
      if (taken !== undefined) return taken;
      while (!this.context.mayAct) await tasks.sleep(SECOND);
      const isFresh = !isRepeat && clock.now() - readAt < FRESH_FOR;
      if (!isFresh && !(await this.isStillOff(server, mayBeSent))) return undefined;

      if (!isRepeat) events.about({ server }, { reason: "Rebuilding" });
      isRepeat = true;
      try {
        return await hetzner.rebuild(id, rebuild.image, this.userData);
      } catch (error) {
        mayBeSent ||= error instanceof HetznerError && mayHaveBeenCarriedOut(error);
        throw error;
      }
    };

    const policy = { patienceMs: PATIENCE, isTransient, signal: tasks.signal };
    try {
      return await retry(clock, policy, attempt);
    } catch (error) {
      if (!(error instanceof HetznerError)) throw error;
      if (hasCode(error, "not_found") && !(await inventory.reload(id))) return undefined;
      // A request that may yet arrive must find the server off, and with no pods.
      const isIntact = !mayBeSent && !isTransient(error);
      if (isIntact) await this.startAgain(server);
      if (isIntact && hasCode(error, "protected")) {
        throw new RolloutError({ code: "rebuild-protection", server: server.name });
      }
      const { code, answer } = error;
      throw failure(server, { kind: isIntact ? "refused" : "unanswered", code, answer });
    }
  }

  /** Whether a server is as it was left: a member that is off, with no Node. */
  private async isStillOff(server: Server, mayBeSent: boolean): Promise<boolean> {
    const { inventory } = this.context;
    const latest = await inventory.reload(server.id);
    if (!latest && !mayBeSent) await this.startAgain(server);
    return latest?.status === "off" && !nodeFinder(inventory.nodes.all())(latest);
  }

  /** The labels come last, so that a server that has them has been started. */
  private async finish(
    server: Server,
    rebuild: PendingRebuild,
    actionId: number,
    onRebuilt?: RebuildOptions["onRebuilt"],
  ): Promise<void> {
    const { hetzner, inventory, hetznerClock } = this.context;
    const { id } = server;
    const { action, server: off } = await this.watch.untilEnded(id, actionId);
    const latest = off ? inventory.note(id, off) : await inventory.reload(id);
    // Whoever has taken it out of the group gets it running, as it was.
    if (!latest) return action && this.startAgain(server);
    if (!action) throw failure(server, { kind: "unfinished", timeoutMs: this.watch.patienceMs });
    if (action.status !== "success") return this.noteFailedAction(server, action);

    // Hetzner does not say whether a server that was off runs after its rebuild.
    if (latest.status === "off") await hetzner.power(id, "poweron");
    const predecessor = predecessorId(latest) ?? 0;
    const labels = labelsAfterRebuild(latest, rebuild, {
      now: hetznerClock.now(),
      revision: this.store.record.revision,
      hasPredecessor: inventory.has(predecessor) || this.pendingFor(predecessor) !== undefined,
    });
    const rebuilt = inventory.note(id, asStarted(await hetzner.setLabels(id, labels)));
    if (rebuilt) onRebuilt?.(rebuilt);
  }

  /** Machines fail now and then, so the next plan may try once more. */
  private noteFailedAction(server: Server, { id, error }: Action): void {
    const { code = "error", message = "no reason given" } = error ?? {};
    const fault = {
      kind: "action failed",
      code,
      answer: `${code}: ${message}, action ${id}`,
    } as const;
    if (this.failedOnce.has(server.id)) throw failure(server, fault);
    this.failedOnce.add(server.id);
    this.context.report.warn({ kind: "rebuild repeated", server: server.name, setback: fault });
  }

  /** If its disk is as it was, its agent registers a Node again. */
  private async startAgain({ id }: Server): Promise<void> {
    const { hetzner, inventory } = this.context;
    await hetzner.power(id, "poweron");
    if (inventory.has(id)) inventory.note(id, asStarted(inventory.get(id)));
  }

  private pendingFor(id: number): PendingReplacement | undefined {
    return this.store.record.pendingReplacements.find(({ serverId }) => serverId === id);
  }
}

/** Its status may not show yet that it has been switched on, and the next list is minutes away. */
const asStarted = (server: Server | undefined): Server | undefined =>
  server?.status === "off" ? { ...server, status: "starting" } : server;

const failure = ({ name }: Server, fault: RebuildFault): RolloutError =>
  new RolloutError({ code: "rebuild-failed", server: name, fault });
