import { SECOND } from "../clients/clock";
import type { Member } from "../plan/members";
import { isReady, nodeFinder } from "../plan/nodes";
import type { ReconcileContext } from "./context";

const BOOT_PAUSE = 5 * SECOND;

/** Starts servers again that an earlier run has shut down, each at most once. */
export class Restarter {
  private readonly restarted = new Set<number>();

  constructor(private readonly context: ReconcileContext) {}

  /** It returns whether it has started any, which outdates the plan. */
  async restart(members: readonly Member[], announce?: (member: Member) => void): Promise<boolean> {
    const due = members.filter(({ server }) => !this.restarted.has(server.id));
    for (const member of due) {
      this.restarted.add(member.server.id);
      announce?.(member);
    }
    await Promise.all(due.map((member) => this.boot(member)));
    return due.length > 0;
  }

  /** Waits for its Node too, which the next plan would otherwise take for one that is down. */
  private async boot({ server }: Member): Promise<void> {
    const { hetzner, inventory, clock, tasks, group } = this.context;
    await hetzner.power(server.id, "poweron");

    const deadline = clock.now() + group.settings.rollingUpdate.joinTimeoutMs;
    while (clock.now() < deadline) {
      await tasks.sleep(BOOT_PAUSE);
      const node = nodeFinder(inventory.nodes.all())(server);
      if (!node || !isReady(node)) continue;
      const latest = await inventory.reload(server.id);
      if (!latest || latest.status === "running") return;
    }
    await inventory.reload(server.id);
  }
}
