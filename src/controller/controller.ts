import { MINUTE, SECOND, type Clock } from "../clients/clock";
import { PAGE_SIZE } from "../clients/hetzner/api";
import { Servers } from "../clients/hetzner/servers";
import { NodeStore } from "../clients/kubernetes/nodes";
import { CodedError } from "../model/errors";
import type { PriceList } from "../model/hetzner";
import { Label } from "../model/keys";
import { isMemberOf, poolSelector, possiblePoolIds } from "../model/pools";
import type { Unserved } from "../plan/served";
import type { Clients } from "../reconcile/context";
import type { PassOutcome } from "../reconcile/recorded";
import type { TaskGroup } from "../reconcile/taskGroup";
import { GroupStore, type Scope } from "./groupStore";
import type { GroupSnapshot, Observer } from "./observer";
import type { PassOptions } from "./pass";
import { apiBehind, Readability } from "./readability";
import { delayAfter } from "./retries";
import { GroupWorker, type Shared } from "./worker";

export interface Timing {
  /** How often the servers are listed at Hetzner. Above 150 of them, up to three times as seldom. */
  readonly resyncMs: number;
  /** How long each watch lasts, and so for how long one that hangs can go unnoticed. */
  readonly watchSeconds: number;
}

export interface Settings extends Scope, PassOptions {
  readonly observe: Observer;
  readonly timing: Timing;
}

/** What a single pass has come to for one group. */
export type Verdict = PassOutcome | { readonly kind: "idle"; readonly snapshot: GroupSnapshot };

/** A list of so many takes three requests. */
const SERVERS_PER_RESYNC = 3 * PAGE_SIZE;
const MAX_RESYNC_FACTOR = 3;
/** Encoded, half of the 8 KiB that servers allow a URL. Beyond it, the list has all groups' servers. */
const MAX_SELECTOR_LENGTH = 4096;
const PRICES_LAST = 24 * 60 * MINUTE;
const PRICES_RETRY_AFTER = 60 * MINUTE;

/** Keeps what all groups need up to date, and starts a pass for each that has something to do. */
export class Controller {
  private readonly clock: Clock;
  private readonly nodes: NodeStore;
  private readonly groups: GroupStore;
  private readonly shared: Shared;
  private readonly workers = new Map<string, GroupWorker>();
  /** By group id, the work that is under way. It may outlast its worker by a moment. */
  private readonly busy = new Map<string, Promise<void>>();
  private unserved: ReadonlyMap<string, Unserved> = new Map();
  private readonly readability: Readability;
  /** The caches that have yet to be filled, or whose watch has failed. */
  private readonly unloaded = new Set<"nodes" | "groups">();
  private listDueAt = -Infinity;
  private hasTriedHetzner = false;
  private prices?: PriceList;
  private pricesDueAt = -Infinity;

  /** Its clients' requests must end with `tasks`. */
  constructor(
    private readonly clients: Clients,
    private readonly tasks: TaskGroup,
    private readonly settings: Settings,
  ) {
    this.clock = clients.kubernetes.clock;
    this.nodes = new NodeStore(clients.kubernetes);
    this.groups = new GroupStore(clients.kubernetes, settings);
    this.shared = { ...settings, clients, nodes: this.nodes };
    this.readability = new Readability(settings.observe, () => {
      for (const worker of this.workers.values()) worker.retryAtOnce();
    });
    tasks.signal.addEventListener("abort", () => {
      for (const worker of this.workers.values()) worker.stop(tasks.signal.reason);
    });
  }

  /** By group id. It rejects, with nothing done, if Hetzner or the cluster cannot be read. */
  async passOnce(): Promise<Map<string, Verdict>> {
    await this.groups.load();
    await this.nodes.load();
    this.syncWorkers();
    await this.listIfDue();

    const verdicts = new Map<string, Verdict>();
    for (const [id, why] of this.unserved) verdicts.set(id, { kind: "skipped", ...why });
    // A run holds a lease as `<group id>/…`. These passes wait for each other, and for nobody else.
    const isOwn = (holder: string): boolean =>
      [...this.workers.keys()].some((id) => holder.startsWith(`${id}/`) && !verdicts.has(id));
    const passes = [...this.workers].map(async ([id, worker]) => {
      try {
        const { due, snapshot } = await worker.look(0);
        const verdict =
          due.length > 0 ? await worker.pass(due, isOwn) : ({ kind: "idle", snapshot } as const);
        if (verdict) verdicts.set(id, verdict);
      } catch (error) {
        if (this.tasks.signal.aborted) return;
        worker.failedToLook(error);
        verdicts.set(id, { kind: "failed", error, backOff: {} });
      }
    });
    await Promise.all(passes);
    this.tasks.signal.throwIfAborted();
    return verdicts;
  }

  /** It ends only when `tasks` does. */
  async watch(): Promise<never> {
    const { tasks, nodes, settings } = this;
    tasks.spawn(this.follow("nodes", () => undefined));
    tasks.spawn(this.follow("groups", () => this.syncWorkers()));

    for (let failures = 0; ;) {
      // Events come in batches, since a look costs more in a larger cluster.
      let [leastMs, mostMs] = [SECOND + 3 * nodes.all().length, settings.timing.resyncMs];
      try {
        if (this.knowsCluster) {
          mostMs = await this.lookAround();
          this.readability.succeeded("look");
          failures = 0;
        }
      } catch (error) {
        tasks.signal.throwIfAborted();
        this.readability.failed("look", error);
        this.listDueAt = -Infinity;
        leastMs = mostMs = delayAfter(++failures, settings.timing.resyncMs);
      }
      settings.observe({
        kind: "sleeping",
        atMostMs: Math.max(leastMs, mostMs),
        knowsCluster: this.knowsCluster,
      });
      await tasks.nextEvent(leastMs, mostMs);
    }
  }

  private get knowsCluster(): boolean {
    return this.nodes.current && this.unloaded.size === 0;
  }

  /** Returns how soon to look again, if nothing happens. */
  private async lookAround(): Promise<number> {
    await this.tryHetzner();
    await this.listIfDue();
    if (this.workers.size > 0 && this.clock.now() >= this.pricesDueAt) {
      this.tasks.spawn(this.readPrices());
    }
    let dueAt = this.workers.size > 0 ? this.listDueAt : Infinity;
    for (const [id, worker] of this.workers) {
      // It has come during this round, and has no list yet.
      if (this.listDueAt === -Infinity) break;
      try {
        const horizonMs = this.listDueAt - this.clock.now();
        const { due, waitMs } = await worker.look(horizonMs, this.prices);
        dueAt = Math.min(dueAt, this.clock.now() + waitMs);
        const mayBegin = this.knowsCluster && this.workers.get(id) === worker && !this.busy.has(id);
        if (due.length > 0 && mayBegin) this.spawn(id, worker.attend(due));
      } catch (error) {
        if (this.tasks.signal.aborted || apiBehind(error)) throw error;
        worker.failedToLook(error);
      }
    }
    return Math.min(dueAt - this.clock.now(), MAX_RESYNC_FACTOR * this.settings.timing.resyncMs);
  }

  /** An `up` moves a group to an installation once that is ready. A wrong proxy must show before. */
  private async tryHetzner(): Promise<void> {
    const { installation } = this.settings;
    if (installation === undefined || this.hasTriedHetzner) return;
    if (this.workers.size === 0) {
      const noServer = `${Label.group}=${installation}`;
      await new Servers(this.clients.hetzner.api, this.tasks.signal).list(noServer);
    }
    this.hasTriedHetzner = true;
  }

  private spawn(groupId: string, work: Promise<void>): void {
    const task = work.finally(() => {
      this.busy.delete(groupId);
      this.tellIfLeft(groupId);
    });
    this.busy.set(groupId, task);
    this.tasks.spawn(task);
  }

  /** One list serves all groups. One that comes meanwhile makes another due. */
  private async listIfDue(): Promise<void> {
    const { clock, clients, tasks, settings } = this;
    while (this.workers.size > 0 && clock.now() >= this.listDueAt) {
      const workers = [...this.workers];
      const own = poolSelector(workers.flatMap(([id]) => possiblePoolIds(id)));
      const selector = encodeURIComponent(own).length > MAX_SELECTOR_LENGTH ? Label.group : own;
      this.listDueAt = Infinity;
      const servers = await new Servers(clients.hetzner.api, tasks.signal).list(selector);
      for (const [id, worker] of workers) {
        worker.takeList(servers.filter((server) => isMemberOf(id, server)));
      }
      const factor = Math.min(Math.max(1, servers.length / SERVERS_PER_RESYNC), MAX_RESYNC_FACTOR);
      this.listDueAt = Math.min(this.listDueAt, clock.now() + factor * settings.timing.resyncMs);
    }
  }

  /** Prices are only for show, so nothing waits for them, and nothing fails without them. */
  private async readPrices(): Promise<void> {
    const { clock, clients } = this;
    this.pricesDueAt = clock.now() + PRICES_RETRY_AFTER;
    const prices = await clients.hetzner.catalogue.prices().catch(() => undefined);
    if (prices) [this.prices, this.pricesDueAt] = [prices, clock.now() + PRICES_LAST];
  }

  /** Gives each group that is served a worker, and stops that of any other. */
  private syncWorkers(): void {
    const { served, unserved } = this.groups.current();
    const before = this.unserved;
    const formerIds = [...this.workers.keys(), ...before.keys()];
    this.unserved = unserved;
    for (const [id, worker] of this.workers) {
      if (served.has(id)) continue;
      worker.stop(new CodedError("interrupted", "the group has left this controller."));
      this.workers.delete(id);
      this.clients.hetzner.groups.delete(id);
    }
    for (const [id, group] of served) {
      const worker = this.workers.get(id);
      if (worker) worker.update(group);
      else this.workers.set(id, new GroupWorker(group, this.shared));
      if (!worker) this.listDueAt = -Infinity;
    }
    for (const [groupId, why] of unserved) {
      if (before.get(groupId)?.why === why.why) continue;
      this.settings.observe({ kind: "not served", groupId, ...why });
    }
    for (const id of formerIds) this.tellIfLeft(id);
  }

  private tellIfLeft(groupId: string): void {
    const isKnown = [this.workers, this.unserved, this.busy].some((map) => map.has(groupId));
    if (!isKnown) this.settings.observe({ kind: "left", groupId });
  }

  /** Keeps a cache up to date, through any outage. */
  private async follow(cache: "nodes" | "groups", onChange: () => void): Promise<never> {
    const { tasks } = this;
    const { resyncMs, watchSeconds } = this.settings.timing;
    const changed = (): void => {
      onChange();
      tasks.wake();
    };
    for (let failures = 0; ;) {
      this.unloaded.add(cache);
      if (failures > 0) await tasks.sleep(delayAfter(failures, resyncMs));
      try {
        await this[cache].load();
        failures = 0;
        this.unloaded.delete(cache);
        this.readability.succeeded(cache);
        changed();
        await this[cache].watch(changed, watchSeconds);
      } catch (error) {
        tasks.signal.throwIfAborted();
        this.readability.failed(cache, error);
        failures++;
      }
    }
  }
}
