import { formatSelector, type PodDisruptionBudget } from "../../model/budgets";
import type { Pod } from "../../model/kubernetes";
import type { KubernetesClient } from "./client";
import { podsIn } from "./pods";

/** Those of one namespace, or of all. Undefined when the kubeconfig's user may not list them. */
export function listBudgets(
  client: KubernetesClient,
  namespace?: string,
): Promise<PodDisruptionBudget[] | undefined> {
  const scope = namespace === undefined ? "" : `/namespaces/${namespace}`;
  return client.listIfAllowed(`/apis/policy/v1${scope}/poddisruptionbudgets`);
}

/** An empty selector selects every pod of the namespace, and a missing one selects none. */
export async function podsGuardedBy(
  client: KubernetesClient,
  { metadata, spec }: PodDisruptionBudget,
): Promise<Pod[]> {
  if (!spec?.selector) return [];
  return podsIn(client, metadata.namespace ?? "", { labelSelector: formatSelector(spec.selector) });
}
