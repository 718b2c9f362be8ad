#!/bin/sh
# Any other subcommand would configure the machine that it runs on.
if [ "$1" != schema ]; then
  echo "This cloud-init only validates: cloud-init schema --config-file FILE" >&2
  exit 2
fi
root=$(dirname "$(dirname "$0")")
PYTHONPATH="$root/usr/lib/python3/dist-packages" exec "$root/bin/python" "$root/usr/bin/cloud-init" "$@"
