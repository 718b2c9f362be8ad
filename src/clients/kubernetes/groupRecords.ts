import { Label } from "../../model/keys";
import {
  readGroupRecord,
  readStoredGroup,
  writeGroupRecord,
  type GroupRecord,
  type StoredGroup,
} from "../../model/groupRecord";
import type { KubernetesClient } from "./client";
import { CONFIG_MAPS, type ConfigMap } from "./configMaps";

const KEY = "summary.json";

export async function getGroupRecord(
  client: KubernetesClient,
  groupId: string,
): Promise<GroupRecord | undefined> {
  return readGroupRecord((await client.get<ConfigMap>(`${CONFIG_MAPS}/${groupId}`))?.data?.[KEY]);
}

export async function listGroupRecords(client: KubernetesClient): Promise<GroupRecord[]> {
  const maps = await client.list<ConfigMap>(CONFIG_MAPS, { labelSelector: Label.summary });
  return maps.flatMap((map) => readGroupRecord(map.data?.[KEY]) ?? []);
}

/** Unlike those above, these three do not throw for a record of a newer release. */
export const storedGroupIn = ({ metadata, data }: ConfigMap): StoredGroup =>
  readStoredGroup(metadata.name, data?.[KEY]);

export async function getStoredGroup(
  client: KubernetesClient,
  groupId: string,
): Promise<StoredGroup | undefined> {
  const map = await client.get<ConfigMap>(`${CONFIG_MAPS}/${groupId}`);
  return map && storedGroupIn(map);
}

export async function listStoredGroups(client: KubernetesClient): Promise<StoredGroup[]> {
  const maps = await client.list<ConfigMap>(CONFIG_MAPS, { labelSelector: Label.summary });
  return maps.map(storedGroupIn);
}

/** It overwrites, since only the holder of the group's lease writes. */
export async function putGroupRecord(client: KubernetesClient, record: GroupRecord): Promise<void> {
  const body = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: record.id, labels: { [Label.summary]: "true" } },
    data: { [KEY]: writeGroupRecord(record) },
  };
  const path = `${CONFIG_MAPS}/${record.id}`;
  const { status } = await client.call({ method: "PUT", path, body, expect: [404] });
  if (status === 404) await client.call({ method: "POST", path: CONFIG_MAPS, body, expect: [409] });
}

export async function deleteGroupRecord(client: KubernetesClient, groupId: string): Promise<void> {
  await client.call({ method: "DELETE", path: `${CONFIG_MAPS}/${groupId}`, expect: [404] });
}
