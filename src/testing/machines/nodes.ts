// What kubelets and Hetzner's cloud controller write on Nodes.

import type { Agent } from "../agents";
import type { SimulatedServer } from "../hetzner";
import type { Condition, Node } from "../kubernetes/objects";
import { readyStatus, SystemTaint, timestamp } from "../kubernetes/objects";

/** The part of an agent's settings that shapes its Node. */
export type Registration = Pick<
  Agent,
  "labels" | "taints" | "setsProviderId" | "externalCloudProvider" | "version"
>;

export const Health = {
  ready: { status: "True", reason: "KubeletReady", message: "kubelet is posting ready status" },
  noCni: {
    status: "False",
    reason: "KubeletNotReady",
    message:
      "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
      "message:Network plugin returns error: cni plugin not initialized",
  },
  lost: {
    status: "Unknown",
    reason: "NodeStatusUnknown",
    message: "Kubelet stopped posting node status.",
  },
} as const;

export type Health = (typeof Health)[keyof typeof Health];

/** A little of each machine is kept for the system. */
const RESERVED = { milliCpu: 100, memoryKi: 256 * 1024 };

function readyCondition(health: Health, now: number): Condition {
  const time = timestamp(now);
  return { type: "Ready", ...health, lastHeartbeatTime: time, lastTransitionTime: time };
}

export function newNode(
  server: SimulatedServer,
  agent: Registration,
  health: Health,
  now: number,
): Node {
  const { name, id, serverType } = server;
  const architecture = serverType.architecture === "arm" ? "arm64" : "amd64";
  const memoryKi = serverType.memory * 1024 * 1024;
  const common = { "ephemeral-storage": `${serverType.disk}G`, pods: "110" };
  const uninitialized = { key: SystemTaint.uninitialized, value: "true", effect: "NoSchedule" };
  const labels = {
    "beta.kubernetes.io/arch": architecture,
    "beta.kubernetes.io/os": "linux",
    "kubernetes.io/arch": architecture,
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": "linux",
    ...agent.labels,
  };
  return {
    metadata: { name, labels },
    spec: {
      providerID: agent.setsProviderId ? `hcloud://${id}` : undefined,
      taints: [...agent.taints, ...(agent.externalCloudProvider ? [uninitialized] : [])],
    },
    status: {
      capacity: { ...common, cpu: String(serverType.cores), memory: `${memoryKi}Ki` },
      allocatable: {
        ...common,
        cpu: `${serverType.cores * 1000 - RESERVED.milliCpu}m`,
        memory: `${memoryKi - RESERVED.memoryKi}Ki`,
      },
      conditions: [readyCondition(health, now)],
      nodeInfo: {
        architecture,
        operatingSystem: "linux",
        kubeletVersion: agent.version?.replace(/^v?/, "v") ?? "",
      },
    },
  };
}

/** Nothing when the Node says so already, which keeps its `lastTransitionTime`. */
export function healthPatch(node: Node, health: Health, now: number): Partial<Node> | undefined {
  if (readyStatus(node) === health.status) return undefined;
  const others = node.status?.conditions?.filter(({ type }) => type !== "Ready") ?? [];
  return { status: { conditions: [...others, readyCondition(health, now)] } };
}

/** The cloud controller acts only on a Node that waits for it. */
export function initializationPatch(node: Node, server: SimulatedServer): Node | undefined {
  const taints = node.spec?.taints?.filter(({ key }) => key !== SystemTaint.uninitialized);
  if (taints?.length === node.spec?.taints?.length) return undefined;
  const labels = {
    "beta.kubernetes.io/instance-type": server.serverType.name,
    "node.kubernetes.io/instance-type": server.serverType.name,
    "topology.kubernetes.io/region": server.location,
    "instance.hetzner.cloud/provided-by": "cloud",
  };
  return {
    metadata: { name: node.metadata.name, labels },
    spec: { providerID: node.spec?.providerID ?? `hcloud://${server.id}`, taints },
  };
}

export function volumePatch(node: Node, name: string, attached: boolean): Partial<Node> {
  const others = node.status?.volumesAttached?.filter((volume) => volume.name !== name) ?? [];
  const volumesAttached = attached ? [...others, { name, devicePath: "" }] : others;
  return { status: { volumesAttached } };
}
