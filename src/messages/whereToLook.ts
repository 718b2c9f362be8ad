// These are not with their distributions, which the controller's bundle would then have to hold.

import type { Bootstrap } from "../model/types";
import type { JoinObstacle, Login } from "../plan/obstacles";

type ByKind = Readonly<Partial<Record<Bootstrap["kind"], string>>>;

const AGENT_UNITS: ByKind = { k3s: "k3s-agent", rke2: "rke2-agent", kubeadm: "kubelet" };

const IP_FAMILIES = 'If that log says "must share the same IP version", set cluster.ipFamilies.';

const LOG_HINTS: ByKind = {
  k3s: IP_FAMILIES,
  rke2: IP_FAMILIES,
  kubeadm:
    "If apt reports EXPKEYSIG or an expired key, pkgs.k8s.io has no valid key for this minor: " +
    "upgrade to a supported one, and check that the server can reach dl.k8s.io.",
};

const CHECKS: ByKind = {
  rke2: "Check that the server's URL has the port 9345",
  kubeadm:
    "Check that the token has not expired: it lasts 24 hours unless made with " +
    "`kubeadm token create --ttl 0`",
};

/** A common reason for a missing Node, which can be checked without the server. */
export const whatToCheck = (kind: Bootstrap["kind"]): string | undefined => CHECKS[kind];

/** Sentences for the error about a server that did not join. The server must still be there. */
export function whereToLook(server: string, obstacle: JoinObstacle, login: Login): string {
  if (obstacle.kind === "never started") return "See its actions in Hetzner's console.";
  const node = "node" in obstacle ? `See kubectl describe node ${obstacle.node}. ` : "";
  if (login.bootstrap !== "talos")
    return `${node}${howToLogIn(server, login)} ${whatToRead(login)}`;
  const talosctl = `talosctl -n ${login.address ?? "<ip>"}`;
  return (
    `${node}For its logs, open the server's console in the Hetzner Console, or run ` +
    `\`${talosctl} dmesg\` and \`${talosctl} logs kubelet\`.`
  );
}

/** A server that was created with an SSH key has no root password. */
function howToLogIn(server: string, { address, hasSshKeys }: Login): string {
  const ssh = hasSshKeys && address ? `with \`ssh root@${address}\`, or ` : "";
  const mailed = hasSshKeys ? "" : "the password that Hetzner has mailed or with ";
  return (
    `For its logs, log in ${ssh}as root at the server's console in the Hetzner Console, with ` +
    `${mailed}a new password from \`hcloud server reset-password ${server}\`.`
  );
}

export function whatToRead({
  bootstrap,
  hasJoinUnit,
}: Pick<Login, "bootstrap" | "hasJoinUnit">): string {
  const unit = AGENT_UNITS[bootstrap];
  const joinUnit = hasJoinUnit ? " and `systemctl status hcloud-nodegroup-join.service`" : "";
  const agentLog = unit
    ? `\`journalctl -u ${unit}\``
    : "the log of the agent that your user data starts";
  const hint = LOG_HINTS[bootstrap];
  return (
    `Run \`cloud-init status --long\`${joinUnit}, and read /var/log/cloud-init-output.log and ` +
    `${agentLog}.${hint ? ` ${hint}` : ""}`
  );
}
