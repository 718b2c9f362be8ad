import { z } from "zod";
import { isRecord, reading, refuse } from "../check";
import { parseJsonPath } from "../../model/jsonPath";
import { parseSelector } from "../../model/selector";
import type { HealthCheck } from "../../model/types";
import { optional, quote } from "./scalars";

/** The checks are kept in the group's record, and a ConfigMap holds 1 MiB. */
const MAX_CHECKS = 32;
const MAX_TEXT = 1024;

const text = z.string().max(MAX_TEXT).trim().min(1);

function matching(pattern: RegExp, what: string): (given: string) => string {
  return (given) => (pattern.test(given) ? given : refuse(`${quote(given)} is not ${what}`));
}

const readApiVersion = matching(
  /^(v1|[a-z0-9]([a-z0-9.-]*[a-z0-9])?\/[a-z][a-z0-9-]*)$/,
  `an API version, such as "v1", "apps/v1" or "ceph.rook.io/v1"`,
);
const readKind = matching(/^[a-z][a-z0-9-]{0,62}$/i, `a kind, such as "Deployment"`);
const readNamespace = matching(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  `the name of a namespace. For all of them, leave it out`,
);
/** Some kinds allow capitals and colons. None allows what would change the meaning of a URL's path. */
const readName = matching(
  /^(?!\.\.?$)(?!.*[/%*])[!-~]{1,253}$/,
  "the name of one object. Its kind and its namespace have keys of their own",
);

function readSelector(given: string): string {
  if (parseSelector(given)) return given;
  return refuse(`${quote(given)} is not a label selector, such as "app=db,tier in (a,b)"`);
}

function readCondition(given: string): string {
  const condition = given.replace(/^(--for[= ])?condition=/, "");
  const parts = condition.split("=").map((part) => part.trim());
  if (parts.length <= 2 && parts.every((part) => /^\w[\w ./:-]*$/.test(part)))
    return parts.join("=");
  return refuse(`${quote(given)} is not a condition, such as "Ready" or "Degraded=False"`);
}

function readJsonPath(given: string): string {
  const path = parseJsonPath(given);
  if (!("unsupported" in path)) return given;
  // What follows the path may be a Secret's value, so it is not quoted.
  if (given.replace(/\[.*?\]/g, "").includes("=")) {
    refuse(`must be the path alone, such as "{.status.phase}". What it must equal goes in value`);
  }
  return refuse(
    `cannot be read from ${quote(path.unsupported)} on. A path leads to one value, by keys ` +
      `(.status.phase, with \\. for a dot in a key), indexes ([0]) and filters ` +
      `([?(@.type=="Ready")])`,
  );
}

/** kubectl drops the quotes around a value too. */
function readValue(given: string | number | boolean): string {
  return (
    String(given)
      .replace(/^['"]+|['"]+$/g, "")
      .trim() || refuse("must not be empty")
  );
}

const fields = z.strictObject({
  apiVersion: text.toLowerCase().transform(reading(readApiVersion)),
  kind: text.transform(reading(readKind)),
  namespace: optional(text.toLowerCase().transform(reading(readNamespace))),
  name: optional(text.transform(reading(readName))),
  selector: optional(text.transform(reading(readSelector))),
  condition: optional(text.transform(reading(readCondition))),
  jsonPath: optional(text.transform(reading(readJsonPath))),
  value: optional(z.union([text, z.number(), z.boolean()]).transform(reading(readValue))),
});

type Given = z.output<typeof fields>;

/** These stand at the check as a whole, so they wait for an unknown that may turn out undefined. */
function refuseCombinations(given: Given, context: z.core.$RefinementCtx): void {
  const has = (key: keyof Given): boolean => given[key] != null;
  const messages = [
    has("name") && has("selector") && "has both name and selector. Keep one",
    has("condition") && has("jsonPath") && "has both condition and jsonPath. Make them two checks",
    !has("condition") && !has("jsonPath") && "needs a condition, or a jsonPath and a value",
    !has("condition") && has("jsonPath") && !has("value") && "needs a value for its jsonPath",
    has("condition") &&
      !has("jsonPath") &&
      has("value") &&
      `has a value but no jsonPath. A condition takes its status as in "Degraded=False"`,
  ];
  for (const message of messages) if (message) context.addIssue({ code: "custom", message });
}

function withoutUnset(given: Given): HealthCheck {
  const set = Object.entries(given).filter(([, value]) => value !== undefined);
  return Object.fromEntries(set) as unknown as HealthCheck;
}

const healthCheck = fields
  .superRefine(refuseCombinations, { when: ({ value }) => isRecord(value) })
  .transform(withoutUnset);

export const healthChecks = z.array(healthCheck).max(MAX_CHECKS);
