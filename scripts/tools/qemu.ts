import fs from "node:fs";
import path from "node:path";
import { withApt } from "./apt";
import { ensureInstalled, type Package, revisionOf } from "./cache";

const LAUNCHER = path.join(__dirname, "qemu.sh");

const qemu: Package = {
  id: `qemu-${revisionOf(LAUNCHER)}`,
  async install(folder) {
    const root = path.join(folder, "root");
    await withApt((apt) => apt.unpackWithDependencies(["qemu-system-x86"], root));
    fs.cpSync(LAUNCHER, path.join(folder, "bin", "qemu"));
  },
};

/** Gives a virtual machine's folder the executable `qemu/bin/qemu`. */
export async function linkQemu(folder: string): Promise<void> {
  fs.symlinkSync(await ensureInstalled(qemu), path.join(folder, "qemu"));
}
