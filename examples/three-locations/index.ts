import * as pulumi from "@pulumi/pulumi";
import { NodeGroup, type ClusterArgs } from "pulumi-hcloud-nodegroup";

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

const workers = new NodeGroup("general", {
  cluster,
  serverType: "cpx32",
  locations: ["nbg1", "fsn1", "hel1"],
  // The sizes are the whole group's, so each location has one to five servers.
  minSize: 3,
  maxSize: 15,
  autoscaler: true,
});

export const groupId = workers.groupId;
