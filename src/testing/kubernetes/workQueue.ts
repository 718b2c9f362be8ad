import type { Clock } from "../clock";

/** Controllers lag behind writes, as real ones do, so clients meet the states in between. */
const CONTROLLER_LAG = 10;

/** Returns a function that marks a key. Each marked key is reconciled once, a moment later. */
export function workQueue<K>(clock: Clock, reconcile: (key: K) => void): (key: K) => void {
  let marked = new Set<K>();
  const drain = (): void => {
    const keys = marked;
    marked = new Set();
    for (const key of keys) reconcile(key);
  };
  return (key) => {
    if (marked.size === 0) clock.after(CONTROLLER_LAG, drain);
    marked.add(key);
  };
}
