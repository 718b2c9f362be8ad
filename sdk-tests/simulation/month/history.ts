// What the checkers remember of each server and Node, from the simulator's own notices.

import type { SimulatedServer } from "../../../src/testing";
import type { Node } from "../../../src/testing/kubernetes";
import { readyStatus } from "../../../src/testing/kubernetes/objects";
import type { Stage } from "./stage";

export class History {
  /** Servers that the product has told to stop, and not to start again. */
  readonly stopped = new Set<number>();
  private readonly changes = new Map<string, { at: number; status?: string }>();
  private readonly everSilent = new Set<string>();

  constructor(private readonly stage: Stage) {
    const { trace, world } = stage;
    world.kubernetes.onChange(({ kind, type, object }) => {
      if (kind !== "Node") return;
      const { name } = object.metadata;
      const status = type === "DELETED" ? "gone" : readyStatus(object as Node);
      if (status === this.changes.get(name)?.status) return;
      trace.note(`Node ${name} is ${status === "True" ? "Ready" : status}`);
      this.changes.set(name, { at: stage.now, status });
      if (status === "Unknown") this.everSilent.add(name);
    });
    world.hetzner.onWipe(({ name }) => this.everSilent.delete(name));
    world.hetzner.onPowerOn(({ id }) => this.stopped.delete(id));
  }

  /** When its Node last turned Ready or silent. */
  changedAt({ name }: SimulatedServer) {
    return this.changes.get(name)?.at ?? -Infinity;
  }

  /** Its Node is Ready, and nobody has told it to stop. */
  serves(server: SimulatedServer) {
    return !this.stopped.has(server.id) && this.stage.world.kubernetes.isReady(server.name);
  }

  /** It runs its pods, and has done so for long enough that the product must know. */
  isLive(server: SimulatedServer) {
    const { world, network, now } = this.stage;
    const isUp = this.serves(server) && world.machines.get(server.id)?.state === "joined";
    return isUp && (!this.hasBeenSilent(server) || now - this.changedAt(server) > network.lag);
  }

  isSilent({ name }: SimulatedServer, forMs = 0) {
    const change = this.changes.get(name);
    return change?.status === "Unknown" && this.stage.now - change.at >= forMs;
  }

  hasBeenSilent({ name }: SimulatedServer) {
    return this.everSilent.has(name);
  }
}
