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
    const { namespace, installation: name } = enrollment;
    deployment = { namespace, name };
    const path = `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;
    return { deployment, ...availabilityOf(await client.get<Deployment>(path)) };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { deployment, state: "unknown" };
  }
}

function availabilityOf(deployment: Deployment | undefined): InstalledController {
  if (!deployment) return { state: "missing" };
  const { availableReplicas = 0, conditions = [] } = deployment.status ?? {};
  if (availableReplicas > 0) return { state: "running" };
  const available = conditions.find(({ type }) => type === "Available");
  if (!available) return { state: "unknown" };
  // With no replicas wanted, a Deployment calls itself available.
  const since = available.status === "True" ? NaN : Date.parse(available.lastTransitionTime ?? "");
  return { state: "unavailable", ...(Number.isFinite(since) && { since }) };
}
