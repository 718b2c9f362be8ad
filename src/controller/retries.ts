import { MINUTE, SECOND } from "../clients/clock";
import { keyOf, type Task } from "../plan/tasks";

const FIRST_DELAY = 15 * SECOND;
const LONGEST_DELAY = 60 * MINUTE;

/** How long to wait after so many attempts in a row that have not helped. */
export const delayAfter = (attempts: number, longestMs = LONGEST_DELAY): number =>
  Math.min(FIRST_DELAY * 2 ** (attempts - 1), longestMs);

interface Tried extends Pick<Task, "kind"> {
  readonly attempts: number;
  readonly nextAt: number;
}

/**
 * Spaces out the passes for a task that they do not get done, or that something keeps undoing, as a
 * work queue's rate limiter does. A task that is stuck keeps no other waiting.
 */
export class Retries {
  private readonly tried = new Map<string, Tried>();

  /** When the first of these may be tried. */
  dueAt(tasks: readonly Task[]): number {
    return Math.min(...tasks.map((task) => this.tried.get(keyOf(task))?.nextAt ?? -Infinity));
  }

  /** A pass that began with these has just ended. */
  noteAttempt(tasks: readonly Task[], now: number): void {
    for (const task of tasks) {
      const attempts = (this.tried.get(keyOf(task))?.attempts ?? 0) + 1;
      this.tried.set(keyOf(task), {
        kind: task.kind,
        attempts,
        nextAt: now + delayAfter(attempts),
      });
    }
  }

  /** Forgets a task once it has stayed done. The next launch is for another server, though. */
  keepOnly(open: readonly Task[], now: number): void {
    const keys = new Set(open.map(keyOf));
    for (const [key, { kind, nextAt }] of this.tried) {
      const isOver = kind === "launch" || now - nextAt > LONGEST_DELAY;
      if (isOver && !keys.has(key)) this.tried.delete(key);
    }
  }

  /** Something has changed that may let them all succeed. */
  clear(): void {
    this.tried.clear();
  }
}
