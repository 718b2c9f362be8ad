import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { acceptFrom, startDaemon } from "./daemon";
import { serialShell, type Shell } from "./serialShell";
import { tool } from "./tools";

/** A virtual machine with no network and nothing of the host's, in which a script may run. */
export interface SealedVm extends Shell {
  stop(): Promise<void>;
}

export async function startSealedVm(): Promise<SealedVm> {
  const launcher = await tool("sealed-vm");
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "sealed-vm-"));
  const socket = path.join(folder, "serial");
  try {
    const start = () => startDaemon(launcher, [socket]);
    const { daemon, connections } = await acceptFrom(start, [socket]);
    return { ...serialShell(connections[0], daemon.output), stop: daemon.stop };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}
