import { refuse } from "../../validate/check";
import { rancherDistribution } from "../rancher";
import { readAddress } from "../shared/address";

export const rke2 = rancherDistribution({
  kind: "rke2",
  buildPrefix: "rke2r",
  readServer(text) {
    const address = readAddress(text, 9345);
    return address.endsWith(":6443")
      ? refuse("has port 6443, the Kubernetes API. RKE2 agents register on port 9345")
      : address;
  },
  // It has no `interfaceKey`: the interface is set for the whole cluster, in the CNI's chart.
  external: { config: { "cloud-provider-name": "external" }, excludes: "node-external-ip" },
  install: (version) => `retry download -o /etc/hcloud-nodegroup/install.sh https://get.rke2.io
export INSTALL_RKE2_VERSION=${version} INSTALL_RKE2_TYPE=agent
retry sh /etc/hcloud-nodegroup/install.sh
systemctl enable --now --no-block rke2-agent`,
});
