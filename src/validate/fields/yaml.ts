// YAML that users hand in. It holds credentials, and the parser's own messages quote it.

import { type DocumentOptions, parseDocument, type SchemaOptions, type Tags, visit } from "yaml";
import { z } from "zod";
import { isRecord, reading, refuse } from "../check";
import { contents } from "./scalars";

type Mapping = Record<string, unknown>;

/** The parser's code in words, unless the text shows a mishap of copy and paste. */
function causeOf(code: string, text: string): string {
  if (text.trimStart().startsWith("```")) return "a Markdown fence";
  if (/(^ *|:)\u00A0/m.test(text)) return "a non-breaking space, noticed";
  return code.toLowerCase().replaceAll("_", " ");
}

export function readYaml(text: string, options: DocumentOptions & SchemaOptions = {}): unknown {
  const document = parseDocument(text, { ...options, logLevel: "error" });
  const problem =
    document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  if (problem) {
    const at = problem.linePos?.[0];
    const where = at ? ` at line ${at.line}, column ${at.col}` : "";
    if (problem.code === "TAG_RESOLVE_FAILED") {
      refuse(
        `has a YAML tag${where}. Remove it; in place of !!binary, set encoding: b64 or gz+b64`,
      );
    }
    refuse(`is not valid YAML: ${causeOf(problem.code, text)}${where}`);
  }
  visit(document, {
    // A number that would be written back otherwise (1.30, 0644, 22:22) stays the text that it was.
    Scalar(_, scalar) {
      const { value, source, tag } = scalar;
      if (typeof value === "number" && !tag && String(value) !== source) scalar.value = source;
    },
  });
  try {
    const value: unknown = document.toJS();
    JSON.stringify(value); // Throws when an alias stands inside its own anchor.
    return value;
  } catch {
    return refuse("is not valid YAML: an alias is undefined, circular or repeated too often");
  }
}

/** Refuses the name of a file where its contents are wanted. */
export function refusePath(text: string): void {
  const trimmed = text.trim();
  if (/^[^\n{#]{1,1024}$/.test(trimmed) && !trimmed.includes(": ") && /[/\\.]/.test(trimmed)) {
    refuse(`looks like a path. Pass the file's contents: fs.readFileSync(path, "utf8")`);
  }
}

/** Types that plain data cannot hold. A date stays text, as cloud-init's schema asks. */
const NOT_DATA = /:(timestamp|binary|set|omap|pairs)$/;

function asCloudInitReads(tags: Tags): Tags {
  const kept = tags.filter((tag) => typeof tag === "string" || !NOT_DATA.test(tag.tag));
  // To its parser, PyYAML, "y" and "n" are text.
  return kept.map((tag) =>
    typeof tag !== "string" && !tag.collection && tag.test && tag.tag.endsWith(":bool")
      ? { ...tag, test: new RegExp(`(?=..)${tag.test.source}`) }
      : tag,
  );
}

function readMapping(text: string): Mapping {
  refusePath(text);
  const value = readYaml(text, { version: "1.1", customTags: asCloudInitReads }) ?? {};
  return isRecord(value) ? value : refuse("must be a YAML mapping, with a key on each line");
}

function readCloudConfig(text: string): Mapping {
  const start = text.trimStart();
  if (start.startsWith("#!")) {
    refuse(
      "is a shell script, not cloud-config. Pass it as { runcmd: [script] }, " +
        "or write all of the user data yourself with cluster.bootstrap.custom",
    );
  }
  if (/^(## *template:|#include|#cloud-boothook|#cloud-config-|content-type:)/i.test(start)) {
    refuse(
      "is a template, an include, a boothook or an archive, which cannot be merged. Pass plain " +
        "cloud-config, or write all of the user data yourself with cluster.bootstrap.custom",
    );
  }
  return readMapping(text);
}

const mapping = z.record(z.string(), z.unknown());

export const cloudInit = z
  .union([contents.transform(reading(readCloudConfig)), mapping])
  .transform((config) => (Object.keys(config).length > 0 ? config : undefined));

/** A distribution's own settings, as an object or as the text of its file. */
export const nativeConfig = z.union([contents.transform(reading(readMapping)), mapping]);
