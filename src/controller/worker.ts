import { MINUTE } from "../clients/clock";
import { Servers } from "../clients/hetzner/servers";
import type { NodeStore } from "../clients/kubernetes/nodes";
import type { PriceList, Server } from "../model/hetzner";
import { sameJson } from "../model/json";
import type { LocalVolumes } from "../plan/localVolumes";
import { stoppedRepairs } from "../plan/repair";
import { needsLocalVolumes, type RolloutPlan } from "../plan/rollout";
import type { Task } from "../plan/tasks";
import type { Clients } from "../reconcile/context";
import type { GroupEvent } from "../reconcile/groupEvents";
import { memberSelector } from "../model/pools";
import { Inventory } from "../reconcile/inventory";
import { LocalVolumeReader } from "../reconcile/localVolumeReader";
import type { PassOutcome } from "../reconcile/recorded";
import { SilenceWatch } from "../reconcile/silenceWatch";
import type { ServedGroup } from "./groupStore";
import type { GroupNews, GroupSnapshot, Observer } from "./observer";
import { outlookOf, timeToNews, type Known, type Outlook } from "./outlook";
import {
  awaitFreeLease,
  runPass,
  wasPreempted,
  withEvents,
  type PassControls,
  type PassOptions,
} from "./pass";
import { Retries } from "./retries";

/** An `up` frees the group's lease between its canary and its roll. */
const LETS_BE_FOR = MINUTE;

/** What all groups of one controller share. */
export interface Shared extends PassOptions {
  readonly clients: Clients;
  readonly nodes: NodeStore;
  readonly observe: Observer;
}

interface Next {
  readonly snapshot: GroupSnapshot;
  /** What a pass should start with, if one is due. */
  readonly due: readonly Task[];
  /** How soon to look again, if nothing happens. */
  readonly waitMs: number;
}

/** Follows one group on what the controller has cached, and runs its passes, one at a time. */
export class GroupWorker {
  private readonly inventory: Inventory;
  private readonly silences: SilenceWatch;
  private readonly volumeReader: LocalVolumeReader;
  private readonly retries = new Retries();
  private readonly stopping = new AbortController();
  /** Read once a plan depends on them, and kept until the next list. */
  private volumes?: LocalVolumes;
  private activity?: "in a pass" | "awaiting another run";
  /** A run has been at work since the servers were listed. */
  private isStale = false;
  private letBeUntil = -Infinity;
  private isBraked = false;
  private hasFailedToLook = false;

  constructor(
    private group: ServedGroup,
    private readonly shared: Shared,
  ) {
    const { hetzner, kubernetes } = shared.clients;
    const { clock } = kubernetes;
    const servers = new Servers(hetzner.api, kubernetes.options.signal);
    const { id } = group.record;
    this.inventory = new Inventory(id, servers, shared.nodes, clock, hetzner.remoteClock);
    this.silences = new SilenceWatch(clock);
    this.volumeReader = new LocalVolumeReader(kubernetes, (warning) =>
      this.tell({ kind: "warning", warning }),
    );
  }

  /** Takes the group as the cluster has it now. */
  update(group: ServedGroup): void {
    const [was, is] = [this.group.record, group.record];
    if (group.isPaused !== this.group.isPaused) this.retries.clear();
    // Only an `up` changes these.
    if (was !== is && !sameJson([was.settings, was.template], [is.settings, is.template])) {
      this.letBe();
    }
    this.group = group;
  }

  takeList(servers: readonly Server[]): void {
    this.inventory.takeList(servers);
    this.volumes = undefined;
  }

  /** What has failed for want of an API may work now. */
  retryAtOnce(): void {
    this.retries.clear();
  }

  /** It looks ahead for `horizonMs`, by when it is asked again anyway. */
  async look(horizonMs: number, prices?: PriceList): Promise<Next> {
    const known = await this.read();
    const outlook = outlookOf(known);
    const { plan, tasks } = outlook;
    const { own, cluster } = known.seen.now;
    const snapshot = { ...outlook, record: known.group.record, now: cluster, prices };
    this.tell({ kind: "looked", snapshot });
    this.hasFailedToLook = false;

    const passMs = this.timeToPass(known, outlook, horizonMs);
    await this.tellOfBrake(plan, passMs === 0 || this.activity !== undefined);
    if (passMs === 0) return { snapshot, due: tasks, waitMs: Infinity };
    const askMs = this.activity === "in a pass" ? Infinity : this.silences.dueAt - own;
    return { snapshot, due: [], waitMs: Math.min(passMs, askMs) };
  }

  failedToLook(error: unknown): void {
    if (!this.hasFailedToLook) this.tell({ kind: "look failed", error });
    this.hasFailedToLook = true;
  }

  /** It never rejects. With no outcome, the pass was stopped. */
  async pass(
    tasks: readonly Task[],
    waitsFor?: PassControls["waitsFor"],
  ): Promise<PassOutcome | undefined> {
    const { clients } = this.shared;
    this.activity = "in a pass";
    this.tell({ kind: "pass began", tasks });
    const outcome = await runPass(this.group.record, clients, { ...this.controls, waitsFor });
    this.tell({ kind: "pass ended", outcome });
    if (!outcome || !wasPreempted(outcome)) {
      this.retries.noteAttempt(tasks, clients.kubernetes.clock.now());
    }
    this.activity = undefined;
    this.isStale = true;
    return outcome;
  }

  /** A pass and, if another run has the group, the wait for the end of that. */
  async attend(tasks: readonly Task[]): Promise<void> {
    const outcome = await this.pass(tasks);
    if (!outcome || !wasPreempted(outcome)) return;
    this.activity = "awaiting another run";
    const kubernetes = this.shared.clients.kubernetes.with({ signal: this.stopping.signal });
    // The next pass finds out what is wrong, or that the lease is still held.
    const end = await awaitFreeLease(kubernetes, this.group.record.id).catch(() => undefined);
    this.activity = undefined;
    if (end !== "lapsed") this.letBe();
  }

  /** A pass that is under way stops where it is, and releases its leases. */
  stop(reason: unknown): void {
    this.stopping.abort(reason);
  }

  private get controls(): PassControls {
    const tell = (news: GroupNews): void => {
      if (news.kind === "event") this.keepUpWith(news.event);
      this.tell(news);
    };
    return { ...this.shared, signal: this.stopping.signal, tell };
  }

  /** The brake leaves nothing to do, so there may be no pass to say that it has come on. */
  private async tellOfBrake(plan: RolloutPlan, hasPass: boolean): Promise<void> {
    const outage = stoppedRepairs(plan)[0]?.outage;
    const isNews = outage && !this.isBraked && !hasPass;
    this.isBraked = outage !== undefined;
    if (!isNews) return;
    await withEvents(
      this.group.record,
      this.shared.clients.kubernetes,
      this.controls,
      async (publish) => publish({ reason: "RepairStopped", outage }),
    );
  }

  /** How soon a pass may be due: 0 if one is. The end of an activity wakes the loop. */
  private timeToPass(known: Known, outlook: Outlook, horizonMs: number): number {
    const { tasks } = outlook;
    const now = known.seen.now.own;
    if (this.activity) return Infinity;
    // Unless it is let be, a pass has ended while this look was reading.
    if (this.isStale) return Math.max(1, this.letBeUntil - now);
    this.retries.keepOnly(tasks, now);
    const retryMs = this.retries.dueAt(tasks) - now;
    return retryMs <= 0 ? 0 : Math.min(retryMs, timeToNews(known, outlook, horizonMs));
  }

  /** A pass asks for itself, so nothing is read during one. */
  private async read(): Promise<Known> {
    const { inventory, shared } = this;
    const { hetzner, kubernetes } = shared.clients;
    const known = (orphans: Known["orphans"]): Known => {
      const { group, volumes } = this;
      return { group, seen: inventory.observe(), orphans, volumes, ownNode: shared.ownNode };
    };
    if (this.activity === "in a pass") return known([]);

    if (this.isStale && !this.activity && kubernetes.clock.now() >= this.letBeUntil) {
      const servers = new Servers(hetzner.api, kubernetes.options.signal);
      this.takeList(await servers.list(memberSelector(inventory.groupId)));
      this.isStale = kubernetes.clock.now() < this.letBeUntil;
    }
    await this.silences.check(inventory);
    const orphans = await inventory.findOrphans();
    if (!this.volumes) {
      const { members, plan } = outlookOf(known(orphans));
      const needsThem = needsLocalVolumes(this.group.record.settings, plan);
      if (needsThem) this.volumes = await this.volumeReader.read(members);
    }
    return known(orphans);
  }

  /** Keeps the snapshots true during a pass, at no cost. */
  private keepUpWith(event: GroupEvent): void {
    if (!("server" in event)) return;
    this.inventory.note(event.server.id, event.reason === "Launched" ? event.server : undefined);
  }

  private letBe(): void {
    this.letBeUntil = this.shared.clients.kubernetes.clock.now() + LETS_BE_FOR;
    this.isStale = true;
    this.retries.clear();
  }

  private tell(news: GroupNews): void {
    const { record } = this.group;
    this.shared.observe({ ...news, groupId: record.id, record });
  }
}
