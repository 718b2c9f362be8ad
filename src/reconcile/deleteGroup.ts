import { Servers } from "../clients/hetzner/servers";
import { MINUTE, SECOND, sleep } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { KubernetesError } from "../clients/kubernetes/client";
import { waitForCluster } from "../clients/kubernetes/cluster";
import { autoscalersOf, isFinished, podName, podPath } from "../clients/kubernetes/pods";
import { deleteSummary } from "../clients/kubernetes/groupRecords";

import { NodeGroupError } from "../model/errors";
import type { Pod } from "../model/kubernetes";
import { currentMembers, dismiss } from "./drainAndDelete";
import { memberSelector } from "./inventory";
import { refuseProtected } from "./terminator";
import type { SavedGroup, Session } from "./session";
import { Shift } from "./context";

export const FORCE_DELETE = "HCLOUD_NODEGROUP_FORCE_DELETE";
export const DELETE_UNREACHABLE = "PULUMI_K8S_DELETE_UNREACHABLE";

export interface SweepOptions {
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
export async function sweep(
  session: Session,
  group: SavedGroup,
  options: SweepOptions,
): Promise<void> {
  const liveUid = await reachCluster(session, group, options);
  if (liveUid === undefined) return sweepBlind(session, group);

  await Shift.run(session, group, async (shift) => {
    const { inventory } = shift;
    const foreign = inventory.isForeign(group.clusterUid, liveUid);
    if (foreign && !options.force && !options.deleteUnreachable) {
      throw new NodeGroupError(
        `the kubeconfig now leads to another cluster than the one that its servers joined (the UID ` +
          `of kube-system differs), so they cannot be drained. They were kept. If that cluster is ` +
          `gone, set ${DELETE_UNREACHABLE}=true.`,
      );
    }
    if (group.settings.maxSize !== undefined) await outlastAutoscalers(shift);

    await untilEmpty(session, group, async () => {
      await inventory.list();
      const members = currentMembers(shift);
      if (members.length > 0 && !options.force) await shift.takeTurn();
      await dismiss(shift, currentMembers(shift), {
        force: options.force,
        leaveLoadBalancers: false,
        hint: options.force ? "" : ` (${FORCE_DELETE}=true skips the wait)`,
        orElse: `, or set ${FORCE_DELETE}=true to delete without draining`,
      });
      return members.length + inventory.lingering;
    });
    await inventory.deleteOrphans();
    await deleteSummary(shift.kubernetes, group.id);
  });
}

/** Returns the cluster's UID, or undefined when the sweep may go on without the cluster. */
async function reachCluster(
  session: Session,
  group: SavedGroup,
  options: SweepOptions,
): Promise<string | undefined> {
  try {
    return await waitForCluster(session.kubernetes, CLUSTER_PATIENCE, () =>
      session.report.progress(
        `waiting for the API server (${DELETE_UNREACHABLE}=true goes on without it)`,
      ),
    );
  } catch (error) {
    if (!(error instanceof KubernetesError)) throw error;
    if (options.deleteUnreachable) {
      session.report.warn(`deleting the servers of ${group.id} undrained: ${error.message}`);
      return undefined;
    }
    throw new NodeGroupError(
      `its nodes cannot be drained, because ${error.message} The servers were kept. If the ` +
        `cluster is gone for good, set ${DELETE_UNREACHABLE}=true.`,
    );
  }
}

/** A pod that is still terminating can still add a server, which nothing would ever delete. */
async function outlastAutoscalers(shift: Shift): Promise<void> {
  const { kubernetes, group, clock, session } = shift;
  const canAct = (pod: Pod | undefined): boolean =>
    pod !== undefined &&
    !isFinished(pod) &&
    // The timestamp includes the grace period. On a dead node, such a pod stays listed for good.
    !(clock.now() > Date.parse(pod.metadata.deletionTimestamp ?? "") + 30 * SECOND);

  const deadline = clock.now() + AUTOSCALER_PATIENCE;
  for (let [pod] = (await autoscalersOf(kubernetes, group.id)).filter(canAct); pod;) {
    if (clock.now() > deadline) {
      throw new NodeGroupError(
        `the autoscaler ${podName(pod)} still has the group as a pool, and would add servers that ` +
          `nothing deletes. The servers were kept. Remove the pool from it, then try again.`,
      );
    }
    session.report.progress(`waiting for the autoscaler ${podName(pod)} to stop`);
    await shift.sleep(SECOND);
    const stillThere = canAct(await kubernetes.get<Pod>(podPath(pod)));
    if (!stillThere) [pod] = (await autoscalersOf(kubernetes, group.id)).filter(canAct);
  }
}

async function sweepBlind(session: Session, group: SavedGroup): Promise<void> {
  const hetzner = new Servers(session.hetzner.api);
  await untilEmpty(session, group, async () => {
    const servers = await hetzner.list(memberSelector(group.id));
    const live = servers.filter(({ status }) => status !== "deleting");
    const unprotected = live.filter(({ protection }) => !protection?.delete);
    await forEachLimited(unprotected, 10, ({ id }) => hetzner.delete(id));
    live.forEach(refuseProtected);
    return servers.length;
  });
}

/** Repeats a round until it finds nothing in a fresh list. */
async function untilEmpty(
  session: Session,
  group: SavedGroup,
  round: () => Promise<number>,
): Promise<void> {
  for (let rounds = 1; (await round()) > 0; rounds++) {
    if (rounds === MAX_ROUNDS) {
      throw new NodeGroupError(
        `Hetzner still lists servers with the label ${memberSelector(group.id)} after ` +
          `${MAX_ROUNDS} rounds of deleting. Stop whatever creates them, then try again.`,
      );
    }
    await sleep(session.kubernetes.clock, Math.min(2 ** rounds * 100, 10 * SECOND));
  }
}
