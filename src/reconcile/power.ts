import { MINUTE, SECOND } from "../clients/clock";
import type { Server } from "../model/hetzner";
import { memberSelector } from "../model/pools";
import type { ReconcileContext } from "./context";

/** systemd gives a stuck unit 90 seconds. A server that takes longer ignores the button. */
export const SHUTDOWN_TIMEOUT = 2 * MINUTE;
const SHORTEST_PAUSE = SECOND / 4;
const USUAL_PAUSE = 5 * SECOND;
const LONGEST_PAUSE = 15 * SECOND;
/** How much longer a look waits if another read may save it. More costs time, and less requests. */
const STRETCH = 1.4;

interface Waiter {
  readonly since: number;
  /** How long after that it was last found running. */
  ranMs: number;
  readonly isMoot?: () => boolean;
  readonly resolve: (server: Server | undefined) => void;
}

/** Waits for servers to switch off, with one request for all of them at each look. */
export class PowerWatch {
  private readonly waiters = new Map<number, Waiter>();
  private polling = false;
  /** How long a shutdown may take here, as far as has been seen. */
  private allowedMs = 0;

  /** `isReadComing` says whether `see` is likely to be called soon. */
  constructor(
    private readonly context: ReconcileContext,
    private readonly isReadComing = (): boolean => false,
  ) {}

  /** Returns the member as it is once off. Undefined if it was not seen so in time. */
  untilOff(id: number, isMoot?: () => boolean): Promise<Server | undefined> {
    return new Promise((resolve) => {
      this.waiters.set(id, { since: this.context.clock.now(), ranMs: 0, isMoot, resolve });
      if (!this.polling) this.context.tasks.spawn(this.poll());
    });
  }

  /** The ids of the servers that it waits for. */
  awaited(): number[] {
    return [...this.waiters.keys()];
  }

  /** Takes members that have just been read for another reason, which may save a look at them. */
  see(servers: readonly Server[]): void {
    for (const server of servers) this.note(server.id, server);
  }

  private async poll(): Promise<void> {
    const { clock, hetzner, group, tasks } = this.context;
    this.polling = true;
    try {
      while (this.waiters.size > 0) {
        const dueAt = this.dueAt();
        await tasks.sleep(Math.max(0, dueAt - clock.now()));
        if (this.dueAt() > dueAt) continue;
        const off = await hetzner.list(memberSelector(group.id), "off");
        const byId = new Map(off.map((server) => [server.id, server]));
        for (const id of this.awaited()) this.note(id, byId.get(id));
      }
    } finally {
      this.polling = false;
      for (const { resolve } of this.waiters.values()) resolve(undefined);
      this.waiters.clear();
    }
  }

  private note(id: number, server: Server | undefined): void {
    const waiter = this.waiters.get(id);
    if (!waiter) return;
    const off = server?.status === "off" ? server : undefined;
    if (off) {
      // It rises at once after a slow shutdown, and sinks a little with each of the others.
      this.allowedMs = Math.min(Math.max(1.5 * waiter.ranMs, 0.98 * this.allowedMs), LONGEST_PAUSE);
    } else {
      waiter.ranMs = this.context.clock.now() - waiter.since;
      if (waiter.ranMs < SHUTDOWN_TIMEOUT && !waiter.isMoot?.()) return;
    }
    this.waiters.delete(id);
    waiter.resolve(off);
  }

  /**
   * The next look is for the server that has been awaited longest, once that is likely to be off.
   * After that, and until a shutdown has been timed, the pauses grow.
   */
  private dueAt(): number {
    const [first] = this.waiters.values();
    if (!first) return Infinity;
    const { since, ranMs } = first;
    const grown = Math.min(8 * ranMs, Math.max(USUAL_PAUSE, ranMs / 3));
    const pause = Math.min(Math.max(SHORTEST_PAUSE, grown), LONGEST_PAUSE);
    const allowedMs = this.allowedMs * (this.isReadComing() ? STRETCH : 1);
    return since + Math.max(allowedMs, ranMs + pause);
  }
}
