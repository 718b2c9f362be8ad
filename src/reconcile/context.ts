import { Servers } from "../clients/hetzner/servers";
import { sleep, type Clock } from "../clients/clock";
import { sharedAbortController } from "../clients/concurrency";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { Lease } from "../clients/kubernetes/lease";
import { NodeStore } from "../clients/kubernetes/nodes";
import type { Group } from "../model/groupRecord";
import { Inventory } from "./inventory";
import type { Session } from "./session";

const CLUSTER_LEASE = "hcloud-nodegroup";

/** A spell of work on one group: it holds the group's lease, and watches the cluster's Nodes. */
export class Shift {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly hetzner: Servers;
  readonly kubernetes: KubernetesClient;
  readonly inventory: Inventory;
  /** Whether it may disrupt nodes. */
  hasTurn: boolean;
  private readonly controller = sharedAbortController();
  private readonly leases: Lease[] = [];
  private readonly background = new Set<Promise<unknown>>();
  private readonly holder: string;
  private woken = false;
  private onWake?: () => void;

  private constructor(
    readonly session: Session,
    readonly group: Group,
  ) {
    this.clock = session.kubernetes.clock;
    this.signal = this.controller.signal;
    this.hetzner = new Servers(session.hetzner.api, this.signal);
    this.kubernetes = session.kubernetes.with({ signal: this.signal });
    const nodes = new NodeStore(this.kubernetes);
    this.inventory = new Inventory(group.id, this.hetzner, nodes, this.clock);
    this.holder = `${group.id}/${session.randomText(8)}`;
    this.hasTurn = group.settings.rollingUpdate.parallel;
  }

  /** Runs `work`, and leaves nothing running and no lease held, however it ends. */
  static async run<T>(
    session: Session,
    group: Group,
    work: (shift: Shift) => Promise<T>,
  ): Promise<T> {
    const shift = new Shift(session, group);
    try {
      await shift.hold(`${CLUSTER_LEASE}-${group.id}`);
      await shift.inventory.nodes.load();
      shift.spawn(shift.inventory.nodes.watch(() => shift.wake()));
      await shift.inventory.list();
      // This also finds out a token of another project, before anything is changed.
      await shift.inventory.findOrphans();
      return await work(shift);
    } finally {
      shift.controller.abort(new Error("the shift is over"));
      await Promise.all(shift.background);
      for (const lease of shift.leases.reverse()) await lease.release();
    }
  }

  /** Whether what is known is fresh enough, and ours alone, to act on. */
  get mayAct(): boolean {
    return this.inventory.nodes.current && this.leases.every((lease) => lease.valid);
  }

  /** Groups disrupt nodes in turn. The wait for that outdates any plan. */
  async takeTurn(): Promise<void> {
    if (this.hasTurn) return;
    const waited = await this.hold(CLUSTER_LEASE);
    this.hasTurn = true;
    if (waited) await this.inventory.list();
  }

  /** Runs something beside the caller. If it fails, so does all else in the shift. */
  spawn(task: Promise<unknown>): void {
    const watched = task
      .catch((error: unknown) => this.controller.abort(error))
      .then(() => {
        this.background.delete(watched);
        this.wake();
      });
    this.background.add(watched);
  }

  wake(): void {
    this.woken = true;
    this.onWake?.();
  }

  sleep(ms: number): Promise<void> {
    return sleep(this.clock, ms, this.signal);
  }

  /** Waits until something has happened, but no less than `minMs`, so that events come in batches. */
  async nextEvent(minMs: number, maxMs: number): Promise<void> {
    await this.sleep(minMs);
    if (!this.woken) {
      let cancel: (() => void) | undefined;
      await new Promise<void>((resolve) => {
        this.onWake = resolve;
        cancel = this.clock.after(Math.max(0, maxMs - minMs), resolve);
      });
      cancel?.();
    }
    this.woken = false;
    this.signal.throwIfAborted();
  }

  private async hold(name: string): Promise<boolean> {
    const lease = new Lease(this.kubernetes, name, this.holder);
    let waited = false;
    await lease.acquire((holder) => {
      waited = true;
      this.session.report.progress(`waiting for its turn: ${holder} holds the lease ${name}`);
    });
    this.leases.push(lease);
    this.spawn(lease.keep());
    return waited;
  }
}
