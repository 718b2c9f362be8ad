import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { podsOn } from "../clients/kubernetes/pods";
import type { Displaced } from "../model/groupRecord";
import type { Pod } from "../model/kubernetes";
import type { Member } from "../plan/members";
import { dueForLook, passingRoom, workloadTimeoutOf } from "../plan/verification";
import type { RolloutPlan } from "../plan/rollout";
import { countLasting, workloadKey, workloadsLosing, type Shortfall } from "../plan/workloads";
import type { ReconcileContext } from "./context";
import type { Failure } from "./failures";
import type { GroupRecordStore } from "./groupRecordStore";
import { LocalVolumeReader } from "./localVolumeReader";
import { WorkloadReader } from "./workloadReader";

interface Wait {
  readonly since: number;
  /** What the last look found, for the servers that were empty by then. */
  found?: { readonly shortfall: Shortfall; readonly serverIds: readonly number[] };
}

/** Records which workloads a drain takes pods from, and waits until those are Ready again. */
export class Verifier {
  /** A workload has not recovered in time, so the roll is called off. */
  hasFailed = false;
  /** Whether any of the waits has a deadline. The others wait for a drain, or for a server. */
  isWaiting = false;
  private readonly reader: WorkloadReader;
  private readonly volumes: LocalVolumeReader;
  private readonly timeoutMs: number;
  private waits = new Map<string, Wait>();
  private hasRecorded = false;
  private isLooking = false;

  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly onFailure: (failure: Failure) => void,
  ) {
    const { kubernetes, group, report } = context;
    this.reader = new WorkloadReader(context);
    this.volumes = new LocalVolumeReader(kubernetes, (warning) => report.warn(warning));
    this.timeoutMs = workloadTimeoutOf(group.settings);
  }

  /** To be called between the cordon and the first eviction, so that a kill loses no count. */
  async record(member: Member, plan: RolloutPlan): Promise<void> {
    if (this.timeoutMs === 0 || !member.ready) return;
    const workloads = workloadsLosing(await this.movablePods(member));
    if (workloads.length === 0) return;
    const pods = await this.reader.pods(workloads);
    const room = passingRoom(plan);
    this.hasRecorded = true;
    await this.store.addDisplaced(
      workloads.map((workload) => ({
        workload,
        ready: countLasting(pods.get(workloadKey(workload)) ?? [], room),
        serverIds: [member.server.id],
      })),
    );
  }

  /** The servers whose displaced pods can start only once their Node is deleted. */
  inTheWay(): Set<number> {
    const { displaced = [] } = this.store.record;
    const ids = new Set(displaced.flatMap(({ serverIds }) => serverIds));
    for (const { workload, serverIds } of displaced) {
      const found = this.waits.get(workloadKey(workload))?.found;
      const excused = found?.shortfall.awaitsNodeDeletion ? found.serverIds : [];
      for (const id of serverIds) if (!excused.includes(id)) ids.delete(id);
    }
    return ids;
  }

  /** For the progress line. */
  shortfalls(): Shortfall[] {
    return [...this.waits.values()].flatMap(({ found }) => found?.shortfall ?? []);
  }

  /** Keeps a look under way in the background. It returns true if it has changed the record. */
  async check(members: readonly Member[], plan: RolloutPlan): Promise<boolean> {
    const { displaced = [], pendingReplacements } = this.store.record;
    // What an earlier run waited for only guards the rest of its roll.
    const guardsNothing =
      !this.hasRecorded && plan.replace.length + pendingReplacements.length === 0;
    if (displaced.length > 0 && (guardsNothing || this.timeoutMs === 0)) {
      await this.store.removeDisplaced(displaced);
      return true;
    }

    const now = this.context.clock.now();
    const due = this.hasFailed ? [] : dueForLook(displaced, members, plan);
    this.waits = new Map(
      due.map(({ displaced: { workload }, isTimed }) => {
        const known = this.waits.get(workloadKey(workload));
        return [workloadKey(workload), isTimed && known ? known : { ...known, since: now }];
      }),
    );
    this.isWaiting = due.some(({ isTimed }) => isTimed);
    if (due.length > 0 && !this.isLooking) {
      this.isLooking = true;
      const look = this.look(due.map((each) => each.displaced));
      this.context.tasks.spawn(look.finally(() => (this.isLooking = false)));
    }
    return false;
  }

  private async look(due: readonly Displaced[]): Promise<void> {
    const { clock, tasks } = this.context;
    const startedAt = clock.now();
    const pods = await this.reader.pods(due.map(({ workload }) => workload));
    const recovered: Displaced[] = [];
    let shortestWaitMs = Infinity;
    await forEachLimited(due, 10, async (displaced) => {
      const key = workloadKey(displaced.workload);
      const waitedMs = startedAt - (this.waits.get(key)?.since ?? startedAt);
      const timing = { waitedMs, isLastLook: waitedMs >= this.timeoutMs };
      const shortfall = await this.reader.shortfall(displaced, pods.get(key) ?? [], timing);
      if (!shortfall) return void recovered.push(displaced);

      shortestWaitMs = Math.min(shortestWaitMs, waitedMs);
      const wait = this.waits.get(key);
      if (wait) wait.found = { shortfall, serverIds: displaced.serverIds };
      if (timing.isLastLook) this.fail(shortfall, displaced);
    });
    if (recovered.length > 0) return this.store.removeDisplaced(recovered);

    // Often at first, when most pods start, and less often in a namespace that is slow to list.
    tasks.wake();
    const backOff = Math.min(Math.max(SECOND / 4, shortestWaitMs / 8), 5 * SECOND);
    if (!this.hasFailed) await tasks.sleep(Math.max(backOff, clock.now() - startedAt));
  }

  private fail(shortfall: Shortfall, { serverIds }: Displaced): void {
    if (this.hasFailed) return;
    this.hasFailed = true;
    const { timeoutMs } = this;
    const kept = serverIds.flatMap((id) => this.context.inventory.get(id)?.name ?? []);
    this.onFailure({ code: "workload-timeout", shortfall, timeoutMs, kept });
  }

  /** With `deleteLocalVolumes`, a pod is given up together with its disk. */
  private async movablePods(member: Member): Promise<Pod[]> {
    const { kubernetes, group } = this.context;
    const pods = member.node ? await podsOn(kubernetes, member.node.metadata.name) : [];
    if (!group.settings.rollingUpdate.deleteLocalVolumes) return pods;
    const [data] = await this.volumes.dataOn([member]);
    const hasLocalClaim = ({ metadata, spec }: Pod): boolean =>
      spec?.volumes?.some(({ persistentVolumeClaim: claim }) =>
        data?.claims.includes(`${metadata.namespace}/${claim?.claimName}`),
      ) ?? false;
    return pods.filter((pod) => !hasLocalClaim(pod));
  }
}
