import type { PersistentVolume, PersistentVolumeClaim } from "../../model/volumes";
import type { KubernetesClient } from "./client";

/** Undefined when the kubeconfig's user may not list them. */
export function listVolumes(client: KubernetesClient): Promise<PersistentVolume[] | undefined> {
  return client.listIfAllowed("/api/v1/persistentvolumes");
}

/** Those of all namespaces. Undefined when the kubeconfig's user may not list them. */
export function listClaims(client: KubernetesClient): Promise<PersistentVolumeClaim[] | undefined> {
  return client.listIfAllowed("/api/v1/persistentvolumeclaims");
}
