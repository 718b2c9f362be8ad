import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { HetznerCloud, SimulatedServer } from "../../../src/testing";
import { acceptFrom, startDaemon } from "../../support/daemon";
import { eventually } from "../../support/eventually";
import { serialShell, type Shell } from "../../support/serialShell";
import { tool, type ToolName } from "../../support/tools";
import { type Files, packStandIns } from "./standIns";

/** One server's virtual machine, from power-on to power-off. */
export interface Guest extends Shell {
  readonly server: SimulatedServer;
  /** Unset while it runs. */
  end?: "powered itself off" | "power cut";
  /** The end of what its console has shown. */
  console(): string;
  pressPowerButton(): void;
  cutPower(): Promise<void>;
}

/** Puts a sealed virtual machine behind each of a simulated project's servers. */
export class Guests {
  /** Added to the stand-ins' files of the guests that start from now on. */
  files: Files = {};

  private readonly folder = fs.mkdtempSync(path.join(os.tmpdir(), "guests-"));
  private readonly boots: { id: number; guest: Promise<Guest> }[] = [];

  /** A guest reaches nothing but `apiPort` on loopback. */
  constructor(
    private readonly hetzner: HetznerCloud,
    private readonly apiPort: number,
  ) {
    hetzner.onPowerOn((server) => this.boots.push({ id: server.id, guest: this.start(server) }));
    hetzner.onPowerOff((server) => void this.of(server).then((guest) => guest.cutPower()));
    hetzner.onWipe((server) => fs.rmSync(this.folderOf(server), { recursive: true }));
    // The simulator only sends the signal. The server is off when its guest is.
    hetzner.faults.ignoreShutdown = (server) => {
      void this.of(server).then((guest) => guest.pressPowerButton());
      return true;
    };
  }

  /** The latest guest of a server, once it has one. */
  of({ id }: { id: number }): Promise<Guest> {
    return eventually(() => this.boots.findLast((boot) => boot.id === id)!.guest);
  }

  /** In the order in which they started. */
  all(): Promise<Guest[]> {
    return Promise.all(this.boots.map(({ guest }) => guest));
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.boots.map(async ({ guest }) => (await guest).cutPower()));
    fs.rmSync(this.folder, { recursive: true });
  }

  private folderOf({ id }: SimulatedServer): string {
    return path.join(this.folder, `${id}`);
  }

  private async start(server: SimulatedServer): Promise<Guest> {
    const launcher = await tool(server.image.name as ToolName);
    const folder = this.folderOf(server);
    const busybox = path.join(launcher, "..", "..", "busybox");
    if (!fs.existsSync(folder)) packStandIns(folder, server, busybox, this.files);

    const { daemon, connections } = await acceptFrom(
      () => startDaemon(launcher, [folder, `${server.id}`, `${this.apiPort}`]),
      ["shell", "monitor"].map((socket) => path.join(folder, socket)),
    );
    const [shell, monitor] = connections;
    const guest: Guest = {
      ...serialShell(shell, daemon.output),
      server,
      console: daemon.output,
      pressPowerButton: () => void monitor.resume().write("system_powerdown\n"),
      cutPower() {
        guest.end ??= "power cut";
        return daemon.stop();
      },
    };
    void daemon.ended.then(() => {
      if (guest.end) return;
      guest.end = "powered itself off";
      this.hetzner.setPower(server.id, "off");
    });
    return guest;
  }
}
