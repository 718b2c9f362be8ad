import { MINUTE, SECOND } from "../clients/clock";
import { hasLocalVolumes, type Member } from "../plan/members";
import { isReady, nodeFinder } from "../plan/nodes";
import { mayYetStop, toRestart } from "../plan/restarts";
import type { RolloutPlan } from "../plan/rollout";
import type { RunState } from "../plan/runState";
import type { ReconcileContext } from "./context";
import { PowerWatch } from "./power";

const BOOT_PAUSE = 5 * SECOND;
/** A Node goes on saying Ready for up to 50 seconds after its kubelet has stopped. */
const STALE_READY_LASTS = MINUTE;

/** Brings back the servers that an earlier run has told to shut down, each at most once. */
export class Restarter {
  private readonly power: PowerWatch;
  /** These two have the ids of servers. */
  private readonly awaited = new Set<number>();
  private readonly restarted = new Set<number>();

  constructor(
    private readonly context: ReconcileContext,
    /** Called once these have had their time to boot. */
    private readonly onRestarted: (members: readonly Member[]) => void,
  ) {
    this.power = new PowerWatch(context);
  }

  /** It returns whether it has waited for any, or started any, which outdates the plan. */
  async apply(members: readonly Member[], plan: RolloutPlan, run: RunState): Promise<boolean> {
    const stopping = takeNew(mayYetStop(members, plan, run), this.awaited);
    await Promise.all(stopping.map((member) => this.awaitShutdown(member)));
    if (stopping.length > 0) return true;

    const stopped = takeNew(toRestart(members, plan, run), this.restarted);
    await Promise.all(stopped.map((member) => this.boot(member)));
    this.onRestarted(stopped);
    return stopped.length > 0;
  }

  private async awaitShutdown({ server: { id } }: Member): Promise<void> {
    const { inventory } = this.context;
    const off = await this.power.untilOff(id);
    if (off) inventory.note(id, off);
    else await inventory.reload(id);
  }

  /** Waits for its Node too, which the next plan would otherwise take for one that is down. */
  private async boot(member: Member): Promise<void> {
    const { server } = member;
    const { hetzner, inventory, clock, tasks, group, report } = this.context;
    const showsReady = (): boolean => {
      const node = nodeFinder(inventory.nodes.all())(server);
      return node !== undefined && isReady(node);
    };
    // Its Node keeps the mark of the shutdown, which is over.
    this.awaited.add(server.id);
    if (hasLocalVolumes(member)) {
      report.warn({ kind: "restarting for local volumes", server: server.name });
    }
    await hetzner.power(server.id, "poweron");

    const deadline = clock.now() + group.settings.rollingUpdate.joinTimeoutMs;
    if (showsReady()) await tasks.sleep(STALE_READY_LASTS);
    while (clock.now() < deadline) {
      await tasks.sleep(BOOT_PAUSE);
      if (!showsReady()) continue;
      const latest = await inventory.reload(server.id);
      if (!latest || latest.status === "running") return;
    }
    await inventory.reload(server.id);
  }
}

/** Returns the members that are not in `seen`, and adds them to it. */
function takeNew(members: readonly Member[], seen: Set<number>): Member[] {
  const unseen = [...new Set(members)].filter(({ server }) => !seen.has(server.id));
  for (const { server } of unseen) seen.add(server.id);
  return unseen;
}
