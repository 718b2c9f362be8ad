import { MINUTE, SECOND } from "../clients/clock";
import type { Action } from "../clients/hetzner/schemas";
import type { Server } from "../model/hetzner";
import { memberSelector } from "../model/pools";
import { limitsFor } from "../plan/size";
import type { ReconcileContext } from "./context";
import { SHUTDOWN_TIMEOUT } from "./power";

const SHORTEST_PAUSE = SECOND / 4;
const LONGEST_PAUSE = { alone: 15 * SECOND, eachOther: 7 * SECOND, ever: 75 * SECOND };
/** A large snapshot takes minutes to write, however short `joinTimeout` is. */
const LEAST_PATIENCE = 15 * MINUTE;

export interface Sighting {
  /** Missing if the action is still running after all the time that it was given. */
  readonly action?: Action;
  /** The member as it is now, if it is off. */
  readonly server?: Server;
}

interface Waiter {
  readonly serverId: number;
  /** Without one, it waits for the server to be off. */
  readonly actionId?: number;
  readonly deadline: number;
  readonly resolve: (sighting: Sighting) => void;
}

/** Waits for the shutdowns and the actions of rebuilds, with two requests for all at each look. */
export class RebuildWatch {
  private readonly waiters = new Set<Waiter>();
  private readonly startedAt: number;
  private polling = false;

  constructor(private readonly context: ReconcileContext) {
    this.startedAt = context.clock.now();
  }

  /** How long an action is waited for. */
  get patienceMs(): number {
    return Math.max(this.context.group.settings.rollingUpdate.joinTimeoutMs, LEAST_PATIENCE);
  }

  get awaitedActions(): number {
    return [...this.waiters].filter(({ actionId }) => actionId !== undefined).length;
  }

  /** Returns the member as it is once off. Undefined if it was not seen so in time. */
  async untilOff(serverId: number): Promise<Server | undefined> {
    return (await this.wait({ serverId }, SHUTDOWN_TIMEOUT)).server;
  }

  untilEnded(serverId: number, actionId: number): Promise<Sighting> {
    return this.wait({ serverId, actionId }, this.patienceMs);
  }

  private async wait(what: Pick<Waiter, "serverId" | "actionId">, ms: number): Promise<Sighting> {
    const { clock, tasks } = this.context;
    const sighting = await new Promise<Sighting>((resolve) => {
      this.waiters.add({ ...what, deadline: clock.now() + ms, resolve });
      if (!this.polling) tasks.spawn(this.poll());
    });
    tasks.signal.throwIfAborted();
    return sighting;
  }

  private async poll(): Promise<void> {
    const { tasks } = this.context;
    this.polling = true;
    try {
      while (this.waiters.size > 0) {
        await tasks.sleep(this.pause());
        await this.look([...this.waiters]);
      }
    } catch (error) {
      // The run ends with this error, and only then are the waiters let go.
      const release = (): void => this.waiters.forEach(({ resolve }) => resolve({}));
      if (tasks.signal.aborted) release();
      else tasks.signal.addEventListener("abort", release);
      throw error;
    } finally {
      this.polling = false;
    }
  }

  /** The list comes second, so that it shows a server as its action has left it. */
  private async look(waiters: readonly Waiter[]): Promise<void> {
    const { hetzner, group, clock } = this.context;
    const actions = await hetzner.actions(waiters.flatMap(({ actionId }) => actionId ?? []));
    const endOf = ({ actionId }: Waiter): Action | undefined =>
      actions.find(({ id, status }) => id === actionId && status !== "running");
    const needsList = waiters.some((each) => each.actionId === undefined || endOf(each));
    const off = needsList ? await hetzner.list(memberSelector(group.id), "off") : [];

    for (const waiter of waiters) {
      const action = endOf(waiter);
      const server = off.find(({ id }) => id === waiter.serverId);
      const isOver = waiter.actionId === undefined ? server : action;
      if (!isOver && clock.now() < waiter.deadline) continue;
      this.waiters.delete(waiter);
      waiter.resolve({ action, server });
    }
  }

  /**
   * A rebuild takes five requests of its own, so a look must serve several. The pause grows as the
   * run goes on, and further where more servers may be rebuilt at once.
   */
  private pause(): number {
    const { clock, group, inventory } = this.context;
    const { alone, eachOther, ever } = LONGEST_PAUSE;
    const limits = limitsFor(group.settings.rollingUpdate, inventory.servers().length);
    const others = Math.max(0, limits.maxSurge + limits.maxUnavailable - 1);
    const grown = Math.max(SHORTEST_PAUSE, (clock.now() - this.startedAt) / 4);
    return Math.min(grown, alone + others * eachOther, ever);
  }
}
