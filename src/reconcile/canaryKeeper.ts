import type { Server } from "../model/hetzner";
import { isMemberOf } from "../model/pools";
import { failedCanaryLabels, placeholderNode } from "../plan/failedCanary";
import type { Member } from "../plan/members";
import { canaryIn, type RolloutPlan } from "../plan/rollout";
import type { ReconcileContext } from "./context";
import { LoadBalancerGuard } from "./loadBalancerGuard";

/** Keeps the canary that a rollback would delete, as `keepFailedCanary` asks. */
export class CanaryKeeper {
  /** The canary, once it has failed. */
  kept?: Server;
  /** The step that keeps it is taken once. */
  hasBegun = false;
  /** As of the last plan. */
  private canary?: Server;

  constructor(private readonly context: ReconcileContext) {}

  follow(plan: RolloutPlan): void {
    this.canary = canaryIn(plan)?.server;
  }

  /** For the failure that begins a rollback. One of pods or of a health check names no server. */
  choose(failed = this.canary): Server | undefined {
    // No step is taken for a protected server.
    if (!failed?.protection?.delete) this.kept = failed;
    return this.kept;
  }

  /** Later runs go by the server's label alone. It also has the editor taint the Node. */
  async keep({ server, node }: Member): Promise<void> {
    const { group, inventory, report } = this.context;
    this.hasBegun = true;
    await new LoadBalancerGuard(this.context).label(server);
    await inventory.relabel(server.id, (latest) =>
      isMemberOf(group.id, latest) ? failedCanaryLabels(latest) : undefined,
    );
    if (node || !inventory.has(server.id)) return;
    const isCreated = await inventory.nodes.create(placeholderNode(server));
    if (!isCreated) report.warn({ kind: "may not create nodes", server: server.name });
  }
}
