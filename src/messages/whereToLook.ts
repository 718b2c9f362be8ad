// These are not with their distributions, which the controller's bundle would then have to hold.

import type { Bootstrap } from "../model/types";

const afterCloudInit = (agentLog: string): string =>
  `On the server, read /var/log/cloud-init-output.log and ${agentLog}.`;

const rancher = (agentLog: string): string =>
  afterCloudInit(`${agentLog}. "Must share the same IP version" there asks for cluster.ipFamilies`);

const BY_KIND: Readonly<Record<Bootstrap["kind"], string>> = {
  k3s: rancher("`journalctl -u k3s-agent`"),
  rke2: rancher("`journalctl -u rke2-agent`, and check that the server's URL has the port 9345"),
  kubeadm: afterCloudInit(
    "`journalctl -u kubelet`, and check that the token has not expired: " +
      "it lasts 24 hours unless made with `kubeadm token create --ttl 0`. If apt reports " +
      "EXPKEYSIG or an expired key, pkgs.k8s.io has no valid key for this minor: upgrade to a " +
      "supported one, and check that the server can reach dl.k8s.io",
  ),
  talos:
    "Read the server's console in the Hetzner Console, or run `talosctl -n <ip> dmesg` and " +
    "`talosctl -n <ip> logs kubelet`.",
};

/** A sentence for the error about a server that did not join. */
export function whereToLook(kind: Bootstrap["kind"]): string {
  return BY_KIND[kind] ?? afterCloudInit("the log of the agent that your user data starts");
}
