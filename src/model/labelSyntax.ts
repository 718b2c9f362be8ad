// Kubernetes and Hetzner agree on the syntax of labels. Taints follow it too.

import { createHash } from "node:crypto";

const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;

const NAME_RULE = `at most 63 letters, digits, "-", "_" or ".", with a letter or digit at both ends`;
export const VALUE_RULE = `a value is empty or ${NAME_RULE}`;
export const KEY_RULE = `a key is ${NAME_RULE}, after an optional lower-case prefix like "example.com/"`;

export function isLabelValue(value: string): boolean {
  return value === "" || NAME.test(value);
}

export function isLabelKey(key: string): boolean {
  const slash = key.indexOf("/");
  if (!NAME.test(key.slice(slash + 1))) return false;
  if (slash < 0) return true;
  const parts = key.slice(0, slash).split(".");
  return slash <= 253 && parts.every((part) => DNS_LABEL.test(part));
}

/** A name as a label value. One that must be changed gets a hash, so that names stay apart. */
export function toLabelValue(name: string): string {
  if (NAME.test(name)) return name;
  const hash = createHash("sha256").update(name).digest("hex").slice(0, 6);
  const words = name.match(/[A-Za-z0-9]+/g) ?? [];
  return [words.join("-").slice(0, 56).replace(/-$/, ""), hash].filter(Boolean).join("-");
}
