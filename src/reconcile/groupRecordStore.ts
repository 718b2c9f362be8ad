import type { KubernetesClient } from "../clients/kubernetes/client";
import { getGroupRecord, putGroupRecord } from "../clients/kubernetes/groupRecords";
import type { Displaced, Group, GroupRecord, PendingReplacement } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { sameJson } from "../model/json";
import { nextGroupRecord, recordDuringCanary } from "../plan/groupRecord";
import { revisionFor } from "../plan/revision";
import { withDisplaced, withoutRecovered } from "../plan/workloads";

interface OpenOptions extends Pick<GroupRecord, "tokenFingerprint" | "secretKeys"> {
  readonly servers: readonly Server[];
  /** By Hetzner's clock. */
  readonly now: number;
  readonly isAccepted: boolean;
  /** The group is the stored one, so what a later release has added to its record stays. */
  readonly isAsStored?: boolean;
  /** Awaited before the record stops naming a controller, after which nothing tells of one. */
  readonly beforeControllerGoes?: () => Promise<void>;
}

/** The group's record in the cluster. `record` changes only once the cluster has it. */
export class GroupRecordStore {
  private writes: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly kubernetes: KubernetesClient,
    public record: GroupRecord,
    /** While `record` is on trial, the one whose template and settings the cluster keeps. */
    private previous: GroupRecord | undefined,
    /** Left out once the cluster's record names no controller. */
    private beforeControllerGoes: OpenOptions["beforeControllerGoes"],
  ) {}

  /** It is written before any label is, so that a killed run leaves none that is not on record. */
  static async open(
    kubernetes: KubernetesClient,
    group: Group & Pick<GroupRecord, "owner">,
    {
      servers,
      now,
      isAccepted,
      tokenFingerprint,
      secretKeys,
      isAsStored,
      beforeControllerGoes,
    }: OpenOptions,
  ): Promise<GroupRecordStore> {
    const stored = await getGroupRecord(kubernetes, group.id);
    const hasRevision = group.settings.controller && !isAsStored;
    const record = {
      ...(isAsStored && stored),
      ...nextGroupRecord({ ...group, secretKeys }, stored, servers),
      ...(hasRevision && { revision: revisionFor(group, stored, servers, now) }),
      tokenFingerprint,
    };
    const store = new GroupRecordStore(
      kubernetes,
      record,
      isAccepted ? undefined : stored,
      stored?.settings.controller && beforeControllerGoes,
    );
    if (!sameJson(stored, store.accepted)) await store.put(store.accepted);
    return store;
  }

  /** The record as the cluster has it, which is `record` unless that is still on trial. */
  get accepted(): GroupRecord {
    return this.toStore(this.record);
  }

  /** The canary has passed, or there was nothing to try. */
  async accept(): Promise<void> {
    const isStored = sameJson(this.accepted, this.record);
    this.previous = undefined;
    if (!isStored) await this.change(() => ({}));
  }

  /** It writes only if that changes anything. */
  async amend(fields: Partial<GroupRecord>): Promise<void> {
    await this.writes;
    if (!sameJson(this.record, { ...this.record, ...fields })) await this.change(() => fields);
  }

  addPending(added: PendingReplacement): Promise<void> {
    return this.change(({ pendingReplacements: pending }) => ({
      pendingReplacements: [...pending.filter((each) => each.serverId !== added.serverId), added],
    }));
  }

  settle(settled: readonly PendingReplacement[]): Promise<void> {
    return this.change(({ pendingReplacements: pending }) => ({
      pendingReplacements: pending.filter((each) => !settled.includes(each)),
    }));
  }

  addDisplaced(added: readonly Displaced[]): Promise<void> {
    return this.change(({ displaced = [] }) => ({ displaced: withDisplaced(displaced, added) }));
  }

  removeDisplaced(recovered: readonly Displaced[]): Promise<void> {
    return this.change(({ displaced = [] }) => {
      const left = withoutRecovered(displaced, recovered);
      return { displaced: left.length > 0 ? left : undefined };
    });
  }

  /** Undeclared server labels are gone by now, so any that turn up later are someone else's. */
  async close(): Promise<void> {
    const { undeclared } = this.record;
    if (undeclared.serverLabels.length === 0) return;
    await this.change(() => ({ undeclared: { ...undeclared, serverLabels: [] } }));
  }

  private toStore(record: GroupRecord): GroupRecord {
    return this.previous ? recordDuringCanary(record, this.previous) : record;
  }

  private async put(record: GroupRecord): Promise<void> {
    if (!record.settings.controller) {
      await this.beforeControllerGoes?.();
      this.beforeControllerGoes = undefined;
    }
    await putGroupRecord(this.kubernetes, record);
  }

  private change(edit: (record: GroupRecord) => Partial<GroupRecord>): Promise<void> {
    const write = this.writes.then(async () => {
      const next = { ...this.record, ...edit(this.record) };
      await this.put(this.toStore(next));
      this.record = next;
    });
    this.writes = write.catch(() => undefined);
    return write;
  }
}
