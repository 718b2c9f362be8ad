import type { Clock } from "../clock";

const HOUR = 3_600_000;

/** A bucket of requests that refills evenly, all of it in an hour. */
export class RateLimit {
  /** The fewest requests that were ever left. */
  lowest: number;
  private fullAt = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly limit: number,
  ) {
    this.lowest = limit;
  }

  get remaining(): number {
    const missing = (Math.max(0, this.fullAt - this.clock.now()) * this.limit) / HOUR;
    // Times near 2^40 ms carry rounding errors, which must not cost a whole request.
    return Math.max(0, Math.floor(this.limit - missing + 1e-3));
  }

  /** Takes as many as are left, and tells whether that was enough. */
  take(count: number): boolean {
    const taken = Math.min(count, this.remaining);
    this.fullAt = Math.max(this.fullAt, this.clock.now()) + (taken * HOUR) / this.limit;
    this.lowest = Math.min(this.lowest, this.remaining);
    return taken === count;
  }

  headers(): Record<string, string> {
    return {
      "ratelimit-limit": String(this.limit),
      "ratelimit-remaining": String(this.remaining),
      "ratelimit-reset": String(Math.ceil(Math.max(this.fullAt, this.clock.now()) / 1000)),
    };
  }
}
