// Args that may be given as the text of a YAML file.

import type { Tags } from "yaml";
import { z } from "zod";
import { isRecord, reading, refuse } from "../check";
import { type Dialect, hintSuffix, keepSpelling, readYaml, type YamlProblem } from "../yaml";
import { contents } from "./scalars";

type Mapping = Record<string, unknown>;

/** Reads an arg's text as one document, or refuses it. */
export function readYamlArg(text: string, options?: Dialect["options"]): unknown {
  const { value, problem } = readYaml(text, {
    options,
    unknownTags: "refuse",
    readScalar: keepSpelling,
  });
  return problem ? refuse(describe(problem)) : value;
}

function describe(problem: YamlProblem): string {
  if (problem.kind === "alias") {
    return "is not valid YAML: an alias is undefined, circular or repeated too often";
  }
  const where = `at line ${problem.line}, column ${problem.column}`;
  return problem.kind === "tag"
    ? `has a YAML tag ${where}. Remove it; in place of !!binary, set encoding: b64 or gz+b64`
    : `is not valid YAML: ${problem.cause} ${where}${hintSuffix(problem)}`;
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
  const value = readYamlArg(text, { version: "1.1", customTags: asCloudInitReads }) ?? {};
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
