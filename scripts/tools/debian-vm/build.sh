#!/bin/sh
# build.sh SUITE KUBERNETES_BINARIES KUBERNETES_VERSION
#
# Leaves `vmlinuz`, `disk` and `busybox` in the working directory. No service starts on this machine:
# mmdebstrap forbids that, and its mounts stay in a namespace of their own.
set -eu
sources=$(dirname "$0")

# What Hetzner's image has, as far as our scripts and cloud-init can tell.
server=linux-image-cloud-amd64,systemd-sysv,udev,dbus,kmod,cloud-init,openssh-server,curl
server=$server,ca-certificates,ifupdown,isc-dhcp-client,resolvconf,iproute2
stand_ins=busybox-static,dnsmasq-base,socat

# The kernel reads an NVMe disk with no module, so it needs no initramfs.
INITRD=No unshare --mount builder/usr/bin/mmdebstrap --mode=root --variant=apt \
  --include="$server,$stand_ins" \
  --keyring="$PWD/builder/usr/share/keyrings/debian-archive-keyring.gpg" \
  --customize-hook="mkdir -p \"\$1/opt/stand-ins/bin\"" \
  --customize-hook="cp '$2/kubelet' '$2/kubeadm' \"\$1/opt/stand-ins/bin\"" \
  --customize-hook="chroot \"\$1\" sh -eus '$3' <'$sources/repositories.sh'" \
  --customize-hook="chroot \"\$1\" sh -eus <'$sources/hetzner-image.sh'" \
  "$1" root

echo "deb http://mirror.hetzner.com/debian/ ./" >root/etc/apt/sources.list
ln -sf /run/resolvconf/resolv.conf root/etc/resolv.conf
mv root/boot/vmlinuz-* vmlinuz
cp root/bin/busybox busybox
# Of 20 GB, since a kubelet evicts pods from a disk that is nearly full. The file is sparse.
mke2fs -q -t ext4 -O ^has_journal -d root disk 20G
rm -rf --one-file-system root
