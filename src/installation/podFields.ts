// Values for the controller's pod, by the API server's rules: a preview refuses what it would.

import { z } from "zod";
import { isQuantity, parseQuantity } from "../explain/quantity";
import { isReservedKey } from "../model/keys";
import { isLabelKey, KEY_RULE } from "../model/labelSyntax";
import type { TaintEffect } from "../model/types";
import { reading, refuse } from "../validate/check";
import { EFFECTS, labelValue } from "../validate/fields/labels";
import {
  line,
  lineOrNumber,
  oneOf,
  optional,
  recordOf,
  scalar,
  wholeNumber,
} from "../validate/fields/scalars";
import { findExcess } from "../validate/limits";

const MAX_ENTRIES = 50;
const OURS = "is reserved: this package sets it";

/** A part that is not set is no key, so that it neither hides a default nor shows as a change. */
function withoutUnset<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, part]) => part !== undefined)) as T;
}

/** Kubernetes reads an empty text as "not set". */
function optionalText<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return z.preprocess((given) => (given === "" ? undefined : given), optional(schema)).optional();
}

const RESOURCES = ["cpu", "memory", "ephemeral-storage"] as const;
type Quantities = Readonly<Partial<Record<(typeof RESOURCES)[number], string>>>;

export interface Resources {
  readonly requests?: Quantities;
  readonly limits?: Quantities;
}

/** Less than Node.js starts in. Such an amount is a slip of the unit, such as "256m" for "256Mi". */
const MIN_MEMORY = "32Mi";

const quantity = lineOrNumber.pipe(
  z.string().refine(isQuantity, `is not a quantity, such as "100m" or "256Mi"`),
);
const memory = quantity.pipe(
  z
    .string()
    .refine(
      (text) => parseQuantity(text) >= parseQuantity(MIN_MEMORY),
      `must be at least ${MIN_MEMORY}. Mind the unit: "256Mi", not "256" or "256m"`,
    ),
);
const quantities = z
  .strictObject({
    cpu: optional(quantity),
    memory: optional(memory),
    "ephemeral-storage": optional(quantity),
  })
  .transform(withoutUnset);

function readResources(given: Resources): Resources {
  for (const name of RESOURCES) {
    const [request, limit] = [given.requests?.[name], given.limits?.[name]];
    if (request && limit && parseQuantity(request) > parseQuantity(limit)) {
      refuse(`is above limits.${name}`, "requests", name);
    }
  }
  return withoutUnset(given);
}

export const resources = z
  .strictObject({ requests: optional(quantities), limits: optional(quantities) })
  .transform(reading(readResources))
  .default({});

export interface PodToleration {
  readonly key?: string;
  readonly operator?: "Equal" | "Exists";
  readonly value?: string;
  readonly effect?: TaintEffect;
  readonly tolerationSeconds?: number;
}

const labelKey = z.string().refine(isLabelKey, `is not a valid key: ${KEY_RULE}`);

function readToleration(given: PodToleration): PodToleration {
  const { key, operator, value, effect, tolerationSeconds } = given;
  if (key === undefined && operator !== "Exists") {
    refuse(`is required, unless operator is "Exists"`, "key");
  }
  if (value !== undefined && operator === "Exists") {
    refuse(`must be left out when operator is "Exists"`, "value");
  }
  if (tolerationSeconds !== undefined && effect !== "NoExecute") {
    refuse(`needs the effect "NoExecute"`, "tolerationSeconds");
  }
  return withoutUnset(given);
}

const toleration = z
  .strictObject({
    key: optionalText(line.pipe(labelKey)),
    operator: optionalText(oneOf(["Equal", "Exists"])),
    value: optionalText(labelValue),
    effect: optionalText(oneOf(EFFECTS)),
    tolerationSeconds: optional(wholeNumber(0, 2 ** 31 - 1)),
  })
  .transform(reading(readToleration));

/** There is room for a group's output `tolerations`, which has one for each of up to 200 taints. */
export const tolerations = z.array(toleration).max(200).default([]);

type Terms = Readonly<Record<string, unknown>>;

export interface Affinity {
  readonly nodeAffinity?: Terms;
  readonly podAffinity?: Terms;
  readonly podAntiAffinity?: Terms;
}

const term = z.record(z.string(), z.unknown());

/** The terms themselves are the API server's to judge. */
function affinityKind(required: z.ZodType): z.ZodType<Terms | undefined> {
  return optional(
    z
      .strictObject({
        requiredDuringSchedulingIgnoredDuringExecution: optional(required),
        preferredDuringSchedulingIgnoredDuringExecution: optional(z.array(term)),
      })
      .transform(withoutUnset),
  );
}

function readAffinity(given: Affinity): Affinity {
  const excess = findExcess(given, { values: 2000, characters: 32 * 1024 });
  return excess ? refuse(excess.message) : withoutUnset(given);
}

export const affinity = z
  .strictObject({
    nodeAffinity: affinityKind(z.strictObject({ nodeSelectorTerms: z.array(term).min(1) })),
    podAffinity: affinityKind(z.array(term)),
    podAntiAffinity: affinityKind(z.array(term)),
  })
  .transform(reading(readAffinity))
  .optional();

const objectName = line
  .max(253)
  .regex(
    /^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/,
    "must be an object's name: a-z, 0-9, - and .",
  );

export const priorityClassName = z.union([objectName, z.literal("")]).optional();

export const imagePullSecrets = z
  .array(z.union([objectName, z.strictObject({ name: objectName }).transform(({ name }) => name)]))
  .max(MAX_ENTRIES)
  .transform((names) => [...new Set(names)])
  .default([]);

export const nodeSelector = recordOf(labelKey, labelValue, MAX_ENTRIES).default({});

/** By these a Deployment finds its pods. */
const SELECTING = ["app.kubernetes.io/name", "app.kubernetes.io/instance", "pod-template-hash"];

export const podLabels = recordOf(
  labelKey.refine((key) => !isReservedKey(key) && !SELECTING.includes(key), OURS),
  labelValue,
  MAX_ENTRIES,
).default({});

export const podAnnotations = recordOf(
  labelKey.refine((key) => !isReservedKey(key), OURS),
  scalar,
  MAX_ENTRIES,
).default({});

/** With these the installation tells the controller what it serves, and with which token. */
const OUR_VARIABLES =
  /^(HCLOUD_(TOKEN|ENDPOINT|NODEGROUP_(INSTALLATION|LISTEN))|NODE_NAME|POD_NAME)$/;

export const isProxyVariable = (name: string): boolean => /^https?_proxy$/i.test(name);

/** Node.js does not start with any other, and prints it. Like curl, we take one with no scheme. */
function readProxy(name: string, value: string): string {
  const url = value.includes("://") ? value : `http://${value}`;
  if (/^https?:\/\/[^\s/?#]+\/?$/i.test(url) && URL.canParse(url)) return url;
  return refuse("must be a URL with http:// or https://, and any password percent-encoded", name);
}

function readVariables(given: Record<string, string>): Record<string, string> {
  const proxies = Object.entries(given)
    .filter(([name, value]) => isProxyVariable(name) && value !== "")
    .map(([name, value]) => [name, readProxy(name, value)] as const);
  return { ...given, ...Object.fromEntries(proxies) };
}

export const env = recordOf(
  z
    .string()
    .max(253)
    .regex(/^[A-Za-z_]\w*$/, "is not a variable's name: letters, digits and _, with no digit first")
    .refine((name) => !OUR_VARIABLES.test(name), OURS),
  scalar,
  MAX_ENTRIES,
)
  .transform(reading(readVariables))
  .default({});
