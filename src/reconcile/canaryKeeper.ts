import type { Server } from "../model/hetzner";
import { TaintKey } from "../model/keys";
import { isMemberOf } from "../model/pools";
import { failedCanaryLabels, placeholderNode } from "../plan/failedCanary";
import { isFailedCanary, type Member } from "../plan/members";
import { hasTaint, nodeFinder } from "../plan/nodes";
import { canaryIn, type RolloutPlan } from "../plan/rollout";
import type { ReconcileContext } from "./context";
import type { KeptCanary } from "./failures";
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
    return (this.kept = failed);
  }

  /** The canary as it is now. One that does not drain, or that could not be deleted, is never marked. */
  outcome(): KeptCanary | undefined {
    const { inventory } = this.context;
    const server = this.kept && inventory.get(this.kept.id);
    if (!server) return undefined;
    const { name } = server;
    if (!isFailedCanary({ server })) return { name, state: "unmarked" };
    const node = nodeFinder(inventory.nodes.all())(server);
    return { name, state: node && hasTaint(node, TaintKey.failedCanary) ? "tainted" : "labelled" };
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
