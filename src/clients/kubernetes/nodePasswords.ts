// k3s and RKE2 keep a hash of each node's password, and reject another install under the same name.

import type { Bootstrap } from "../../model/types";
import type { KubernetesClient } from "./client";

export async function deleteNodePassword(
  client: KubernetesClient,
  node: string,
  distribution: Bootstrap["kind"],
): Promise<"forbidden" | undefined> {
  const path = `/api/v1/namespaces/kube-system/secrets/${node}.node-password.${distribution}`;
  const { status } = await client.call({ method: "DELETE", path, expect: [403, 404] });
  return status === 403 ? "forbidden" : undefined;
}
