// The agent's config files: where they are, and how their keys are read.

import type { Flag } from "../../model/kubeletFlags";
import { listOf, type Mapping, splitPair } from "../shared/data";
import { nodeIpOf } from "../shared/nodeIp";
import type { NodeSpec } from "../shared/nodeSpec";
import type { Flavour } from "./flavour";

/** The keys in which the user's entries are added to the group's. */
export const LISTS: readonly string[] = ["node-label", "node-taint", "kubelet-arg"];

/** `key+` appends to `key`. */
export function nameOf(key: string): string {
  return key.replace(/\+$/, "");
}

/** What a config file has in one of the `LISTS`, under either form of its key. */
export function entriesOf(config: Mapping, list: string): unknown[] {
  return [...listOf(config[list]), ...listOf(config[`${list}+`])];
}

/** An empty list gives no flag. A null would give an empty one, on which a switch or a number exits. */
export function isSet(value: unknown): boolean {
  return listOf(value).length > 0;
}

/**
 * What goes to the agent as the user wrote it. `cloud-provider-name` can only repeat an arg, and k3s
 * has no such key.
 */
export function passedOn(config: Mapping): Mapping {
  const rendered = [...LISTS, "cloud-provider-name"];
  return Object.fromEntries(
    Object.entries(config).filter(
      ([key, value]) => isSet(value) && !rendered.includes(nameOf(key)),
    ),
  );
}

/** Reads an entry of `kubelet-arg`, which is `[--]name[=value]`. */
export function splitKubeletArg(entry: string): Flag {
  const [name, value = "true"] = splitPair(entry.replace(/^-+/, ""));
  return [name, value];
}

export function pathsOf({ kind }: Flavour): Record<"configFile" | "dropIns" | "ourDropIn", string> {
  const configFile = `/etc/rancher/${kind}/config.yaml`;
  const dropIns = `${configFile}.d`;
  return { configFile, dropIns, ourDropIn: `${dropIns}/99-hcloud-nodegroup.yaml` };
}

/** The keys that the join script sets, and the shell variables that it sets them to. */
export function bootKeysOf(
  { interfaceKey }: Flavour,
  config: Mapping,
  spec: NodeSpec,
): Record<string, string> {
  const nodeIp = nodeIpOf(spec);
  if (!nodeIp) return {};
  // The private interface carries no IPv6, so a cluster that has it may choose another.
  const isTheirs = interfaceKey && spec.ipFamilies && isSet(config[interfaceKey]);
  return {
    "node-ip": nodeIp,
    ...(interfaceKey && spec.privateNetwork && !isTheirs && { [interfaceKey]: "$nic" }),
  };
}
