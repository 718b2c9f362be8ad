// What k3s and RKE2 share: RKE2 embeds k3s's agent, and reads the same config file.

import type { ValidationIssue } from "../model/errors";
import { formatTaint } from "../model/labels";
import type { RancherBootstrap, Registration } from "../model/types";
import { checkCloudInit, checkIpv4, renderCloudConfig, userFiles } from "./cloudInit";
import { at, listOf, type Mapping, splitPair } from "./data";
import {
  agreesOnProvider,
  checkNativeFlag,
  checkNativeLabels,
  checkNativeTaint,
  conflict,
  formatPairs,
  FROM_PRIVATE_NETWORK,
  NAMED_AFTER_SERVER,
} from "./kubelet";
import { type NodeSpec, type Recipe, releaseOf } from "./recipe";
import { AWAIT_PRIVATE_NETWORK, script } from "./shell";
import { toYaml } from "./yaml";

/** Where the two differ. */
export interface Flavour {
  /** What follows `+` in the first release of each Kubernetes version. */
  readonly firstBuild: string;
  /** Config keys that bind the agent to the private network, and their shell variables. */
  readonly privateKeys: Readonly<Record<string, "$address" | "$nic">>;
  /** What hands the node to Hetzner's cloud controller. */
  readonly external: { readonly config?: Mapping; readonly kubeletArg?: string };
  /** Shell that installs and starts the agent. */
  install(version: string): string;
}

const LISTS: readonly string[] = ["node-label", "node-taint", "kubelet-arg"];

export function rancherRecipe(
  flavour: Flavour,
  { kind, server, token, config }: RancherBootstrap,
  spec: NodeSpec,
): Recipe {
  const path = `cluster.bootstrap.${kind}`;
  const configFile = `/etc/rancher/${kind}/config.yaml`;
  const dropIn = `${configFile}.d/99-hcloud-nodegroup.yaml`;
  const build = spec.kubernetesVersion?.build ?? flavour.firstBuild;
  const privateKeys = spec.privateNetwork ? flavour.privateKeys : {};
  const external = spec.externalCloudProvider ? flavour.external : {};

  const joinScript = script(
    "id=$(retry metadata instance-id)",
    spec.privateNetwork && AWAIT_PRIVATE_NETWORK,
    [
      `mkdir -p ${configFile}.d`,
      `cat >${dropIn} <<EOF`,
      `kubelet-arg+: ["provider-id=hcloud://$id"]`,
      ...Object.entries(privateKeys).map(([key, variable]) => `${key}: "${variable}"`),
      "EOF",
    ].join("\n"),
    flavour.install(`v${releaseOf(spec)}+${build}`),
  );

  const render = ({ nodeLabels, taints }: Registration): string => {
    const withTheirs = (key: string, ours: unknown[]): unknown[] | undefined => {
      const all = new Set([...ours, ...listOf(config[key]), ...listOf(config[`${key}+`])]);
      return all.size > 0 ? [...all] : undefined;
    };
    const agentConfig = toYaml({
      server,
      token,
      ...Object.fromEntries(Object.entries(config).filter(([key]) => !LISTS.includes(nameOf(key)))),
      ...external.config,
      "node-label": withTheirs("node-label", formatPairs(nodeLabels)),
      "node-taint": withTheirs("node-taint", taints.map(formatTaint)),
      "kubelet-arg": withTheirs("kubelet-arg", [
        ...listOf(external.kubeletArg),
        ...formatPairs(spec.kubeletArgs),
      ]),
    });
    return renderCloudConfig(spec, { [configFile]: agentConfig }, joinScript);
  };

  const ourKeys = new Map([
    ...["server", "s"].map((key) => [key, `use ${path}.server`] as const),
    ...["token", "token-file", "t"].map((key) => [key, `use ${path}.token`] as const),
    ...["node-name", "with-node-id"].map((key) => [key, NAMED_AFTER_SERVER] as const),
    ...Object.keys(privateKeys).map((key) => [key, FROM_PRIVATE_NETWORK] as const),
    ["cloud-provider-name", "it follows cluster.externalCloudProvider; set that instead"],
  ]);
  const issues = [
    ...checkConfig(`${path}.config`, config, ourKeys, spec),
    ...checkCloudInit(spec, { [configFile]: `${path}.config`, [dropIn]: `${path}.config` }),
    ...checkDropIns(`${configFile}.d/`, ourKeys, spec),
    ...checkIpv4(spec, `${kind}'s releases on github.com, which has no IPv6 address`),
  ];
  return { issues, decisions: { server, build, config }, joinToken: token, render };
}

/** `key+` appends to `key`. */
function nameOf(key: string): string {
  return key.replace(/\+$/, "");
}

function checkConfig(
  configPath: string,
  config: Mapping,
  ourKeys: ReadonlyMap<string, string>,
  spec: NodeSpec,
): ValidationIssue[] {
  return Object.entries(config).flatMap(([key, value]): ValidationIssue[] => {
    const [path, name] = [`${configPath}.${key}`, nameOf(key)];
    if (value === undefined) return [];
    if (name === "cloud-provider-name" && agreesOnProvider(value, spec)) return [];
    const reason = ourKeys.get(name);
    if (reason) return [conflict(path, reason)];
    if (/^-|[A-Z_]/.test(name)) {
      return [{ path, message: "would be ignored; write keys like the agent's own: node-label" }];
    }
    if (!LISTS.includes(name)) return [];
    return listOf(value).flatMap((item, index) =>
      checkListItem(Array.isArray(value) ? `${path}[${index}]` : path, name, item, spec),
    );
  });
}

/** A key in a drop-in replaces the same key in config.yaml, even if it holds a list. */
function checkDropIns(
  directory: string,
  ourKeys: ReadonlyMap<string, string>,
  spec: NodeSpec,
): ValidationIssue[] {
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
  if (list === "kubelet-arg") {
    return checkNativeFlag(path, splitPair(item.replace(/^-+/, "")), spec);
  }
  return item.split(",").flatMap((taint) => {
    const [pair = "", effect] = taint.split(":");
    return checkNativeTaint(path, { key: splitPair(pair)[0], effect }, spec);
  });
}
