import { MINUTE, SECOND, sleep } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { Servers } from "../clients/hetzner/servers";
import { KubernetesError } from "../clients/kubernetes/client";
import { waitForCluster } from "../clients/kubernetes/cluster";
import {
  deleteGroupRecord,
  getGroupRecord,
  putGroupRecord,
} from "../clients/kubernetes/groupRecords";
import { discardPause } from "../clients/kubernetes/pause";
import { autoscalersOf, podPath } from "../clients/kubernetes/pods";
import { deleteRolloutStatus } from "../clients/kubernetes/rolloutStatus";
import { isFinished, podName } from "../plan/pods";
import type { Pod } from "../model/kubernetes";
import { memberSelector, shortMemberSelector } from "../model/pools";
import { ReconcileContext, type Clients, type Controls, type DesiredGroup } from "./context";
import { currentMembers, drainAndDelete } from "./drainAndDelete";
import { evacuate } from "./evacuation";
import { RolloutError } from "./failures";
import { LocalVolumeReader } from "./localVolumeReader";
import { requireSameProject } from "./sameProject";
import { stopController, stopControllerThroughHetzner } from "./stopController";
import { OrphanCollector } from "./outOfService";
import { refuseProtected } from "./shutdown";

export interface DeleteGroupOptions extends Controls {
  /** Do not drain. */
  readonly force: boolean;
  /** Go on without the cluster if it cannot be reached. */
  readonly deleteUnreachable: boolean;
}

const CLUSTER_PATIENCE = 30 * SECOND;
const AUTOSCALER_PATIENCE = 5 * MINUTE;
/** Each round empties the group, unless something keeps filling it or a deletion fails. */
const MAX_ROUNDS = 60;

/** Deletes every member of a group, whoever made it, and what the group keeps in the cluster. */
export async function deleteGroup(
  group: DesiredGroup,
  clients: Clients,
  options: DeleteGroupOptions,
): Promise<void> {
  const { force, deleteUnreachable } = options;
  const liveUid = await reachCluster(group, clients, options);
  if (liveUid === undefined) return deleteUndrained(group, clients, options);

  await ReconcileContext.run(
    group,
    clients,
    { ...options, deletingGroup: true },
    async (context) => {
      const { inventory, tasks, turn } = context;
      if (inventory.isForeign(group.clusterUid, liveUid)) {
        if (!force && !deleteUnreachable) throw new RolloutError({ code: "another-cluster" });
        await stopControllerThroughHetzner(group, clients, options);
      }
      await stopController(context);
      await recordToken(group, clients);
      if (group.settings.maxSize !== undefined) await outlastAutoscalers(context);
      const lostClaims = await warnOfLocalVolumes(context);

      const round = async (): Promise<number> => {
        await inventory.list();
        const found = inventory.servers().length;
        const needsTurn = currentMembers(context).some(({ node }) => !turn.covers(node));
        if (needsTurn && !force) await turn.take();
        if (!force) await evacuate(context, lostClaims);
        const how = { force, leaveLoadBalancers: false, deletingGroup: true };
        await drainAndDelete(context, currentMembers(context), how);
        return found + inventory.lingering;
      };
      await untilEmpty(group, round, (ms) => tasks.sleep(ms));
      await new OrphanCollector(context).collectAll();
      await deleteRolloutStatus(context.kubernetes, group.id);
      await deleteGroupRecord(context.kubernetes, group.id);
      context.events.publish({ reason: "GroupDeleted" });
      // Last, since a group can be paused for as long as it has a record.
      await discardPause(context.kubernetes, group.id);
    },
  );
}

/** Returns the cluster's UID, or undefined when the deletion may go on without the cluster. */
async function reachCluster(
  group: DesiredGroup,
  { kubernetes }: Clients,
  { report, signal, deleteUnreachable }: DeleteGroupOptions,
): Promise<string | undefined> {
  try {
    return await waitForCluster(kubernetes.with({ signal }), CLUSTER_PATIENCE, () =>
      report.progress({ kind: "awaiting cluster to drain" }),
    );
  } catch (error) {
    if (!(error instanceof KubernetesError)) throw error;
    if (!deleteUnreachable) throw new RolloutError({ code: "cluster-unreachable", error });
    report.warn({ kind: "deleting undrained", groupId: group.id, error });
    return undefined;
  }
}

/** Once the members are gone they prove nothing, and a deletion that is killed then must resume. */
async function recordToken(group: DesiredGroup, { hetzner, kubernetes }: Clients): Promise<void> {
  const { tokenFingerprint } = hetzner;
  if (group.saved?.tokenFingerprint === tokenFingerprint) return;
  const record = await getGroupRecord(kubernetes, group.id);
  if (record) await putGroupRecord(kubernetes, { ...record, tokenFingerprint });
}

/** Whoever deletes a group has asked for its disks to go, so nothing is held. Returns their claims. */
async function warnOfLocalVolumes(context: ReconcileContext): Promise<Set<string>> {
  const { kubernetes, report } = context;
  const reader = new LocalVolumeReader(kubernetes, (warning) => report.warn(warning));
  const lost = await reader.dataOn(currentMembers(context));
  for (const data of lost) report.warn({ kind: "local volumes lost", ...data });
  return new Set(lost.flatMap(({ claims }) => claims));
}

/** A pod that is still terminating can still add a server, which nothing would ever delete. */
async function outlastAutoscalers(context: ReconcileContext): Promise<void> {
  const { kubernetes, group, clock, report, tasks } = context;
  const canAct = (pod: Pod | undefined): boolean =>
    pod !== undefined &&
    !isFinished(pod) &&
    // The timestamp includes the grace period. On a dead node, such a pod stays listed for good.
    !(
      kubernetes.remoteClock.now() >
      Date.parse(pod.metadata.deletionTimestamp ?? "") + 30 * SECOND
    );
  const findAutoscaler = async (): Promise<Pod | undefined> =>
    (await autoscalersOf(kubernetes, group.id)).find(canAct);

  const deadline = clock.now() + AUTOSCALER_PATIENCE;
  let pod = await findAutoscaler();
  while (pod) {
    if (clock.now() > deadline) {
      throw new RolloutError({ code: "autoscaler-running", pod: podName(pod) });
    }
    report.progress({ kind: "awaiting autoscaler", pod: podName(pod) });
    await tasks.sleep(SECOND);
    if (!canAct(await kubernetes.get<Pod>(podPath(pod)))) pod = await findAutoscaler();
  }
}

async function deleteUndrained(
  group: DesiredGroup,
  clients: Clients,
  controls: Controls,
): Promise<void> {
  const { signal } = controls;
  await requireSameProject(group, { hetzner: clients.hetzner });
  await stopControllerThroughHetzner(group, clients, controls);
  const hetzner = new Servers(clients.hetzner.api, signal);
  const round = async (): Promise<number> => {
    const servers = await hetzner.list(memberSelector(group.id));
    const live = servers.filter(({ status }) => status !== "deleting");
    const unprotected = live.filter(({ protection }) => !protection?.delete);
    await forEachLimited(unprotected, 10, ({ id }) => hetzner.delete(id));
    live.forEach(refuseProtected);
    return servers.length;
  };
  await untilEmpty(group, round, (ms) => sleep(clients.kubernetes.clock, ms, signal));
}

/** Repeats a round until it finds nothing in a fresh list. */
async function untilEmpty(
  group: DesiredGroup,
  round: () => Promise<number>,
  wait: (ms: number) => Promise<void>,
): Promise<void> {
  for (let rounds = 1; (await round()) > 0; rounds++) {
    if (rounds === MAX_ROUNDS) {
      const selector = shortMemberSelector(group.id, Boolean(group.template.pools));
      throw new RolloutError({ code: "never-empty", selector, rounds });
    }
    await wait(Math.min(2 ** rounds * 100, 10 * SECOND));
  }
}
