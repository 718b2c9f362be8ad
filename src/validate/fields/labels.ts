import { z } from "zod";
import { reading, refuse } from "../check";
import { isReservedKey, TaintKey } from "../../model/keys";
import { mergeTaints, sameKeyAndEffect } from "../../model/labels";
import { isLabelKey, isLabelValue, KEY_RULE, VALUE_RULE } from "../../model/labelSyntax";
import { parseSelector } from "../../model/selector";
import { alternatives } from "../suggest";
import type { Labels, Taint, TaintEffect } from "../../model/types";
import { findWord, line, oneOf, optional, quote, recordOf, scalar } from "./scalars";

const MAX_ENTRIES = 200;
const OURS = "is reserved: this package sets it. Choose another key";

export const labelValue = scalar.refine(isLabelValue, `is not a valid value: ${VALUE_RULE}`);

function labels(reserved: (key: string) => string | undefined): z.ZodType<Labels> {
  const key = z.string().transform(
    reading((text) => {
      if (!isLabelKey(text)) refuse(`is not a valid key: ${KEY_RULE}`);
      const reason = isReservedKey(text) ? OURS : reserved(text);
      return reason ? refuse(reason) : text;
    }),
  );
  return recordOf(key, labelValue, MAX_ENTRIES).default({});
}

export const nodeLabels = labels((key) =>
  key === "kubernetes.io/hostname"
    ? "is reserved: each node has its own. To pin pods to the group, use its nodeSelector output"
    : undefined,
);

export const serverLabels = labels((key) =>
  key.startsWith("hetzner.cloud/") ? "is reserved by Hetzner. Choose another prefix" : undefined,
);

export const EFFECTS: readonly TaintEffect[] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const TAINT_FORM = `Write "key[=value]:Effect", where Effect is ${alternatives(EFFECTS)}`;

/** Controllers add and lift these, so declaring one would start a fight, or hang a roll. */
const LIFECYCLE_TAINTS: ReadonlySet<string> = new Set([
  ...Object.values(TaintKey),
  "DeletionCandidateOfClusterAutoscaler",
  "node.cloudprovider.kubernetes.io/shutdown",
  "node.kubernetes.io/disk-pressure",
  "node.kubernetes.io/memory-pressure",
  "node.kubernetes.io/network-unavailable",
  "node.kubernetes.io/out-of-service",
  "node.kubernetes.io/pid-pressure",
  "node.kubernetes.io/unreachable",
]);

function taintKey(key: string): string {
  if (!isLabelKey(key)) refuse(`${quote(key)} is not a valid key: ${KEY_RULE}`);
  if (isReservedKey(key) || LIFECYCLE_TAINTS.has(key)) {
    refuse(`${quote(key)} is reserved for the lifecycle of nodes. Choose another key`);
  }
  return key;
}

function toTaint(key: string, value: string | undefined, effect: TaintEffect): Taint {
  return value ? { key, value, effect } : { key, effect };
}

function readTaint(text: string): Taint {
  const [, key = "", value = "", word = ""] = /^([^=:]*)(?:=([^:]*))?:([^:]*)$/.exec(text) ?? [];
  const effect = findWord(EFFECTS, word.trim());
  // Its value may be a secret.
  if (!effect) refuse(`${quote(text.replace(/=[^:]+/g, "=…"))} is not a taint. ${TAINT_FORM}`);
  if (!isLabelValue(value.trim())) refuse(`has an invalid value: ${VALUE_RULE}`);
  return toTaint(taintKey(key.trim()), value.trim(), effect);
}

const taint = z.union([
  line.transform(reading(readTaint)),
  z
    .strictObject({
      key: line.transform(reading(taintKey)),
      value: optional(labelValue),
      effect: oneOf(EFFECTS),
    })
    .transform(({ key, value, effect }) => toTaint(key, value, effect)),
]);

/** A list in which a taint may be repeated, but not with another value. */
function taintList(name: string): z.ZodType<Taint[]> {
  const refuseRivals = (all: Taint[]): Taint[] => {
    all.forEach((each, index) => {
      const first = all.findIndex((other) => sameKeyAndEffect(other, each));
      if (all[first]?.value !== each.value) {
        refuse(`has the key and effect of ${name}[${first}] with another value. Keep one`, index);
      }
    });
    return all;
  };
  return z.array(taint).max(MAX_ENTRIES).transform(reading(refuseRivals));
}

export const taints = taintList("taints")
  .transform((all) => mergeTaints(all))
  .default([]);

/** Repeats stay until the lists are merged, so that an issue there can name the right index. */
export const startupTaints = taintList("startupTaints").default([]);

export const SELECTOR_FORM = `Write terms such as "pool=workers" or "env in (a,b)", with commas between`;

export const adopt = line.transform(
  reading((text) => {
    const terms =
      parseSelector(text) ?? refuse(`${quote(text)} is not a label selector. ${SELECTOR_FORM}`);
    if (terms.some(({ operator }) => operator === "in" || operator === "exists")) return text;
    return refuse(
      `${quote(text)} only excludes, so it would take over every other server in the project. ` +
        `Add a label that the servers have, such as "pool=workers"`,
    );
  }),
);
