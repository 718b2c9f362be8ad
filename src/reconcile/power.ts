import { MINUTE, SECOND } from "../clients/clock";
import type { Server } from "../model/hetzner";
import { memberSelector } from "../model/pools";
import type { ReconcileContext } from "./context";

/** systemd gives a stuck unit 90 seconds. A server that takes longer ignores the button. */
export const SHUTDOWN_TIMEOUT = 2 * MINUTE;
const SHORTEST_PAUSE = SECOND / 4;
const LONGEST_PAUSE = 15 * SECOND;

interface Waiter {
  readonly since: number;
  readonly isMoot?: () => boolean;
  readonly resolve: (server: Server | undefined) => void;
}

/** Waits for servers to switch off, with one request for all of them at each look. */
export class PowerWatch {
  private readonly waiters = new Map<number, Waiter>();
  private polling = false;
  /** How long a shutdown takes here, as far as has been seen. */
  private typicalMs = 0;

  constructor(private readonly context: ReconcileContext) {}

  /** Returns the member as it is once off. Undefined if it was not seen so in time. */
  untilOff(id: number, isMoot?: () => boolean): Promise<Server | undefined> {
    return new Promise((resolve) => {
      this.waiters.set(id, { since: this.context.clock.now(), isMoot, resolve });
      if (!this.polling) this.context.tasks.spawn(this.poll());
    });
  }

  private async poll(): Promise<void> {
    const { clock, hetzner, group } = this.context;
    this.polling = true;
    try {
      while (this.waiters.size > 0) {
        await this.context.tasks.sleep(this.pause());
        const off = await hetzner.list(memberSelector(group.id), "off");
        for (const [id, { since, isMoot, resolve }] of this.waiters) {
          const server = off.find((each) => each.id === id);
          const waited = clock.now() - since;
          if (!server && waited < SHUTDOWN_TIMEOUT && !isMoot?.()) continue;
          if (server) this.typicalMs = Math.min(0.8 * waited, this.typicalMs + waited / 2);
          this.waiters.delete(id);
          resolve(server);
        }
      }
    } finally {
      this.polling = false;
      for (const { resolve } of this.waiters.values()) resolve(undefined);
      this.waiters.clear();
    }
  }

  /**
   * As long as a shutdown is likely to take, so that a roll costs about one look a server. Longer
   * when even the last one to be shut down is overdue. Until one has been timed, the pause doubles.
   */
  private pause(): number {
    const latest = Math.max(...[...this.waiters.values()].map(({ since }) => since));
    const waited = this.context.clock.now() - latest;
    const backoff = this.typicalMs === 0 ? waited : waited / 2;
    return Math.min(Math.max(SHORTEST_PAUSE, this.typicalMs, backoff), LONGEST_PAUSE);
  }
}
