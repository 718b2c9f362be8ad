// Doc comments, as the descriptions from which Pulumi writes each SDK's own.

import type { Field } from "./components";
import { isSwitch, takesFunction } from "./forms";
import type { Members, Properties } from "./spec";

/** Meaning, default, and whether a change replaces servers. */
export function describe({ summary, fallback, replaces, value: { forms } }: Field): string {
  const meaning = [
    summary,
    isSwitch(forms) &&
      "An empty object turns it on with every default, as `true` does in TypeScript.",
    takesFunction(forms) && "Only the Node.js package takes a function.",
  ];
  const facts = [
    fallback && `Default: ${isSwitch(forms) ? "none" : literal(fallback)}.`,
    replaces && `A change replaces servers: ${replaces}.`,
  ];
  return [meaning, facts]
    .map((sentences) => sentences.filter(Boolean).join(" "))
    .filter(Boolean)
    .join("\n\n");
}

function literal(text: string): string {
  return /^(".*"|\d+|true|false)$/.test(text) ? `\`${text}\`` : text;
}

interface Scope {
  /** Where its properties are in the schema. */
  readonly pointer: string;
  readonly properties: Properties;
}

/** A name in backticks, perhaps at the end of a path, that Python would spell differently. */
const MENTION = /`(?:\w+\.)*([a-z]\w*[A-Z]\w*)`/g;

/**
 * Turns each mention of a property into a reference, which an SDK spells its own way: `min_size`,
 * `MinSize`. It is to the property beside it, or else to the first of that name.
 */
export function withReferences({ resources, types }: Members): Members {
  const scope = (pointer: string, properties: Properties): Scope => ({ pointer, properties });
  const linked = structuredClone({ resources, types });
  const scopes = [
    ...Object.entries(linked.resources).flatMap(([token, component]) => [
      scope(`#/resources/${token}/inputProperties`, component.inputProperties),
      scope(`#/resources/${token}/properties`, component.properties),
    ]),
    ...Object.entries(linked.types).flatMap(([token, type]) =>
      "properties" in type ? [scope(`#/types/${token}/properties`, type.properties)] : [],
    ),
  ];
  const link = (described: { description?: string }, near: readonly Scope[]): void => {
    described.description &&= described.description.replace(MENTION, (mention, name: string) => {
      const found = [...near, ...scopes].find(({ properties }) => Object.hasOwn(properties, name));
      return found ? `{{% ref ${found.pointer}/${name} %}}` : mention;
    });
  };

  for (const own of scopes) {
    for (const property of Object.values(own.properties)) link(property, [own]);
  }
  for (const type of Object.values(linked.types)) {
    if (!("properties" in type)) continue;
    link(type, [scopes.find(({ properties }) => properties === type.properties)!]);
  }
  return linked;
}
