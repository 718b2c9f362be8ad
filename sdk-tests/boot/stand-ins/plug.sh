#!/bin/sh
# plug.sh public|private
#
# Gives the server an interface, and Hetzner's DHCP at its other end: an address of /32, a default
# route and name servers on the public one, and on the private one only routes to the network.
set -eu
cd /opt/stand-ins
. ./server.env

case $1 in
public)
  nic=eth0 mac=$PUBLIC_MAC address=$PUBLIC_IP gateway=172.31.1.1
  routes="$gateway/32,0.0.0.0,0.0.0.0/0,$gateway"
  dns=,185.12.64.1,185.12.64.2
  ;;
private)
  nic=enp7s0 mac=$PRIVATE_MAC address=$PRIVATE_IP gateway=10.0.0.1
  routes="$gateway/32,0.0.0.0,10.0.0.0/16,$gateway"
  [ -n "$PUBLIC_IP" ] && [ ! -e metadata-black-hole ] || routes="$routes,169.254.169.254/32,$gateway"
  dns=
  ;;
esac

ip -n outside -batch - <<COMMANDS
link set $nic address $mac
address add $gateway peer $address dev $1
link set $1 up
COMMANDS
if [ "$1" = private ]; then
  ip -n outside address add "$CONTROL_PLANE/32" dev private
  # The metadata service is then of no use to a request from the private address.
  [ ! -e metadata-black-hole ] || ip -n outside rule add from 169.254.169.254 to "$address" blackhole
  cp private-networks www/169.254.169.254/hetzner/v1/metadata/
  rm -f hold-private
fi
ip netns exec outside dnsmasq --conf-file=/dev/null --port=0 --bind-interfaces --interface="$1" \
  --except-interface=lo --pid-file --leasefile-ro --dhcp-authoritative --no-ping \
  --shared-network="$1,$address" --dhcp-range="$address,$address,255.255.0.0,1d" \
  --dhcp-option=option:netmask,255.255.255.255 --dhcp-option=option:router \
  --dhcp-option="option:dns-server$dns" --dhcp-option="option:classless-static-route,$routes"
ip -n outside link set "$nic" netns 1
