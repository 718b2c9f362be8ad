// Objects of any kind, found through API discovery.

import type { HealthCheckTarget } from "../../model/types";
import { KubernetesError, type KubernetesClient } from "./client";

export interface ApiResource {
  /** The plural, as in a URL. */
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

export function rootOf(apiVersion: string): string {
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}`;
}

/** The resource that serves a kind, given in any letter case. */
export async function discoverResource(
  client: KubernetesClient,
  { apiVersion, kind }: HealthCheckTarget,
): Promise<ApiResource | undefined> {
  try {
    const { json } = await client.call({ path: rootOf(apiVersion) });
    // A subresource, such as `pods/status`, has its parent's kind.
    return (json as { resources?: ApiResource[] | null }).resources?.find(
      (each) => each.kind.toLowerCase() === kind.toLowerCase() && !each.name.includes("/"),
    );
  } catch (error) {
    // An unknown group gets a bare 404, which `expect` takes for a proxy's.
    if (error instanceof KubernetesError && error.status === 404) return undefined;
    throw error;
  }
}

/** Undefined for all namespaces, and for a kind that has none. */
export function namespaceOf(
  { namespaced }: ApiResource,
  { namespace, name }: HealthCheckTarget,
): string | undefined {
  return namespaced ? (namespace ?? (name && "default")) : undefined;
}

/** Hands over the objects that match, a page at a time. A page may be empty. */
export async function scanObjects<T>(
  client: KubernetesClient,
  resource: ApiResource,
  target: HealthCheckTarget,
  onPage: (objects: T[]) => void,
): Promise<void> {
  const { apiVersion, name, selector } = target;
  const namespace = namespaceOf(resource, target);
  const scope = namespace ? `/namespaces/${namespace}` : "";
  const path = `${rootOf(apiVersion)}${scope}/${resource.name}`;
  if (name) {
    const object = await client.get<T>(`${path}/${encodeURIComponent(name)}`);
    onPage(object ? [object] : []);
  } else {
    await client.scan(path, selector ? { labelSelector: selector } : {}, onPage);
  }
}
