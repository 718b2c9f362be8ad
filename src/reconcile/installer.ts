// How a group joins an installed controller, and leaves it.

import type { KubernetesClient } from "../clients/kubernetes/client";
import { getGroupRecord } from "../clients/kubernetes/groupRecords";
import {
  createObject,
  deleteObject,
  hasNamespace,
  listInstalled,
  putObject,
} from "../clients/kubernetes/installedObjects";
import { Lease } from "../clients/kubernetes/lease";
import { LEASES } from "../clients/kubernetes/leaseObserver";
import { discoverResource, namespaceOf } from "../clients/kubernetes/resources";
import { planChanges } from "../installation/changes";
import type { Installation } from "../installation/installation";
import type { InstalledObject } from "../installation/objects";
import { groupObjects, type CheckedResource } from "../installation/rights";
import { sameJson } from "../model/json";
import { Label } from "../model/keys";
import { HOME_NAMESPACE, INSTALLATION_LEASE, rolloutStatusName } from "../model/objectNames";
import type { HealthCheckTarget } from "../model/types";
import type { Clients, Controls } from "./context";
import type { TurnWait } from "./events";
import { GroupLock } from "./groupLock";
import { TaskGroup } from "./taskGroup";

/** What a group wants in the cluster. */
export interface Wanted {
  readonly objects: readonly InstalledObject[];
  /** The health checks that no right can be given for, since their kind or namespace is missing. */
  readonly unreadable: readonly HealthCheckTarget[];
}

export async function wantedBy(
  kubernetes: KubernetesClient,
  groupId: string,
  installation: Installation,
  healthChecks: readonly HealthCheckTarget[],
): Promise<Wanted> {
  // While a pause holds a canary, the record keeps the earlier checks, and the controller reads it.
  const record = await getGroupRecord(kubernetes, groupId);
  const checked: CheckedResource[] = [];
  const unreadable: HealthCheckTarget[] = [];
  for (const check of distinct([healthChecks, record?.settings.rollingUpdate.healthChecks ?? []])) {
    const resource = await checkedResource(kubernetes, check);
    if (resource) checked.push(resource);
    else unreadable.push(check);
  }
  const own = groupObjects(installation, groupId, distinct([checked]));
  return { objects: [...installation.objects, ...own], unreadable };
}

function distinct<T>(lists: readonly (readonly T[])[]): T[] {
  return lists.flat().filter((a, at, all) => all.findIndex((b) => sameJson(a, b)) === at);
}

async function checkedResource(
  kubernetes: KubernetesClient,
  check: HealthCheckTarget,
): Promise<CheckedResource | undefined> {
  const found = await discoverResource(kubernetes, check);
  if (!found) return undefined;
  const namespace = namespaceOf(found, check);
  if (namespace && !(await hasNamespace(kubernetes, namespace))) return undefined;
  const apiGroup = check.apiVersion.split("/").slice(0, -1).join();
  return { apiGroup, resource: found.name, namespace, name: check.name };
}

/** Installs what is missing, and takes the group out of any other installation. */
export async function joinInstallation(
  groupId: string,
  { objects }: Wanted,
  clients: Clients,
  controls: Controls,
): Promise<void> {
  // The controller may update the roll's status. A right to create it would cover any ConfigMap.
  const labels = { [Label.rolloutStatus]: "true" };
  const metadata = { name: rolloutStatusName(groupId), namespace: HOME_NAMESPACE, labels };
  await underLeases(groupId, clients, controls, async (kubernetes) => {
    await createObject(kubernetes, { kind: "ConfigMap", metadata });
    await converge(kubernetes, groupId, objects);
  });
}

/** When it returns, no installed controller is at work on the group, and none will be. */
export async function leaveInstallation(
  groupId: string,
  clients: Clients,
  controls: Controls,
): Promise<void> {
  const live = await listInstalled(clients.kubernetes, [HOME_NAMESPACE]);
  // A run that was killed may have left nothing but the lease.
  const lease = await clients.kubernetes.get(`${LEASES}/${INSTALLATION_LEASE}`);
  if (!lease && planChanges(groupId, [], live).length === 0) return;
  await underLeases(groupId, clients, controls, (kubernetes) => converge(kubernetes, groupId, []));
}

async function converge(
  kubernetes: KubernetesClient,
  groupId: string,
  wanted: readonly InstalledObject[],
): Promise<void> {
  const live = await listInstalled(kubernetes, [HOME_NAMESPACE]);
  for (const { action, object } of planChanges(groupId, wanted, live)) {
    await (action === "delete" ? deleteObject : putObject)(kubernetes, object);
  }
}

/**
 * The group's lease brings its controller to a safe point before it loses a right. The other keeps
 * one stack from removing what another is joining.
 */
async function underLeases(
  groupId: string,
  clients: Clients,
  { report, runner, signal }: Controls,
  work: (kubernetes: KubernetesClient) => Promise<void>,
): Promise<void> {
  const tasks = new TaskGroup(clients.kubernetes.clock, signal);
  const kubernetes = clients.kubernetes.with({ signal: tasks.signal });
  const identity = `${groupId}/${clients.randomText(8)}`;
  const lock = new GroupLock(kubernetes, { groupId, identity, runner }, tasks);
  const lease = new Lease(kubernetes, INSTALLATION_LEASE, identity, runner);
  const onWait = (wait: TurnWait): void => report.progress(wait);
  try {
    await lock.lockGroup(onWait);
    await lease.acquire((holder, by) =>
      onWait({ kind: "awaiting lease", lease: lease.name, holder, runner: by }),
    );
    tasks.spawn(lease.keep());
    await work(kubernetes);
  } finally {
    await tasks.close();
    await lease.release();
    await lock.release();
  }
}
