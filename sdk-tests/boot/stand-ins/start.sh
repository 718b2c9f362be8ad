#!/bin/sh
# Runs in the guest, early in each boot. All that a server has around it at Hetzner is played by the
# network namespace `outside`: DHCP, DNS, the metadata service, the internet and the way to the
# control plane. So the server's own routes and name servers decide what it reaches.
set -eu
cd /opt/stand-ins
. ./server.env

outside() { ip netns exec outside "$@"; }
background() { ip netns exec outside "$@" >>stand-ins.log 2>&1 & }

sh shell.sh &
grep -qF "$(sed -n 2p ca.pem)" /etc/ssl/certs/ca-certificates.crt ||
  cat ca.pem >>/etc/ssl/certs/ca-certificates.crt

ip netns add outside
# Its greetings would block a card whose other end is still down.
outside sysctl -q net.ipv6.conf.default.disable_ipv6=1
modprobe -a virtio_pci virtio_net
ip -batch - <<COMMANDS
link set eth0 netns outside name uplink
link set eth1 netns outside name public
link set eth2 netns outside name eth0
link set eth3 netns outside name private
link set eth4 netns outside name enp7s0
COMMANDS
ip -n outside -batch - <<COMMANDS
link set lo up
link set uplink up
address add 192.0.2.15/24 dev uplink
address add 169.254.169.254/32 dev lo
address add 185.12.64.1/32 dev lo
address add 185.12.64.2/32 dev lo
address add $INTERNET/32 dev lo
COMMANDS

[ -z "$PUBLIC_IP" ] || sh plug.sh public
[ -z "$PRIVATE_IP" ] || [ -e hold-private ] || sh plug.sh private

background socat TCP-LISTEN:6443,fork,reuseaddr TCP:192.0.2.100:6443
outside dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --address="/#/$INTERNET" --local='/#/' \
  --bind-interfaces --listen-address=185.12.64.1,185.12.64.2
outside python3 -I web.py
