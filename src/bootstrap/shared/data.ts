// Reading users' native configuration, whose shape nothing has checked yet.

import { isRecord } from "../../validate/check";

export type Mapping = Record<string, unknown>;

/** The value under a path of keys. Null counts as absent, as it does for the agents. */
export function at(root: unknown, ...keys: readonly string[]): unknown {
  let value = root;
  for (const key of keys) value = isRecord(value) ? value[key] : undefined;
  return value ?? undefined;
}

/** The mapping under a path of keys, or an empty one. */
export function mappingAt(root: unknown, ...keys: readonly string[]): Mapping {
  const value = at(root, ...keys);
  return isRecord(value) ? value : {};
}

/** A list as it is, nothing as an empty list, and anything else as a list of one. */
export function listOf(value: unknown): unknown[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? (value as unknown[]) : [value];
}

/** Merges mappings in depth. `over` wins, except where it holds `undefined`. */
export function overlay(base: Mapping, over: Mapping): Mapping {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    if (value === undefined) continue;
    merged.set(key, isRecord(value) ? overlay(mappingAt(base, key), value) : value);
  }
  return Object.fromEntries(merged);
}

export type Pair = readonly [name: string, value: string | undefined];

/** Splits `name=value` at its first `=`. */
export function splitPair(pair: string): Pair {
  const index = pair.indexOf("=");
  return index < 0 ? [pair, undefined] : [pair.slice(0, index), pair.slice(index + 1)];
}
