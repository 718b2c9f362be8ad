// Servers inside the sealed virtual machine. Each is a root of its own, with the real shell and
// text tools. Two scripts stand in for systemd and for cloud-init.

import { cloudConfigOf } from "./bootstrap";
import type { SealedVm } from "./sealedVm";
import type { Outcome } from "./serialShell";
import {
  CALL_LOG,
  type Conditions,
  ENABLED_UNITS,
  GOING_DOWN,
  QUEUED_UNITS,
  STAND_INS,
  variablesOf,
} from "./standIns";

export interface GuestServer {
  /** The status is 1 if a module of cloud-init or a unit failed. */
  boot(): Promise<Outcome>;
  read(file: string): Promise<string>;
  /** The calls of the stand-ins, over all boots. */
  calls(): Promise<string[]>;
}

type Command = string | string[];

interface CloudConfig {
  readonly bootcmd?: Command[];
  readonly write_files?: { path: string; content?: string; permissions?: string }[];
  readonly runcmd?: Command[];
}

const IMAGE = "/image";
const FOLDERS = `dev proc run tmp usr/bin usr/lib usr/lib64 var/log var/lib/cloud/instance/sem
  etc/apt/sources.list.d etc/default etc/modules-load.d etc/sysctl.d`.split(/\s+/);
const FSTAB = "/dev/a / ext4 defaults 0 1\n/swapfile none swap sw 0 0\n";
const CLOUD = "/var/lib/cloud";

/** Of a unit it reads the condition and the commands. It takes each to be ordered after cloud-init. */
const SYSTEMD = `status=0
[ -e /etc/cloud/cloud-init.disabled ] || sh /cloud-init || status=1
setting() { sed -n "s/^$1=//p" "/etc/systemd/system/$unit"; }
mkdir -p ${QUEUED_UNITS}
for unit in $({ ls ${ENABLED_UNITS}; ls ${QUEUED_UNITS}; } | sort -u); do
  condition=$(setting ConditionPathExists)
  if [ ! -e ${GOING_DOWN} ] && [ -e "\${condition:-/}" ]; then
    sh -ec "$(setting ExecStartPre; setting ExecStart)" || status=1
  fi
done
exit $status
`;

/** Prepares the image that every server starts from. */
export async function createImage(vm: SealedVm): Promise<void> {
  await vm.output(`mkdir ${IMAGE}; cd ${IMAGE}
mkdir -p ${FOLDERS.join(" ")} .${ENABLED_UNITS}
ln -s usr/bin usr/lib usr/lib64 .
touch .${CALL_LOG}
${write("etc/fstab", FSTAB)}
${write("systemd", SYSTEMD)}
${Object.entries(STAND_INS)
  .map(([file, content]) => write(IMAGE + file, content, "0755"))
  .join("\n")}`);
}

export async function createServer(
  vm: SealedVm,
  userData: string,
  conditions: Conditions = {},
): Promise<GuestServer> {
  const variables = Object.entries(variablesOf(conditions));
  const root = await vm.output(`cd "$(mktemp -d)"
cp -a ${IMAGE}/. .
${write("etc/conditions", variables.map(([name, value]) => `${name}=${quote(value)}\n`).join(""))}
${write("cloud-init", cloudInit(cloudConfigOf(userData)))}
printf %s "$PWD"`);

  // In namespaces of its own, so that a boot's processes and mounts end with it.
  const boot = `for folder in /dev /usr/bin /usr/lib /usr/lib64; do
  /busybox mount -o bind,ro $folder ${root}$folder
done
/busybox mount -t tmpfs run ${root}/run
/busybox mount -t proc proc ${root}/proc
exec env -i PATH=/usr/local/bin:/usr/bin /usr/sbin/chroot ${root} sh /systemd`;

  const read = (file: string) => vm.output(`cat ${quote(root + file)}`);
  return {
    boot: () => vm.run(`/busybox unshare -m -p -f /bin/sh -euc ${quote(boot)}`),
    read,
    calls: async () => (await read(CALL_LOG)).split("\n").slice(0, -1),
  };
}

/** As cloud-init does, it marks a module as done before it runs it, and carries on past a failure. */
function cloudInit({ bootcmd = [], write_files = [], runcmd = [] }: CloudConfig): string {
  const files = write_files.map((file) => write(file.path, file.content ?? "", file.permissions));
  return `status=0
first() { [ ! -e ${CLOUD}/instance/sem/$1 ] && : >${CLOUD}/instance/sem/$1; }
run_parts() { for part in "$1"/*; do [ ! -x "$part" ] || "$part" || status=1; done; }

${write("/run/bootcmd", shellify(bootcmd))}
sh /run/bootcmd || status=1
if first config_write_files; then
  ${files.join("\n")}
fi
if first config_runcmd; then
  ${write(`${CLOUD}/instance/scripts/runcmd`, shellify(runcmd), "0700")}
fi
if first config_scripts_per_once; then run_parts ${CLOUD}/scripts/per-once; fi
run_parts ${CLOUD}/scripts/per-boot
if first config_scripts_per_instance; then run_parts ${CLOUD}/scripts/per-instance; fi
if first config_scripts_user; then run_parts ${CLOUD}/instance/scripts; fi
exit $status
`;
}

/** One script from all the commands. A string is shell, and a list is a program with its arguments. */
function shellify(commands: Command[]): string {
  const lines = commands.map((words) =>
    Array.isArray(words) ? words.map(quote).join(" ") : words,
  );
  return `#!/bin/sh\n${lines.join("\n")}\n`;
}

function write(file: string, content: string, mode = "0644"): string {
  return `printf %s ${quote(content)} | install -D -m ${mode} /proc/self/fd/0 ${quote(file)}`;
}

function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
