import type { Flavour } from "./rancher";

export const k3s: Flavour = {
  firstBuild: "k3s1",
  // Flannel follows the default route, which is the public one.
  privateKeys: { "node-ip": "$address", "flannel-iface": "$nic" },
  external: { kubeletArg: "cloud-provider=external" },
  // Without `agent` the installer makes a server. Left to start it, it hangs while the join fails.
  install: (version) => `retry download -o /etc/hcloud-nodegroup/install.sh https://get.k3s.io
export INSTALL_K3S_VERSION=${version} INSTALL_K3S_SKIP_START=true
retry sh /etc/hcloud-nodegroup/install.sh agent
systemctl enable --now --no-block k3s-agent`,
};
