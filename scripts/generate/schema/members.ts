// From the components' fields to the schema's resources and types.

import { isDeepStrictEqual } from "node:util";
import { token } from "../../../src/model/resourceTypes";
import type { Component, Field, Form, ObjectForm, Value } from "./components";
import { describe } from "./descriptions";
import { isText, offeredForms } from "./forms";
import type { EnumSpec, Members, ObjectSpec, Properties, TypeSpec } from "./spec";

/** Where a value stands. */
interface Place {
  readonly side: "args" | "outputs";
  /** For a type that has no name of its own: its owner's and its field's, as `ClusterIpFamily`. */
  readonly name: string;
  readonly insideUnion: boolean;
}

export function members(components: readonly Component[]): Members {
  const table = new TypeTable();
  // The args come first, and so keep a name that a type of the outputs has too.
  const inputs = components.map(({ name, args }) => table.properties(args, name, "args"));
  const resources = components.map(({ name, summary, args, outputs }, index) => [
    token(name),
    {
      isComponent: true,
      description: summary,
      inputProperties: inputs[index],
      requiredInputs: required(args),
      properties: table.properties(outputs, name, "outputs"),
      required: required(outputs),
    },
  ]);
  return { resources: Object.fromEntries(resources), types: table.sorted() };
}

/** Makes the type of each value, and collects the objects and enums that those refer to. */
class TypeTable {
  private readonly types = new Map<string, ObjectSpec | EnumSpec>();

  sorted(): Members["types"] {
    return Object.fromEntries([...this.types].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  properties(fields: readonly Field[], owner: string, side: Place["side"]): Properties {
    const entries = fields.map((field) => {
      const place = { side, name: owner + capital(field.name), insideUnion: false };
      const description = describe(field) || undefined;
      const secret = field.secret || undefined;
      return [field.name, { ...this.value(field.value, place), secret, description }];
    });
    return Object.fromEntries(entries);
  }

  private value({ forms, isInput }: Value, place: Place): TypeSpec {
    const offered = offeredForms(forms, place.insideUnion);
    const inner = { ...place, insideUnion: place.insideUnion || offered.length > 1 };
    const specs = offered.every((form) => form.kind === "word")
      ? this.words(offered, place)
      : offered.map((form) => this.form(form, inner, isText(forms)));

    const plain = (spec: TypeSpec): TypeSpec =>
      place.side === "args" && !isInput ? { ...spec, plain: true } : spec;
    return plain(specs.length > 1 ? { oneOf: specs.map(plain) } : specs[0]!);
  }

  private form(form: Form, place: Place, standsForText: boolean): TypeSpec {
    switch (form.kind) {
      case "string":
      case "boolean":
        return { type: form.kind };
      case "number":
        return { type: standsForText ? "number" : "integer" };
      case "unknown":
        return { $ref: "pulumi.json#/Any" };
      case "list":
        return { type: "array", items: this.value(form.of, elementOf(place)) };
      case "map":
        return { type: "object", additionalProperties: this.value(form.of, elementOf(place)) };
      case "component":
        return { $ref: `#/resources/${token(form.name)}` };
      case "object":
        return this.object(form, place);
      case "word":
      case "function":
        throw new Error(`${place.name}: the schema has no type for a ${form.kind} in this place.`);
    }
  }

  /** An arg takes the enum's constants and plain strings alike. An output may gain words. */
  private words(words: readonly Extract<Form, { kind: "word" }>[], place: Place): TypeSpec[] {
    if (place.side === "outputs") return [{ type: "string" }];
    const values = words.map(({ word }) => ({ name: constantName(word), value: word }));
    const spec: EnumSpec = { type: "string", enum: values };
    return [{ type: "string" }, this.add([words[0]?.alias ?? place.name], spec)];
  }

  private object({ name, summary, fields }: ObjectForm, place: Place): TypeSpec {
    // Each SDK puts "Args" back on the class that it takes.
    const own = name?.replace(/Args$/, "") ?? place.name;
    return this.add([own, place.name], {
      type: "object",
      description: summary || undefined,
      properties: this.properties(fields, own, place.side),
      required: required(fields),
    });
  }

  /** Refers to a type under the first of these names that no other type has. */
  private add(names: readonly string[], spec: ObjectSpec | EnumSpec): TypeSpec {
    const isFree = (key: string): boolean => isDeepStrictEqual(this.types.get(key) ?? spec, spec);
    const key = names.map(token).find(isFree);
    if (!key) throw new Error(`Two types of the schema would be named ${names[0]}. Rename one.`);
    this.types.set(key, spec);
    return { $ref: `#/types/${key}` };
  }
}

function required(fields: readonly Field[]): string[] {
  return fields.filter((field) => field.required).map(({ name }) => name);
}

function elementOf(place: Place): Place {
  return { ...place, name: place.name.replace(/ies$/, "y").replace(/s$/, "") };
}

/** `node.kubernetes.io/instance-type` is `InstanceType`. Python would make `I_PV4` of `IPv4`. */
function constantName(word: string): string {
  const parts = word.replace(/.*\//, "").split("-");
  return parts.map((part) => capital(part.replace(/^[A-Z]+/, (s) => s.toLowerCase()))).join("");
}

function capital(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
