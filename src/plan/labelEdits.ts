import type { Labels } from "../model/types";

/** Part of a merge patch: `null` removes a key. */
export type Entries = Record<string, string | null>;

export type LabelChange =
  | { readonly kind: "addLabel" | "removeLabel"; readonly key: string; readonly value: string }
  | {
      readonly kind: "changeLabel";
      readonly key: string;
      readonly from: string;
      readonly value: string;
    };

/** Sets the declared labels, and removes those among `ours` that are no longer declared. */
export function labelChanges(
  actual: Labels,
  declared: Labels,
  ours: readonly string[],
): LabelChange[] {
  const changes: LabelChange[] = [];
  for (const [key, value] of Object.entries(declared)) {
    const from = Object.hasOwn(actual, key) ? actual[key] : undefined;
    if (from === undefined) changes.push({ kind: "addLabel", key, value });
    else if (from !== value) changes.push({ kind: "changeLabel", key, from, value });
  }
  for (const [key, value] of Object.entries(actual)) {
    const isObsolete = !Object.hasOwn(declared, key) && ours.includes(`${key}=${value}`);
    if (isObsolete) changes.push({ kind: "removeLabel", key, value });
  }
  return changes;
}

export function entriesFor(changes: readonly LabelChange[]): Entries {
  return Object.fromEntries(
    changes.map(({ kind, key, value }) => [key, kind === "removeLabel" ? null : value]),
  );
}

export const pairsOf = (labels: Labels): string[] =>
  Object.entries(labels).map(([key, value]) => `${key}=${value}`);
