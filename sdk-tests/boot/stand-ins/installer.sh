#!/bin/sh
# Stands for the installers of k3s and RKE2. It records what it was asked for, and installs a unit
# with the agent's name. Like the real one, that is of Type=notify and is not ready until it has
# joined, which this one never does.
set -eu
distribution=@DISTRIBUTION@
record=/var/lib/stand-in-installer
mkdir -p $record
echo "$*" >>$record/arguments
env | grep -E '^(INSTALL_|K3S_|RKE2_)' | sort >$record/environment

cat >/etc/systemd/system/$distribution-agent.service <<UNIT
[Unit]
Wants=network-online.target
After=network-online.target
[Service]
Type=notify
TimeoutStartSec=0
ExecStart=/bin/sh -c 'cp -rT /etc/rancher/$distribution $record/config; echo >>$record/starts; exec sleep infinity'
[Install]
WantedBy=multi-user.target
UNIT
systemctl daemon-reload
