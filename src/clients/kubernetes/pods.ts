import type { Pod } from "../../model/kubernetes";
import { possiblePoolIds } from "../../model/pools";
import type { PodObstacle } from "../../plan/obstacles";
import { belongsToNode, isFinished, isPodReady, podName, type PodCount } from "../../plan/pods";
import { KubernetesError, type KubernetesClient, type Status } from "./client";

const PODS = "/api/v1/pods";

export const podPath = ({ metadata }: Pod): string =>
  `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** What makes up most of a real pod, and decides neither where it runs nor whether it is Ready. */
const CONTAINER_DETAILS = new Set([
  "env",
  "envFrom",
  "lifecycle",
  "livenessProbe",
  "readinessProbe",
  "securityContext",
  "startupProbe",
  "volumeMounts",
]);

function trim({ metadata: { managedFields, ...metadata }, spec, status }: Pod): Pod {
  const containers = spec?.containers?.map((container) =>
    Object.fromEntries(Object.entries(container).filter(([key]) => !CONTAINER_DETAILS.has(key))),
  );
  const containerStatuses = status?.containerStatuses?.map(({ state }) => ({ state }));
  return {
    metadata,
    spec: spec && { ...spec, containers },
    status: status && { ...status, containerStatuses },
  };
}

/** A namespace may have tens of thousands, so only those that are `wanted` outlast their page. */
async function listPods(
  client: KubernetesClient,
  path: string,
  query: Readonly<Record<string, string>>,
  wanted: (pod: Pod) => boolean = () => true,
): Promise<Pod[]> {
  const found: Pod[] = [];
  await client.scan<Pod>(path, query, (pods) => found.push(...pods.filter(wanted).map(trim)));
  return found;
}

export function podsOn(client: KubernetesClient, node: string): Promise<Pod[]> {
  return listPods(client, PODS, { fieldSelector: `spec.nodeName=${node}` });
}

export const unscheduledPods = (client: KubernetesClient): Promise<Pod[]> => podsOn(client, "");

export function podsIn(
  client: KubernetesClient,
  namespace: string,
  { wanted, ...query }: { labelSelector?: string; wanted?: (pod: Pod) => boolean } = {},
): Promise<Pod[]> {
  return listPods(client, `/api/v1/namespaces/${namespace}/pods`, query, wanted);
}

/** Hands over all the cluster's pods, a page at a time. */
export async function scanPods(client: KubernetesClient, onPod: (pod: Pod) => void): Promise<void> {
  await client.scan<Pod>(PODS, {}, (pods) => pods.forEach(onPod));
}

/** How many pods a drain would move off each node. */
export async function countPods(client: KubernetesClient): Promise<Map<string, PodCount>> {
  const counts = new Map<string, PodCount>();
  await scanPods(client, (pod) => {
    const node = pod.spec?.nodeName;
    if (!node || belongsToNode(pod) || isFinished(pod)) return;
    const { pods = 0, unreadyPods = 0 } = counts.get(node) ?? {};
    counts.set(node, { pods: pods + 1, unreadyPods: unreadyPods + (isPodReady(pod) ? 0 : 1) });
  });
  return counts;
}

/** The pods of any cluster-autoscaler that has one of this group's pools, whoever deployed it. */
export async function autoscalersOf(client: KubernetesClient, groupId: string): Promise<Pod[]> {
  const endings = possiblePoolIds(groupId).map((poolId) => `:${poolId}`);
  const namesPool = (word: string): boolean => endings.some((ending) => word.endsWith(ending));
  const scalesGroup = ({ spec }: Pod): boolean =>
    spec?.containers?.some(({ command = [], args = [] }) =>
      [...command, ...args].some(namesPool),
    ) ?? false;
  const found: Pod[] = [];
  await client.scan<Pod>(PODS, {}, (pods) => found.push(...pods.filter(scalesGroup)));
  return found;
}

/** Asks the Eviction API. It returns what stands in the way, if anything does. */
export async function evict(client: KubernetesClient, pod: Pod): Promise<PodObstacle | undefined> {
  const { name, namespace, uid } = pod.metadata;
  const path = `${podPath(pod)}/eviction`;
  const { status, json } = await client.call({
    method: "POST",
    path,
    body: {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
      // A StatefulSet's next pod has the same name.
      deleteOptions: { preconditions: { uid } },
    },
    expect: [403, 404, 409, 429, 500],
  });
  if (status < 300 || status === 404) return undefined;

  const { message = `HTTP ${status}`, details } = json as Status;
  const cause = (reason: string): string | undefined =>
    details?.causes?.find((each) => each.reason === reason)?.message;
  if (status === 403 && cause("NamespaceTerminating") === undefined) {
    throw new KubernetesError(`POST ${path}`, status, message);
  }
  // The API gives these nowhere else. They are for people, and decide no step.
  const answer = cause("DisruptionBudget") ?? "";
  const budget = /disruption budget (\S+)/.exec(answer)?.[1];
  const [, needed, healthy] = /needs (\d+) healthy pods and has (\d+)/.exec(answer) ?? [];
  const counts = needed ? { needed: Number(needed), healthy: Number(healthy) } : undefined;
  return budget
    ? { kind: "budget", pod: podName(pod), budget: `${namespace}/${budget}`, answer, counts }
    : { kind: "refused", pod: podName(pod), answer: message };
}

/** Asks no budget. A pod that has changed since it was read, as by turning Ready, is left alone. */
export async function deletePod(
  client: KubernetesClient,
  pod: Pod,
): Promise<"forbidden" | undefined> {
  const { uid, resourceVersion } = pod.metadata;
  const { status } = await client.call({
    method: "DELETE",
    path: podPath(pod),
    body: { preconditions: { uid, resourceVersion } },
    expect: [403, 404, 409],
  });
  return status === 403 ? "forbidden" : undefined;
}

/** Waits for no kubelet, so it is only for a pod whose machine is off. */
export async function forceDeletePod(
  client: KubernetesClient,
  pod: Pod,
): Promise<"forbidden" | undefined> {
  const { status } = await client.call({
    method: "DELETE",
    path: podPath(pod),
    body: { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } },
    expect: [403, 404, 409],
  });
  return status === 403 ? "forbidden" : undefined;
}
