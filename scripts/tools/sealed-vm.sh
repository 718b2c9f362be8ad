#!/bin/sh
# sealed-vm SOCKET
#
# The guest has no network card, no disk and no folder of the host's, only two serial ports. The
# first is its console, on stdout. The second connects to the Unix socket. QEMU is given no further
# argument, so that a caller cannot add a device.
set -eu
root=$(dirname "$(dirname "$0")")

exec "$root/qemu/bin/qemu" -nic none -no-reboot -accel tcg,tb-size=64 -m 256 \
  -kernel "$root/vmlinuz" -initrd "$root/initramfs" \
  -append "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off norandmaps" \
  -serial stdio -serial "unix:$1"
