// A sealed virtual machine that boots like a Hetzner server: Debian, with systemd and cloud-init.

import fs from "node:fs";
import path from "node:path";
import { unpackDeb } from "./apt";
import { ensureInstalled, type Package, revisionOf } from "./cache";
import { run } from "./commands";
import { linkQemu } from "./qemu";

const SOURCES = path.join(__dirname, "debian-vm");
const sources = fs.readdirSync(SOURCES).map((file) => path.join(SOURCES, file));

/** `kubernetes` has the kubelet and kubeadm, of `version`, that the guest's repository serves. */
export function debianVm(suite: string, kubernetes: Package, version: string): Package {
  return {
    id: `debian-vm-${suite}-${version}-${revisionOf(...sources)}`,
    async install(folder) {
      if (process.getuid?.() !== 0) throw new Error("it needs root, to set up Debian in a chroot");
      const builder = path.join(folder, "builder");
      for (const name of ["mmdebstrap", "debian-archive-keyring"]) await unpackDeb(name, builder);
      await linkQemu(folder);
      const binaries = path.join(await ensureInstalled(kubernetes), "bin");
      await run(path.join(SOURCES, "build.sh"), [suite, binaries, version], { cwd: folder });
      fs.rmSync(builder, { recursive: true });
      fs.cpSync(path.join(SOURCES, "boot.sh"), path.join(folder, "bin", "boot"));
    },
  };
}
