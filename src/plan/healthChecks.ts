// Whether an object passes a health check, as `kubectl wait` would judge it.

import { parseJsonPath, valuesAt } from "../model/jsonPath";
import type { HealthCheck } from "../model/types";

/** An object of any kind. A custom resource's `status` may have any shape. */
export interface CheckedObject {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly generation?: number;
  };
  readonly status?: unknown;
}

/** What an object has in place of what the check asks for. */
export type Finding =
  | { readonly kind: "no condition" }
  | { readonly kind: "stale"; readonly generation: number; readonly observedGeneration: number }
  | {
      readonly kind: "other status";
      readonly status: string;
      readonly reason?: string;
      readonly message?: string;
    }
  | { readonly kind: "no value" }
  | { readonly kind: "several values"; readonly count: number }
  | { readonly kind: "not a scalar" }
  | { readonly kind: "other value"; readonly value: string }
  /** Another value, in a Secret. */
  | { readonly kind: "other secret value" };

/** Why the objects of a check could not be read. */
export type Unread =
  | { readonly kind: "unknown kind" }
  /** `resource` is as RBAC names it, such as `volumes.longhorn.io`. Without it, discovery was refused. */
  | { readonly kind: "forbidden"; readonly verb: "get" | "list"; readonly resource?: string }
  /** Such as when a conversion webhook is down. */
  | { readonly kind: "api error"; readonly status: number };

export type FailedCheck = {
  readonly check: HealthCheck;
  /** Where objects were looked for in vain, if that was one namespace. */
  readonly namespace?: string;
} & (
  | Unread
  | { readonly kind: "no object" }
  /** `object` is the first that fails, as `namespace/name` or as its name alone. */
  | { readonly kind: "not met"; readonly object: string; readonly found: Finding }
);

/** `Ready` stands for `Ready=True`. */
export function wantedCondition(condition: string): { type: string; status: string } {
  const [type = "", status = "True"] = condition.split("=");
  return { type, status };
}

function field(json: unknown, name: string): unknown {
  return valuesAt(json, [{ kind: "field", name }])[0];
}

function textAt(json: unknown, name: string): string | undefined {
  const value = field(json, name);
  return typeof value === "string" ? value : undefined;
}

function sameWord(a: string | undefined, b: string): boolean {
  return a?.toLowerCase() === b.toLowerCase();
}

function judgeCondition(object: CheckedObject, condition: string): Finding | undefined {
  const wanted = wantedCondition(condition);
  const conditions = field(object.status, "conditions");
  const found: unknown = (Array.isArray(conditions) ? conditions : []).find(
    (each) => sameWord(textAt(each, "type"), wanted.type) && textAt(each, "status") !== undefined,
  );
  const status = textAt(found, "status");
  if (status === undefined) return { kind: "no condition" };

  const { generation = -Infinity } = object.metadata;
  const observedGeneration = [found, object.status]
    .map((holder) => field(holder, "observedGeneration"))
    .find((each) => typeof each === "number");
  if (observedGeneration !== undefined && observedGeneration < generation) {
    return { kind: "stale", generation, observedGeneration };
  }
  if (sameWord(status, wanted.status)) return undefined;
  const [reason, message] = [textAt(found, "reason"), textAt(found, "message")];
  return { kind: "other status", status, ...(reason && { reason }), ...(message && { message }) };
}

function judgeValue(object: CheckedObject, jsonPath: string, wanted: string): Finding | undefined {
  const path = parseJsonPath(jsonPath);
  const values = "unsupported" in path ? [] : valuesAt(object, path);
  if (values.length > 1) return { kind: "several values", count: values.length };
  const [found] = values as (string | number | boolean | object | null | undefined)[];
  if (found == null) return { kind: "no value" };
  if (typeof found === "object") return { kind: "not a scalar" };
  const value = String(found).trim();
  return value === wanted ? undefined : { kind: "other value", value };
}

/** Undefined when the object passes. */
function judge(check: HealthCheck, object: CheckedObject): Finding | undefined {
  if ("condition" in check) return judgeCondition(object, check.condition);
  const found = judgeValue(object, check.jsonPath, check.value);
  // Not only under `data`: an annotation can hold the whole manifest.
  const isSecret = found?.kind === "other value" && sameWord(check.kind, "Secret");
  return isSecret ? { kind: "other secret value" } : found;
}

/** Judges the objects that a check matches. Undefined when there are some, and all of them pass. */
export function judgeCheck(
  check: HealthCheck,
  objects: readonly CheckedObject[],
): FailedCheck | undefined {
  if (objects.length === 0) return { kind: "no object", check };
  for (const object of objects) {
    const found = judge(check, object);
    if (!found) continue;
    const { namespace, name } = object.metadata;
    return { kind: "not met", check, object: namespace ? `${namespace}/${name}` : name, found };
  }
  return undefined;
}
