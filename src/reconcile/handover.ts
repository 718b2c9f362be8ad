// What an `up` leaves for a group's controller: the user data, and what only the state knew.

import { forEachLimited } from "../clients/concurrency";
import { isForbidden, type KubernetesClient } from "../clients/kubernetes/client";
import { deleteUserData, getUserData, putUserData } from "../clients/kubernetes/userData";
import { someBackOffs } from "../model/backOff";
import type { GroupRecord } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { activeBackOffs } from "../plan/backOff";
import type { Change } from "../plan/changes";
import { isBehind } from "../plan/revision";
import { saysGroupIsDeleted } from "../plan/served";
import type { ReconcileContext } from "./context";
import type { Run } from "./controllerDuties";
import type { Warning } from "./events";
import type { Goal } from "./reconciler";
import { findLandmark } from "./sameProject";

export interface HandoverOptions extends Pick<Goal, "mode" | "mustBeUp" | "userData"> {
  readonly isOnTrial?: boolean;
}

/** Gives a controller each template as soon as it is accepted, and none before. */
export class Handover {
  private isDone = false;

  constructor(
    private readonly run: Run,
    private readonly options: HandoverOptions,
  ) {}

  /** A roll that fails later leaves its template accepted. A new group's has yet to prove itself. */
  async begin(clusterUid: string | undefined): Promise<void> {
    const { mode, isOnTrial, mustBeUp } = this.options;
    await this.callOffDeletion();
    if (mode === "rollout" && !isOnTrial && !mustBeUp) await this.handOver(clusterUid);
  }

  /** For a run that has succeeded, and whose template the record has as accepted. */
  async finish(clusterUid: string | undefined): Promise<void> {
    const isServed = this.run.store.record.clusterUid !== undefined;
    if (!isServed && this.options.mode !== "rollout") return;
    if (!this.isDone) await this.handOver(clusterUid);
    await this.run.store.amend({ clusterUid, backOff: undefined });
  }

  /** The record names a controller by now, so no kill leaves a Secret that nothing would delete. */
  private async handOver(clusterUid: string | undefined): Promise<void> {
    const { kubernetes, group, report } = this.run.context;
    const { userData } = this.options;
    const { id, template } = group;
    await ifAllowed(
      (warning) => report.warn(warning),
      () => putUserData(kubernetes, id, { userData, hash: template.userDataHash }),
    );
    const landmark = await findLandmark(this.run.clients.hetzner, template);
    await this.run.store.amend({ clusterUid, landmark });
    this.isDone = true;
  }

  /** A destroy has failed, and the servers still tell of it. */
  private async callOffDeletion(): Promise<void> {
    const { inventory } = this.run.context;
    await forEachLimited(inventory.servers().filter(saysGroupIsDeleted), 10, ({ id }) =>
      inventory.relabel(id, ({ labels: { [Label.groupDeleted]: _, ...others } }) => others),
    );
  }
}

/** For a group whose controller is turned off, or that is deleted. */
export async function withdrawUserData({
  kubernetes,
  group,
  report,
}: ReconcileContext): Promise<void> {
  await ifAllowed(
    (warning) => report.warn(warning),
    () => deleteUserData(kubernetes, group.id),
  );
}

interface Previewed {
  readonly stored: GroupRecord;
  readonly servers: readonly Server[];
  /** Left out when the preview does not know it. */
  readonly userData?: string;
  /** An `up` that runs anyway stores new user data without saying. */
  readonly hasOtherChanges: boolean;
}

/** What an `up` would mend for a controller that the group has already. */
export async function previewHandover(
  kubernetes: KubernetesClient,
  { stored, servers, userData, hasOtherChanges }: Previewed,
  warn: (warning: Warning) => void,
): Promise<Change[]> {
  const isStale = await ifAllowed(warn, async () => {
    const secret = await getUserData(kubernetes, stored.id);
    if (secret?.hash !== stored.template.userDataHash) return true;
    return !hasOtherChanges && userData !== undefined && secret.userData !== userData;
  });
  const isBackingOff =
    someBackOffs(activeBackOffs(stored.backOff, kubernetes.remoteClock.now())) !== undefined;
  const due = [
    (stored.deleting || servers.some(saysGroupIsDeleted)) && "call off deletion",
    isBehind(stored, servers) && "update record",
    (isStale || stored.clusterUid === undefined) && "store user data",
    isBackingOff && "end back-off",
  ] as const;
  return due.flatMap((task) => (task ? [{ kind: "for controller", task } as const] : []));
}

async function ifAllowed<T>(
  warn: (warning: Warning) => void,
  request: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await request();
  } catch (error) {
    if (!isForbidden(error)) throw error;
    warn({ kind: "may not keep user data" });
    return undefined;
  }
}
