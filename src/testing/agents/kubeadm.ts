import { type Agent, asList, asText, BootFailure, dig, entriesOf, readYaml } from "./agent";
import type { Host } from "./shell";
import { type Flag, splitFlag, startKubelet } from "./kubelet";

interface Join {
  readonly endpoint: unknown;
  readonly token: unknown;
  readonly trustsCa: boolean;
  readonly flags: readonly Flag[];
  readonly taints: readonly unknown[];
}

/** The node that `kubeadm join` would set up. */
export function readKubeadm(host: Host): Agent | undefined {
  const command = host.commands.find(({ words }) => words[0] === "kubeadm" && words[1] === "join");
  if (!command) return undefined;
  const args = command.words.slice(2).flatMap((word) => word.split(/(?<=^--[\w-]+)=/));
  const option = (name: string): string | undefined =>
    args.find((_, index) => args[index - 1] === name);
  const release = host.commands
    .flatMap(({ words }) => words)
    .map((word) => /^kubelet=(\d+\.\d+\.\d+)/.exec(word)?.[1])
    .find(Boolean);

  const configPath = option("--config");
  const join: Join = configPath
    ? readJoinConfiguration(asText(host.files.get(configPath), configPath), release)
    : {
        endpoint: args.find((arg) => /^[^-].*:\d+$/.test(arg) && !arg.startsWith("sha256:")),
        token: option("--token"),
        trustsCa: args.some((arg) => /^--discovery-token-(ca-cert-hash|unsafe-skip)/.test(arg)),
        flags: [],
        taints: [],
      };
  const endpoint = asText(join.endpoint, "kubeadm's endpoint");
  const token = asText(join.token, "kubeadm's token");
  if (endpoint.includes("://")) throw new BootFailure("kubeadm's endpoint must be host:port");
  if (!/^[a-z0-9]{6}\.[a-z0-9]{16}$/.test(token)) throw new BootFailure("the token is malformed");
  if (!join.trustsCa) throw new BootFailure("kubeadm has no CA hash, and may not skip the check");

  const defaults = host.files.get("/etc/default/kubelet") ?? "";
  const extra = /^KUBELET_EXTRA_ARGS=["']?(.*?)["']?$/m.exec(defaults)?.[1] ?? "";
  return {
    kind: "kubeadm",
    endpoint,
    token,
    ...(release && { version: `v${release}` }),
    ...startKubelet([...join.flags, ...extra.split(" ").map(splitFlag)], join.taints),
  };
}

function readJoinConfiguration(text: string, release: string | undefined): Join {
  const config = readYaml(text, "kubeadm's config").find(
    (document) => dig(document, "kind") === "JoinConfiguration",
  );
  if (!config) throw new BootFailure("kubeadm's config has no JoinConfiguration");
  const minor = Number(release?.split(".")[1] ?? 34);
  const apiVersion = dig(config, "apiVersion");
  const isList = apiVersion === "kubeadm.k8s.io/v1beta4" && minor >= 31;
  if (!isList && !(apiVersion === "kubeadm.k8s.io/v1beta3" && minor < 37)) {
    throw new BootFailure(`kubeadm 1.${minor} does not read this apiVersion`);
  }
  const args = dig(config, "nodeRegistration", "kubeletExtraArgs");
  if (args !== undefined && Array.isArray(args) !== isList) {
    throw new BootFailure("kubeletExtraArgs has the form of another apiVersion");
  }
  const pairs = isList
    ? asList(args).map((arg) => [dig(arg, "name"), dig(arg, "value")])
    : entriesOf(args);
  const discovery = dig(config, "discovery", "bootstrapToken");
  return {
    endpoint: dig(discovery, "apiServerEndpoint"),
    token: dig(discovery, "token"),
    trustsCa:
      asList(dig(discovery, "caCertHashes")).length > 0 ||
      dig(discovery, "unsafeSkipCAVerification") === true,
    flags: pairs.map(([name, value]) => [
      asText(name, "a kubelet flag's name"),
      value === "" ? "" : asText(value, "a kubelet flag's value"),
    ]),
    taints: asList(dig(config, "nodeRegistration", "taints")),
  };
}
