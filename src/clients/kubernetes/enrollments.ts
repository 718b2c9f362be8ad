// Which installed controller serves which group: the ConfigMaps `kube-system/<group id>.controller`.

import { Label } from "../../model/keys";
import { enrollmentName } from "../../model/objectNames";
import type { KubernetesClient } from "./client";
import { CONFIG_MAPS, type ConfigMap } from "./configMaps";

const SUFFIX = enrollmentName("");

/** That a group has joined an installation. */
export interface Enrollment {
  readonly groupId: string;
  /** The name of the controller's Deployment, and of its other objects. */
  readonly installation: string;
  /** The Deployment's. */
  readonly namespace: string;
}

/** Undefined for any other ConfigMap. */
export function readEnrollment({ metadata, data }: ConfigMap): Enrollment | undefined {
  const installation = metadata.labels?.[Label.controller];
  if (!installation || !data?.namespace || !metadata.name.endsWith(SUFFIX)) return undefined;
  const groupId = metadata.name.slice(0, -SUFFIX.length);
  return { groupId, installation, namespace: data.namespace };
}

export async function getEnrollment(
  client: KubernetesClient,
  groupId: string,
): Promise<Enrollment | undefined> {
  const map = await client.get<ConfigMap>(`${CONFIG_MAPS}/${enrollmentName(groupId)}`);
  return map && readEnrollment(map);
}
