// Removes a server as cluster-autoscaler does: taint, evict, delete with no shutdown, leave the Node.

import type { SimulatedServer } from "../hetzner";
import type { Node, Pod } from "../kubernetes/objects";
import { isFinished } from "../kubernetes/objects";
import type { Client } from "../machines/client";
import { sleep } from "../machines/client";
import type { Cloud } from "./scaleUp";
import { call } from "./scaleUp";

const PREFIX = "cluster-autoscaler.kubernetes.io";
const TO_BE_DELETED = "ToBeDeletedByClusterAutoscaler";
const DRAIN_TIMEOUT = 2 * 60_000;
const POLL_INTERVAL = 1000;

async function podsToMove(client: Client, node: string): Promise<Pod[]> {
  const path = `/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`;
  const { body } = await client.send<{ items: Pod[] }>("GET", path);
  return body.items.filter(
    (pod) => !isFinished(pod) && pod.metadata.ownerReferences?.[0]?.kind !== "DaemonSet",
  );
}

function pinsItsNode({ metadata }: Pod): boolean {
  const safe = metadata.annotations?.[`${PREFIX}/safe-to-evict`];
  return safe === "false" || (safe !== "true" && !metadata.ownerReferences);
}

function marked(node: Node, since: number | undefined): Partial<Node> {
  const others = node.spec?.taints?.filter(({ key }) => key !== TO_BE_DELETED) ?? [];
  if (since === undefined) return { spec: { unschedulable: false, taints: others } };
  const taint = { key: TO_BE_DELETED, value: `${Math.floor(since / 1000)}`, effect: "NoSchedule" };
  return { spec: { unschedulable: true, taints: [...others, taint] } };
}

async function drain({ clock }: Cloud, client: Client, node: string): Promise<boolean> {
  const deadline = clock.now() + DRAIN_TIMEOUT;
  const evicted = new Set<string | undefined>();
  const uids = new Set((await podsToMove(client, node)).map(({ metadata }) => metadata.uid));
  while (clock.now() < deadline) {
    const left = (await podsToMove(client, node)).filter(({ metadata }) => uids.has(metadata.uid));
    if (left.length === 0) return true;
    for (const { namespace, name, uid } of left.map((pod) => pod.metadata)) {
      if (evicted.has(uid)) continue;
      const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { namespace, name } };
      const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction`;
      if ((await client.send("POST", path, eviction)).status === 201) evicted.add(uid);
    }
    await sleep(clock, POLL_INTERVAL);
  }
  return false;
}

export async function scaleDown(
  cloud: Cloud,
  client: Client,
  { id, name }: SimulatedServer,
): Promise<boolean> {
  const node = await client.node(name);
  if (node) {
    if (node.metadata.annotations?.[`${PREFIX}/scale-down-disabled`] === "true") return false;
    if ((await podsToMove(client, name)).some(pinsItsNode)) return false;
    await client.editNode(name, (current) => marked(current, cloud.clock.now()));
  }
  let deleted = false;
  try {
    if (node && !(await drain(cloud, client, name))) return false;
    await call(cloud, "DELETE", `/servers/${id}`);
    deleted = true;
    return true;
  } finally {
    if (node && !deleted) await client.editNode(name, (current) => marked(current, undefined));
  }
}
