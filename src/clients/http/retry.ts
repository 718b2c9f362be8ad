import { SECOND, sleep, type Clock } from "../clock";

export interface RetryPolicy {
  /** No attempt starts after this much has been spent in pauses and failed attempts. */
  readonly patienceMs: number;
  readonly isTransient: (error: unknown) => boolean;
  readonly signal?: AbortSignal;
}

const FIRST_PAUSE = SECOND / 2;
const LONGEST_PAUSE = 10 * SECOND;

/** The one retry layer. It throws the last error when patience runs out. */
export async function retry<T>(
  clock: Clock,
  { patienceMs, isTransient, signal }: RetryPolicy,
  attempt: () => Promise<T>,
): Promise<T> {
  let deadline: number | undefined;
  for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    try {
      return await attempt();
    } catch (error) {
      // Counted from the first failure: a wait for the rate limit must not use it up.
      deadline ??= clock.now() + patienceMs;
      if (!isTransient(error) || clock.now() + pause > deadline) throw error;
    }
    await sleep(clock, pause, signal);
  }
}
