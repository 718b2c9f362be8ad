import { readFileSync } from "node:fs";
import { RunError } from "@pulumi/pulumi";
import { NodeGroup } from "pulumi-hcloud-nodegroup";

const { KUBECONFIG, K3S_URL, K3S_TOKEN } = process.env; // The group reads HCLOUD_TOKEN itself.
if (!KUBECONFIG || !K3S_URL || !K3S_TOKEN) {
  throw new RunError(
    "Set KUBECONFIG, K3S_URL and K3S_TOKEN, for your cluster or as `hcloud-nodegroup simulate` prints them.",
  );
}

const workers = new NodeGroup("workers", {
  cluster: {
    name: "quickstart",
    kubeconfig: readFileSync(KUBECONFIG, "utf8"),
    kubernetesVersion: "1.34.3", // No newer than your control plane.
    bootstrap: { k3s: { server: K3S_URL, token: K3S_TOKEN } },
  },
  serverType: "cpx32", // Change it, and `pulumi up` replaces the servers one by one.
  location: "nbg1",
  minSize: 2,
  nodeLabels: { "node-role.kubernetes.io/worker": "true" },
});

export const servers = workers.servers.apply((all) => all.map(({ name }) => name));
