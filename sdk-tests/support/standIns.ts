// The programs that a join script calls, as they would answer on a server. They run in the guest.

/** What a server meets as it boots. */
export interface Conditions {
  /** How many times each download, install and join fails, and each address is still missing. */
  readonly failures?: number;
  /** Whether systemd-resolved runs. */
  readonly resolved?: boolean;
  /** Whether a private route to the metadata service leads nowhere. */
  readonly metadataBlackHole?: boolean;
  /** The minors whose repository serves an expired apt key, such as `v1.34`. */
  readonly expiredKeys?: readonly string[];
  /** What `containerd config default` prints. */
  readonly containerdConfig?: string;
  /** The start of a call, `installer` or `apt-get install`, during which the server reboots, once. */
  readonly rebootDuring?: string;
}

export const ADDRESSES = { private: "10.0.0.7", ipv4: "203.0.113.7", ipv6: "2001:db8:7::1" };
export const NEWEST_MINOR = "v1.37";
export const CALL_LOG = "/var/log/calls";
/** It exists from the request for a reboot until the next boot. */
export const GOING_DOWN = "/run/going-down";
/** The units to start at every boot, and at this one. */
export const ENABLED_UNITS = "/etc/systemd/system/multi-user.target.wants";
export const QUEUED_UNITS = "/run/queued-units";

const NETWORKS = `- ip: ${ADDRESSES.private}
  alias_ips: []
  interface_num: 1
  mac_address: 86:00:00:2A:7D:E0
  network_id: 1234
  network: 10.0.0.0/16
  subnet: 10.0.0.0/24
  gateway: 10.0.0.1`;

/**
 * Logs the call. `flaky NAME` fails the first `$FAILURES` times of a boot. `may_reboot` is where
 * `$REBOOT_DURING` takes effect.
 */
const PRELUDE = `#!/bin/sh
. /etc/conditions
call="\${0##*/} $*"
echo "$call" >>${CALL_LOG}
may_reboot() {
  case $call in "\${REBOOT_DURING:-never}"*) ;; *) return ;; esac
  [ -e /var/log/rebooted ] || { : >/var/log/rebooted; exec reboot -f; }
}
flaky() {
  tries=0
  [ ! -e "/run/tries-$1" ] || read -r tries <"/run/tries-$1"
  echo $((tries + 1)) >"/run/tries-$1"
  [ "$tries" -ge "$FAILURES" ]
}
`;

const PROGRAMS: Readonly<Record<string, string>> = {
  "bin/curl": `while [ $# -gt 1 ]; do [ "$1" != -o ] || exec >"$2"; shift; done
flaky "\${1##*/}" || exit 7
case $call in *"--interface eth0 "*) ;; */metadata/*) ! "$METADATA_BLACK_HOLE" || exit 28 ;; esac
case $1 in
  */metadata/instance-id) printf 4711 ;;
  */metadata/public-ipv4) printf ${ADDRESSES.ipv4} ;;
  */metadata/private-networks) echo '${NETWORKS}' ;;
  https://pkgs.k8s.io/core:/stable:/v1.[0-9][0-9]/deb/Release.key) echo "key from $1" ;;
  https://dl.k8s.io/release/stable.txt) printf ${NEWEST_MINOR}.1 ;;
  https://get.k3s.io | https://get.rke2.io) echo 'installer "$@"' ;;
  *) exit 22 ;;
esac`,
  "bin/installer": `may_reboot
flaky installer && env | grep ^INSTALL_ | sort >/var/log/installer-env`,
  "bin/ip": `case $* in
  "-o link")
    echo '2: eth0: <UP> mtu 1500 link/ether 96:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff'
    echo '3: wg0: <UP> mtu 1450 link/none'
    flaky link && echo '4: enp7s0: <UP> mtu 1450 link/ether 86:00:00:2a:7d:e0 brd ff:ff:ff:ff:ff:ff' ;;
  *"address show dev enp7s0")
    flaky address && echo '4: enp7s0    inet ${ADDRESSES.private}/32 scope global' ;;
  *"-6 route get "*)
    flaky address6 && from=${ADDRESSES.ipv6} || from=fe80::9400:ff:fe00:1
    echo "2000:: from :: via fe80::1 dev eth0 proto static src $from metric 1024 pref medium" ;;
esac; exit 0`,
  "bin/systemctl": `for unit; do :; done
case $1 in
  is-active) "$RESOLVED" ;;
  list-jobs) [ -e ${GOING_DOWN} ] && echo '412 shutdown.target start waiting' || echo 'No jobs running.' ;;
  enable) ! grep -qsx WantedBy=multi-user.target "/etc/systemd/system/$unit" || : >"${ENABLED_UNITS}/$unit" ;;
  start) mkdir -p ${QUEUED_UNITS} && : >"${QUEUED_UNITS}/$unit" ;;
esac`,
  // It returns, as the real one does. With -f it ends the processes of the boot's PID namespace.
  "bin/reboot": `: >${GOING_DOWN}
[ "$1" != -f ] || kill -s TERM -- -1`,
  "bin/systemd-run": `case $* in *oneshot*) while [ "$1" != sh ]; do shift; done; "$@" ;; esac`,
  "bin/apt-get": `if [ "$1" = update ]; then
  read -r key </etc/apt/keyrings/kubernetes.asc || exit 100
  for minor in $EXPIRED_KEYS; do
    case $key in */$minor/*) echo "W: GPG error: EXPKEYSIG" >&2; exit 100 ;; esac
  done
else
  flaky apt || exit 100
  [ ! -e /var/lib/dpkg-at-work ] || { echo "E: dpkg was interrupted" >&2; exit 100; }
  : >/var/lib/dpkg-at-work
  may_reboot
  rm /var/lib/dpkg-at-work
  case $* in *containerd) ln -s ../lib/containerd /usr/local/bin/ ;; esac
fi`,
  "bin/dpkg": `case $* in *"--configure -a"*) rm -f /var/lib/dpkg-at-work ;; esac`,
  "lib/containerd": `printf %s "$CONTAINERD_CONFIG"`,
  "bin/kubeadm": `[ "$1" != join ] || flaky join`,
  "bin/apt-mark": "",
  "bin/modprobe": "",
  "bin/sleep": "",
  "bin/swapoff": "",
  "bin/sysctl": "",
};

/** Each stand-in by its path. */
export const STAND_INS: Readonly<Record<string, string>> = Object.fromEntries(
  Object.entries(PROGRAMS).map(([name, body]) => [`/usr/local/${name}`, `${PRELUDE}${body}\n`]),
);

/** The variables that the stand-ins read from `/etc/conditions`. */
export function variablesOf({
  failures = 0,
  resolved = true,
  metadataBlackHole = false,
  expiredKeys = [],
  containerdConfig = "  SystemdCgroup = false\n",
  rebootDuring = "",
}: Conditions): Record<string, string> {
  return {
    FAILURES: `${failures}`,
    RESOLVED: `${resolved}`,
    METADATA_BLACK_HOLE: `${metadataBlackHole}`,
    EXPIRED_KEYS: expiredKeys.join(" "),
    CONTAINERD_CONFIG: containerdConfig,
    REBOOT_DURING: rebootDuring,
  };
}
