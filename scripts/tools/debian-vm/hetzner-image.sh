#!/bin/sh
# Runs in the guest's root as it is built, and makes plain Debian behave like Hetzner's image.
set -eu

echo "/dev/nvme0n1 / ext4 defaults 0 0" >/etc/fstab
printf '%s\n' "auto lo" "iface lo inet loopback" "source /etc/network/interfaces.d/*" \
  >/etc/network/interfaces
cat >/etc/cloud/cloud.cfg.d/90-hetzner.cfg <<'CONFIG'
datasource_list: [Hetzner, None]
apt: { preserve_sources_list: true }
# These only save an emulator time.
growpart: { mode: "off" }
resize_rootfs: false
locale: false
ssh_genkeytypes: [ed25519]
CONFIG
rm /etc/ssh/ssh_host_*
systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_reap.service ldconfig.service \
  getty.target systemd-journal-catalog-update.service

# As Hetzner's hc-utils does: a private interface gets its lease once the network is online.
echo 'SUBSYSTEM=="net", ATTR{address}=="86:00:00:*", TAG+="systemd", ENV{SYSTEMD_WANTS}+="hc-net-ifup@%k"' \
  >/etc/udev/rules.d/81-private-network.rules
cat >/etc/systemd/system/hc-net-ifup@.service <<'UNIT'
[Unit]
After=network-online.target
[Service]
RemainAfterExit=true
ExecStart=/sbin/dhclient -1 -4 -pf /run/dhclient.%i.pid -lf /var/lib/dhcp/dhclient.%i.leases %i
UNIT

# What surrounds the server differs with each test, and comes as an archive on the second disk.
cat >/etc/systemd/system/stand-ins.service <<'UNIT'
[Unit]
DefaultDependencies=no
Requires=dev-vda.device
After=systemd-remount-fs.service dev-vda.device
Before=cloud-init-local.service network-pre.target sysinit.target
[Service]
Type=oneshot
RemainAfterExit=true
StandardOutput=journal+console
ExecStart=tar -xf /dev/vda -C /opt/stand-ins --skip-old-files --no-same-owner
ExecStart=sh /opt/stand-ins/start.sh
[Install]
WantedBy=sysinit.target
UNIT
systemctl enable stand-ins.service
