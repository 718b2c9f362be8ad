import * as pulumi from "@pulumi/pulumi";
import { ClusterAutoscaler, NodeGroup, type ClusterArgs } from "pulumi-hcloud-nodegroup";

const config = new pulumi.Config();

const cluster: ClusterArgs = {
  name: config.get("name") ?? "prod",
  kubeconfig: config.requireSecret("kubeconfig"),
  kubernetesVersion: config.require("kubernetesVersion"),
  bootstrap: { k3s: { server: config.require("server"), token: config.requireSecret("token") } },
  // One network spans the three locations, which are all in the zone eu-central.
  network: config.get("network"),
  externalCloudProvider: config.getBoolean("externalCloudProvider") ?? false,
};

const nodeGroups = ["fsn1", "nbg1", "hel1"].map(
  (location) =>
    new NodeGroup(`general-${location}`, {
      cluster,
      serverType: "cpx32",
      location,
      minSize: 1,
      maxSize: 5,
      // Pods spread over the region label. Hetzner's cloud controller gives it the same value.
      nodeLabels: { "topology.kubernetes.io/region": location },
    }),
);

// The groups are alike, so it grows them evenly.
new ClusterAutoscaler("autoscaler", { cluster, nodeGroups });

export const groupIds = nodeGroups.map((group) => group.groupId);
