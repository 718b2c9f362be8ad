import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { NodeGroup, type ClusterArgs } from "pulumi-hcloud-nodegroup";
import { installCloudController } from "./cloudController";
import { createControlPlane } from "./controlPlane";

const config = new pulumi.Config();
const name = config.get("name") ?? "k3s";
const location = config.get("location") ?? "nbg1";
const kubernetesVersion = config.get("kubernetesVersion") ?? "v1.34.3+k3s1";
const adminIps = config.getObject<string[]>("adminIps") ?? ["0.0.0.0/0"];

const network = new hcloud.Network(name, { ipRange: "10.0.0.0/16" });
const subnet = new hcloud.NetworkSubnet(name, {
  networkId: network.id.apply(Number),
  type: "cloud",
  networkZone: "eu-central",
  ipRange: "10.0.0.0/24",
});

const controlPlane = createControlPlane(name, { subnet, location, kubernetesVersion, adminIps });
const cloudController = installCloudController(controlPlane.kubeconfig, network.id);

const cluster: ClusterArgs = {
  name,
  kubeconfig: controlPlane.kubeconfig,
  kubernetesVersion,
  bootstrap: { k3s: { server: controlPlane.joinUrl, token: controlPlane.agentToken } },
  network: network.id,
  sshKeys: [controlPlane.sshKeyId],
  externalCloudProvider: true,
};

// No node becomes ready without the cloud controller, and none can be drained without the control
// plane. Depending on them puts the groups last in `up`, and first in `destroy`.
const afterCluster = { dependsOn: [cloudController] };

// Hetzner's firewalls filter only the public side. The cluster talks over the private one.
const pingOnly = [{ direction: "in", protocol: "icmp", sourceIps: ["0.0.0.0/0", "::/0"] }];

const workers = new NodeGroup(
  "workers",
  {
    cluster,
    serverType: "cpx22",
    location,
    size: 2,
    placementGroup: "spread",
    firewallRules: pingOnly,
    nodeLabels: { "node-role.kubernetes.io/worker": "true" },
    // Repairs a dead worker at any time, and renews a month-old one on a Saturday night.
    controller: true,
    expireAfter: "30d",
    maintenanceWindows: [{ schedule: "0 22 * * sat", duration: "6h", timeZone: "Europe/Berlin" }],
  },
  afterCluster,
);

// Costs nothing until a pod that tolerates the taint is pending.
const ci = new NodeGroup(
  "ci",
  {
    cluster,
    serverType: "cpx42",
    location,
    minSize: 0,
    maxSize: 5,
    autoscaler: true,
    firewallRules: pingOnly,
    taints: ["dedicated=ci:NoSchedule"],
  },
  afterCluster,
);

export const { kubeconfig, sshPrivateKey } = controlPlane;
export const workerServers = workers.servers;
export const ciPodSpec = { nodeSelector: ci.nodeSelector, tolerations: ci.tolerations };
