import type { Clock } from "./clock";

/** A clock whose timers can all be cancelled at once, so that a stopped simulator holds none. */
export class Timers implements Clock {
  private readonly cancels = new Set<() => void>();
  private stopped = false;

  constructor(private readonly clock: Clock) {}

  now(): number {
    return this.clock.now();
  }

  after(ms: number, callback: () => void): () => void {
    if (this.stopped) return () => {};
    const cancel = this.clock.after(ms, () => {
      this.cancels.delete(cancel);
      callback();
    });
    this.cancels.add(cancel);
    return () => {
      if (this.cancels.delete(cancel)) cancel();
    };
  }

  stop(): void {
    this.stopped = true;
    for (const cancel of this.cancels) cancel();
    this.cancels.clear();
  }
}

/** Milliseconds, or a function that gives them for each case. */
export type Delay<T> = number | ((subject: T) => number);

export function delayOf<T>(delay: Delay<T>, subject: T): number {
  return typeof delay === "number" ? delay : delay(subject);
}
