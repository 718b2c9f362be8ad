// What the agent's config and its drop-ins add to the group's labels and taints.

import { posix } from "node:path";
import type { ValidationIssue } from "../../model/errors";
import { isRecord } from "../../validate/check";
import { bootstrapPath } from "../../validate/fields/bootstrap";
import { keepSpelling, readYaml } from "../../validate/yaml";
import {
  type Additions,
  labelsIn,
  skippedKey,
  splitTaint,
  textOf,
  validTaints,
} from "../shared/additions";
import { userFiles } from "../shared/cloudInit";
import { listOf, type Mapping } from "../shared/data";
import { formatPairs } from "../shared/kubelet";
import { contentOf } from "../shared/mentions";
import type { NodeSpec } from "../shared/nodeSpec";
import { entriesOf, LISTS, nameOf, passedOn, pathsOf, splitKubeletArg } from "./agentConfig";
import type { Flavour } from "./flavour";
import { checkLists } from "./validate";

interface DropIn {
  /** Where it stands in the args. */
  readonly path: string;
  /** Undefined if it cannot be read. */
  readonly settings?: Mapping;
}

export function rancherAdditions(flavour: Flavour, config: Mapping, spec: NodeSpec): Additions {
  const configPath = `${bootstrapPath(flavour.kind)}.config`;
  const dropIns = dropInsOf(flavour, spec);
  const list = (name: string, ours: readonly string[] = []): string[] =>
    dropIns
      .flatMap(({ settings = {} }) => Object.entries(settings))
      .filter(([key]) => nameOf(key) === name)
      .reduce(
        (earlier, [key, value]) => [...(key === name ? [] : earlier), ...listOf(value)],
        [...ours, ...entriesOf(config, name)],
      )
      .map(textOf);

  // `flag+=value` and `flag-=value` repeat a flag, after and before the agent's own.
  const flags = list("kubelet-arg", formatPairs(spec.kubeletArgs)).map(splitKubeletArg);
  const valuesOf = (flag: RegExp): string[] =>
    flags.filter(([name]) => flag.test(name)).map(([, value]) => value);
  const taintFlags = valuesOf(/^register-with-taints\+?$/);
  const taints = taintFlags.at(-1) ?? list("node-taint").join(",");

  const replacesTaints = {
    path: configPath,
    message:
      "its --register-with-taints replaces a new node's other taints; use the group's taints",
  };
  return {
    nodeLabels: labelsIn([...list("node-label"), ...valuesOf(/^node-labels[+-]?$/)]),
    taints: validTaints(taints.split(",").map(splitTaint)),
    warnings: [
      ...unknownKeys(passedOn(config), flavour, (key) => `${configPath}.${key}`),
      ...(valuesOf(/^register-with-taints\+$/).length > 0 ? [replacesTaints] : []),
      ...dropIns.flatMap((dropIn) => checkDropIn(dropIn, flavour, spec)),
    ],
  };
}

/** The user's drop-ins, in the order in which the agent reads them. */
function dropInsOf(flavour: Flavour, spec: NodeSpec): DropIn[] {
  const files = listOf(spec.cloudInit?.write_files);
  return userFiles(spec)
    .map((file, index) => ({ file, index }))
    .filter(({ file }) => posix.dirname(file) === pathsOf(flavour).dropIns && /\.ya?ml$/.test(file))
    .sort((a, b) => (a.file < b.file ? -1 : 1))
    .map(({ index }) => ({
      path: `cloudInit.write_files[${index}]`,
      settings: readSettings(contentOf(files[index])),
    }));
}

function readSettings(text: string | undefined): Mapping | undefined {
  if (text === undefined) return undefined;
  const { value, problem } = readYaml(text, { unknownTags: "refuse", readScalar: keepSpelling });
  if (problem) return undefined;
  return isRecord(value) ? value : {};
}

function checkDropIn(
  { path, settings }: DropIn,
  flavour: Flavour,
  spec: NodeSpec,
): ValidationIssue[] {
  if (!settings) {
    const message =
      "is a drop-in that cannot be read here, so the autoscaler would not know of labels or " +
      "taints in it; write it as plain YAML";
    return [{ path, message }];
  }
  const pathOf = (key: string): string => `${path} (${key})`;
  // In a drop-in that is not encoded, this is refused.
  const replacing = LISTS.filter((key) => key in settings).map((key) => ({
    path: pathOf(key),
    message: `replaces the group's list; write ${key}+ to add to it`,
  }));
  const joined = entriesOf(settings, "node-taint").some((entry) => textOf(entry).includes(","));
  const message = "has a comma, on which the agent exits from 1.32 on; list each taint by itself";
  return [
    ...replacing,
    ...(joined ? [{ path: pathOf("node-taint+"), message }] : []),
    ...unknownKeys(settings, flavour, pathOf),
    ...checkLists(settings, spec, pathOf),
  ];
}

/** These are not refused, since a later release may have the key. */
function unknownKeys(
  settings: Mapping,
  { kind, onlyKeys }: Flavour,
  pathOf: (key: string) => string,
): ValidationIssue[] {
  const keys = Object.keys(settings).filter((key) => !LISTS.includes(nameOf(key)));
  if (!onlyKeys) return keys.flatMap((key) => skippedKey(pathOf(key), nameOf(key), kind));
  const message =
    `is not a known key of ${kind}'s agent, which exits on a key that it lacks, even a server's. ` +
    `No node would join: remove it, unless \`${kind} agent --help\` lists it`;
  return keys
    .filter((key) => !onlyKeys.has(nameOf(key)))
    .map((key) => ({ path: pathOf(key), message }));
}
