// How a group joins an installed controller, and leaves it.

import { MINUTE, SECOND, sleep } from "../clients/clock";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { getEnrollment } from "../clients/kubernetes/enrollments";
import { getGroupRecord } from "../clients/kubernetes/groupRecords";
import { readAvailability } from "../clients/kubernetes/installedController";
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
import { isEnrollment, planChanges, type ObjectChange } from "../installation/changes";
import type { Installation } from "../installation/installation";
import type { InstallationRef, InstalledObject } from "../installation/objects";
import { groupObjects, type CheckedResource } from "../installation/rights";
import { sameJson } from "../model/json";
import { Label } from "../model/keys";
import { HOME_NAMESPACE, INSTALLATION_LEASE, rolloutStatusName } from "../model/objectNames";
import type { HealthCheckTarget } from "../model/types";
import { deletesNodePasswords } from "../plan/reinstall";
import type { Clients, Controls } from "./context";
import { underGroupLease } from "./underGroupLease";

const START_TIMEOUT = 5 * MINUTE;
const POLL_EVERY = 2 * SECOND;

/** What a group wants in the cluster. */
export interface Wanted {
  readonly installation: InstallationRef;
  readonly objects: readonly InstalledObject[];
  /** The health checks that no right can be given for, since their kind or namespace is missing. */
  readonly unreadable: readonly HealthCheckTarget[];
}

export async function wantedBy(
  kubernetes: KubernetesClient,
  groupId: string,
  installation: Installation,
  healthChecks: readonly HealthCheckTarget[],
  deletesPasswords = false,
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
  const deletes =
    deletesPasswords || (record !== undefined && deletesNodePasswords(record.settings));
  const own = groupObjects(installation, groupId, distinct([checked]), deletes);
  const { name, namespace, objects } = installation;
  return { installation: { name, namespace }, objects: [...objects, ...own], unreadable };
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

/** Why a group stays with the installation that it had. */
export interface NotStarted {
  readonly stays: InstallationRef;
  readonly timeoutMs: number;
}

/** Installs what is missing, and takes the group out of any other installation. */
export function joinInstallation(
  groupId: string,
  { installation, objects }: Wanted,
  clients: Clients,
  controls: Controls,
): Promise<NotStarted | undefined> {
  // The controller may update the roll's status. A right to create it would cover any ConfigMap.
  const labels = { [Label.rolloutStatus]: "true" };
  const metadata = { name: rolloutStatusName(groupId), namespace: HOME_NAMESPACE, labels };
  return underLeases(groupId, clients, controls, async (kubernetes) => {
    await createObject(kubernetes, { kind: "ConfigMap", metadata });
    for (const change of planChanges(groupId, objects, await listInstalled(kubernetes))) {
      if (change.action === "update" && isEnrollment(change.object)) {
        const notStarted = await awaitSuccessor(kubernetes, groupId, installation, controls);
        if (notStarted) return notStarted;
      }
      await apply(kubernetes, change);
    }
    return undefined;
  });
}

/** When it returns, no installed controller is at work on the group, and none will be. */
export async function leaveInstallation(
  groupId: string,
  clients: Clients,
  controls: Controls,
): Promise<void> {
  const changesIn = async (kubernetes: KubernetesClient): Promise<ObjectChange[]> =>
    planChanges(groupId, [], await listInstalled(kubernetes));
  const isIn = (await changesIn(clients.kubernetes)).length > 0;
  // A run that was killed may have left nothing but the lease.
  if (!isIn && !(await clients.kubernetes.get(`${LEASES}/${INSTALLATION_LEASE}`))) return;
  await underLeases(groupId, clients, controls, async (kubernetes) => {
    for (const change of await changesIn(kubernetes)) await apply(kubernetes, change);
  });
}

function apply(kubernetes: KubernetesClient, { action, object }: ObjectChange): Promise<void> {
  return (action === "delete" ? deleteObject : putObject)(kubernetes, object);
}

/**
 * A group leaves a controller that runs only for another that does. Any other has nothing to lose,
 * and its cluster may be unable to run a pod until later in the same `up`.
 */
async function awaitSuccessor(
  kubernetes: KubernetesClient,
  groupId: string,
  successor: InstallationRef,
  { report }: Controls,
): Promise<NotStarted | undefined> {
  const enrollment = await getEnrollment(kubernetes, groupId);
  if (!enrollment) return undefined;
  const stays = { namespace: enrollment.namespace, name: enrollment.installation };
  const began = kubernetes.remoteClock.now();
  while ((await readAvailability(kubernetes, stays)).state === "running") {
    // Counted from `since`, it is one wait for all the groups of a stack.
    const { state, since = began } = await readAvailability(kubernetes, successor);
    if (state === "running") break;
    if (kubernetes.remoteClock.now() - since >= START_TIMEOUT) {
      return { stays, timeoutMs: START_TIMEOUT };
    }
    report.progress({ kind: "awaiting controller", deployment: successor });
    await sleep(kubernetes.clock, POLL_EVERY, kubernetes.options.signal);
  }
  return undefined;
}

/** The installation's lease keeps one stack from removing what another is joining. */
function underLeases<T>(
  groupId: string,
  clients: Clients,
  controls: Controls,
  work: (kubernetes: KubernetesClient) => Promise<T>,
): Promise<T> {
  const { report, runner } = controls;
  return underGroupLease(groupId, clients, controls, async ({ kubernetes, tasks, identity }) => {
    const lease = new Lease(kubernetes, INSTALLATION_LEASE, identity, runner);
    try {
      await lease.acquire((holder, by) =>
        report.progress({ kind: "awaiting lease", lease: lease.name, holder, runner: by }),
      );
      tasks.spawn(lease.keep());
      return await work(kubernetes);
    } finally {
      await tasks.close();
      await lease.release();
    }
  });
}
