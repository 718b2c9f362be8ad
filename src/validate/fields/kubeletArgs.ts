import { z } from "zod";
import { reading, refuse } from "../check";
import { line, recordOf, scalar } from "./scalars";

const MAX_FLAGS = 200;

type Flag = readonly [name: string, value: string];

function readName(text: string): string {
  const name = text.replace(/^--?/, "");
  if (/^[a-z][a-z0-9_-]*$/.test(name)) return name;
  return refuse(`is not a kubelet flag. Write it as on the command line, such as "max-pods"`);
}

function readValue(text: string): string {
  return /\p{Cc}/u.test(text) ? refuse("must be a single line of text") : text;
}

/** `--flag=value`, `--flag value` or `--flag`, with or without the dashes. */
function readFlag(text: string): Flag {
  const [, name = "", value = "true"] = /^([^= ]*)(?: *[= ] *(.*))?$/s.exec(text) ?? [];
  if (/(^| )--[a-z]/.test(value)) refuse("holds several flags. Give each an entry of its own");
  return [readName(name), readValue(value)];
}

function toRecord(flags: readonly Flag[]): Record<string, string> {
  const values = new Map<string, string>();
  for (const [name, value] of flags) {
    if ((values.get(name) ?? value) !== value) refuse(`sets --${name} twice. Keep one`);
    values.set(name, value);
  }
  return Object.fromEntries(values);
}

// A key is only checked here, so that "--v" beside "v" is still seen as a repeat.
const key = z.string().transform(reading((text) => readName(text) && text));

const asRecord = recordOf(key, scalar.transform(reading(readValue)), MAX_FLAGS).transform((flags) =>
  Object.entries(flags).map(([name, value]): Flag => [readName(name), value]),
);

const asList = z.array(line.transform(reading(readFlag))).max(MAX_FLAGS);

export const kubeletArgs = z.union([asRecord, asList]).transform(reading(toRecord)).default({});
