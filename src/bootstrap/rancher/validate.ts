import type { ValidationIssue } from "../../model/errors";
import { bootstrapPath } from "../../validate/fields/bootstrap";
import { splitTaint } from "../shared/additions";
import { checkCloudInit, checkIpv4, userFiles } from "../shared/cloudInit";
import { at, listOf, type Mapping } from "../shared/data";
import {
  agreesOnProvider,
  checkNativeFlag,
  checkNativeLabels,
  checkNativeTaint,
  conflict,
  NAMED_AFTER_SERVER,
  setAtBoot,
} from "../shared/kubelet";
import type { NodeSpec } from "../shared/nodeSpec";
import { bootKeysOf, isSet, LISTS, nameOf, pathsOf, splitKubeletArg } from "./agentConfig";
import type { Flavour } from "./flavour";

/** The keys that the package sets, each with what to do instead. */
type OurKeys = ReadonlyMap<string, string | undefined>;

export function checkRancher(flavour: Flavour, config: Mapping, spec: NodeSpec): ValidationIssue[] {
  const configPath = `${bootstrapPath(flavour.kind)}.config`;
  const { configFile, dropIns, ourDropIn } = pathsOf(flavour);
  const ourKeys = keysThatWeSet(flavour, config, spec);
  return [
    ...checkConfig(configPath, config, ourKeys, spec),
    ...checkCloudInit(spec, { [configFile]: configPath, [ourDropIn]: configPath }),
    ...checkDropIns(`${dropIns}/`, ourKeys, spec),
    ...checkIpv4(spec, `${flavour.kind}'s releases on github.com, which has no IPv6 address`),
  ];
}

function keysThatWeSet(flavour: Flavour, config: Mapping, spec: NodeSpec): OurKeys {
  const path = bootstrapPath(flavour.kind);
  const bootKeys = Object.keys(bootKeysOf(flavour, config, spec));
  const shortKeys = bootKeys.includes("node-ip") ? ["i"] : [];
  const excluded = spec.externalCloudProvider ? flavour.external.excludes : undefined;
  const exits = `${flavour.kind} exits when given it with cluster.externalCloudProvider; remove it`;
  return new Map([
    ...["server", "s"].map((key) => [key, `use ${path}.server`] as const),
    ...["token", "token-file", "t"].map((key) => [key, `use ${path}.token`] as const),
    ...["node-name", "with-node-id"].map((key) => [key, NAMED_AFTER_SERVER] as const),
    ...[...bootKeys, ...shortKeys].map((key) => [key, setAtBoot(spec)] as const),
    ...(excluded ? [[excluded, exits] as const] : []),
    ["cloud-provider-name", "it follows cluster.externalCloudProvider; set that instead"],
  ]);
}

function checkConfig(
  configPath: string,
  config: Mapping,
  ourKeys: OurKeys,
  spec: NodeSpec,
): ValidationIssue[] {
  return Object.entries(config).flatMap(([key, value]): ValidationIssue[] => {
    const [path, name] = [`${configPath}.${key}`, nameOf(key)];
    if (value === undefined || value === null) return [];
    if (name === "cloud-provider-name" && agreesOnProvider(value, spec)) return [];
    const reason = ourKeys.get(name);
    if (reason && isSet(value)) return [conflict(path, reason)];
    if (/^-|[A-Z_]/.test(name)) {
      return [{ path, message: "is no key of the agent's; write keys like its own: node-label" }];
    }
    return checkLists({ [key]: value }, spec, () => path);
  });
}

/** Checks the entries that a config file adds to the group's labels, taints and flags. */
export function checkLists(
  settings: Mapping,
  spec: NodeSpec,
  pathOf: (key: string) => string,
): ValidationIssue[] {
  return Object.entries(settings)
    .filter(([key]) => LISTS.includes(nameOf(key)))
    .flatMap(([key, value]) =>
      listOf(value).flatMap((item, index) => {
        const path = Array.isArray(value) ? `${pathOf(key)}[${index}]` : pathOf(key);
        return checkListItem(path, nameOf(key), item, spec);
      }),
    );
}

/** A key in a drop-in replaces the same key in config.yaml, even if it holds a list. */
function checkDropIns(directory: string, ourKeys: OurKeys, spec: NodeSpec): ValidationIssue[] {
  const files = listOf(spec.cloudInit?.write_files);
  return userFiles(spec).flatMap((file, index) => {
    const path = `cloudInit.write_files[${index}]`;
    const content = file.startsWith(directory) ? String(at(files[index], "content")) : "";
    const entries = [...content.matchAll(/^["']?([\w-]+)["']? *:[ "']*(\w*)/gm)];
    return entries.flatMap(([, key = "", value]) => {
      if (key === "cloud-provider-name" && agreesOnProvider(value, spec)) return [];
      const reason = LISTS.includes(key) ? `write ${key}+ to add to the group's` : ourKeys.get(key);
      return reason ? [conflict(path, `it sets ${key}: ${reason}`)] : [];
    });
  });
}

function checkListItem(
  path: string,
  list: string,
  item: unknown,
  spec: NodeSpec,
): ValidationIssue[] {
  if (typeof item !== "string") return [{ path, message: "must be a string, or a list of them" }];
  if (list === "node-label") return checkNativeLabels(path, item, spec);
  if (list === "kubelet-arg") return checkNativeFlag(path, splitKubeletArg(item), spec);
  return item.split(",").flatMap((taint) => checkNativeTaint(path, splitTaint(taint), spec));
}
