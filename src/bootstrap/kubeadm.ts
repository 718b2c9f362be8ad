import type { ValidationIssue } from "../model/errors";
import type { KubeadmBootstrap, Registration } from "../model/types";
import { checkCloudInit, checkIpv4, renderCloudConfig, userFiles } from "./cloudInit";
import { at, isMapping, listOf, type Mapping, overlay } from "./data";
import {
  checkNativeFlag,
  checkNativeLabels,
  checkNativeTaint,
  conflict,
  formatPairs,
  NAMED_AFTER_SERVER,
} from "./kubelet";
import { type NodeSpec, type Recipe, releaseOf } from "./recipe";
import { AWAIT_PRIVATE_NETWORK, script } from "./shell";
import { toYaml } from "./yaml";

const PATH = "cluster.bootstrap.kubeadm";
const JOIN_CONFIG = "/etc/hcloud-nodegroup/kubeadm.yaml";
const KUBELET_DEFAULTS = "/etc/default/kubelet";
const CONTAINERD_CONFIG = "/etc/containerd/config.toml";

type Flag = readonly [name: string, value: string];

export function kubeadmRecipe(bootstrap: KubeadmBootstrap, spec: NodeSpec): Recipe {
  const { endpoint, token, caCertHashes, config } = bootstrap;
  return {
    issues: [
      ...checkDocument(config, spec),
      ...checkNodeRegistration(config, spec),
      ...Object.entries(spec.kubeletArgs).flatMap(([name, value]) =>
        checkOneWord(`kubeletArgs.${name}`, value),
      ),
      ...checkCloudInit(spec, {
        [JOIN_CONFIG]: `${PATH}.config`,
        [KUBELET_DEFAULTS]: "kubeletArgs",
      }),
      ...checkIpv4(spec, "an IPv4 address for its node, and for registries that have no IPv6"),
    ],
    decisions: { endpoint, caCertHashes: [...caCertHashes].sort(), config },
    joinToken: token,
    render: (registration) =>
      renderCloudConfig(
        spec,
        { [JOIN_CONFIG]: toYaml(joinConfiguration(bootstrap, spec, registration)) },
        joinScript(spec),
      ),
  };
}

/** v1beta4 came with Kubernetes 1.31, and v1beta3 goes with 1.37. */
function apiVersionOf({ kubernetesVersion }: NodeSpec): string {
  return `kubeadm.k8s.io/${kubernetesVersion && kubernetesVersion.minor < 31 ? "v1beta3" : "v1beta4"}`;
}

/** The config's kubelet flags, which may be in either API version's form. */
function theirFlags(config: Mapping): Flag[] {
  const args = at(config, "nodeRegistration", "kubeletExtraArgs");
  const pairs: unknown[][] = isMapping(args)
    ? Object.entries(args)
    : listOf(args).map((arg) => [at(arg, "name") ?? "", at(arg, "value") ?? ""]);
  return pairs
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [String(name).replace(/^-+/, ""), String(value)]);
}

function joinConfiguration(
  { endpoint, token, caCertHashes, config }: KubeadmBootstrap,
  spec: NodeSpec,
  { nodeLabels, taints }: Registration,
): Mapping {
  const theirs = theirFlags(config);
  const theirLabels = theirs.filter(([name]) => name === "node-labels").map(([, value]) => value);
  const ours = {
    ...spec.kubeletArgs,
    ...(spec.externalCloudProvider && { "cloud-provider": "external" }),
    "node-labels": [...formatPairs(nodeLabels), ...theirLabels].filter(Boolean).join(","),
  };
  const flags = [...theirs.filter(([name]) => !Object.hasOwn(ours, name)), ...Object.entries(ours)];
  const apiVersion = apiVersionOf(spec);
  const trust = caCertHashes.length > 0 ? { caCertHashes } : { unsafeSkipCAVerification: true };
  return overlay(overlay({ apiVersion, kind: "JoinConfiguration" }, config), {
    discovery: { bootstrapToken: { apiServerEndpoint: endpoint, token, ...trust } },
    nodeRegistration: {
      taints: [...taints, ...listOf(at(config, "nodeRegistration", "taints"))],
      kubeletExtraArgs: apiVersion.endsWith("v1beta3")
        ? Object.fromEntries(flags)
        : flags.map(([name, value]) => ({ name, value })),
    },
  });
}

function joinScript(spec: NodeSpec): string {
  const release = releaseOf(spec);
  const minor = release.slice(0, release.lastIndexOf("."));
  const nodeIp = spec.privateNetwork ? " --node-ip=$address" : "";
  // Up to 1.31 kubeadm insists on conntrack, which the packages of 1.31.14 do not bring.
  const conntrack = spec.kubernetesVersion && spec.kubernetesVersion.minor < 32 ? " conntrack" : "";
  return script(
    "id=$(retry metadata instance-id)",
    spec.privateNetwork && AWAIT_PRIVATE_NETWORK,
    `swapoff -a
sed -i '/^[^#].*[[:space:]]swap[[:space:]]/s/^/#/' /etc/fstab
printf '%s\\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
modprobe -a overlay br_netfilter
printf '%s = 1\\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables \\
  net.bridge.bridge-nf-call-ip6tables >/etc/sysctl.d/90-kubernetes.conf
sysctl -p /etc/sysctl.d/90-kubernetes.conf`,
    `repository=https://pkgs.k8s.io/core:/stable:/v${minor}/deb/
mkdir -p /etc/apt/keyrings
retry download -o /etc/apt/keyrings/kubernetes.asc "\${repository}Release.key"
echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository /" >/etc/apt/sources.list.d/kubernetes.list
export DEBIAN_FRONTEND=noninteractive
install_packages() {
  apt-get update && apt-get install -y -o Dpkg::Options::=--force-confold "$@"
}
command -v containerd || retry install_packages containerd
retry install_packages 'kubelet=${release}-*' 'kubeadm=${release}-*'${conntrack}
retry apt-mark hold kubelet kubeadm`,
    !userFiles(spec).includes(CONTAINERD_CONFIG) &&
      `mkdir -p /etc/containerd
containerd config default >${CONTAINERD_CONFIG}
sed -i 's/SystemdCgroup = false/SystemdCgroup = true/' ${CONTAINERD_CONFIG}
# Early releases of containerd 2 leave the key out.
grep -q SystemdCgroup ${CONTAINERD_CONFIG} ||
  sed -i '/runtimes.runc.options]/a SystemdCgroup = true' ${CONTAINERD_CONFIG}`,
    `echo "KUBELET_EXTRA_ARGS=--provider-id=hcloud://$id${nodeIp}" >${KUBELET_DEFAULTS}
systemctl restart containerd
systemctl enable containerd kubelet
join_cluster() {
  kubeadm join --config ${JOIN_CONFIG} || { kubeadm reset --force; return 1; }
}
retry join_cluster`,
  );
}

const FIELDS: readonly string[] = [
  "apiVersion",
  "kind",
  "caCertPath",
  "discovery",
  "nodeRegistration",
  "patches",
  "skipPhases",
  "timeouts",
];

const OUR_FIELDS: Readonly<Record<string, string>> = {
  "discovery.bootstrapToken": `it is made from the token, endpoint and CA hash in ${PATH}; remove it`,
  "discovery.file": "the node finds its cluster by the token; remove it",
  "discovery.tlsBootstrapToken": `use ${PATH}.token`,
  "nodeRegistration.name": NAMED_AFTER_SERVER,
};

/** kubeadm only warns of documents and fields that it does not read, where nobody would see it. */
function checkDocument(config: Mapping, spec: NodeSpec): ValidationIssue[] {
  const issue = (key: string, message: string): ValidationIssue => ({
    path: `${PATH}.config.${key}`,
    message,
  });
  if ((config.kind ?? "JoinConfiguration") !== "JoinConfiguration") {
    const message =
      `kubeadm ignores ${JSON.stringify(config.kind)} on a worker; ` +
      "give the fields of a JoinConfiguration, such as nodeRegistration";
    return [issue("kind", message)];
  }
  const issues: ValidationIssue[] = [];
  const apiVersion = apiVersionOf(spec);
  const isOld = apiVersion.endsWith("v1beta3");
  if (spec.kubernetesVersion && (config.apiVersion ?? apiVersion) !== apiVersion) {
    issues.push(issue("apiVersion", `must be ${apiVersion} for ${releaseOf(spec)}, or left out`));
  }
  const fields = FIELDS.filter((field) => !(isOld && field === "timeouts"));
  for (const [key, value] of Object.entries(config)) {
    if (value === undefined || fields.includes(key)) continue;
    issues.push(issue(key, `is not in a worker's JoinConfiguration: ${fields.join(", ")}`));
  }
  for (const key of ["discovery", "nodeRegistration"]) {
    if (!isMapping(config[key] ?? {})) issues.push(issue(key, "must be an object"));
  }
  for (const [key, reason] of Object.entries(OUR_FIELDS)) {
    if (at(config, ...key.split("."))) issues.push(conflict(`${PATH}.config.${key}`, reason));
  }
  return issues;
}

function checkNodeRegistration(config: Mapping, spec: NodeSpec): ValidationIssue[] {
  const path = `${PATH}.config.nodeRegistration`;
  const isList = Array.isArray(at(config, "nodeRegistration", "kubeletExtraArgs"));
  const flagIssues = theirFlags(config).flatMap(([name, value], index): ValidationIssue[] => {
    const flagPath = `${path}.kubeletExtraArgs${isList ? `[${index}]` : `.${name}`}`;
    if (name === "") return [{ path: flagPath, message: "must be like {name, value}" }];
    const clashes =
      name === "node-labels"
        ? checkNativeLabels(flagPath, value, spec)
        : checkNativeFlag(flagPath, [name, value], spec);
    return [...clashes, ...checkOneWord(flagPath, value)];
  });
  const taintIssues = listOf(at(config, "nodeRegistration", "taints")).flatMap((taint, index) =>
    checkNativeTaint(`${path}.taints[${index}]`, taint, spec),
  );
  return [...flagIssues, ...taintIssues];
}

/** kubeadm joins the flags into one variable, unescaped, and systemd splits it again. */
function checkOneWord(path: string, value: string): ValidationIssue[] {
  const message =
    "kubeadm cannot pass spaces, quotes or backslashes to the kubelet; " +
    `remove them, or set it in a kubeletconfiguration patch (${PATH}.config.patches)`;
  return /[\s"'\\]/.test(value) ? [{ path, message }] : [];
}
