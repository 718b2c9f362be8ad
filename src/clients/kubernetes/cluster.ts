import { SECOND } from "../clock";
import { retry } from "../http/retry";
import type { ObjectMeta } from "../../model/kubernetes";
import { isTransient, KubernetesError, type KubernetesClient } from "./client";

/** A starting API server refuses valid credentials for a moment. */
const AUTH_GRACE = 20 * SECOND;

/** What tells one cluster from another at the same address: the UID of `kube-system`. */
export async function clusterUid(client: KubernetesClient): Promise<string> {
  const { json } = await client.call({ path: "/api/v1/namespaces/kube-system" });
  return (json as { metadata: ObjectMeta }).metadata.uid ?? "";
}

/** Waits for an API server that may still be starting, and returns the cluster's UID. */
export function waitForCluster(
  client: KubernetesClient,
  patienceMs: number,
  onWait: (error: KubernetesError) => void,
): Promise<string> {
  let refusedSince: number | undefined;
  const isStarting = (error: unknown): boolean => {
    if (!(error instanceof KubernetesError)) return false;
    onWait(error);
    if (isTransient(error)) return true;
    refusedSince ??= client.clock.now();
    return client.clock.now() - refusedSince < AUTH_GRACE;
  };
  const once = client.with({ patienceMs: 0 });
  const policy = { patienceMs, isTransient: isStarting, signal: client.options.signal };
  return retry(client.clock, policy, () => clusterUid(once));
}

/** Such as `v1.34.3+k3s1`. */
export async function apiServerVersion(client: KubernetesClient): Promise<string> {
  return ((await client.call({ path: "/version" })).json as { gitVersion: string }).gitVersion;
}
