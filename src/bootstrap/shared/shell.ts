// The POSIX shell that the cloud-init distributions share. No text of the user's goes into it.
// It may not grow: user data that has fitted Hetzner's limit must go on fitting.

/**
 * A private network's lease can bring a route to the metadata service that leads nowhere, so that
 * is asked over the public interface too.
 */
const HELPERS = `#!/bin/sh
set -eu

retry() {
  for _ in $(seq 60); do "$@" && return; sleep 5; done
  echo "hcloud-nodegroup: gave up on: $*" >&2; return 1
}
download() { curl -fsSL --connect-timeout 10 --max-time 120 "$@"; }
metadata() {
  set -- --noproxy '*' "http://169.254.169.254/hetzner/v1/metadata/$1"
  download "$@" || download --interface eth0 "$@"
}`;

/**
 * Sets `$address` and `$nic`, and leaves the network's description for `field`. The private
 * interface can come late, and its name varies.
 */
export const AWAIT_PRIVATE_NETWORK = `field() { echo "$networks" | tr -d "\\"'" | sed -n "s/^[- ]*$1: *//p" | head -n 1; }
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

/** A renewed DHCP lease can drop the route, and resolvconf drops name servers that it was not given. */
const ROUTE_SCRIPT = script(
  AWAIT_PRIVATE_NETWORK,
  `route="ip route replace default via $(field gateway) dev $nic"
retry sh -c "$route"
systemd-run --no-block --unit=hcloud-nodegroup-keep-route sh -c "while sleep 10; do $route; done"`,
  `if systemctl is-active --quiet systemd-resolved; then
  mkdir -p /etc/systemd/resolved.conf.d
  printf '[Resolve]\\nDNS=185.12.64.1 185.12.64.2\\n' >/etc/systemd/resolved.conf.d/10-hcloud-nodegroup.conf
  systemctl restart systemd-resolved
elif ! grep -qs '^nameserver [0-9]*\\.' /etc/resolv.conf; then
  dns=$(printf 'nameserver %s\\n' 185.12.64.1 185.12.64.2)
  echo "$dns" >>/etc/resolv.conf
  ! command -v resolvconf || echo "$dns" | resolvconf -a hcloud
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
