import { rancherDistribution } from "../rancher";
import { readAddress } from "../shared/address";
import { AGENT_KEYS } from "./keys";

export const k3s = rancherDistribution({
  kind: "k3s",
  buildPrefix: "k3s",
  readServer: (text) => readAddress(text, 6443),
  onlyKeys: AGENT_KEYS,
  // Flannel follows the default route, which is the public one.
  interfaceKey: "flannel-iface",
  external: { kubeletArg: "cloud-provider=external" },
  // Without `agent` the installer makes a server. Left to start it, it hangs while the join fails.
  install: (version) => `retry download -o /etc/hcloud-nodegroup/install.sh https://get.k3s.io
export INSTALL_K3S_VERSION=${version} INSTALL_K3S_SKIP_START=true
retry sh /etc/hcloud-nodegroup/install.sh agent
systemctl enable --now --no-block k3s-agent`,
});
