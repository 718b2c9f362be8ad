import type { KubernetesClient } from "../clients/kubernetes/client";
import { Lease, liveHolderOf } from "../clients/kubernetes/lease";
import { CLUSTER_LEASE, groupLease } from "../model/objectNames";
import type { Runner } from "../model/runner";
import type { TurnWait } from "./events";
import { GroupBusy } from "./takeover";
import type { TaskGroup } from "./taskGroup";

/** It ends the identity of a run that deletes its group. Other runs read it: never change it. */
export const DELETING = "/deleting";

/** Whether a run is deleting this group, or waits for its turn to. */
export async function isBeingDeleted(
  kubernetes: KubernetesClient,
  groupId: string,
): Promise<boolean> {
  const holder = await liveHolderOf(kubernetes, groupLease(groupId));
  return holder?.endsWith(DELETING) ?? false;
}

interface Holder {
  readonly groupId: string;
  readonly identity: string;
  readonly runner?: Runner;
  readonly yields?: boolean;
}

type OnWait = (wait: TurnWait) => void;

/** A run's leases: its group's throughout, and the cluster's while it has the turn. */
export class GroupLock {
  private readonly group: Lease;
  private readonly cluster: Lease;
  /** The leases that it has taken, each with the task that renews it. */
  private readonly kept = new Map<Lease, Promise<void>>();

  constructor(
    kubernetes: KubernetesClient,
    { groupId, identity, runner, yields }: Holder,
    private readonly tasks: TaskGroup,
  ) {
    this.group = new Lease(kubernetes, groupLease(groupId), identity, runner, yields);
    this.cluster = new Lease(kubernetes, CLUSTER_LEASE, identity, runner, yields);
  }

  /** False from when another run could have taken a lease. */
  get isValid(): boolean {
    return [...this.kept.keys()].every((lease) => lease.valid);
  }

  get holdsGroup(): boolean {
    return this.group.valid;
  }

  get hasGroup(): boolean {
    return this.kept.has(this.group);
  }

  get hasCluster(): boolean {
    return this.kept.has(this.cluster);
  }

  get isClusterClaimed(): boolean {
    return this.cluster.isClaimed;
  }

  /** Whether this run yields, and is to hand the cluster's lease over. */
  get isClusterWanted(): boolean {
    return this.hasCluster && this.cluster.wantedBy !== undefined;
  }

  /** The run to which this one is to yield its group. */
  get groupWantedBy(): string | undefined {
    return this.group.wantedBy;
  }

  /** Whether another run has yielded the group to this one. */
  get hasTakenOver(): boolean {
    return this.group.wasHandedOver;
  }

  /** For a run that yields. */
  async lockGroupUnlessBusy(): Promise<void> {
    const holder = await this.group.acquireUnlessAlive();
    if (holder) throw new GroupBusy(holder.identity, holder);
    this.keep(this.group);
  }

  lockGroup(onWait: OnWait): Promise<void> {
    return this.acquire(this.group, onWait);
  }

  /** `signal` ends only the wait. */
  lockCluster(onWait: OnWait, signal: AbortSignal): Promise<void> {
    return this.acquire(this.cluster, onWait, signal);
  }

  /** False, and at once, when another run has it. */
  tryLockGroup(): Promise<boolean> {
    return this.tryAcquire(this.group);
  }

  tryLockCluster(): Promise<boolean> {
    return this.tryAcquire(this.cluster);
  }

  /** Says whether the runs that wait for the cluster's lease may claim it. */
  offerCluster(isOffered: boolean): void {
    this.cluster.isOffered = isOffered;
  }

  /** Gives the cluster's lease to the run that has claimed it. */
  async handOverCluster(): Promise<void> {
    const keeping = this.kept.get(this.cluster);
    this.kept.delete(this.cluster);
    this.cluster.handOver();
    await keeping;
  }

  /** Also one that it was only just taking, or had claimed. */
  async release(): Promise<void> {
    await this.group.release();
    await this.cluster.release();
  }

  private async acquire(lease: Lease, onWait: OnWait, signal?: AbortSignal): Promise<void> {
    await lease.acquire(
      (holder, runner, yields) =>
        onWait({ kind: "awaiting lease", lease: lease.name, holder, runner, yields }),
      signal,
    );
    this.keep(lease);
  }

  private async tryAcquire(lease: Lease): Promise<boolean> {
    const isTaken = await lease.tryAcquire();
    if (isTaken) this.keep(lease);
    return isTaken;
  }

  private keep(lease: Lease): void {
    const keeping = lease.keep();
    this.kept.set(lease, keeping);
    this.tasks.spawn(keeping);
  }
}
