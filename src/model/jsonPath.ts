// The part of kubectl's JSONPath that leads to one value. Libraries speak other dialects: they
// know no `\.` in a key, and evaluate filters as scripts.

type Literal = string | number | boolean;

export type JsonPathStep =
  | { readonly kind: "field"; readonly name: string }
  /** A negative index counts from the end. */
  | { readonly kind: "index"; readonly index: number }
  | { readonly kind: "filter"; readonly path: JsonPath; readonly equals: Literal };

export type JsonPath = readonly JsonPathStep[];

/** The rest of a path, from the first step that is malformed or not supported. */
export interface Unsupported {
  readonly unsupported: string;
}

const KEY = String.raw`(?:\\[^\\{}]|[^\s\\.,[\]{}()$@*'"=!<>])+`;
const LITERAL = String.raw`"[^"\\{}]*"|'[^'\\{}]*'|-?\d{1,15}|true|false`;

const FIELD = new RegExp(String.raw`^(?:\.(${KEY})|\['(${KEY})'\])`);
const INDEX = /^\[(-?\d{1,9})\]/;
const FILTER = new RegExp(String.raw`^\[\?\( *@((?:\.${KEY})*) *== *(${LITERAL}) *\)\]`);

function readLiteral(text: string): Literal {
  if (text === "true" || text === "false") return text === "true";
  return /^["']/.test(text) ? text.slice(1, -1) : Number(text);
}

function readStep(text: string): { step: JsonPathStep; length: number } | undefined {
  const field = FIELD.exec(text);
  if (field) {
    const name = (field[1] ?? field[2] ?? "").replaceAll("\\", "");
    return { step: { kind: "field", name }, length: field[0].length };
  }
  const index = INDEX.exec(text);
  if (index) return { step: { kind: "index", index: Number(index[1]) }, length: index[0].length };

  const [filter, left = "", right = ""] = FILTER.exec(text) ?? [];
  const path = readSteps(left);
  if (!filter || "unsupported" in path) return undefined;
  return { step: { kind: "filter", path, equals: readLiteral(right) }, length: filter.length };
}

function readSteps(text: string): JsonPath | Unsupported {
  const steps: JsonPathStep[] = [];
  for (let rest = text; rest !== "";) {
    const next = readStep(rest);
    if (!next) return { unsupported: rest };
    steps.push(next.step);
    rest = rest.slice(next.length);
  }
  return steps;
}

/** Reads `{.status.phase}`. The braces and the first dot may be left out, and a `$` may lead. */
export function parseJsonPath(text: string): JsonPath | Unsupported {
  const path = (/^\{(.*)\}$/.exec(text)?.[1] ?? text).trim().replace(/^\$/, "");
  return readSteps(/^[.[]/.test(path) ? path : `.${path}`);
}

function follow(value: unknown, step: JsonPathStep): unknown[] {
  if (step.kind === "field") {
    const isMap = typeof value === "object" && value !== null && !Array.isArray(value);
    return isMap && Object.hasOwn(value, step.name) ? [Reflect.get(value, step.name)] : [];
  }
  if (!Array.isArray(value)) return [];
  const entries: unknown[] = value;
  if (step.kind === "filter") {
    return entries.filter((entry) => valuesAt(entry, step.path).includes(step.equals));
  }
  const entry = entries.at(step.index);
  return entry === undefined ? [] : [entry];
}

/** What a path leads to in parsed JSON. Only a filter can make that more than one value. */
export function valuesAt(json: unknown, path: JsonPath): unknown[] {
  return path.reduce((values, step) => values.flatMap((value) => follow(value, step)), [json]);
}
