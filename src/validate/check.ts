// Runs zod schemas on data that may hold unknowns. No message made here quotes a value.

import { z } from "zod";
import type { ValidationIssue } from "../model/errors";
import { alternatives, nearest, synonym } from "./suggest";
import { type MaybeUnknown, isKnown, UNKNOWN, type Unknown } from "../model/unknown";

type ZodIssue = z.core.$ZodIssue;
type Path = readonly PropertyKey[];

export interface Checked<T> {
  /** Unknown when any part of the data is unknown or invalid. */
  readonly value: T | Unknown;
  readonly issues: ValidationIssue[];
}

export interface Parsed<T> {
  readonly parsed: MaybeUnknown<T>;
  readonly issues: ValidationIssue[];
}

/** Records an issue, and returns what stands in for the invalid field. */
export type Report = (path: string, message: string) => Unknown;

/** For checks that go on after an issue, to find the others. */
export function reportTo(issues: ValidationIssue[]): Report {
  return (path, message) => {
    issues.push({ path, message });
    return UNKNOWN;
  };
}

export const NOT_PLAIN =
  "must be a plain value, not an Output or a Promise, since it decides which resources exist";

/** Says where a key belongs that is valid, but not here: "it belongs under cluster". */
export type Misplaced = (key: string) => string | undefined;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The longest key of a label. */
const MAX_KEY_SHOWN = 317;
const MAX_UNKNOWN_KEYS = 50;

/** A path as it is written in a program: `cluster.sshKeys[1]`, `nodeLabels["a/b"]`. */
export function formatPath(root: string, path: Path): string {
  return path.reduce<string>((text, step) => {
    if (typeof step === "number") return `${text}[${step}]`;
    const whole = String(step);
    const key = whole.length > MAX_KEY_SHOWN ? `${whole.slice(0, 80)}…` : whole;
    if (!/^[A-Za-z_]\w*$/.test(key)) return `${text}[${JSON.stringify(key)}]`;
    return text ? `${text}.${key}` : key;
  }, root);
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "a string",
  number: "a number",
  int: "a whole number",
  boolean: "a boolean",
  array: "a list",
  object: "an object",
  record: "an object",
  function: "a function",
};

const typeName = (type: string): string => TYPE_NAMES[type] ?? type;

function mustBe(types: readonly string[], input: unknown): string {
  if (input === undefined || input === null) return "is required";
  const expected = alternatives([...new Set(types.map(typeName))]);
  if (typeof input === "number" && !Number.isFinite(input)) return `cannot be ${input}`;
  return `must be ${expected}, not ${typeName(Array.isArray(input) ? "array" : typeof input)}`;
}

/** A finished issue has lost its schema, so the keys that it takes are noted on the way. */
const keysBeside = new WeakMap<readonly string[], readonly string[]>();

const wording: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case "invalid_type":
      return mustBe([issue.expected], issue.input);
    case "invalid_value":
      return `must be ${alternatives(issue.values.map((value) => JSON.stringify(value)))}`;
    case "too_big":
      if (issue.origin === "string") return `is over the limit of ${issue.maximum} characters`;
      if (issue.origin === "array") return `is over the limit of ${issue.maximum} entries`;
      return `must be at most ${issue.maximum}`;
    case "too_small":
      if (issue.origin === "number") return `must be at least ${issue.minimum}`;
      return issue.minimum === 1 ? "must not be empty" : undefined;
    case "unrecognized_keys":
      if (issue.inst instanceof z.ZodObject) {
        keysBeside.set(issue.keys, Object.keys(issue.inst.shape));
      }
      return undefined;
    default:
      return undefined;
  }
};

function unknownKey(key: string, known: readonly string[], misplaced?: Misplaced): string {
  const elsewhere = synonym(key, known) ? undefined : misplaced?.(key);
  if (elsewhere) return `is in the wrong place: ${elsewhere}`;
  const meant = synonym(key, known) ?? nearest(key, known);
  return meant
    ? `is not a known key. Did you mean ${meant}?`
    : `is not a known key. Use ${alternatives(known)}`;
}

/** The value at a path, which is unknown if anything on the way there is. */
function valueAt(data: unknown, path: Path): unknown {
  return path.reduce<unknown>((value, step) => {
    if (value === UNKNOWN) return value;
    return typeof value === "object" && value !== null ? Reflect.get(value, step) : undefined;
  }, data);
}

function toIssues(
  issue: ZodIssue,
  data: unknown,
  root: string,
  misplaced?: Misplaced,
): ValidationIssue[] {
  const path = formatPath(root, issue.path);
  const value = valueAt(data, issue.path);
  if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
  // A rule of our own may have read any part of its value.
  if (issue.code === "custom" ? !isKnown(value) : value === UNKNOWN) return [];

  if (issue.code === "unrecognized_keys") {
    const known = keysBeside.get(issue.keys) ?? [];
    if (issue.keys.length > MAX_UNKNOWN_KEYS) {
      const message = `has ${issue.keys.length} keys that are not known. Use ${alternatives(known)}`;
      return [{ path: path || "args", message }];
    }
    return issue.keys.map((key) => ({
      path: formatPath(path, [key]),
      message: unknownKey(key, known, misplaced),
    }));
  }
  if (issue.code !== "invalid_union" || issue.errors.length === 0) {
    return [{ path, message: issue.message }];
  }
  // Of a union's forms, report on the one that the user came closest to.
  const [closest] = issue.errors
    .filter((form) => otherTypes(form).length === 0)
    .map((form) => mainIssues(form).flatMap((inner) => toIssues(inner, value, path, misplaced)))
    .sort((a, b) => a.length - b.length);
  return closest ?? [{ path, message: mustBe(issue.errors.flatMap(otherTypes), value) }];
}

const mainIssues = (issues: readonly ZodIssue[]): ZodIssue[] => sizeFirst(typeFirst(issues));

/** zod measures whatever has a length, so a string would be held to the limits of a list. */
function typeFirst(issues: readonly ZodIssue[]): ZodIssue[] {
  const placeOf = ({ path }: ZodIssue): string => formatPath("", path);
  const mistyped = new Set(issues.filter(({ code }) => code === "invalid_type").map(placeOf));
  const isOfSize = ({ code }: ZodIssue): boolean => code === "too_big" || code === "too_small";
  return issues.filter((issue) => !(isOfSize(issue) && mistyped.has(placeOf(issue))));
}

/** A list that is too long has that one issue, and none for its entries. */
function sizeFirst(issues: readonly ZodIssue[]): ZodIssue[] {
  const tooBig = issues.filter((issue) => issue.code === "too_big" && issue.origin === "array");
  const isInside = ({ path }: ZodIssue, list: ZodIssue): boolean =>
    path.length > list.path.length && list.path.every((step, index) => step === path[index]);
  return issues.filter((issue) => !tooBig.some((list) => isInside(issue, list)));
}

/** The types that a form of a union takes, if the value is of none of them. */
function otherTypes([issue]: readonly ZodIssue[]): string[] {
  if (issue?.path.length !== 0) return [];
  if (issue.code === "invalid_type") return [issue.expected];
  if (issue.code !== "invalid_union") return [];
  const forms = issue.errors.map(otherTypes);
  return forms.every((types) => types.length > 0) ? forms.flat() : [];
}

/**
 * Checks data in which any value may be unknown. What is known beside an unknown is still checked.
 * `path` is where the data stands in the args. A `z.strictObject` suggests keys for unknown ones.
 */
export function check<T>(
  schema: z.ZodType<T>,
  data: unknown,
  path: string,
  misplaced?: Misplaced,
): Checked<T> {
  const result = schema.safeParse(data, { error: wording });
  if (result.success) return { value: isKnown(data) ? result.data : UNKNOWN, issues: [] };
  const found = mainIssues(result.error.issues);
  const issues = found.flatMap((issue) => toIssues(issue, data, path, misplaced));
  return { value: UNKNOWN, issues };
}

/** An object with no other keys than these, whatever their values. */
export function onlyKeys(keys: readonly string[]): z.ZodType {
  return z.strictObject(Object.fromEntries(keys.map((key) => [key, z.unknown().optional()])));
}

export type Fields<Shape> = { [K in keyof Shape]: z.output<Shape[K]> };

/** Checks each field of an object on its own, so that one unknown or issue hides no other field. */
export function checkFields<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
  data: unknown,
  path: string,
  misplaced?: Misplaced,
): Parsed<Fields<Shape>> {
  const { issues } = check(onlyKeys(Object.keys(shape)), data, path, misplaced);
  const fields = Object.entries(shape).map(([key, schema]) => {
    if (!isRecord(data)) return [key, UNKNOWN];
    // YAML and JSON have only null for "not set".
    const field = check(schema, data[key] ?? undefined, formatPath(path, [key]), misplaced);
    issues.push(...field.issues);
    return [key, field.value];
  });
  return { parsed: Object.fromEntries(fields) as MaybeUnknown<Fields<Shape>>, issues };
}

class Refusal extends Error {
  constructor(
    message: string,
    readonly path: Path,
  ) {
    super(message);
  }
}

/** Ends a `reading` with an issue, at the value that is being read or at `path` below it. */
export function refuse(message: string, ...path: Path): never {
  throw new Refusal(message, path);
}

/** Makes a zod transform of a plain function that may `refuse`. */
export function reading<In, Out>(
  read: (input: In) => Out,
): (input: In, context: z.core.$RefinementCtx) => Out {
  return (input, context) => {
    try {
      return read(input);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      context.addIssue({ code: "custom", message: error.message, path: [...error.path] });
      return z.NEVER;
    }
  };
}
