// Judges promise 10 from the pods of an app that runs only on the group's nodes.

import type { SimulatedServer } from "../../src/testing";
import type { World } from "../support/virtualStack";

export const APP = "api";
export const POOL = { pool: "workers" };

/** A node from its cordon on. */
interface Drain {
  /** The fewest Ready pods that the app had between the cordon and the first eviction. */
  before: number;
  hasEvicted: boolean;
  /** Whether the app, or the health check, has been whole at some moment since the last eviction. */
  podsAreBack: boolean;
  checkHasHeld: boolean;
}

export class WorkloadChecker {
  /** The most pods of the app that a node had when it was cordoned. */
  mostOnOneNode = 0;
  /** Whether the group's health check holds, if it has one. */
  private isHealthy = true;
  private readonly drains = new Map<string, Drain>();
  /** The drains of servers that had to go before their pods were back. */
  private readonly gates = new Map<string, Drain>();

  constructor(
    private readonly world: World,
    private readonly fail: (evidence: string) => void,
    private readonly app = APP,
  ) {
    world.kubernetes.onChange(({ kind, object, previous }: any) => {
      const { name } = object.metadata;
      if (kind === "Node" && !object.spec?.unschedulable) this.drains.delete(name);
      if (kind === "Node" && object.spec?.unschedulable && !this.drains.has(name)) {
        const pods = world.kubernetes.pods(name).filter((pod) => pod.metadata.labels?.app === app);
        this.mostOnOneNode = Math.max(this.mostOnOneNode, pods.length);
        const before = this.ready();
        this.drains.set(name, { before, hasEvicted: false, podsAreBack: true, checkHasHeld: true });
      }
      if (kind === "Pod" && previous) this.look();
    });
  }

  setHealthy(isHealthy: boolean) {
    this.isHealthy = isHealthy;
    this.look();
  }

  /** Pods that another template had no room for hold up no roll that mends that. */
  templateChanges() {
    this.gates.clear();
  }

  /** Called as a Ready pod of the app is about to be evicted, for a server that is being replaced. */
  judgeEviction(node: string) {
    const drain = this.drains.get(node);
    if (!drain) return this.fail(`${node} lost a pod before it was cordoned`);
    Object.assign(drain, { hasEvicted: true, podsAreBack: false, checkHasHeld: false });
  }

  /** Called as a live node is about to be cordoned, to be replaced. */
  judgeCordon(node: string) {
    for (const [gone, { podsAreBack }] of this.gates) {
      if (!podsAreBack) this.fail(`${node} is drained, and the pods of ${gone} are not back`);
    }
  }

  /** Called as the server of a live node is about to be shut down, to be replaced. */
  judgeShutdown({ name }: SimulatedServer, hasToGoFirst: boolean) {
    const drain = this.drains.get(name);
    if (!drain?.hasEvicted) return;
    if (hasToGoFirst) return void this.gates.set(name, drain);
    if (!drain.podsAreBack)
      this.fail(`${name} goes, and ${this.ready()} of ${drain.before} pods are Ready`);
    if (!drain.checkHasHeld) this.fail(`${name} goes, and the health check does not hold`);
  }

  private look() {
    const ready = this.ready();
    for (const drain of [...this.drains.values(), ...this.gates.values()]) {
      if (!drain.hasEvicted) drain.before = Math.min(drain.before, ready);
      drain.podsAreBack ||= ready >= drain.before;
      drain.checkHasHeld ||= this.isHealthy;
    }
  }

  private ready() {
    return this.world.kubernetes.availableReplicas(this.app);
  }
}
