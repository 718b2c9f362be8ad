import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { podsOn } from "../clients/kubernetes/pods";
import type { Displaced } from "../model/groupRecord";
import type { Pod } from "../model/kubernetes";
import type { Member } from "../plan/members";
import { isEmptied } from "../plan/phases";
import type { RolloutPlan } from "../plan/rollout";
import type { RunState } from "../plan/runState";
import {
  calledOff,
  dueForLook,
  passingRoom,
  patienceFor,
  workloadTimeoutOf,
  type DueWorkload,
} from "../plan/verification";
import {
  countLasting,
  findShortfall,
  withoutRecovered,
  workloadKey,
  workloadsLosing,
  type Shortfall,
} from "../plan/workloads";
import { fingerprintOf } from "../template/hardware";
import type { ReconcileContext } from "./context";
import type { Failure } from "./failures";
import type { GroupRecordStore } from "./groupRecordStore";
import { LocalVolumeReader } from "./localVolumeReader";
import { WorkloadReader } from "./workloadReader";

const LONGEST_PAUSE = 5 * SECOND;
/** A look in mid-drain only finds a pod that is stuck, and most drains end before the first. */
const PAUSE_IN_MID_DRAIN = 30 * SECOND;

interface Wait {
  since: number;
  lookedAt: number;
  wasInMidDrain: boolean;
  /** The servers whose pods have been back. Such a server stays on record while it soaks. */
  recovered: readonly number[];
  /** What the last look found missing, for the servers that were empty by then. */
  found?: { readonly shortfall: Shortfall; readonly serverIds: readonly number[] };
}

/** Records which workloads a drain takes pods from, and waits until those are Ready again. */
export class Verifier {
  /** Whether any of the waits has a deadline. The others wait for a drain, or for a server. */
  isWaiting = false;
  private readonly reader: WorkloadReader;
  private readonly volumes: LocalVolumeReader;
  private readonly timeoutMs: number;
  private readonly soaks: boolean;
  private waits = new Map<string, Wait>();
  private hasRecorded = false;
  private isLooking = false;
  private hasFailed = false;

  constructor(
    private readonly context: ReconcileContext,
    private readonly store: GroupRecordStore,
    private readonly onFailure: (failure: Failure) => void,
  ) {
    const { kubernetes, group, report } = context;
    this.reader = new WorkloadReader(context);
    this.volumes = new LocalVolumeReader(kubernetes, (warning) => report.warn(warning));
    this.timeoutMs = workloadTimeoutOf(group.settings);
    this.soaks = Boolean(group.settings.rollingUpdate.soakTimeMs);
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
        template: fingerprintOf(this.context.group.template),
      })),
    );
  }

  /** The workloads that do not have their pods back. */
  displaced(): Displaced[] {
    const { displaced = [] } = this.store.record;
    const whole = displaced.filter((each) => !this.waitFor(each)?.found);
    return withoutRecovered(displaced, this.recoveredIn(whole));
  }

  /** The servers whose displaced pods can start only once their Node is deleted. */
  inTheWay(): Set<number> {
    const displaced = this.displaced();
    const ids = new Set(displaced.flatMap(({ serverIds }) => serverIds));
    for (const each of displaced) {
      const found = this.waitFor(each)?.found;
      const excused = found?.shortfall.awaitsNodeDeletion ? found.serverIds : [];
      for (const id of each.serverIds) if (!excused.includes(id)) ids.delete(id);
    }
    return ids;
  }

  /** For the progress line. */
  shortfalls(): Shortfall[] {
    return [...this.waits.values()].flatMap(({ found }) => found?.shortfall ?? []);
  }

  /** Keeps a look under way in the background. It returns true if it has changed the record. */
  async check(members: readonly Member[], plan: RolloutPlan, run: RunState): Promise<boolean> {
    const finished = this.finished(members, plan);
    if (finished.length > 0) {
      await this.store.removeDisplaced(finished);
      this.forget(finished);
      return true;
    }

    const now = this.context.clock.now();
    const { displaced = [] } = this.store.record;
    const due = this.hasFailed || run.rollingBack ? [] : dueForLook(displaced, members, plan, run);
    this.waits = new Map(
      due.map(({ displaced: each, isTimed }) => {
        const wait = this.waitFor(each) ?? {
          since: now,
          lookedAt: now,
          wasInMidDrain: true,
          recovered: [],
        };
        if (!isTimed) wait.since = now;
        return [workloadKey(each.workload), wait];
      }),
    );
    const short = new Set(run.displaced.map(({ workload }) => workloadKey(workload)));
    this.isWaiting = due.some(
      ({ displaced: { workload }, isTimed }) => isTimed && short.has(workloadKey(workload)),
    );
    const wanted = due.filter((each) => this.isWorthALook(each, now));
    if (wanted.length > 0 && !this.isLooking) {
      this.isLooking = true;
      this.context.tasks.spawn(this.look(wanted).finally(() => (this.isLooking = false)));
    }
    return false;
  }

  private isWorthALook({ displaced }: DueWorkload, now: number): boolean {
    const pausedMs = now - (this.waitFor(displaced)?.lookedAt ?? now);
    const pause = Math.min(PAUSE_IN_MID_DRAIN, this.timeoutMs / 4);
    return displaced.serverIds.length > 0 || pausedMs >= pause;
  }

  private waitFor({ workload }: Displaced): Wait | undefined {
    return this.waits.get(workloadKey(workload));
  }

  /** Each workload with only those servers whose pods have been back. */
  private recoveredIn(displaced: readonly Displaced[]): Displaced[] {
    return displaced.map((each) => ({ ...each, serverIds: this.waitFor(each)?.recovered ?? [] }));
  }

  /** What need be watched no longer. */
  private finished(members: readonly Member[], plan: RolloutPlan): readonly Displaced[] {
    const { displaced = [], pendingReplacements } = this.store.record;
    // What an earlier run waited for only guards the rest of its roll.
    const isRolling = this.hasRecorded || plan.replace.length + pendingReplacements.length > 0;
    if (!isRolling || this.timeoutMs === 0) return displaced;
    const moot = calledOff(displaced, fingerprintOf(this.context.group.template), plan);
    if (moot.length > 0) return moot;

    const kept = this.soaks ? members.filter(isEmptied).map(({ server }) => server.id) : [];
    return this.recoveredIn(displaced)
      .map((each) => ({ ...each, serverIds: each.serverIds.filter((id) => !kept.includes(id)) }))
      .filter(({ serverIds }) => serverIds.length > 0);
  }

  private forget(finished: readonly Displaced[]): void {
    for (const each of finished) {
      const wait = this.waitFor(each);
      if (wait) wait.recovered = wait.recovered.filter((id) => !each.serverIds.includes(id));
    }
  }

  private async look(due: readonly DueWorkload[]): Promise<void> {
    const { clock, tasks } = this.context;
    const startedAt = clock.now();
    const pods = await this.reader.pods(due.map(({ displaced }) => displaced.workload));
    const pauses: number[] = [];
    await forEachLimited(due, 10, async (each) =>
      pauses.push(
        await this.judge(each, pods.get(workloadKey(each.displaced.workload)) ?? [], startedAt),
      ),
    );
    tasks.wake();
    // Less often in a namespace that is slow to list.
    const pause = Math.min(...pauses);
    if (pause > 0) await tasks.sleep(Math.max(pause, clock.now() - startedAt));
  }

  /** Notes how a workload is doing, and returns how long to wait before the next look at it. */
  private async judge(due: DueWorkload, pods: readonly Pod[], at: number): Promise<number> {
    const { displaced, draining } = due;
    const wait = this.waitFor(displaced);
    if (!wait) return 0;
    const { serverIds } = displaced;
    // Each pod that a drain evicts gets the whole time. A budget may hold back the next for it.
    const newest = findShortfall(displaced, pods)?.pod?.pod;
    const isStuck = newest !== undefined && newest === wait.found?.shortfall.pod?.pod;
    if (draining.length > 0 ? !isStuck : wait.wasInMidDrain) wait.since = at;
    Object.assign(wait, { lookedAt: at, wasInMidDrain: draining.length > 0 });

    const wasWhole = serverIds.length > 0 && serverIds.every((id) => wait.recovered.includes(id));
    const duringSoak = wasWhole && draining.length === 0;
    const timeoutMs = patienceFor(this.context.group.settings, duringSoak);
    const waitedMs = at - wait.since;
    const isLastLook = waitedMs >= timeoutMs;
    const shortfall = await this.reader.shortfall(displaced, pods, { waitedMs, isLastLook });

    wait.found = shortfall && { shortfall, serverIds };
    if (!shortfall) {
      Object.assign(wait, { since: at, recovered: serverIds });
      return wasWhole ? LONGEST_PAUSE : 0;
    }
    if (isLastLook && !this.hasFailed) {
      this.hasFailed = true;
      const kept = [...serverIds, ...draining].flatMap(
        (id) => this.context.inventory.get(id)?.name ?? [],
      );
      this.onFailure({ code: "workload-timeout", shortfall, timeoutMs, duringSoak, kept });
    }
    if (serverIds.length === 0) return 0;
    // Often at first, when most pods start.
    return Math.min(Math.max(SECOND / 4, waitedMs / 8), LONGEST_PAUSE);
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
