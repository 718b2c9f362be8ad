// The kubelet's work on pods, for a real API server. The embedded cluster does its own.

import type { Clock } from "../clock";
import type { Pod } from "../kubernetes/objects";
import { isFinished, isTerminating, readyStatus } from "../kubernetes/objects";
import type { Client } from "./client";
import { sleep } from "./client";

const POLL_INTERVAL = 250;
const HEARTBEAT_INTERVAL = 10_000;
const NODE_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

/** For each Node that a machine registered, what its Ready condition should say. */
export type NodeStates = () => ReadonlyMap<string, string>;

async function syncPod(admin: Client, pod: Pod, node: string, state: string): Promise<void> {
  const { namespace, name, uid, resourceVersion } = pod.metadata;
  const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
  const report = async (client: Client, status: string): Promise<void> => {
    const types = ["Initialized", "ContainersReady", "Ready"];
    const others = pod.status?.conditions?.filter(({ type }) => !types.includes(type)) ?? [];
    const conditions = [...others, ...types.map((type) => ({ type, status }))];
    const patch = { metadata: { resourceVersion }, status: { phase: "Running", conditions } };
    await client.send("PATCH", `${path}/status`, patch);
  };

  const isReady = readyStatus(pod) === "True";
  if (state === "Unknown") {
    if (isReady) await report(admin, "False");
  } else if (isTerminating(pod)) {
    const options = { gracePeriodSeconds: 0, preconditions: { uid } };
    await admin.asNode(node).send("DELETE", path, options);
  } else if (state === "True" && !isReady && !isFinished(pod)) {
    await report(admin.asNode(node), "True");
  }
}

/** Runs until the clock's timers are stopped. A write that fails is tried again at the next poll. */
export async function runPods(admin: Client, clock: Clock, states: NodeStates): Promise<never> {
  for (;;) {
    await sleep(clock, POLL_INTERVAL);
    const { body } = await admin.send<{ items?: Pod[] }>("GET", "/api/v1/pods");
    const nodes = states();
    await Promise.all(
      (body.items ?? []).map(async (pod) => {
        const { nodeName = "" } = pod.spec;
        const state = nodes.get(nodeName);
        if (state) await syncPod(admin, pod, nodeName, state);
      }),
    );
  }
}

/** Renews the Lease of each live node, without which the node controller takes it for dead. */
export async function runHeartbeats(
  admin: Client,
  clock: Clock,
  states: NodeStates,
): Promise<never> {
  for (;;) {
    await sleep(clock, HEARTBEAT_INTERVAL);
    const renewTime = new Date(clock.now()).toISOString().replace("Z", "000Z");
    for (const [name, state] of states()) {
      if (state === "Unknown") continue;
      const lease = { metadata: { name }, spec: { holderIdentity: name, renewTime } };
      const { status } = await admin.asNode(name).send("PATCH", `${NODE_LEASES}/${name}`, lease);
      if (status === 404) await admin.asNode(name).send("POST", NODE_LEASES, lease);
    }
  }
}
