// The objects of the installed controllers, whichever stack has installed them.

import { INSTALLED, KINDS, type InstalledObject, type Kind } from "../../installation/objects";
import { HOME_NAMESPACE } from "../../model/objectNames";
import type { KubernetesClient } from "./client";
import { rootOf } from "./resources";

const RBAC_KINDS = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"] as const;
const POD_KINDS = ["ServiceAccount", "Secret", "ConfigMap", "Deployment"] as const;

function collectionOf(kind: Kind, namespace?: string): string {
  const { apiVersion, resource } = KINDS[kind];
  return `${rootOf(apiVersion)}${namespace ? `/namespaces/${namespace}` : ""}/${resource}`;
}

const pathOf = ({ kind, metadata }: InstalledObject): string =>
  `${collectionOf(kind, metadata.namespace)}/${metadata.name}`;

/** Secrets are listed only in `kube-system`, and where a binding says that a controller runs. */
export async function listInstalled(client: KubernetesClient): Promise<InstalledObject[]> {
  const list = async (kind: Kind, namespace?: string): Promise<InstalledObject[]> => {
    const path = collectionOf(kind, namespace);
    const items = await client.list<InstalledObject>(path, { labelSelector: INSTALLED });
    return items.map((item) => ({ ...item, kind }));
  };
  const rights = (await Promise.all(RBAC_KINDS.map((kind) => list(kind)))).flat();
  const homes = rights.flatMap(({ subjects = [] }) => subjects.flatMap((s) => s.namespace ?? []));
  const rest = [...new Set([HOME_NAMESPACE, ...homes])].flatMap((namespace) =>
    POD_KINDS.map((kind) => list(kind, namespace)),
  );
  return [...rights, ...(await Promise.all(rest)).flat()];
}

const bodyOf = (object: InstalledObject): object => ({
  apiVersion: KINDS[object.kind].apiVersion,
  ...object,
});

/** False if there is one of that name already. */
export async function createObject(
  client: KubernetesClient,
  object: InstalledObject,
): Promise<boolean> {
  const path = collectionOf(object.kind, object.metadata.namespace);
  const { status } = await client.call({
    method: "POST",
    path,
    body: bodyOf(object),
    expect: [409],
  });
  return status !== 409;
}

/** It overwrites, since only the holder of the installation's lease writes. */
export async function putObject(client: KubernetesClient, object: InstalledObject): Promise<void> {
  if (await createObject(client, object)) return;
  await client.call({ method: "PUT", path: pathOf(object), body: bodyOf(object) });
}

export async function deleteObject(
  client: KubernetesClient,
  object: InstalledObject,
): Promise<void> {
  await client.call({ method: "DELETE", path: pathOf(object), expect: [404] });
}

export async function hasNamespace(client: KubernetesClient, name: string): Promise<boolean> {
  return (await client.get(`/api/v1/namespaces/${name}`)) !== undefined;
}
