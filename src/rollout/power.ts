import { MINUTE, SECOND } from "../io/clock";
import type { Server } from "../spec/hetzner";
import { memberSelector } from "./inventory";
import type { Shift } from "./shift";

/** systemd gives a stuck unit 90 seconds. A server that ignores the button is deleted running. */
const SHUTDOWN_TIMEOUT = 2 * MINUTE;
const SHORTEST_PAUSE = SECOND / 4;
const LONGEST_PAUSE = 15 * SECOND;

interface Waiter {
  readonly since: number;
  readonly resolve: (server: Server | undefined) => void;
}

/** Waits for servers to switch off, with one request for all of them at each look. */
export class PowerWatch {
  private readonly waiters = new Map<number, Waiter>();
  private polling = false;
  /** How long a shutdown takes here, as far as has been seen. */
  private typicalMs = 0;

  constructor(private readonly shift: Shift) {}

  /** Returns the member as it is once off. Undefined if it was not seen so in time. */
  untilOff(id: number): Promise<Server | undefined> {
    return new Promise((resolve) => {
      this.waiters.set(id, { since: this.shift.clock.now(), resolve });
      if (!this.polling) this.shift.spawn(this.poll());
    });
  }

  private async poll(): Promise<void> {
    const { clock, hetzner, group } = this.shift;
    this.polling = true;
    try {
      while (this.waiters.size > 0) {
        await this.shift.sleep(this.pause());
        const off = await hetzner.list(memberSelector(group.id), "off");
        for (const [id, { since, resolve }] of this.waiters) {
          const server = off.find((each) => each.id === id);
          const waited = clock.now() - since;
          if (!server && waited < SHUTDOWN_TIMEOUT) continue;
          if (server) this.typicalMs = Math.min(0.8 * waited, this.typicalMs + waited / 4);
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

  /** Until the first server is likely to be off, and then in steps that grow with the wait. */
  private pause(): number {
    const now = this.shift.clock.now();
    const pauses = [...this.waiters.values()].map(({ since }) => {
      const waited = now - since;
      return Math.max(this.typicalMs - waited, waited / 2, this.typicalMs / 2);
    });
    return Math.max(SHORTEST_PAUSE, Math.min(...pauses, LONGEST_PAUSE));
  }
}
