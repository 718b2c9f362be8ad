// What to order from Hetzner. Whether a name exists is for the provider to find out.

import { z } from "zod";
import { reading, refuse } from "../check";
import { POOL_LOCATIONS } from "../../model/locations";
import { parseSelector } from "../../model/selector";
import { alternatives, nearest } from "../suggest";
import type { Fallback, Requirement, RequirementKey } from "../../model/types";
import { SELECTOR_FORM } from "./labels";
import { findWord, line, lineOrNumber, oneOf, optional, quote } from "./scalars";

const MAX_ENTRIES = 100;

/** A name, which keeps its letter case, or an id in digits. */
export const nameOrId = z.union([line, z.number().int().min(1).transform(String)]);

export const subnet = line.transform(
  reading((text) =>
    z.cidrv4().safeParse(text).success
      ? text
      : refuse(
          `${quote(text)} is not an IPv4 range such as "10.0.1.0/24". Give the subnet's ipRange`,
        ),
  ),
);

export const sshKeys = z
  .array(
    nameOrId.refine(
      (key) => !/^(-----BEGIN|\S+ AAAA)/.test(key),
      "is a key itself. Give the name or id that it has in Hetzner, such as an hcloud.SshKey's id",
    ),
  )
  .max(MAX_ENTRIES)
  .transform((keys) => [...new Set(keys)])
  .default([]);

function singleName(example: string, advice: string): z.ZodType<string> {
  return line.transform(
    reading((text) =>
      /^[a-z0-9-]+$/i.test(text)
        ? text.toLowerCase()
        : refuse(`${quote(text)} is not one name, such as "${example}". ${advice}`),
    ),
  );
}

export const serverType = singleName("cpx32", "Put others in fallbacks");

function locationName(advice: string): z.ZodType<string> {
  return singleName("nbg1", advice).transform(
    reading((name) => {
      const city = /^(.+)-dc\d+$/.exec(name)?.[1];
      return city ? refuse(`${quote(name)} is a datacenter. Write its location, "${city}"`) : name;
    }),
  );
}

function pointToLocations(given: unknown): unknown {
  return Array.isArray(given)
    ? refuse("must be a string, not a list. To spread a group over several, set locations")
    : given;
}

export const location = z.preprocess(
  reading(pointToLocations),
  locationName("Put others in fallbacks, or list them all in locations"),
);

const poolLocation = locationName("Give each its own entry").transform(
  reading((name) =>
    POOL_LOCATIONS.includes(name)
      ? name
      : refuse(`${quote(name)} is not one of ${POOL_LOCATIONS.join(", ")}`),
  ),
);

/** A repeat is a slip for another location, or an attempt at a weight. Neither should pass. */
function refuseRepeats(names: string[]): string[] {
  names.forEach((name, index) => {
    const first = names.indexOf(name);
    if (first === index) return;
    refuse(`repeats locations[${first}], "${name}". Each gets an equal share: list it once`, index);
  });
  return names;
}

/** In the order given. */
export const locations = z
  .array(poolLocation)
  .min(1)
  .max(POOL_LOCATIONS.length)
  .transform(reading(refuseRepeats));

export const image = nameOrId.transform(
  reading((text) => {
    if (/^[\w.-]+$/.test(text)) return text.toLowerCase();
    if (parseSelector(text)) return text;
    return refuse(
      `${quote(text)} is not an id, a name such as "ubuntu-24.04" or a selector. ${SELECTOR_FORM}`,
    );
  }),
);

const fallback = z
  .strictObject({ serverType: optional(serverType), location: optional(location) })
  .transform(
    reading(({ serverType, location }): Fallback => {
      if (!serverType && !location) refuse("needs a serverType, a location or both");
      return { ...(serverType && { serverType }), ...(location && { location }) };
    }),
  );

export const fallbacks = z.array(fallback).max(MAX_ENTRIES).default([]);

const NUMERIC_KEYS: readonly RequirementKey[] = ["cpu", "memory", "disk"];
const KEYS: readonly RequirementKey[] = [
  ...NUMERIC_KEYS,
  "category",
  "cpuType",
  "kubernetes.io/arch",
  "node.kubernetes.io/instance-type",
];

const ARCHITECTURES: ReadonlyMap<string, string> = new Map([
  ...["amd64", "x86", "x86_64"].map((name) => [name, "amd64"] as const),
  ...["arm64", "arm", "aarch64"].map((name) => [name, "arm64"] as const),
]);

function readKey(text: string): RequirementKey {
  const key = findWord(KEYS, text);
  if (key) return key;
  const meant = KEYS.find((known) => known.endsWith(`/${text}`)) ?? nearest(text, KEYS);
  return refuse(
    `${quote(text)} is not a property of a server type. ` +
      (meant ? `Did you mean ${meant}? ` : `Use ${alternatives(KEYS)}. `) +
      "To give the nodes a label, set it in nodeLabels",
  );
}

function readValue(key: RequirementKey, text: string, index: number): string {
  const value = text.toLowerCase();
  const mustBe = (form: string): never =>
    refuse(`must be ${form}, not ${quote(text)}`, "values", index);

  if (NUMERIC_KEYS.includes(key)) {
    if (/^\d+(\.\d+)?$/.test(value)) return String(Number(value));
    return mustBe(`a number of ${key === "cpu" ? "cores" : "GB"} with no unit`);
  }
  if (key === "kubernetes.io/arch") return ARCHITECTURES.get(value) ?? mustBe("amd64 or arm64");
  if (key === "cpuType") {
    return findWord(["shared", "dedicated"], value) ?? mustBe("shared or dedicated");
  }
  return value;
}

function readRequirement({ key, operator, values }: Requirement): Requirement {
  if (operator === "Gt" || operator === "Lt") {
    if (!NUMERIC_KEYS.includes(key)) {
      refuse(`${operator} compares numbers, and ${key} is not one. Use In or NotIn`, "operator");
    }
    if (values.length !== 1) refuse(`must be exactly one number for ${operator}`, "values");
  } else if (operator === "Exists") {
    if (values.length > 0) refuse("must be left out for Exists. To match them, use In", "values");
  } else if (values.length === 0) {
    refuse(`needs at least one value for ${operator}`, "values");
  }
  return { key, operator, values: values.map((value, index) => readValue(key, value, index)) };
}

const requirement = z
  .strictObject({
    key: line.transform(reading(readKey)),
    operator: oneOf(["In", "NotIn", "Gt", "Lt", "Exists"]),
    values: optional(z.array(lineOrNumber).max(MAX_ENTRIES)).transform((values) => values ?? []),
  })
  .transform(reading(readRequirement));

export const requirements = z.array(requirement).min(1).max(MAX_ENTRIES);
