// A controller restores what is missing, so it has to know first when a group is deleted or moves.

import { MINUTE, sleep } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { hasCode } from "../clients/hetzner/errors";
import { Servers } from "../clients/hetzner/servers";
import { getStoredGroup, putGroupRecord } from "../clients/kubernetes/groupRecords";
import { deleteUserData } from "../clients/kubernetes/userData";
import type { Group } from "../model/groupRecord";
import { Label } from "../model/keys";
import { memberSelector } from "../model/pools";
import type { Clients, Controls, ReconcileContext } from "./context";
import { withdrawUserData } from "./handover";
import { underGroupLease } from "./underGroupLease";

/** A controller lists its servers every five minutes, and at once when a Node goes silent. */
const TIME_TO_NOTICE = 6 * MINUTE;

/** The record may name a controller that the state no longer does, if the `up` between them was killed. */
export async function stopController(context: ReconcileContext): Promise<void> {
  const { kubernetes, group } = context;
  const record = (await getStoredGroup(kubernetes, group.id))?.record;
  const isServed = record?.settings.controller !== undefined;
  if (isServed && !record.deleting) await putGroupRecord(kubernetes, { ...record, deleting: true });
  if (isServed || group.settings.controller) await withdrawUserData(context);
}

/** For a cluster that the group leaves. No controller serves the record again until an `up` there. */
export function dismissController(
  groupId: string,
  clients: Clients,
  controls: Controls,
): Promise<void> {
  return underGroupLease(groupId, clients, controls, async ({ kubernetes }) => {
    const record = (await getStoredGroup(kubernetes, groupId))?.record;
    if (record?.clusterUid) await putGroupRecord(kubernetes, { ...record, clusterUid: undefined });
    await deleteUserData(kubernetes, groupId);
  });
}

/** A cluster that cannot be reached from here may be alive, and its controller still sees the servers. */
export async function stopControllerThroughHetzner(
  { id: groupId, settings }: Group,
  clients: Clients,
  { report, signal }: Controls,
): Promise<void> {
  if (!settings.controller) return;
  const hetzner = new Servers(clients.hetzner.api, signal);
  const listed = await hetzner.list(memberSelector(groupId));
  const servers = listed.filter(({ status }) => status !== "deleting");
  report.warn({ kind: "controller not told", waitMs: servers.length > 0 ? TIME_TO_NOTICE : 0 });
  if (servers.length === 0) return;

  await forEachLimited(servers, 10, async ({ id, labels, status, protection }) => {
    try {
      await hetzner.setLabels(id, { ...labels, [Label.groupDeleted]: "true" });
      if (status === "running" && !protection?.delete) await hetzner.power(id, "shutdown");
    } catch (error) {
      // The others tell of it as well.
      if (!hasCode(error, "locked")) throw error;
    }
  });
  await sleep(clients.kubernetes.clock, TIME_TO_NOTICE, signal);
}
