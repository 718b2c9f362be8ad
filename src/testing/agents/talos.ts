import { type Agent, asList, asText, BootFailure, dig, entriesOf, readYaml } from "./agent";
import { type Flag, startKubelet } from "./kubelet";

/** The node that a Talos worker would register. */
export function readTalos(userData: string): Agent | undefined {
  if (!/^machine:|"machine"\s*:/m.test(userData)) return undefined;
  const documents = readYaml(userData, "the machine config", "1.2");
  const main = documents.find((document) => dig(document, "machine"));
  const ofKind = (kind: string): unknown => documents.find((item) => dig(item, "kind") === kind);
  if (!["worker", "join"].includes(String(dig(main, "machine", "type")))) {
    throw new BootFailure("the machine config is not a worker's");
  }
  asText(dig(main, "machine", "token"), "machine.token");

  const legacy = dig(main, "machine", "kubelet");
  const kubelet = ofKind("KubeletConfig");
  if ((kubelet && legacy) || (ofKind("KubeNodeConfig") && dig(legacy, "nodeIP"))) {
    throw new BootFailure("the machine config sets the kubelet in both its old and its new form");
  }
  const flags = entriesOf(dig(kubelet ?? legacy, "extraArgs")).flatMap(([name, values]) =>
    asList(values).map((value): Flag => [name, String(value)]),
  );
  if (dig(main, "cluster", "externalCloudProvider", "enabled") === true) {
    flags.unshift(["cloud-provider", "external"]);
  }
  const config = dig(kubelet, "config") ?? dig(legacy, "extraConfig");
  const node = startKubelet(flags, asList(dig(config, "registerWithTaints")));
  const version = /:(v\d+\.\d+\.\d+)/.exec(String(dig(kubelet ?? legacy, "image")))?.[1];
  const endpoint =
    dig(main, "cluster", "controlPlane", "endpoint") ??
    dig(ofKind("KubeClusterConfig"), "endpoint");
  return {
    kind: "talos",
    endpoint: asText(endpoint, "the cluster's endpoint"),
    token: asText(dig(main, "cluster", "token"), "cluster.token"),
    ...(version && { version }),
    ...node,
  };
}
