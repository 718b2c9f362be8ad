import { once } from "node:events";
import { MINUTE, type Clock } from "../clients/clock";
import type { Catalogue } from "../clients/hetzner/catalogue";
import type { Project } from "../clients/hetzner/project";
import { Servers } from "../clients/hetzner/servers";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { NodeStore } from "../clients/kubernetes/nodes";
import type { RemoteClock } from "../clients/remoteClock";
import type { Group } from "../model/groupRecord";
import type { Runner } from "../model/runner";
import type { SavedGroup } from "../plan/project";
import { EventPublisher } from "./eventPublisher";
import type { Reporter } from "./events";
import { rootCause } from "./failures";
import type { Publish } from "./groupEvents";
import { DELETING, GroupLock } from "./groupLock";
import { Inventory } from "./inventory";
import { PauseWatch } from "./pauseWatch";
import { PhaseWatch } from "./phaseWatch";
import { requireSameProject } from "./sameProject";
import { isTakeover } from "./takeover";
import { TaskGroup } from "./taskGroup";
import { Turn, type Place } from "./turn";
import { YieldingTurn } from "./yieldingTurn";

/** Everything outside the process that work on a group needs. */
export interface Clients {
  readonly hetzner: Project;
  readonly kubernetes: KubernetesClient;
  /** Random lower-case letters and digits. */
  readonly randomText: (length: number) => string;
}

/** How a host follows, and stops, work on a group. */
export interface Controls {
  readonly report: Reporter;
  /** Takes what should become Kubernetes Events. */
  readonly publish?: Publish;
  /** On an abort, the work stops where it is, releases its leases, and rejects with the reason. */
  readonly signal?: AbortSignal;
  /**
   * On an abort, a roll first goes to its next safe point, as for a pause. It then rejects with the
   * reason, unless it is complete. Any other work stops as it does for `signal`.
   */
  readonly stop?: AbortSignal;
  readonly runner?: Runner;
  /** Without one, the work asks for the cluster's turn as soon as it needs it. */
  readonly place?: Place;
  /**
   * The work gives way to all that does not. It rejects with `GroupBusy` if another run has the
   * group, and with `Yielded` once it has left the group to one that wants it.
   */
  readonly yields?: boolean;
}

interface RunOptions extends Controls {
  /** Tells other runs, through the group's lease, not to count on the group's nodes. */
  readonly deletingGroup?: boolean;
  /** Holds the roll as a pause does, even if that is lifted. */
  readonly staysPaused?: boolean;
}

export interface DesiredGroup extends Group {
  /** The UID of `kube-system` in the cluster that the members joined. */
  readonly clusterUid?: string;
  /** What the host has saved of it, by which its Hetzner project is known. */
  readonly saved?: SavedGroup;
  /** Goes into the record. Without it, the record keeps the one that it has. */
  readonly owner?: string;
}

/** By then, the lease of a run that was killed has lapsed. */
const KEEPS_PLACE_FOR = MINUTE;

/** Ends an attempt that would otherwise hold one lease while it waits for the other. */
export class StepAside extends Error {}

/** What the parts of one run share. It holds the group's lease, and watches the cluster's Nodes. */
export class ReconcileContext {
  readonly clock: Clock;
  readonly hetznerClock: RemoteClock;
  readonly report: Reporter;
  readonly randomText: Clients["randomText"];
  readonly tasks: TaskGroup;
  readonly catalogue: Catalogue;
  readonly hetzner: Servers;
  readonly kubernetes: KubernetesClient;
  readonly inventory: Inventory;
  readonly phases = new PhaseWatch();
  readonly events: EventPublisher;
  /** The identity with which it holds its leases. */
  readonly holder: string;
  readonly turn: Turn;
  readonly pause: PauseWatch;
  private readonly lock: GroupLock;

  private constructor(
    readonly group: Group,
    clients: Clients,
    options: RunOptions,
  ) {
    const { report, publish = () => undefined, signal, runner, place, yields } = options;
    const { deletingGroup = false, staysPaused = false } = options;
    this.clock = clients.kubernetes.clock;
    this.hetznerClock = clients.hetzner.remoteClock;
    this.randomText = clients.randomText;
    this.tasks = new TaskGroup(this.clock, signal);
    this.catalogue = clients.hetzner.catalogue;
    this.hetzner = new Servers(clients.hetzner.api, this.tasks.signal);
    this.kubernetes = clients.kubernetes.with({ signal: this.tasks.signal });
    const nodes = new NodeStore(this.kubernetes);
    this.inventory = new Inventory(group.id, this.hetzner, nodes, this.clock, this.hetznerClock);
    this.events = new EventPublisher(
      publish,
      group.settings,
      this.inventory,
      () => this.pause.isPaused,
    );
    this.phases.onChange((change) => this.events.phaseChanged(change));
    this.report = {
      ...report,
      warn: (warning) => {
        report.warn(warning);
        this.events.warned(warning);
      },
    };
    this.holder = `${group.id}/${clients.randomText(8)}${deletingGroup ? DELETING : ""}`;
    const holder = { groupId: group.id, identity: this.holder, runner, yields };
    this.lock = new GroupLock(this.kubernetes, holder, this.tasks);
    const { lock, tasks, clock, inventory } = this;
    const parts = { lock, tasks, clock, inventory, report, place };
    this.turn = new (yields ? YieldingTurn : Turn)(parts, group.settings.rollingUpdate.parallel);
    this.pause = new PauseWatch(this.kubernetes, group.id, tasks, report, staysPaused, () => {
      this.turn.stopWaiting();
      tasks.wake();
    });
  }

  /** Runs `work`, and leaves nothing running and no lease held, however it ends. */
  static async run<T>(
    group: DesiredGroup,
    clients: Clients,
    controls: RunOptions,
    work: (context: ReconcileContext) => Promise<T>,
  ): Promise<T> {
    let wasPaused: boolean | undefined;
    for (let turnFirst = false; ; turnFirst = !turnFirst) {
      controls.stop?.throwIfAborted();
      const context = new ReconcileContext(group, clients, controls);
      const { lock, tasks, inventory } = context;
      try {
        if (controls.stop) tasks.spawn(context.obey(controls.stop));
        await (turnFirst ? context.lockInTurn(wasPaused) : context.lockGroup(controls));
        await inventory.nodes.load();
        tasks.spawn(inventory.nodes.watch(() => tasks.wake()));
        await inventory.list();
        const access = { ...clients, kubernetes: context.kubernetes };
        await requireSameProject({ ...group, hasMembers: inventory.hasMembers }, access);
        await inventory.findOrphans();
        return await work(context);
      } catch (error) {
        if (isTakeover(error)) throw error;
        if (!(error instanceof StepAside)) {
          context.events.failed(rootCause(error));
          context.events.callOffTheRest();
          throw error;
        }
        wasPaused = context.pause.wasPaused;
      } finally {
        await tasks.close();
        await lock.release();
      }
    }
  }

  /** Whether what is known is fresh enough, and ours alone, to act on. */
  get mayAct(): boolean {
    return this.inventory.nodes.current && this.lock.isValid;
  }

  /** Whether it may write what the group keeps in the cluster, even as it waits for its turn. */
  get holdsGroup(): boolean {
    return this.lock.holdsGroup;
  }

  /** The run to which this one is to yield its group. */
  get wantedBy(): string | undefined {
    return this.lock.groupWantedBy;
  }

  /**
   * For a run that has nothing under way. If it must wait for its turn, it does so with no lease to
   * renew and no Nodes to watch, and its work starts again once it has it.
   */
  async takeTurnOrStepAside(): Promise<void> {
    // The controller would take the group back, and might have it whenever the turn comes.
    if (this.lock.hasTakenOver) return this.turn.take();
    if (!(await this.turn.tryTake())) throw new StepAside();
  }

  /** A run that has made no plan has nothing under way, or is a deletion and has no safe point. */
  private async obey(stop: AbortSignal): Promise<void> {
    await once(stop, "abort", { signal: this.tasks.signal });
    if (!this.lock.hasGroup || this.pause.wasPaused === undefined) throw stop.reason;
    await this.pause.impose();
  }

  /** No group is kept waiting for one that another run is at work on. */
  private lockGroup({ place, yields }: Controls): Promise<void> {
    if (yields) return this.lock.lockGroupUnlessBusy();
    const startedAt = this.clock.now();
    return this.lock.lockGroup((wait) => {
      this.report.progress(wait);
      if (this.clock.now() - startedAt >= KEEPS_PLACE_FOR) place?.stepBack();
    });
  }

  /** It never waits for the group's lease, whose holder may be waiting for the cluster's. */
  private async lockInTurn(wasPaused: boolean | undefined): Promise<void> {
    if (wasPaused !== undefined) this.pause.follow(wasPaused);
    await this.turn.take();
    if (!(await this.lock.tryLockGroup())) throw new StepAside();
  }
}
