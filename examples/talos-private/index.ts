import * as pulumi from "@pulumi/pulumi";
import { NodeGroup } from "pulumi-hcloud-nodegroup";

const config = new pulumi.Config();

const workers = new NodeGroup("workers", {
  cluster: {
    name: config.get("name") ?? "talos",
    kubeconfig: config.requireSecret("kubeconfig"),
    kubernetesVersion: config.require("kubernetesVersion"),
    bootstrap: { talos: { machineConfig: config.requireSecret("machineConfig") } },
    // Nodes take their addresses from this network.
    network: config.require("network"),
    externalCloudProvider: config.getBoolean("externalCloudProvider") ?? false,
  },
  // The newest snapshot with this label. To upgrade Talos, upload a newer one and run `pulumi up`.
  image: config.get("image") ?? "os=talos",
  serverType: config.get("serverType") ?? "cpx22",
  location: config.get("location") ?? "nbg1",
  size: 3,
  placementGroup: "spread",
  // The public addresses are only a way out. Hetzner's firewalls do not filter the private network.
  firewallRules: [{ direction: "in", protocol: "icmp", sourceIps: ["0.0.0.0/0", "::/0"] }],
  nodeLabels: { "node-role.kubernetes.io/worker": "true" },
});

export const privateIps = workers.servers.apply((servers) => servers.map((s) => s.privateIp));
