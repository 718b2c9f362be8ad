// The ways in which a group leaves its installed controller.

import { SECOND } from "../clients/clock";
import { isForbidden, KubernetesError, type KubernetesClient } from "../clients/kubernetes/client";
import { clusterUid, waitForCluster } from "../clients/kubernetes/cluster";
import { getEnrollment } from "../clients/kubernetes/enrollments";
import {
  controllerLeftBehind,
  removalFailed,
  SAVED_KUBECONFIG_REFUSED,
} from "../messages/installation";
import { CodedError } from "../model/errors";
import { Variable } from "../model/keys";
import { leaveInstallation } from "../reconcile/installer";
import { dismissController } from "../reconcile/stopController";
import { impatient, plain } from "./boundary";
import type { Host, Session } from "./host";
import type { ServerGroupState } from "./state";

const CLUSTER_PATIENCE = 30 * SECOND;

export async function removeController(
  host: Host,
  { clients, controls, log }: Session,
  groupId: string,
): Promise<void> {
  const { kubernetes } = clients;
  try {
    await waitForCluster(kubernetes, CLUSTER_PATIENCE, (error) =>
      controls.report.progress({ kind: "awaiting cluster", error }),
    );
  } catch (error) {
    if (!(error instanceof KubernetesError)) throw error;
    // In these two cases it is left to `removeUnsavedController`. No `up` gives a resource that has
    // left the program a newer kubeconfig.
    if (error.status === 401) return log.info(SAVED_KUBECONFIG_REFUSED);
    if (host.isSet(Variable.deleteUnreachable)) return;
    throw new CodedError("cluster-unreachable", removalFailed(error));
  }
  try {
    await leaveInstallation(groupId, clients, controls);
  } catch (error) {
    if (!(error instanceof KubernetesError) || !isForbidden(error)) throw error;
    throw new CodedError("controller-installation", removalFailed(error));
  }
}

/**
 * A `Controller` whose creation was killed, or failed, is in no state, and one that is may have a
 * revoked kubeconfig. So the `ServerGroup`, whose saved settings ask for one, looks for what is left.
 */
export async function removeUnsavedController(
  host: Host,
  { clients, controls, log }: Session,
  groupId: string,
): Promise<void> {
  const mayBeGone = host.isSet(Variable.deleteUnreachable);
  const outage = mayBeGone && (await outageOf(impatient(clients).kubernetes));
  if (outage) return log.warn(controllerLeftBehind(groupId, outage), "controller-left-behind");
  try {
    await leaveInstallation(groupId, clients, controls);
  } catch (error) {
    // Whoever may not install one must still be able to give up on it.
    if (!isForbidden(error) || (await getEnrollment(clients.kubernetes, groupId))) throw error;
  }
}

async function outageOf(kubernetes: KubernetesClient): Promise<KubernetesError | undefined> {
  try {
    await clusterUid(kubernetes);
    return undefined;
  } catch (error) {
    if (error instanceof KubernetesError) return error;
    throw error;
  }
}

/** A controller that stayed in the old cluster would take the new one's servers for never joined. */
export function removeFromOldCluster(
  host: Host,
  { log, controls }: Session,
  groupId: string,
  saved: ServerGroupState,
): Promise<void> {
  return host.run(plain(saved), log, async ({ clients }) => {
    try {
      const liveUid = await waitForCluster(clients.kubernetes, CLUSTER_PATIENCE, () => undefined);
      if (liveUid !== saved.clusterUid) return;
      await dismissController(groupId, clients, controls);
      if (saved.settings.controller?.install) await leaveInstallation(groupId, clients, controls);
    } catch (error) {
      if (!(error instanceof KubernetesError)) throw error;
      log.warn(controllerLeftBehind(groupId, error), "controller-left-behind");
    }
  });
}
