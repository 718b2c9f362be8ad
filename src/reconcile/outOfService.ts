// Frees the pods and volumes of a Node whose server is off or gone.

import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import type { Node } from "../model/kubernetes";
import { retiringMarks } from "../plan/nodes";
import {
  DETACH_TIMEOUT,
  holdsVolumes,
  isOutOfService,
  outOfServicePatch,
} from "../plan/outOfService";
import type { ReconcileContext } from "./context";

/** Only for a Node whose server Hetzner has just shown to be off, or gone. */
export async function takeOutOfService(
  { inventory, events }: ReconcileContext,
  { metadata: { name } }: Node,
): Promise<void> {
  const node = inventory.nodes.get(name);
  if (!node || isOutOfService(node)) return;
  await inventory.nodes.edit(name, outOfServicePatch);
  events.publish({ reason: "OutOfService", node: name });
}

/** Deletes the Nodes whose server is gone, each once its volumes have been detached. */
export class OrphanCollector {
  /** Since when each Node has been kept for its volumes. */
  private kept = new Map<string, number>();

  constructor(private readonly context: ReconcileContext) {}

  get isWaiting(): boolean {
    return this.kept.size > 0;
  }

  /** It waits for no volume, so it has to be called again for as long as `isWaiting`. */
  async collect(): Promise<void> {
    const { inventory, clock } = this.context;
    const kept = new Map<string, number>();
    await forEachLimited(await inventory.findOrphans(), 10, (node) => {
      const since = this.kept.get(node.metadata.name) ?? clock.now();
      // A run that has shut the server down has seen to its volumes.
      const isFreed = !holdsVolumes(node) || retiringMarks(node).includes("stopping");
      if (isFreed || clock.now() - since >= DETACH_TIMEOUT) return inventory.nodes.delete(node);
      kept.set(node.metadata.name, since);
      return takeOutOfService(this.context, node);
    });
    this.kept = kept;
  }

  async collectAll(): Promise<void> {
    for (await this.collect(); this.isWaiting; await this.collect()) {
      await this.context.tasks.sleep(SECOND);
    }
  }
}
