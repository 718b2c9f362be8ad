import { Label } from "../../model/keys";
import type { ObjectMeta } from "../../model/kubernetes";
import { readSummary, type Summary } from "../../model/groupRecord";
import type { KubernetesClient } from "./client";

const CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps";
const KEY = "summary.json";

interface ConfigMap {
  readonly metadata: ObjectMeta;
  readonly data?: Readonly<Record<string, string>>;
}

export async function getSummary(
  client: KubernetesClient,
  groupId: string,
): Promise<Summary | undefined> {
  return readSummary((await client.get<ConfigMap>(`${CONFIG_MAPS}/${groupId}`))?.data?.[KEY]);
}

export async function listSummaries(client: KubernetesClient): Promise<Summary[]> {
  const maps = await client.list<ConfigMap>(CONFIG_MAPS, { labelSelector: Label.summary });
  return maps.flatMap((map) => readSummary(map.data?.[KEY]) ?? []);
}

/** It overwrites, since only the holder of the group's lease writes. */
export async function putSummary(client: KubernetesClient, summary: Summary): Promise<void> {
  const body = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: summary.id, labels: { [Label.summary]: "true" } },
    data: { [KEY]: JSON.stringify(summary) },
  };
  const path = `${CONFIG_MAPS}/${summary.id}`;
  const { status } = await client.call({ method: "PUT", path, body, expect: [404] });
  if (status === 404) await client.call({ method: "POST", path: CONFIG_MAPS, body, expect: [409] });
}

export async function deleteSummary(client: KubernetesClient, groupId: string): Promise<void> {
  await client.call({ method: "DELETE", path: `${CONFIG_MAPS}/${groupId}`, expect: [404] });
}
