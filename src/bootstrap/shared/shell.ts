// The POSIX shell that the cloud-init distributions share. No text of the user's goes into it.

const HELPERS = `#!/bin/sh
set -eu

retry() {
  tries=1
  until "$@"; do
    [ "$tries" -lt 60 ] || { echo "hcloud-nodegroup: gave up on: $*" >&2; return 1; }
    tries=$((tries + 1))
    sleep 5
  done
}
download() { curl -fsSL --connect-timeout 10 --max-time 120 "$@"; }
metadata() { download --noproxy '*' "http://169.254.169.254/hetzner/v1/metadata/$1"; }`;

/** Sets `$address` and `$nic`, and leaves the network's description for `field`. */
export const AWAIT_PRIVATE_NETWORK = `# The private interface can come late, and its name varies.
field() { echo "$networks" | tr -d "\\"'" | sed -n "s/^[- ]*$1: *//p" | head -n 1; }
find_private_interface() {
  networks=$(metadata private-networks) || return 1
  address=$(field ip)
  nic=$(ip -o link | grep -iF "link/ether $(field mac_address) " | cut -d ' ' -f 2 | tr -d :)
  [ -n "$nic" ] && ip -o -4 address show dev "$nic" | grep -qF " $address/"
}
retry find_private_interface`;

/** A script from its paragraphs. It can call `retry`, `download` and `metadata`. */
export function script(...paragraphs: readonly (string | false)[]): string {
  return `${[HELPERS, ...paragraphs].filter(Boolean).join("\n\n")}\n`;
}

const ROUTE_SCRIPT = script(
  AWAIT_PRIVATE_NETWORK,
  `route="ip route replace default via $(field gateway) dev $nic"
retry sh -c "$route"
# A renewed DHCP lease can drop the route.
systemd-run --no-block --unit=hcloud-nodegroup-keep-route sh -c "while sleep 10; do $route; done"`,
  `if systemctl is-active --quiet systemd-resolved; then
  mkdir -p /etc/systemd/resolved.conf.d
  printf '[Resolve]\\nDNS=185.12.64.1 185.12.64.2\\n' >/etc/systemd/resolved.conf.d/10-hcloud-nodegroup.conf
  systemctl restart systemd-resolved
elif ! grep -qs '^nameserver [0-9]*\\.' /etc/resolv.conf; then
  printf 'nameserver %s\\n' 185.12.64.1 185.12.64.2 >>/etc/resolv.conf
fi`,
);

/**
 * A `bootcmd`, so run at every boot, that gives a server with no public IPv4 its route and DNS.
 * Waiting in `bootcmd` itself would hold back the service that brings the private interface up, so
 * it queues a unit, ahead of the stages of cloud-init that download.
 */
export const ROUTE_BOOT_COMMAND = `cat >/run/hcloud-nodegroup-route.sh <<'SCRIPT'
${ROUTE_SCRIPT}SCRIPT
systemd-run --no-block --unit=hcloud-nodegroup-route --service-type=oneshot \\
  --property=Before=cloud-config.service --property=Before=cloud-final.service \\
  sh /run/hcloud-nodegroup-route.sh
`;
