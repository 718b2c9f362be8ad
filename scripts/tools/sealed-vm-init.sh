#!/bin/sh
# The guest's first process. It says "ready" on the second serial port, and then takes each line
# from there as a script in base64. It answers with a line: the exit status, then stdout and stderr
# in base64.
set -eu
export PATH=/usr/sbin:/usr/bin

mkdir -p /dev /proc /sys /tmp
/busybox mount -t devtmpfs dev /dev
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sys /sys

exec 3<>/dev/ttyS1
stty raw -echo <&3
echo ready >&3
while head -n 1 <&3 | base64 -d >/tmp/script; do
  status=0
  sh -eu /tmp/script </dev/null >/tmp/stdout 2>/tmp/stderr 3>&- || status=$?
  echo "$status $(base64 -w 0 /tmp/stdout) $(base64 -w 0 /tmp/stderr)" >&3
done
