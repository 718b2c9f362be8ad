import { mergeFlags } from "../../model/kubeletFlags";
import { formatTaint } from "../../model/labels";
import type { Registration } from "../../model/types";
import { textOf } from "../shared/additions";
import { renderCloudConfig } from "../shared/cloudInit";
import { listOf, type Mapping } from "../shared/data";
import { formatPairs } from "../shared/kubelet";
import { findAddresses, nodeIpOf } from "../shared/nodeIp";
import { type NodeSpec, releaseOf } from "../shared/nodeSpec";
import type { Recipe } from "../shared/recipe";
import { script } from "../shared/shell";
import { toYaml } from "../shared/toYaml";
import { rancherAdditions } from "./additions";
import { bootKeysOf, entriesOf, passedOn, pathsOf, splitKubeletArg } from "./agentConfig";
import type { RancherBootstrap } from "./args";
import type { Flavour } from "./flavour";
import { checkRancher } from "./validate";

export function rancherRecipe(
  flavour: Flavour,
  bootstrap: RancherBootstrap,
  spec: NodeSpec,
): Recipe {
  const { server, token, config } = bootstrap;
  const { configFile } = pathsOf(flavour);
  const build = spec.kubernetesVersion?.build ?? `${flavour.buildPrefix}1`;
  return {
    issues: checkRancher(flavour, config, spec),
    decisions: { server, build, config },
    args: { server, config },
    joinToken: token,
    additions: rancherAdditions(flavour, config, spec),
    render: (registration) =>
      renderCloudConfig(
        spec,
        { [configFile]: toYaml(agentConfig(flavour, bootstrap, spec, registration)) },
        joinScript(flavour, config, `v${releaseOf(spec)}+${build}`, spec),
      ),
  };
}

function agentConfig(
  flavour: Flavour,
  { server, token, config }: RancherBootstrap,
  spec: NodeSpec,
  { nodeLabels, taints }: Registration,
): Mapping {
  const external = spec.externalCloudProvider ? flavour.external : {};
  const theirs = (key: string): string[] => entriesOf(config, key).map(textOf);
  const list = (entries: string[]): string[] | undefined =>
    entries.length > 0 ? [...new Set(entries)] : undefined;
  const flags = mergeFlags([
    ...listOf(external.kubeletArg).map(textOf).map(splitKubeletArg),
    ...theirs("kubelet-arg").map(splitKubeletArg),
    ...Object.entries(spec.kubeletArgs),
  ]);
  // From 1.32 on the agent reads each entry as one taint, and exits on a comma.
  const theirTaints = theirs("node-taint").flatMap((entry) => entry.trim().split(/\s*,\s*/));
  return {
    server,
    token,
    ...passedOn(config),
    ...external.config,
    "node-label": list([...formatPairs(nodeLabels), ...theirs("node-label")]),
    "node-taint": list([...taints.map(formatTaint), ...theirTaints]),
    "kubelet-arg": list(formatPairs({ ...spec.kubeletArgs, ...flags })),
  };
}

function joinScript(flavour: Flavour, config: Mapping, version: string, spec: NodeSpec): string {
  const { dropIns, ourDropIn } = pathsOf(flavour);
  // With its own cloud controller off, the agent keeps a `node-ip` of two addresses from the kubelet.
  const flags = [
    "provider-id=hcloud://$id",
    ...(spec.ipFamilies ? [`node-ip=${nodeIpOf(spec)}`] : []),
  ];
  return script(
    "id=$(retry metadata instance-id)",
    ...findAddresses(spec),
    [
      `mkdir -p ${dropIns}`,
      `cat >${ourDropIn} <<EOF`,
      `kubelet-arg+: ${JSON.stringify(flags)}`,
      ...Object.entries(bootKeysOf(flavour, config, spec)).map(
        ([key, variable]) => `${key}: "${variable}"`,
      ),
      "EOF",
    ].join("\n"),
    flavour.install(version),
  );
}
