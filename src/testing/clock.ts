/** The simulator's source of time. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls back once after `ms`. The function that it returns cancels that. */
  after(ms: number, callback: () => void): () => void;
}

/** The time on the wall. */
export const realClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};

const WEEK = 7 * 24 * 3_600_000;

/** Streams and the like take a few turns of the event loop to settle, with no timer. */
const IDLE_TURNS = 20;

/** Time that passes only in `run` and `advance`, by jumping from one timer to the next. */
export class VirtualClock implements Clock {
  private readonly timers = new TimerHeap();
  private scheduled = 0;

  /** @param time Where the clock starts. The default is the start of 2027. */
  constructor(private time: number = Date.UTC(2027, 0, 1)) {}

  now(): number {
    return this.time;
  }

  after(ms: number, callback: () => void): () => void {
    const timer: Timer = { at: this.time + (ms > 0 ? ms : 0), order: this.scheduled++, callback };
    this.timers.push(timer);
    return () => {
      timer.callback = undefined;
    };
  }

  /**
   * Lets time pass until `promise` settles, and settles alike.
   * Throws when no timer is left that could settle it, or after `limitMs` (default: a week).
   */
  async run<T>(promise: Promise<T>, limitMs: number = WEEK): Promise<T> {
    const deadline = this.time + limitMs;
    const state = { settled: false };
    const settle = (): void => {
      state.settled = true;
    };
    promise.then(settle, settle);
    for (let idle = 0; idle < IDLE_TURNS;) {
      await drainMicrotasks();
      if (state.settled) return promise;
      if (this.timers.peek() === undefined) idle++;
      else if (this.fireNext(deadline)) idle = 0;
      else throw new Error(`virtual clock: the promise is still unsettled after ${limitMs} ms`);
    }
    throw new Error("virtual clock: no timer is pending, yet the promise is unsettled");
  }

  /** Lets exactly `ms` pass. */
  async advance(ms: number): Promise<void> {
    const deadline = this.time + ms;
    do await drainMicrotasks();
    while (this.fireNext(deadline));
    this.time = Math.max(this.time, deadline);
  }

  /** Fires the timers of the next instant, in the order in which they were set. */
  private fireNext(deadline: number): boolean {
    let timer = this.timers.peek();
    if (timer === undefined || timer.at > deadline) return false;
    this.time = timer.at;
    // Timers set by these callbacks wait for the next turn, so that promises are never starved.
    const known = this.scheduled;
    while (timer?.at === this.time && timer.order < known) {
      this.timers.pop();
      timer.callback?.();
      timer = this.timers.peek();
    }
    return true;
  }
}

function drainMicrotasks(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

interface Timer {
  readonly at: number;
  readonly order: number;
  /** Undefined once cancelled. */
  callback: (() => void) | undefined;
}

function precedes(a: Timer, b: Timer): boolean {
  return a.at === b.at ? a.order < b.order : a.at < b.at;
}

class TimerHeap {
  private readonly heap: Timer[] = [];

  /** The earliest timer that is not cancelled. */
  peek(): Timer | undefined {
    while (this.heap[0] && !this.heap[0].callback) this.pop();
    return this.heap[0];
  }

  push(timer: Timer): void {
    let index = this.heap.length;
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = this.heap[parentIndex];
      if (!parent || precedes(parent, timer)) break;
      this.heap[index] = parent;
      index = parentIndex;
    }
    this.heap[index] = timer;
  }

  pop(): void {
    const last = this.heap.pop();
    if (!last || this.heap.length === 0) return;
    let index = 0;
    for (;;) {
      const left = this.heap[2 * index + 1];
      const right = this.heap[2 * index + 2];
      const child = left && right && precedes(right, left) ? right : left;
      if (!child || precedes(last, child)) break;
      this.heap[index] = child;
      index = 2 * index + (child === left ? 1 : 2);
    }
    this.heap[index] = last;
  }
}
