import type { Flavour } from "./rancher";

export const rke2: Flavour = {
  firstBuild: "rke2r1",
  // The overlay's interface is set for the whole cluster, in the CNI's chart.
  privateKeys: { "node-ip": "$address" },
  external: { config: { "cloud-provider-name": "external" } },
  install: (version) => `retry download -o /etc/hcloud-nodegroup/install.sh https://get.rke2.io
export INSTALL_RKE2_VERSION=${version} INSTALL_RKE2_TYPE=agent
retry sh /etc/hcloud-nodegroup/install.sh
systemctl enable --now --no-block rke2-agent`,
};
