import { isDeepStrictEqual } from "node:util";

/** Equality as JSON has it: the order of keys and undefined values do not count. */
export function sameJson(a: unknown, b: unknown): boolean {
  const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return isDeepStrictEqual(plain(a), plain(b));
}
