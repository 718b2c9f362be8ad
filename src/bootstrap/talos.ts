import type { ValidationIssue } from "../model/errors";
import type { Registration, TalosBootstrap } from "../model/types";
import { checkIpv4 } from "./cloudInit";
import { at, listOf, type Mapping, mappingAt } from "./data";
import {
  checkNativeFlag,
  checkNativeLabels,
  checkNativeTaint,
  conflict,
  formatPairs,
  NAMED_AFTER_SERVER,
} from "./kubelet";
import { type NodeSpec, type Recipe, releaseOf } from "./recipe";
import {
  documentOf,
  type Edit,
  edited,
  externalSwitch,
  inMain,
  kubeletImage,
  read,
  type MachineConfig,
  parseMachineConfig,
  type Place,
  placesIn,
} from "./talosConfig";
import { toYaml } from "./yaml";

export const TALOS_PATH = "cluster.bootstrap.talos.machineConfig";

/** Every Hetzner network lies in these. Talos takes the pod and service ranges out itself. */
const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];

/** Talos does not start a kubelet that is given one of these. */
const TALOS_FLAGS = [
  "bootstrap-kubeconfig",
  "cert-dir",
  "config",
  "container-runtime",
  "container-runtime-endpoint",
  "kubeconfig",
];

export function talosRecipe(
  { machineConfig }: TalosBootstrap,
  spec: NodeSpec,
): Recipe | ValidationIssue {
  const config = parseMachineConfig(machineConfig);
  if (typeof config === "string") return { path: TALOS_PATH, message: config };
  const tokens = ["machine", "cluster"].map((key) => inMain(config, key, "token"));
  const { repository, variant, digest } = kubeletImage(config);
  return {
    issues: [...checkRole(config), ...checkKubelet(config, spec), ...checkNetwork(config, spec)],
    // The image's tag is ours to set, so a regenerated config that differs only there is the same.
    decisions: edited(config, [
      ...tokens.map((place): Edit => [place, ""]),
      [placesIn(config).image, repository + variant + digest],
    ]),
    joinToken: tokens.map(read).join("\n"),
    render: (registration) =>
      [...edited(config, editsFor(config, spec, registration)), ...privateLinkDhcp(config, spec)]
        .map(toYaml)
        .join("---\n"),
  };
}

/** The issues that hold whatever the machine config says. */
export function checkTalosArgs({ cloudInit, kubeletArgs }: NodeSpec): ValidationIssue[] {
  const issues = TALOS_FLAGS.filter((name) => name in kubeletArgs).map((name) => ({
    path: `kubeletArgs.${name}`,
    message: "Talos sets this flag itself, and refuses another value; remove it",
  }));
  if (Object.keys(cloudInit ?? {}).length > 0) {
    issues.push({ path: "cloudInit", message: "Talos has no cloud-init; edit the machine config" });
  }
  return issues;
}

/** Whether the config itself hands its nodes to a cloud controller. */
export function expectsCloudController({ machineConfig }: TalosBootstrap): boolean | undefined {
  const config = parseMachineConfig(machineConfig);
  return typeof config === "string" ? undefined : isExternal(config);
}

function isExternal(config: MachineConfig): boolean {
  const flag = at(read(placesIn(config).flags), "cloud-provider");
  return read(externalSwitch(config)) === true || flag === "external";
}

function editsFor(config: MachineConfig, spec: NodeSpec, registration: Registration): Edit[] {
  const places = placesIn(config);
  const { repository, variant, digest } = kubeletImage(config);
  // Flags and `registerWithTaints` apply as the Node is made. Talos's own labels come too late.
  const theirLabels = listOf(at(read(places.flags), "node-labels"));
  const labels = [...formatPairs(registration.nodeLabels), ...theirLabels].filter(Boolean);
  const taints = [...registration.taints, ...listOf(read(places.taints))];
  const edits: Edit[] = [
    [places.image, `${repository}:v${releaseOf(spec)}${variant}${digest}`],
    [places.flags, { ...spec.kubeletArgs, "node-labels": labels.join(",") }],
  ];
  if (taints.length > 0) edits.push([places.taints, taints]);
  if (spec.externalCloudProvider && !isExternal(config)) edits.push([externalSwitch(config), true]);
  if (spec.privateNetwork && listOf(read(places.subnets)).length === 0) {
    edits.push([places.subnets, PRIVATE_RANGES]);
  }
  return edits;
}

/** Talos runs DHCP on every link by default, until a document configures any one of them. */
function privateLinkDhcp({ documents }: MachineConfig, spec: NodeSpec): Mapping[] {
  const links = documents.filter(({ kind }) => /^(Link|DHCPv[46])Config$/.test(String(kind)));
  const isPublicOnly = links.length > 0 && links.every(({ name }) => name === "eth0");
  const hasSecondLink = spec.privateNetwork && (spec.publicIpv4 || spec.publicIpv6);
  return isPublicOnly && hasSecondLink
    ? [{ apiVersion: "v1alpha1", kind: "DHCPv4Config", name: "eth1" }]
    : [];
}

function checkRole(config: MachineConfig): ValidationIssue[] {
  const issues: ValidationIssue[] = [];
  if (!["worker", "join"].includes(String(at(config.main, "machine", "type")))) {
    const message =
      "must have machine.type: worker. A group's servers are replaced without regard to etcd, " +
      "so give worker.yaml, not controlplane.yaml";
    issues.push({ path: TALOS_PATH, message });
  }
  const hostname =
    at(config.main, "machine", "network", "hostname") ??
    at(documentOf(config, "HostnameConfig"), "hostname");
  if (hostname) issues.push(conflict(TALOS_PATH, `it sets a hostname, but ${NAMED_AFTER_SERVER}`));
  return issues;
}

function checkKubelet(config: MachineConfig, spec: NodeSpec): ValidationIssue[] {
  const places = placesIn(config);
  const within = (
    { document: { kind }, keys }: Place,
    issues: ValidationIssue[],
  ): ValidationIssue[] =>
    issues.map(({ path, message }) => ({
      path,
      message: `${[...listOf(kind), ...keys].join(".")}: ${message}`,
    }));

  const flagIssues = Object.entries(mappingAt(read(places.flags))).flatMap(([name, given]) => {
    const value = listOf(given).join(",");
    if (name === "cloud-provider" && value === "external") return [];
    return name === "node-labels"
      ? checkNativeLabels(TALOS_PATH, value, spec)
      : checkNativeFlag(TALOS_PATH, [name, value], spec);
  });
  const taintIssues = listOf(read(places.taints)).flatMap((taint) =>
    checkNativeTaint(TALOS_PATH, taint, spec),
  );
  const issues = [...within(places.flags, flagIssues), ...within(places.taints, taintIssues)];

  const { tag, digest } = kubeletImage(config);
  if (digest && spec.kubernetesVersion && tag !== `v${releaseOf(spec)}`) {
    const reason = `a digest pins the kubelet's image, whose tag is not v${releaseOf(spec)}`;
    issues.push(conflict(TALOS_PATH, `${reason}; remove the digest, or update the image`));
  }
  if (spec.externalCloudProvider && read(externalSwitch(config)) === false) {
    const reason = "it turns externalCloudProvider off, but cluster.externalCloudProvider is true";
    issues.push(conflict(TALOS_PATH, `${reason}; make them agree`));
  }
  return issues;
}

function checkNetwork(config: MachineConfig, spec: NodeSpec): ValidationIssue[] {
  if (spec.publicIpv4) return [];
  if (!spec.privateNetwork) {
    const source = "ghcr.io, which has no IPv6 address, and the config names no mirror or DNS64";
    return mayPullOverIpv6(config) ? [] : checkIpv4(spec, source);
  }
  if (hasDefaultRoute(config)) return [];
  // Talos runs no script that could look the gateway up.
  const message =
    "needs a default route, since a server with no public IPv4 gets none. Give the private link " +
    `(${spec.publicIpv6 ? "eth1" : "eth0"}) DHCP and a route to 0.0.0.0/0 by the network's first ` +
    "address, such as 10.0.0.1";
  return [{ path: TALOS_PATH, message }];
}

/** Whether the config has a registry of its own, or name servers, which may well do DNS64. */
function mayPullOverIpv6(config: MachineConfig): boolean {
  return [
    at(config.main, "machine", "registries", "mirrors"),
    documentOf(config, "RegistryMirrorConfig"),
    !kubeletImage(config).repository.startsWith("ghcr.io/"),
    at(config.main, "machine", "network", "nameservers"),
    at(documentOf(config, "ResolverConfig"), "nameservers"),
  ].some(Boolean);
}

function hasDefaultRoute({ main, documents }: MachineConfig): boolean {
  return [...listOf(at(main, "machine", "network", "interfaces")), ...documents]
    .flatMap((link) => listOf(at(link, "routes")))
    .some((route) => {
      const destination = at(route, "network") ?? at(route, "destination") ?? "0.0.0.0/0";
      return at(route, "gateway") !== undefined && destination === "0.0.0.0/0";
    });
}
