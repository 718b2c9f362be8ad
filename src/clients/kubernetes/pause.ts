// A pause is a ConfigMap of its own, since whoever pauses a group does not hold its lease.

import { Label } from "../../model/keys";
import { MAX_PAUSE_REASON, type Pause } from "../../model/pause";
import { MINUTE, SECOND } from "../clock";
import { isForbidden, type KubernetesClient } from "./client";
import { CONFIG_MAPS, type ConfigMap } from "./configMaps";

/** No group's id has a dot. Later releases look for this name: never change it. */
const SUFFIX = ".pause";
const WATCH_LASTS = 10 * MINUTE;

const pathOf = (groupId: string): string => `${CONFIG_MAPS}/${groupId}${SUFFIX}`;

/** That the ConfigMap exists is the pause, so nothing that it holds or lacks can lift it. */
function readPause({ metadata, data }: ConfigMap): Pause {
  const since = Date.parse(metadata.creationTimestamp ?? "");
  const line = data?.reason?.replace(/[\s\p{Cc}]+/gu, " ").trim() ?? "";
  const reason = [...line].slice(0, MAX_PAUSE_REASON).join("");
  return { ...(!Number.isNaN(since) && { since }), ...(reason && { reason }) };
}

/** The group that a ConfigMap of this name pauses, if any. */
export function groupPausedBy(name: string): string | undefined {
  return name.endsWith(SUFFIX) ? name.slice(0, -SUFFIX.length) : undefined;
}

export async function getPause(
  client: KubernetesClient,
  groupId: string,
): Promise<Pause | undefined> {
  const map = await client.get<ConfigMap>(pathOf(groupId));
  return map && readPause(map);
}

/** For a run, which goes on without it: a user's rights may name only the group's record. */
export async function getPauseIfAllowed(
  client: KubernetesClient,
  groupId: string,
): Promise<Pause | "forbidden" | undefined> {
  try {
    return await getPause(client, groupId);
  } catch (error) {
    if (isForbidden(error)) return "forbidden";
    throw error;
  }
}

export type WatchEnd = "changed" | "ended" | "failed";

/** Waits until the group is seen to be otherwise than `isPaused` says, or the watch is over. */
export async function watchPause(
  client: KubernetesClient,
  groupId: string,
  isPaused: boolean,
): Promise<WatchEnd> {
  const changed = new AbortController();
  const signal = AbortSignal.any([changed.signal, client.options.signal ?? []].flat());
  // With no version to start from, a pause that exists already comes as an event too.
  const query = new URLSearchParams({
    watch: "true",
    fieldSelector: `metadata.name=${groupId}${SUFFIX}`,
    timeoutSeconds: `${WATCH_LASTS / SECOND}`,
  });
  const onEvent = (event: unknown): void => {
    const { type } = (event ?? {}) as { type?: string };
    if (type === (isPaused ? "DELETED" : "ADDED")) changed.abort();
  };
  const end = await client
    .with({ signal })
    .stream(`${CONFIG_MAPS}?${query.toString()}`, WATCH_LASTS + MINUTE, onEvent)
    .then(
      (): WatchEnd => "ended",
      (): WatchEnd => "failed",
    );
  return changed.signal.aborted ? "changed" : end;
}

/** By group id. */
export async function listPauses(client: KubernetesClient): Promise<Map<string, Pause>> {
  const maps = await client.list<ConfigMap>(CONFIG_MAPS, { labelSelector: Label.pause });
  return new Map(
    maps
      .filter(({ metadata }) => metadata.name.endsWith(SUFFIX))
      .map((map) => [map.metadata.name.slice(0, -SUFFIX.length), readPause(map)]),
  );
}

/** A group that is paused already stays paused since then, and keeps its reason unless given one. */
export async function setPause(
  client: KubernetesClient,
  groupId: string,
  reason?: string,
): Promise<{ readonly pause: Pause; readonly isNew: boolean }> {
  const body = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: `${groupId}${SUFFIX}`, labels: { [Label.pause]: "true" } },
    data: { reason },
  };
  const path = pathOf(groupId);
  // It goes round again only if someone resumes the group between the two requests.
  for (;;) {
    const created = await client.call({ method: "POST", path: CONFIG_MAPS, body, expect: [409] });
    if (created.status !== 409) return { pause: readPause(created.json as ConfigMap), isNew: true };

    const call = reason === undefined ? { path } : ({ method: "PUT", path, body } as const);
    const { status, json } = await client.call({ ...call, expect: [404] });
    if (status !== 404) return { pause: readPause(json as ConfigMap), isNew: false };
  }
}

/** Returns whether the group was paused. */
export async function liftPause(client: KubernetesClient, groupId: string): Promise<boolean> {
  const { status } = await client.call({ method: "DELETE", path: pathOf(groupId), expect: [404] });
  return status !== 404;
}

/** For a group that is gone. A pause that its user may not delete holds nothing any longer. */
export async function discardPause(client: KubernetesClient, groupId: string): Promise<void> {
  await client.call({ method: "DELETE", path: pathOf(groupId), expect: [403, 404] });
}
