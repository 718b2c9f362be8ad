import type { PersistentVolume, PersistentVolumeClaim } from "../../model/volumes";
import { KubernetesError, type KubernetesClient } from "./client";

/** Undefined when the kubeconfig's user may not list them. */
export function listVolumes(client: KubernetesClient): Promise<PersistentVolume[] | undefined> {
  return listIfAllowed(client, "/api/v1/persistentvolumes");
}

/** Those of all namespaces. Undefined when the kubeconfig's user may not list them. */
export function listClaims(client: KubernetesClient): Promise<PersistentVolumeClaim[] | undefined> {
  return listIfAllowed(client, "/api/v1/persistentvolumeclaims");
}

async function listIfAllowed<T>(client: KubernetesClient, path: string): Promise<T[] | undefined> {
  try {
    return await client.list<T>(path);
  } catch (error) {
    if (error instanceof KubernetesError && error.status === 403) return undefined;
    throw error;
  }
}
