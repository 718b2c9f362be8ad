import { Label } from "../../model/keys";
import { rolloutStatusName } from "../../model/objectNames";
import {
  readRolloutStatus,
  writeRolloutStatus,
  type RolloutStatus,
} from "../../model/rolloutStatus";
import type { KubernetesClient } from "./client";
import { CONFIG_MAPS, type ConfigMap } from "./configMaps";

const KEY = "status.json";

const pathOf = (groupId: string): string => `${CONFIG_MAPS}/${rolloutStatusName(groupId)}`;

export const rolloutStatusIn = (map: ConfigMap | undefined): RolloutStatus | undefined =>
  readRolloutStatus(map?.data?.[KEY]);

export async function getRolloutStatus(
  client: KubernetesClient,
  groupId: string,
): Promise<RolloutStatus | undefined> {
  return rolloutStatusIn(await client.get<ConfigMap>(pathOf(groupId)));
}

/** Even an empty one, or one that cannot be read. */
export async function hasRolloutStatus(
  client: KubernetesClient,
  groupId: string,
): Promise<boolean> {
  return (await client.get(pathOf(groupId))) !== undefined;
}

/** By group id. */
export async function listRolloutStatuses(
  client: KubernetesClient,
): Promise<Map<string, RolloutStatus>> {
  const maps = await client.list<ConfigMap>(CONFIG_MAPS, { labelSelector: Label.rolloutStatus });
  const statuses = maps.flatMap((map) => rolloutStatusIn(map) ?? []);
  return new Map(statuses.map((status) => [status.groupId, status]));
}

/** It overwrites, since only the holder of the group's lease writes. */
export async function putRolloutStatus(
  client: KubernetesClient,
  status: RolloutStatus,
): Promise<void> {
  const body = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: {
      name: rolloutStatusName(status.groupId),
      labels: { [Label.rolloutStatus]: "true" },
    },
    data: { [KEY]: writeRolloutStatus(status) },
  };
  const put = await client.call({
    method: "PUT",
    path: pathOf(status.groupId),
    body,
    expect: [404],
  });
  if (put.status === 404)
    await client.call({ method: "POST", path: CONFIG_MAPS, body, expect: [409] });
}

/** A user whose rights name only the group's record has never written one. */
export async function deleteRolloutStatus(
  client: KubernetesClient,
  groupId: string,
): Promise<void> {
  await client.call({ method: "DELETE", path: pathOf(groupId), expect: [403, 404] });
}
