#!/bin/sh
# boot FOLDER SERVER_ID API_PORT
#
# FOLDER has the server's `disk`, which is made if there is none, the archive `stand-ins.tar`, and
# two listening sockets: `shell` for the second serial port, and `monitor`. The console is stdout.
#
# With restrict=on the guest reaches neither this machine nor anything beyond it, but for one
# address, which leads to API_PORT on loopback. QEMU is given no further argument, so that a caller
# cannot add a device or an address. The other four network cards are wired to each other in pairs.
set -eu
root=$(dirname "$(dirname "$0")")
id=$(printf %d "$2")
port=$(printf %d "$3")
cd "$1"
[ -e disk ] || cp --sparse=always "$root/disk" disk

kernel="root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet net.ifnames=0"
# These save an emulator time, or give it more.
kernel="$kernel no_timer_check mitigations=off norandmaps nowatchdog cryptomgr.notests"
kernel="$kernel systemd.ssh_auto=no systemd.default_timeout_start_sec=600"
kernel="$kernel systemd.default_device_timeout_sec=600"

exec "$root/qemu/bin/qemu" -machine q35 -accel tcg -cpu Nehalem -m 2048 \
  -smbios "type=1,manufacturer=Hetzner,product=vServer,serial=$id" \
  -kernel "$root/vmlinuz" -append "$kernel" \
  -device virtio-rng-pci \
  -drive if=none,id=disk,file=disk,format=raw,cache=unsafe -device nvme,serial=disk,drive=disk \
  -drive if=none,id=tar,file=stand-ins.tar,format=raw -device virtio-blk-pci,drive=tar \
  -netdev "user,id=uplink,restrict=on,ipv6=off,net=192.0.2.0/24,guestfwd=tcp:192.0.2.100:6443-cmd:'$root/busybox' nc 127.0.0.1 $port" \
  -device virtio-net-pci,netdev=uplink,romfile= \
  -netdev hubport,id=a,hubid=1 -device virtio-net-pci,netdev=a,romfile= \
  -netdev hubport,id=b,hubid=1 -device virtio-net-pci,netdev=b,romfile= \
  -netdev hubport,id=c,hubid=2 -device virtio-net-pci,netdev=c,romfile= \
  -netdev hubport,id=d,hubid=2 -device virtio-net-pci,netdev=d,romfile= \
  -serial stdio -serial unix:shell -monitor unix:monitor
