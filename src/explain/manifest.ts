import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isScalar,
  LineCounter,
  parseAllDocuments,
  visit,
} from "yaml";
import { formatPath } from "../validate/check";
import { NodeGroupError } from "../model/errors";
import { quote } from "../validate/fields/scalars";
import { findWorkloads, type Issue, isObject, type Path, textAt, type Workload } from "./workload";

/** Room for a large Helm chart, rendered with its CustomResourceDefinitions. */
export const MAX_MANIFEST_BYTES = 16 * 1024 * 1024;
const MAX_FAULTS_SHOWN = 20;

/** What often turns out to be on a line that cannot be read. */
const HINTS: readonly (readonly [RegExp, string])[] = [
  [/\{\{/, "If this is a Helm template, render it with helm template."],
  [/^\s*```/, "Remove the Markdown fence."],
  [/\u00A0/, "Replace the no-break space with a plain one."],
  [/^\s*\/[/*]/, "Remove the comment, or start it with #."],
];

/** Something wrong, at an offset in the text. */
interface Mistake {
  readonly offset: number;
  readonly message: string;
}

interface Found {
  readonly workloads: Workload[];
  readonly issues: Issue[];
  /** The kind of each object, with a pod or without. */
  readonly kinds: string[];
}

const NOTHING: Found = { workloads: [], issues: [], kinds: [] };

/**
 * Reads the Pods and pod templates in a manifest: YAML or JSON, in any number of documents.
 * Objects of other kinds are passed over. Throws if there is none, or if one is invalid.
 */
export function readWorkloads(text: string): Workload[] {
  const source = normalize(text);
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(source, {
    lineCounter,
    merge: true,
    uniqueKeys: false, // Charts often repeat a label. The last one wins, as it does for kubectl.
    prettyErrors: false,
    logLevel: "error",
  });
  const results = documents.map(readDocument);

  const lines = results.flatMap(({ mistakes }, index) =>
    mistakes.map(({ offset, message }) => {
      const { line } = lineCounter.linePos(offset);
      const content = source.slice(lineCounter.lineStarts[line - 1], lineCounter.lineStarts[line]);
      const hint = HINTS.find(([sign]) => sign.test(content))?.[1];
      return `  - document ${index + 1}, line ${line}: ${message}${hint ? `. ${hint}` : ""}`;
    }),
  );
  if (lines.length > 0) {
    const hidden = lines.splice(MAX_FAULTS_SHOWN).length;
    if (hidden > 0) lines.push(`  - and ${hidden} more`);
    throw new NodeGroupError(["the manifest cannot be read:", ...lines].join("\n"));
  }

  const workloads = results.flatMap((result) => result.workloads);
  if (workloads.length === 0) {
    const kinds = [...new Set(results.flatMap((result) => result.kinds))];
    throw new NodeGroupError(
      "the manifest holds no Pod, and no Deployment, Job or other object with a pod template" +
        (kinds.length > 0 ? `, only ${kinds.map(quote).join(", ")}.` : ": it is empty."),
    );
  }
  return workloads;
}

/** Makes one YAML stream of the text, with every line where it was. */
function normalize(text: string): string {
  if (Buffer.byteLength(text) > MAX_MANIFEST_BYTES) {
    throw new NodeGroupError(
      `the manifest is larger than ${MAX_MANIFEST_BYTES / 1024 / 1024} MiB. ` +
        "Pass only the workloads to explain.",
    );
  }
  if (text.includes("\0")) {
    throw new NodeGroupError(
      "the manifest is not UTF-8 text; it may be UTF-16, which PowerShell writes. Save it as UTF-8.",
    );
  }
  const source = text.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, "");
  // JSON objects may follow each other with no separator, as jq prints them.
  return /^\s*\{/.test(source) ? source.replace(/(\}\s*\n)\{/g, "$1--- {") : source;
}

function readDocument(document: Document.Parsed): Omit<Found, "issues"> & { mistakes: Mistake[] } {
  const mistake = syntaxMistake(document);
  if (mistake) return { ...NOTHING, mistakes: [mistake] };

  let value: unknown;
  try {
    value = toPlainData(document);
  } catch {
    const message = "an alias (*name) has no anchor, is no map to merge, or repeats too much";
    return { ...NOTHING, mistakes: [{ offset: offsetOf(document, []), message }] };
  }
  const found = readObject(value, []);
  const mistakes = found.issues.map(({ path, message }) => ({
    offset: offsetOf(document, path),
    message: path.length > 0 ? `${formatPath("", path)}: ${message}` : message,
  }));
  return { ...found, mistakes };
}

function toPlainData(document: Document.Parsed): unknown {
  visit(document, {
    // Numbers and booleans stay as typed, so that the label value 1.30 does not become 1.3.
    Scalar(_, scalar) {
      if (["number", "boolean"].includes(typeof scalar.value)) scalar.value = scalar.source;
    },
    Alias(_, { source }, ancestors) {
      const endless = ancestors.some((node) => isCollection(node) && node.anchor === source);
      if (endless) throw new RangeError("an alias is inside its own anchor");
    },
  });
  return document.toJS();
}

function syntaxMistake({ errors: [error], contents }: Document.Parsed): Mistake | undefined {
  if (error) {
    // The parser's own message may quote the input, and manifests hold Secrets.
    const cause = error.code.toLowerCase().replaceAll("_", " ");
    return { offset: error.pos[0], message: `not valid YAML or JSON (${cause})` };
  }
  const keys = isMap(contents) ? contents.items.map(({ key }) => key) : [];
  const [, second] = keys.filter((key) => isScalar(key) && key.value === "kind");
  return second && { offset: second.range[0], message: "a second kind. Put --- between objects" };
}

/** Reads an object, or the objects of a list, whose items may leave their kind to it. */
function readObject(value: unknown, path: Path, itemKind = ""): Found {
  const refuse = (message: string): Found => ({ ...NOTHING, issues: [{ path, message }] });
  if (value === null) return NOTHING;
  if (!isObject(value)) return refuse("not a Kubernetes object");
  if (Array.isArray(value)) {
    const items = value.map((item, index) => readObject(item, [...path, index], itemKind));
    return {
      workloads: items.flatMap(({ workloads }) => workloads),
      issues: items.flatMap(({ issues }) => issues),
      kinds: items.flatMap(({ kinds }) => kinds),
    };
  }

  const kind = textAt(value, "kind") || itemKind;
  if (!kind) return refuse("not a Kubernetes object: it has no kind");
  if (kind.endsWith("List") && Array.isArray(value.items)) {
    return readObject(value.items, [...path, "items"], kind.replace(/List$/, ""));
  }
  const { workloads, issues } = findWorkloads({ ...value, kind });
  return {
    workloads,
    issues: issues.map((issue) => ({ ...issue, path: [...path, ...issue.path] })),
    kinds: [kind],
  };
}

/** Where the key at a path is written, or else the nearest one above it. */
function offsetOf(document: Document.Parsed, path: Path): number {
  if (path.length === 0) return document.contents?.range[0] ?? 0;
  const parentPath = path.slice(0, -1);
  const parent = document.getIn(parentPath, true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, parentPath);
}
