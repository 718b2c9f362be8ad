// The virtual machine in which tests run rendered user data: QEMU, a kernel and an initramfs.

import fs from "node:fs";
import path from "node:path";
import { withApt } from "./apt";
import { type Package, revisionOf } from "./cache";
import { run } from "./commands";
import { linkQemu } from "./qemu";

const LAUNCHER = path.join(__dirname, "sealed-vm.sh");
const INIT = path.join(__dirname, "sealed-vm-init.sh");

/** The shell and text tools of a real server. BusyBox serves `init`, and is on no script's PATH. */
const GUEST_PACKAGES = ["dash", "coreutils", "grep", "sed", "busybox-static"];

export const sealedVm: Package = {
  id: `sealed-vm-${revisionOf(__filename, LAUNCHER, INIT)}`,
  async install(folder) {
    const kernel = path.join(folder, "kernel");
    const guest = path.join(folder, "guest");
    await linkQemu(folder);
    await withApt(async (apt) => {
      await apt.unpackWithDependencies(["linux-image-cloud-amd64"], kernel);
      await apt.unpackWithDependencies(GUEST_PACKAGES, guest);
    });
    // The kernel goes without its modules: all that the guest needs is built in.
    await run("sh", ["-c", "mv boot/vmlinuz-* ../vmlinuz"], { cwd: kernel });
    await buildInitramfs(guest, path.join(folder, "initramfs"));
    for (const scratch of [kernel, guest]) fs.rmSync(scratch, { recursive: true });
    fs.cpSync(LAUNCHER, path.join(folder, "bin", "sealed-vm"));
  },
};

async function buildInitramfs(root: string, output: string): Promise<void> {
  for (const name of ["bin", "sbin", "lib", "lib64"]) mergeIntoUsr(root, name);
  fs.rmSync(path.join(root, "usr", "share"), { recursive: true });
  fs.renameSync(path.join(root, "usr", "bin", "busybox"), path.join(root, "busybox"));
  fs.cpSync(INIT, path.join(root, "init"));
  const archive = 'find . | ./busybox cpio -o -H newc -R 0:0 >"$0"';
  await run("sh", ["-c", archive, output], { cwd: root });
}

/** Makes `/name` a link to `/usr/name`, as Debian's installer does. */
function mergeIntoUsr(root: string, name: string): void {
  const from = path.join(root, name);
  if (fs.existsSync(from)) {
    fs.cpSync(from, path.join(root, "usr", name), { recursive: true, verbatimSymlinks: true });
    fs.rmSync(from, { recursive: true });
  }
  fs.symlinkSync(path.join("usr", name), from);
}
