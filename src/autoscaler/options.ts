// The autoscaler's own args, validated.

import { z } from "zod";
import { checkFields, isRecord, reading, refuse, type Parsed } from "../validate/check";
import { namespace, nodeImage } from "../validate/fields/pod";
import { line, lineOrNumber, quote, recordOf, scalar } from "../validate/fields/scalars";
import type { Flags } from "./flags";
import type { Values } from "./values";

export type Chart =
  | { readonly name: string; readonly repository: string; readonly version: string }
  | { readonly path: string };

export interface AutoscalerOptions {
  readonly namespace: string;
  /** Without the `v`. */
  readonly version?: string;
  readonly flags: Flags;
  readonly chart: Chart;
  readonly values: Values;
  readonly labelerImage: string;
}

const UPSTREAM_CHART = {
  name: "cluster-autoscaler",
  repository: "https://kubernetes.github.io/autoscaler",
  version: "9.59.0",
};

const MAX_FLAGS = 500;

const SET_ELSEWHERE = new Map([
  ["nodes", "comes from nodeGroups"],
  ["cloud-provider", "is always hetzner"],
  ["namespace", "comes from the option namespace"],
]);

function readVersion(text: string): string {
  const [, version] =
    /^[vV]?(1\.[1-9]\d{0,2}\.(?:0|[1-9]\d{0,2})(?:-[\w.-]+)?)$/.exec(text) ??
    refuse(
      `${quote(text)} is not a release of the autoscaler, such as "1.34.5". ` +
        `The chart's version goes in chart.version`,
    );
  return version as string;
}

function readFlags(given: Record<string, string | string[]>): Flags {
  const flags = new Map<string, string[]>();
  for (const [key, value] of Object.entries(given)) {
    const name = key.trim().replace(/^--?/, "");
    const values = [value].flat();
    const problem = flags.has(name) ? "is given twice" : flagProblem(name, values);
    if (problem) refuse(problem, key);
    flags.set(name, values);
  }
  return Object.fromEntries(flags);
}

function flagProblem(name: string, values: readonly string[]): string | undefined {
  if (!/^[a-z][a-z0-9-]*$/.test(name)) {
    return `is not a flag's name, such as "scale-down-unneeded-time". To repeat a flag, give a list`;
  }
  // The chart writes `--name=value` into YAML without quotes.
  if (values.some((value) => /[^!-~]|:$/.test(value))) {
    return "must be ASCII, with no spaces and no colon at its end, to get through the chart intact";
  }
  return conflictOf(name, values);
}

function conflictOf(name: string, values: readonly unknown[]): string | undefined {
  if (name === "v" && values.some((level) => Number(level) >= 5)) {
    return "must be below 5, or the autoscaler logs user data, with the join token";
  }
  return SET_ELSEWHERE.get(name);
}

function readChart({ path, ...remote }: Partial<Record<string, string>>): Chart {
  const { name, repository, version } = remote;
  if (path === undefined) {
    return {
      name: name ?? UPSTREAM_CHART.name,
      // An OCI reference holds its own registry.
      repository: repository ?? (name?.startsWith("oci://") ? "" : UPSTREAM_CHART.repository),
      version: version ?? UPSTREAM_CHART.version,
    };
  }
  if (name ?? repository ?? version) refuse("takes a path, or a name, repository and version");
  return { path };
}

function readValues(values: Values): Values {
  if ("autoscalingGroups" in values) refuse("comes from nodeGroups", "autoscalingGroups");
  for (const [key, value] of Object.entries(isRecord(values.extraArgs) ? values.extraArgs : {})) {
    // The chart drops a key's `_suffix`.
    const problem = conflictOf(key.replace(/_.*/, ""), [value]);
    if (problem) refuse(problem, "extraArgs", key);
  }
  return values;
}

const optionFields = {
  namespace,
  version: lineOrNumber.transform(reading(readVersion)).optional(),
  flags: recordOf(z.string(), z.union([scalar, z.array(scalar)]), MAX_FLAGS)
    .transform(reading(readFlags))
    .default({}),
  chart: z
    .strictObject({ name: line, repository: line, version: line, path: line })
    .partial()
    .transform(reading(readChart))
    .default(UPSTREAM_CHART),
  values: z.record(z.string(), z.unknown()).transform(reading(readValues)).default({}),
  labelerImage: nodeImage,
};

export function parseOptions(args: unknown): Parsed<AutoscalerOptions> {
  // The caller checks these two. They are here to be suggested for a misspelt key.
  const others = { cluster: z.unknown(), nodeGroups: z.unknown() };
  const { parsed, issues } = checkFields({ ...optionFields, ...others }, args, "");
  const { namespace, version, flags, chart, values, labelerImage } = parsed;

  if (version === undefined && isRecord(values) && isRecord(values.image) && values.image.tag) {
    issues.push({
      path: "values.image.tag",
      message: "needs version beside it, which says what config that image understands",
    });
  }
  return { parsed: { namespace, version, flags, chart, values, labelerImage }, issues };
}
