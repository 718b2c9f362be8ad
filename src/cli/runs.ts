// What the cluster stores of the runs on its groups: leases, rolls and pauses.

import { isForbidden, type KubernetesClient } from "../clients/kubernetes/client";
import { readHolder } from "../clients/kubernetes/lease";
import { getPause, listPauses } from "../clients/kubernetes/pause";
import { getRolloutStatus, listRolloutStatuses } from "../clients/kubernetes/rolloutStatus";
import { CLUSTER_LEASE, groupLease } from "../model/objectNames";
import type { Pause } from "../model/pause";
import type { Holder, RunFacts } from "../plan/runActivity";
import { DELETING } from "../reconcile/groupLock";

export const NO_LEASES =
  "the kubeconfig may not get leases in kube-system, so it is not known who holds them, nor " +
  "always whether a run is alive.";

export interface Runs {
  readonly mayGetLeases: boolean;
  readonly clusterLease?: Holder;
  readonly of: (groupId: string) => RunFacts & { readonly pause?: Pause };
}

/** Leases come first, so that a run which ends meanwhile is not taken for one that was killed. */
export async function readRuns(
  client: KubernetesClient,
  groupIds: readonly string[],
): Promise<Runs> {
  const names = [CLUSTER_LEASE, ...groupIds.map(groupLease)];
  const holders = await ifAllowed(getEach(names, (name) => holderOf(client, name)));
  const statuses =
    (await ifAllowed(listRolloutStatuses(client))) ??
    (await getEach(groupIds, (id) => getRolloutStatus(client, id)));
  const pauses =
    (await ifAllowed(listPauses(client))) ??
    (await getEach(groupIds, (id) => getPause(client, id)));

  const cluster = holders?.get(CLUSTER_LEASE);
  const lastWriteAt = Math.max(0, ...[...statuses.values()].map(({ updatedAt }) => updatedAt));
  return {
    mayGetLeases: holders !== undefined,
    clusterLease: cluster,
    of: (id) => ({
      leases: holders && { group: holders.get(groupLease(id)), cluster },
      status: statuses.get(id),
      pause: pauses.get(id),
      lastWriteAt,
    }),
  };
}

/** Undefined when the kubeconfig's user lacks the right. */
export async function ifAllowed<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

/** Those that exist, by name. */
export async function getEach<T>(
  names: Iterable<string>,
  get: (name: string) => Promise<T | undefined>,
): Promise<Map<string, T>> {
  const found = new Map<string, T>();
  for (const name of names) {
    const value = await get(name);
    if (value !== undefined) found.set(name, value);
  }
  return found;
}

async function holderOf(client: KubernetesClient, lease: string): Promise<Holder | undefined> {
  const holder = await readHolder(client, lease);
  if (!holder) return undefined;
  const [groupId = ""] = holder.identity.split("/");
  return { ...holder, groupId, isDeleting: holder.identity.endsWith(DELETING) };
}
