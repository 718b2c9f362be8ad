import { sleep, type Clock } from "../clients/clock";
import { sharedAbortController } from "../clients/concurrency";

/** Tasks that run side by side and end together: on a failure, an abort, or `close`. */
export class TaskGroup {
  readonly signal: AbortSignal;
  private readonly controller = sharedAbortController();
  private readonly running = new Set<Promise<unknown>>();
  private readonly passOnAbort = (): void => this.controller.abort(this.outer?.reason);
  private woken = false;
  private onWake?: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly outer?: AbortSignal,
  ) {
    outer?.throwIfAborted();
    outer?.addEventListener("abort", this.passOnAbort);
    this.signal = this.controller.signal;
    this.signal.addEventListener("abort", () => this.wake());
  }

  /** Runs something beside the caller. If it fails, so does all else in the group. */
  spawn(task: Promise<unknown>): void {
    const watched = task
      .catch((error: unknown) => this.controller.abort(error))
      .then(() => {
        this.running.delete(watched);
        this.wake();
      });
    this.running.add(watched);
  }

  /** Stops every task, and waits until they have ended. */
  async close(): Promise<void> {
    this.outer?.removeEventListener("abort", this.passOnAbort);
    this.controller.abort(new Error("the task group is closed"));
    await Promise.all(this.running);
  }

  sleep(ms: number): Promise<void> {
    return sleep(this.clock, ms, this.signal);
  }

  /** Says that something has happened. The end of a task does too. */
  wake(): void {
    this.woken = true;
    this.onWake?.();
  }

  /** Waits until something has happened, but no less than `minMs`, so that events come in batches. */
  async nextEvent(minMs: number, maxMs: number): Promise<void> {
    await this.sleep(minMs);
    if (!this.woken) {
      let cancel: (() => void) | undefined;
      await new Promise<void>((resolve) => {
        this.onWake = resolve;
        cancel = this.clock.after(Math.max(0, maxMs - minMs), resolve);
      });
      cancel?.();
    }
    this.woken = false;
    this.signal.throwIfAborted();
  }
}
