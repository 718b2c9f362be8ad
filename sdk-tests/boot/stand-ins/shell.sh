#!/bin/sh
# The guest's end of support/serialShell.ts.
export PATH=/usr/sbin:/usr/bin
mkdir -p /run/shell
cd /run/shell || exit

exec 3<>/dev/ttyS1
stty raw -echo clocal <&3
echo ready >&3
# Unlike head, read takes nothing of the next line, which may have been sent already.
while read -r line <&3; do
  echo "$line" | base64 -d >script || continue
  sh -eu script </dev/null >stdout 2>stderr 3>&-
  echo "$? $(base64 -w 0 stdout) $(base64 -w 0 stderr)" >&3
done
