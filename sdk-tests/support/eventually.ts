import { setTimeout as sleep } from "node:timers/promises";

/** Repeats `check` until it stops throwing, and returns its result. Gives up with its last error. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  timeoutMs = 120_000,
  pauseMs = 100,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(pauseMs);
    }
  }
}
