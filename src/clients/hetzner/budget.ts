import { SECOND, sleep, type Clock } from "../clock";
import type { Reply } from "../http/exchange";

const HOUR = 3600 * SECOND;
/** 400 of 3,600: the cloud controller, the CSI driver and the autoscaler draw on the same limit. */
const RESERVED_SHARE = 1 / 9;
/** Even when others have used the reserve up, a request goes out this often. */
const LONGEST_WAIT = 10 * SECOND;
const MAX_IN_FLIGHT = 20;

/** Paces requests so that a project's rate limit always has some left for its other clients. */
export class RateBudget {
  private limit = 3600;
  private remaining = this.limit;
  private measuredAt: number;
  private inFlight = 0;
  private onReply?: () => void;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly clock: Clock) {
    this.measuredAt = clock.now();
  }

  /** Sends a request when its turn has come, and learns from the reply. */
  async spend(send: () => Promise<Reply>, signal?: AbortSignal): Promise<Reply> {
    const turn = this.queue.then(() => this.waitForRoom(signal));
    this.queue = turn.catch(() => undefined);
    await turn;
    try {
      const reply = await send();
      this.measure(reply);
      return reply;
    } finally {
      this.inFlight--;
      this.onReply?.();
    }
  }

  private async waitForRoom(signal?: AbortSignal): Promise<void> {
    while (this.inFlight >= MAX_IN_FLIGHT) {
      await new Promise<void>((resolve) => (this.onReply = resolve));
    }
    const msPerRequest = HOUR / this.limit;
    const refilled = (this.clock.now() - this.measuredAt) / msPerRequest;
    const left = Math.min(this.remaining + refilled, this.limit) - this.inFlight - 1;
    const wait = (this.limit * RESERVED_SHARE - left) * msPerRequest;
    if (wait > 0) await sleep(this.clock, Math.ceil(Math.min(wait, LONGEST_WAIT)), signal);
    this.inFlight++;
  }

  private measure({ headers }: Reply): void {
    const limit = Number(headers["ratelimit-limit"]);
    const remaining = Number(headers["ratelimit-remaining"]);
    if (!(limit > 0 && remaining >= 0)) return;
    this.limit = limit;
    this.remaining = remaining;
    this.measuredAt = this.clock.now();
  }
}
