import type { PodDisruptionBudget } from "../../model/budgets";
import type { KubernetesClient } from "./client";

/** Those of one namespace, or of all. Undefined when the kubeconfig's user may not list them. */
export function listBudgets(
  client: KubernetesClient,
  namespace?: string,
): Promise<PodDisruptionBudget[] | undefined> {
  const scope = namespace === undefined ? "" : `/namespaces/${namespace}`;
  return client.listIfAllowed(`/apis/policy/v1${scope}/poddisruptionbudgets`);
}
