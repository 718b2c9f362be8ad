#!/bin/sh
# QEMU runs on the libraries that were unpacked with it, and so on their loader.
set -eu
root=$(dirname "$(dirname "$0")")/root
libraries=lib/x86_64-linux-gnu

export QEMU_MODULE_DIR="$root/usr/$libraries/qemu"
exec "$(find "$root" -type f -name ld-linux-x86-64.so.2)" \
  --library-path "$root/$libraries:$root/usr/$libraries" \
  "$root/usr/bin/qemu-system-x86_64" -L "$root/usr/share/qemu" -L "$root/usr/share/seabios" \
  -nodefaults -no-user-config -display none "$@"
