import type { InstallationRef } from "../../installation/objects";
import type { Group } from "../../model/groupRecord";
import type { InstalledController } from "../../model/installedController";
import type { Condition } from "../../model/kubernetes";
import { isForbidden, type KubernetesClient } from "./client";
import { getEnrollment } from "./enrollments";

interface Deployment {
  readonly status?: {
    readonly availableReplicas?: number;
    readonly conditions?: readonly Condition[];
  };
}

/** Undefined, with no request, unless the group has one installed. It does without a missing right. */
export async function readInstalledController(
  client: KubernetesClient,
  { id, settings }: Pick<Group, "id" | "settings">,
): Promise<InstalledController | undefined> {
  if (!settings.controller?.install) return undefined;
  let deployment: InstalledController["deployment"];
  try {
    const enrollment = await getEnrollment(client, id);
    if (!enrollment) return { state: "missing" };
    deployment = { namespace: enrollment.namespace, name: enrollment.installation };
    return { deployment, ...(await readAvailability(client, deployment)) };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { deployment, state: "unknown" };
  }
}

export async function readAvailability(
  client: KubernetesClient,
  { namespace, name }: InstallationRef,
): Promise<Pick<InstalledController, "state" | "since">> {
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;
  const deployment = await client.get<Deployment>(path);
  if (!deployment) return { state: "missing" };
  const { availableReplicas = 0, conditions = [] } = deployment.status ?? {};
  if (availableReplicas > 0) return { state: "running" };
  const available = conditions.find(({ type }) => type === "Available");
  if (!available) return { state: "unknown" };
  // With no replicas wanted, a Deployment calls itself available.
  const since = available.status === "True" ? NaN : Date.parse(available.lastTransitionTime ?? "");
  return { state: "unavailable", ...(Number.isFinite(since) && { since }) };
}
