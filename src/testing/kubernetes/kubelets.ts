import type { Pod } from "./objects";
import { isFinished, isTerminating, keyOf, readyStatus } from "./objects";
import type { Store } from "./store";
import type { Delay } from "../timers";
import { delayOf } from "../timers";
import type { StuckVolumes } from "./volumes";

/** How long things take in the cluster, in milliseconds. */
export interface KubernetesDurations {
  /** From a pod's binding until it is Ready. @default 100 */
  readonly podStart: Delay<Pod>;
  /** From a pod's eviction until it is gone. Its grace period cuts this short. @default 100 */
  readonly podStop: Delay<Pod>;
  /** From a pod's end until its volume has left the node. @default 100 */
  readonly volumeDetach: Delay<Pod>;
  /** How long a terminating pod stays on a node that is out of service. Upstream: up to 20 s. @default 100 */
  readonly podGc?: number;
  /** How long a volume stays mounted on a dead node that is not. Upstream: 6 minutes. @default 100 */
  readonly forceDetach?: number;
  /** How long the pods of a deleted Node stay as they were. Upstream: 40 to 60 s. @default 0 */
  readonly orphanedPods?: number;
  /** How long a Secret or CSINode outlasts the Node that owns it. @default 0 */
  readonly garbageCollection?: number;
}

export function podStatus(ready: boolean): Pod["status"] {
  return { phase: "Running", conditions: [{ type: "Ready", status: ready ? "True" : "False" }] };
}

export const CRASHING = {
  ...podStatus(false),
  containerStatuses: [
    {
      name: "main",
      state: {
        waiting: {
          reason: "CrashLoopBackOff",
          message: "back-off 10s restarting failed container",
        },
      },
    },
  ],
};

/** Starts and stops the pods of every node that is alive. On a dead one nothing happens. */
export function runKubelets(
  store: Store,
  durations: KubernetesDurations,
  crashes: (pod: Pod) => boolean,
  volumes: StuckVolumes,
): void {
  const nodeStatus = (pod: Pod): string => {
    const node = store.nodes.get(pod.spec.nodeName ?? "");
    return (node && readyStatus(node)) ?? "Unknown";
  };

  const later = (ms: number, { metadata }: Pod, act: (pod: Pod) => void): void => {
    store.clock.after(ms, () => {
      const pod = store.pods.get(keyOf(metadata));
      if (pod && pod.metadata.uid === metadata.uid) act(pod);
    });
  };

  const start = (pod: Pod): void => {
    if (nodeStatus(pod) !== "True" || isTerminating(pod) || isFinished(pod)) return;
    if (readyStatus(pod) === "True" || volumes.holdUp(pod)) return;
    store.pods.put({ ...pod, status: crashes(pod) ? CRASHING : podStatus(true) });
  };

  const stop = (pod: Pod): void => {
    if (nodeStatus(pod) !== "Unknown") store.pods.remove(keyOf(pod.metadata));
  };

  const sync = (pod: Pod): void => {
    const grace = pod.metadata.deletionGracePeriodSeconds;
    if (grace === undefined) later(delayOf(durations.podStart, pod), pod, start);
    else later(Math.min(delayOf(durations.podStop, pod), grace * 1000), pod, stop);
  };

  /** A pod that has outlasted its Node says Ready until the next kubelet of that name reports on it. */
  const restart = (orphan: Pod): void => {
    later(delayOf(durations.podStart, orphan) / 2, orphan, (pod) => {
      if (readyStatus(pod) === "True") store.pods.put({ ...pod, status: podStatus(false) });
    });
  };

  volumes.onRelease(sync);
  store.pods.onChange(({ type, object: pod, previous }) => {
    if (type === "DELETED" || !pod.spec.nodeName) return;
    const grace = pod.metadata.deletionGracePeriodSeconds;
    if (!previous?.spec.nodeName || previous.metadata.deletionGracePeriodSeconds !== grace) {
      sync(pod);
    }
  });
  store.nodes.onChange(({ type, object: node, previous }) => {
    if (type === "DELETED" || (previous && readyStatus(previous) === readyStatus(node))) return;
    const pods = store.podsByNode.get(node.metadata.name);
    if (type === "ADDED") pods.forEach(restart);
    pods.forEach(sync);
  });
}
