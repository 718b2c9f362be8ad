import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

/**
 * Installs Hetzner's cloud controller, and waits until it runs.
 *
 * Until then every node has the taint `node.cloudprovider.kubernetes.io/uninitialized`, so not even
 * the cluster's DNS runs. The chart's pod tolerates that taint, and uses its host's network and DNS.
 */
export function installCloudController(
  kubeconfig: pulumi.Input<string>,
  networkId: pulumi.Input<string>,
): pulumi.Resource {
  const provider = new k8s.Provider("cluster", { kubeconfig });
  const token = new pulumi.Config("hcloud").requireSecret("token");

  // Pulumi names it, and names it anew when the token changes, which restarts the pod.
  const secret = new k8s.core.v1.Secret(
    "hcloud",
    { metadata: { namespace: "kube-system" }, stringData: { token, network: networkId } },
    { provider },
  );
  const fromSecret = (key: string): k8s.types.input.core.v1.EnvVarSource => ({
    secretKeyRef: { name: secret.metadata.name, key },
  });

  return new k8s.helm.v3.Release(
    "cloud-controller",
    {
      name: "hcloud-cloud-controller-manager",
      namespace: "kube-system",
      chart: "hcloud-cloud-controller-manager",
      version: "1.35.0",
      repositoryOpts: { repo: "https://charts.hetzner.cloud" },
      values: {
        // Without the network it would not accept the nodes' private addresses.
        networking: {
          enabled: true,
          clusterCIDR: "10.42.0.0/16",
          network: { valueFrom: fromSecret("network") },
        },
        env: {
          HCLOUD_TOKEN: { valueFrom: fromSecret("token") },
          // Flannel carries the pods' traffic, so the network needs no routes.
          HCLOUD_NETWORK_ROUTES_ENABLED: { value: "false" },
        },
        // Its ports are the host's, so two of its pods cannot share the one node.
        nodeSelector: { "node-role.kubernetes.io/control-plane": "true" },
        strategy: { type: "Recreate" },
      },
    },
    { provider },
  );
}
