// Work on a group as the cluster has it on record, for a host with no Pulumi state.

import { isForbidden } from "../clients/kubernetes/client";
import { clusterUid } from "../clients/kubernetes/cluster";
import { getStoredGroup } from "../clients/kubernetes/groupRecords";
import { getUserData, type StoredUserData } from "../clients/kubernetes/userData";
import type { BackOffs } from "../model/backOff";
import { CodedError } from "../model/errors";
import type { GroupRecord } from "../model/groupRecord";
import { sameJson } from "../model/json";
import type { Runner } from "../model/runner";
import { activeBackOffs } from "../plan/backOff";
import { isBehind } from "../plan/revision";
import { wantsLaunch } from "../plan/rollout";
import { restraintsOf, saysGroupIsDeleted, standingOf, type Unserved } from "../plan/served";
import { BackOffKeeper } from "./backOffKeeper";
import type { Clients, Controls, DesiredGroup, ReconcileContext } from "./context";
import type { Duties, Run } from "./controllerDuties";
import { RolloutError, type UserDataFault } from "./failures";
import { preview, type Preview } from "./preview";
import { reconcile, type ReconcileResult } from "./reconcile";
import type { Restraint } from "./reconciler";
import type { HistoryOptions } from "./rolloutRecorder";
import { GroupBusy, Yielded } from "./takeover";

/** Why a pass has done nothing, or nothing more. None of these is a failure. */
export type Skip =
  | Unserved
  /** The record is a copy, as from a backup. The group's servers joined another cluster. */
  | { readonly why: "another cluster" }
  /** A server comes from a later `up` than the record, as after a restore of etcd. */
  | { readonly why: "stale record" }
  /** With no `holder`, other runs kept changing the record. */
  | { readonly why: "busy"; readonly holder?: string; readonly runner?: Runner }
  | { readonly why: "yielded"; readonly to: string };

export type Skipped = { readonly kind: "skipped" } & Skip;

/** `backOff` has those in force afterwards. A failure that begins none is the host's to retry. */
export type PassOutcome =
  | { readonly kind: "done"; readonly result: ReconcileResult; readonly backOff: BackOffs }
  | { readonly kind: "failed"; readonly error: unknown; readonly backOff: BackOffs }
  | Skipped;

export type PreviewOutcome =
  | {
      readonly kind: "done";
      readonly preview: Preview;
      readonly backOff: BackOffs;
      /** Set if no server can be launched for want of user data. */
      readonly userDataFault?: UserDataFault;
    }
  | { readonly kind: "failed"; readonly error: unknown }
  | Skipped;

export interface RecordedOptions extends Controls, HistoryOptions, Pick<Restraint, "ownNode"> {
  /** Told what the pass works from, before it does, so that the host can keep secrets out of its words. */
  readonly onRead?: (read: { record: GroupRecord; userData?: string }) => void;
}

/** What an `up` has left for a controller. */
interface Accepted {
  readonly record: GroupRecord;
  /** Only if it belongs to the record's template. */
  readonly userData?: string;
  readonly userDataFault?: UserDataFault;
}

class PassSkipped extends CodedError {
  constructor(readonly skip: Skip) {
    super("interrupted", skip.why);
  }
}

/** Another run has changed the record or the user data since they were read. */
class Superseded extends CodedError {
  constructor() {
    super("interrupted", "superseded");
  }
}

const MAX_READS = 5;

/**
 * One pass of a controller: `reconcile`, on what the last `up` has accepted. While it may launch no
 * server, it does all else. It rejects only when `signal` aborts.
 */
export async function reconcileRecorded(
  groupId: string,
  clients: Clients,
  { onRead, ...options }: RecordedOptions,
): Promise<PassOutcome> {
  const kubernetes = clients.kubernetes.with({
    signal: options.signal ?? clients.kubernetes.options.signal,
  });
  let latest: { readonly record: GroupRecord } | undefined;
  const backOff = (): BackOffs =>
    activeBackOffs(latest?.record.backOff, kubernetes.remoteClock.now());

  for (let reads = 0; reads < MAX_READS; reads++) {
    try {
      const accepted = await readAccepted(kubernetes, groupId);
      const { record, userData } = accepted;
      onRead?.({ record, userData });
      latest = accepted;
      const restraint = restraintFor(accepted, clients);
      const failedEdits: unknown[] = [];
      const result = await reconcile(desiredFrom(record), clients, {
        ...options,
        ...restraint,
        // The floor and repair go on without a label. A roll needs its nodes' labels and taints.
        onFailedEdit: (error) => failedEdits.push(error),
        defers: () => (failedEdits.length > 0 ? "back-off" : restraint.defers?.()),
        holdsPinned: true,
        mode: "rollout",
        userData: userData ?? "",
        pass: {
          async confirm(context) {
            if (!sameJson(await readAccepted(context.kubernetes, groupId), accepted))
              throw new Superseded();
            stopIfBehind(record, context);
          },
          duties(run) {
            latest = run.store;
            return dutiesOfPass(run, accepted);
          },
        },
      });
      if (failedEdits.length > 0) throw failedEdits[0];
      return { kind: "done", result, backOff: backOff() };
    } catch (error) {
      options.signal?.throwIfAborted();
      if (error instanceof Superseded) continue;
      return skippedBy(error) ?? { kind: "failed", error, backOff: backOff() };
    }
  }
  return { kind: "skipped", why: "busy" };
}

/** What `reconcileRecorded` would do now. It only reads, and takes no lease. */
export async function previewRecorded(
  groupId: string,
  clients: Clients,
  { onRead, ownNode }: Pick<RecordedOptions, "onRead" | "ownNode"> = {},
): Promise<PreviewOutcome> {
  const { kubernetes } = clients;
  try {
    const accepted = await readAccepted(kubernetes, groupId);
    const { record, userData, userDataFault } = accepted;
    onRead?.({ record, userData });
    const options = { ...restraintFor(accepted, clients), ownNode, exists: true, isPass: true };
    const found = await preview(desiredFrom(record), clients, options);
    if (found.isDeleted) return { kind: "skipped", why: "deleting" };
    if (found.isBehind) return { kind: "skipped", why: "stale record" };
    const backOff = activeBackOffs(record.backOff, kubernetes.remoteClock.now());
    return { kind: "done", preview: found, backOff, userDataFault };
  } catch (error) {
    return skippedBy(error) ?? { kind: "failed", error };
  }
}

async function readAccepted(kubernetes: Clients["kubernetes"], groupId: string): Promise<Accepted> {
  const standing = standingOf(await getStoredGroup(kubernetes, groupId));
  if (!standing.isServed) {
    const { isServed, ...skip } = standing;
    throw new PassSkipped(skip);
  }
  const { record } = standing;
  if (record.clusterUid !== (await clusterUid(kubernetes))) {
    throw new PassSkipped({ why: "another cluster" });
  }

  let stored: StoredUserData | undefined;
  try {
    stored = await getUserData(kubernetes, groupId);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { record, userDataFault: "forbidden" };
  }
  if (!stored) return { record, userDataFault: "missing" };
  if (stored.hash !== record.template.userDataHash) return { record, userDataFault: "stale" };
  return { record, userData: stored.userData };
}

function desiredFrom(record: GroupRecord): DesiredGroup {
  const { id, settings, template, clusterUid } = record;
  return { id, settings, template, clusterUid, saved: record };
}

/** By the record as it was read, so that what a pass stores of its own attempt does not hold it up. */
function restraintFor({ record, userDataFault }: Accepted, { kubernetes }: Clients): Restraint {
  const now = (): number => kubernetes.remoteClock.now();
  return {
    defers: () => restraintsOf(record, now()).deferral,
    cannotLaunch: () => userDataFault !== undefined || restraintsOf(record, now()).cannotLaunch,
    failedIn: record.backOff?.launches?.location ?? record.backOff?.replacements?.location,
  };
}

function dutiesOfPass(run: Run, { record, userDataFault }: Accepted): Duties {
  const { inventory, kubernetes } = run.context;
  const backOff = new BackOffKeeper(run, "controller");
  const stopIfDeleted = async (): Promise<void> => {
    if (!inventory.servers().some(saysGroupIsDeleted)) return;
    await run.store.amend({ deleting: true });
    throw new PassSkipped({ why: "deleting" });
  };
  return {
    begin: stopIfDeleted,
    async beforeSteps(plan, steps) {
      await stopIfDeleted();
      stopIfBehind(record, run.context);
      return backOff.writesAhead(plan, steps);
    },
    async finish(_, plan) {
      const isBackingOff = restraintsOf(record, kubernetes.remoteClock.now()).cannotLaunch;
      if (userDataFault && !isBackingOff && wantsLaunch(plan)) {
        throw new RolloutError({ code: "no-user-data", groupId: record.id, fault: userDataFault });
      }
      await backOff.passed(plan);
    },
    failed: (error) => backOff.failed(error),
  };
}

function stopIfBehind(record: GroupRecord, { inventory }: ReconcileContext): void {
  if (isBehind(record, inventory.servers())) throw new PassSkipped({ why: "stale record" });
}

function skippedBy(error: unknown): Skipped | undefined {
  if (error instanceof PassSkipped) return { kind: "skipped", ...error.skip };
  if (error instanceof Yielded) return { kind: "skipped", why: "yielded", to: error.to };
  if (!(error instanceof GroupBusy)) return undefined;
  return { kind: "skipped", why: "busy", holder: error.holder, runner: error.runner };
}
