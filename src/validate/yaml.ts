// Reads the YAML and JSON that users hand in. It holds credentials, and the parser's own messages
// quote it, so a problem leaves this file as a kind and a position alone.

import * as YAML from "yaml";
import { normalizeText, pastingHint } from "./text";

/** How one kind of file is read, since the programs that they are written for disagree. */
export interface Dialect {
  readonly options?: Pick<
    YAML.ParseOptions & YAML.DocumentOptions & YAML.SchemaOptions,
    "version" | "customTags" | "resolveKnownTags" | "merge" | "uniqueKeys"
  >;
  readonly unknownTags: "refuse" | "ignore";
  /** Whether to refuse text that parses, but has a no-break space where a plain one was meant. */
  readonly strictSpacing?: boolean;
  /** A scalar's value, in place of the parser's. */
  readonly readScalar?: (scalar: Readonly<YAML.Scalar>, isKey: boolean) => unknown;
  /** As for `JSON.parse`. */
  readonly reviver?: (key: unknown, value: unknown) => unknown;
}

export type YamlProblem =
  | {
      readonly kind: "syntax" | "tag";
      /** The parser's code in words, such as "duplicate key". */
      readonly cause: string;
      readonly line: number;
      readonly column: number;
      /** A sentence, less its full stop, on how to mend a line that was damaged in pasting. */
      readonly hint?: string;
    }
  /** An alias is undefined, circular, no map to merge, or repeated too often. */
  | { readonly kind: "alias" };

type Path = readonly PropertyKey[];

interface Source {
  readonly text: string;
  readonly lines: YAML.LineCounter;
}

/** A no-break space in an indent, after a dash or after a key. */
const MISSPACED = /^(-|[\w./-]+:)?\u00A0/;

export interface YamlDocument {
  /** Plain data, or undefined if there is a problem. */
  readonly value?: unknown;
  readonly problem?: YamlProblem;
  /** Where the key at a path is written, or else the nearest one above it. */
  lineOf(path: Path): number;
  /** Every line that has this top-level key, for a dialect in which keys may repeat. */
  linesOfKey(key: string): number[];
}

/** Reads text that must be one document. A second one is a problem of syntax. */
export function readYaml(text: string, dialect: Dialect): YamlDocument {
  const source = toSource(text);
  const parsed = YAML.parseDocument(source.text, parserOptions(dialect, source));
  return toDocument(parsed, dialect, source);
}

/** Reads any number of documents. A problem in one hides none of the others. */
export function readYamlDocuments(text: string, dialect: Dialect): YamlDocument[] {
  const source = toSource(text);
  const all = YAML.parseAllDocuments(source.text, parserOptions(dialect, source));
  return all.map((parsed) => toDocument(parsed, dialect, source));
}

/** The hint as the end of a message: with a full stop before it, or empty. */
export function hintSuffix(problem: YamlProblem): string {
  return problem.kind !== "alias" && problem.hint ? `. ${problem.hint}` : "";
}

/** A `readScalar` that keeps as text a number that would be written back otherwise: 1.30, 0644. */
export function keepSpelling({ value, source, tag }: Readonly<YAML.Scalar>): unknown {
  return typeof value === "number" && !tag && String(value) !== source ? source : value;
}

function toSource(text: string): Source {
  return { text: normalizeText(text), lines: new YAML.LineCounter() };
}

function parserOptions(
  { options }: Dialect,
  { lines }: Source,
): YAML.ParseOptions & YAML.DocumentOptions {
  // At a higher log level the parser prints warnings, which quote the text.
  return { ...options, lineCounter: lines, prettyErrors: false, logLevel: "error" };
}

function toDocument(parsed: YAML.Document.Parsed, dialect: Dialect, source: Source): YamlDocument {
  const problem = firstProblem(parsed, dialect, source);
  const lineAt = (offset: number): number => source.lines.linePos(offset).line;
  return {
    ...(problem ? { problem } : toData(parsed, dialect)),
    lineOf: (path) => lineAt(offsetOf(parsed, path)),
    linesOfKey: (key) => offsetsOfKey(parsed.contents, key).map(lineAt),
  };
}

function firstProblem(
  parsed: YAML.Document.Parsed,
  { unknownTags, strictSpacing }: Dialect,
  source: Source,
): YamlProblem | undefined {
  const problemAt = (offset: number, kind: "syntax" | "tag", cause: string): YamlProblem => {
    const { line, col: column } = source.lines.linePos(offset);
    const { lineStarts } = source.lines;
    const hint = pastingHint(source.text.slice(lineStarts[line - 1], lineStarts[line]));
    return { kind, cause, line, column, hint };
  };
  const { errors, warnings } = parsed;
  // An arg that parses is taken as it is: to mend it would change its hash, and replace servers.
  const misspaced = strictSpacing || errors[0] ? findMisspacedLine(parsed, source) : undefined;
  if (misspaced !== undefined) return problemAt(misspaced, "syntax", "bad spacing");

  const isTag = ({ code }: YAML.YAMLError): boolean => code === "TAG_RESOLVE_FAILED";
  const error = errors[0] ?? (unknownTags === "refuse" ? warnings.find(isTag) : undefined);
  if (!error) return undefined;
  const cause = error.code.toLowerCase().replaceAll("_", " ");
  return problemAt(error.pos[0], isTag(error) ? "tag" : "syntax", cause);
}

/**
 * To YAML a no-break space is a letter. So a line copied from a web page can parse, yet be text
 * where a map was meant, or a key of the wrong parent. Quoted and block text may hold anything.
 */
function findMisspacedLine(
  parsed: YAML.Document.Parsed,
  { text, lines }: Source,
): number | undefined {
  let found: number | undefined;
  YAML.visit(parsed, {
    Scalar(_role, { type, range, source = "" }) {
      if (type !== "PLAIN" || !range || !MISSPACED.test(source)) return undefined;
      const [start] = range;
      const before = text.slice(start - (lines.linePos(start).col - 1), start);
      if (before.trim() !== "") return undefined;
      found = start;
      return YAML.visit.BREAK;
    },
  });
  return found;
}

function toData(
  parsed: YAML.Document.Parsed,
  { readScalar, reviver }: Dialect,
): Pick<YamlDocument, "value" | "problem"> {
  try {
    YAML.visit(parsed, {
      Scalar(role, scalar) {
        if (readScalar) scalar.value = readScalar(scalar, role === "key");
      },
    });
    const value: unknown = parsed.toJS({ reviver });
    JSON.stringify(value); // Throws when an alias stands inside its own anchor.
    return { value };
  } catch {
    return { problem: { kind: "alias" } };
  }
}

function offsetOf(parsed: YAML.Document.Parsed, path: Path): number {
  if (path.length === 0) return parsed.contents?.range[0] ?? 0;
  const parentPath = path.slice(0, -1);
  const parent = parsed.getIn(parentPath, true);
  const [offset] = YAML.isMap(parent)
    ? offsetsOfKey(parent, path.at(-1))
    : startOf(parsed.getIn(path, true));
  return offset ?? offsetOf(parsed, parentPath);
}

function offsetsOfKey(map: unknown, name: unknown): number[] {
  const pairs = YAML.isMap(map) ? map.items : [];
  return pairs.flatMap(({ key }) => (YAML.isScalar(key) && key.value === name ? startOf(key) : []));
}

function startOf(node: unknown): number[] {
  return YAML.isNode(node) && node.range ? [node.range[0]] : [];
}
