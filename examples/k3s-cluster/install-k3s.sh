#!/bin/sh
# Installs or upgrades the k3s server, and returns once its API is ready.
set -eu
version=$1 private_ip=$2 public_ip=$3

# The script itself comes on stdin, which no command may read.
retry() {
  for _ in $(seq 60); do
    "$@" </dev/null && return
    sleep 5
  done
  echo "gave up on: $*" >&2
  return 1
}

# The private interface can come late, and its name varies.
find_interface() {
  interface=$(ip -o -4 address show to "$private_ip" | awk '{ print $2 }')
  [ -n "$interface" ]
}
retry find_interface

# Pods can read a worker's user data, so workers get a token that cannot add servers.
mkdir -p /etc/rancher/k3s
password=/etc/rancher/k3s/agent-password
[ -s $password ] || (umask 077 && openssl rand -hex 32 >$password)

cat >/etc/rancher/k3s/config.yaml <<EOF
agent-token-file: $password
node-ip: $private_ip
advertise-address: $private_ip
flannel-iface: $interface
tls-san: [$public_ip]
node-taint: ["node-role.kubernetes.io/control-plane:NoSchedule"]
# Hetzner's cloud controller takes the place of k3s's own, and of its load balancer.
disable-cloud-controller: true
kubelet-arg: [cloud-provider=external]
# Traefik would order a load balancer, which pulumi destroy would leave behind.
disable: [servicelb, traefik]
EOF

retry curl -fsSL --max-time 120 -o /root/install-k3s.sh https://get.k3s.io
export INSTALL_K3S_VERSION="$version" INSTALL_K3S_SKIP_START=true
retry sh /root/install-k3s.sh server

# Parts of k3s wait for the cloud controller, which is installed through the API: wait for that alone.
systemctl stop k3s
systemctl enable --now --no-block k3s
retry k3s kubectl get --raw /readyz
retry test -s /var/lib/rancher/k3s/server/agent-token
