#!/bin/sh
# Runs in the guest's root as it is built, and makes the two signed apt repositories that its
# stand-ins serve. Debian's has Debian's own packages. That of Kubernetes has packages of ours, with
# upstream's names, paths and units, which link to the real binaries.
set -eu
version=$1
stand_ins=/opt/stand-ins
debian=$stand_ins/www/mirror.hetzner.com/debian
kubernetes=$stand_ins/www/pkgs.k8s.io/core:/stable:/v${version%.*}/deb
mkdir -p "$debian/partial" "$kubernetes"
work=$(mktemp -d)
cd "$work"

apt-get install -y --download-only -o "Dir::Cache::Archives=$debian" containerd iptables ethtool hello
apt-get download containernetworking-plugins
dpkg-deb --extract containernetworking-plugins_*.deb cni
cp cni/usr/lib/cni/loopback cni/usr/lib/cni/ptp cni/usr/lib/cni/host-local "$stand_ins/bin"

# package NAME VERSION DEPENDS FOLDER BINARY...
package() {
  name=$1 release=$2 depends=$3 folder=$4
  shift 4
  mkdir -p "$name/DEBIAN" "$name/$folder"
  for binary; do ln -sf "$stand_ins/bin/$binary" "$name/$folder/$binary"; done
  printf '%s\n' "Package: $name" "Version: $release" "Architecture: amd64" "Depends: $depends" \
    "Maintainer: pulumi-hcloud-nodegroup" "Description: a stand-in" >"$name/DEBIAN/control"
  dpkg-deb --build "$name" "$kubernetes"
}

units=usr/lib/systemd/system
mkdir -p kubelet/$units kubelet/etc/default kubelet/etc/kubernetes/manifests kubelet/DEBIAN
echo KUBELET_EXTRA_ARGS= >kubelet/etc/default/kubelet
echo /etc/default/kubelet >kubelet/DEBIAN/conffiles
cat >kubelet/$units/kubelet.service <<'UNIT'
[Unit]
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0
[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=10
[Install]
WantedBy=multi-user.target
UNIT
mkdir -p kubeadm/$units/kubelet.service.d
cat >kubeadm/$units/kubelet.service.d/10-kubeadm.conf <<'UNIT'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
  --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \
  $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
UNIT

package kubernetes-cni 1.7.1-1.1 libc6 opt/cni/bin loopback ptp host-local
# With a later patch too, which a server must not take.
for each in "$version" "${version%.*}.99"; do
  package kubelet "$each-1.1" "iptables, kubernetes-cni, iproute2, mount, ethtool" usr/bin kubelet
  package kubeadm "$each-1.1" libc6 usr/bin kubeadm
done

dpkg-query --show --showformat '${Package}\n' >before
apt-get install -y gpg gpg-agent apt-utils
export GNUPGHOME="$work"
# sign FOLDER KEY_FILE
sign() (
  gpg --batch --passphrase '' --quick-generate-key "$1" rsa2048 sign never
  gpg --armor --export "=$1" >"$2"
  cd "$1"
  # A server would read an epoch's %3a in a file's name as an escape.
  for deb in *%3a*; do [ ! -e "$deb" ] || mv "$deb" "$(echo "$deb" | tr -d %)"; done
  apt-ftparchive packages . >Packages
  apt-ftparchive release . | gpg --local-user "=$1" --clearsign >"$work/InRelease"
  mv "$work/InRelease" .
)
sign "$debian" /etc/apt/trusted.gpg.d/mirror.asc
sign "$kubernetes" "$kubernetes/Release.key"
gpgconf --kill all
# Our scripts must not come to need what only this one has installed.
dpkg-query --show --showformat '${Package}\n' | grep -vxFf before | xargs dpkg --purge
rm -r "$work"
