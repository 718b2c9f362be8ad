import { podStatus } from "./kubelets";
import type { KubeObject, Node, Pod, Taint } from "./objects";
import {
  findToleration,
  isOutOfService,
  isTerminating,
  keyOf,
  readyStatus,
  SystemTaint,
} from "./objects";
import type { Store } from "./store";
import { workQueue } from "./workQueue";
import { deletePod, omitEmpty } from "./writes";

const MANAGED: readonly string[] = [
  SystemTaint.notReady,
  SystemTaint.unreachable,
  SystemTaint.unschedulable,
];

const idOf = ({ key, effect }: Taint): string => `${key}:${effect}`;

/** The taints that mirror a node's condition and cordon. */
function impliedTaints(node: Node): Taint[] {
  const taints: Taint[] = [];
  const ready = readyStatus(node);
  if (ready === "False" || ready === "Unknown") {
    const key = ready === "False" ? SystemTaint.notReady : SystemTaint.unreachable;
    taints.push({ key, effect: "NoSchedule" }, { key, effect: "NoExecute" });
  }
  if (node.spec?.unschedulable) {
    taints.push({ key: SystemTaint.unschedulable, effect: "NoSchedule" });
  }
  return taints;
}

function syncTaints(store: Store, node: Node): void {
  const [present, implied] = [node.spec?.taints ?? [], impliedTaints(node)];
  const kept = present.filter(
    (taint) => !MANAGED.includes(taint.key) || implied.map(idOf).includes(idOf(taint)),
  );
  const added = implied.filter((taint) => !present.map(idOf).includes(idOf(taint)));
  if (kept.length === present.length && added.length === 0) return;
  store.nodes.put({ ...node, spec: omitEmpty({ ...node.spec, taints: [...kept, ...added] }) });
}

/** A NoExecute taint deletes the pods that do not tolerate it, whatever their budgets say. */
function expel(store: Store, { metadata, spec }: Pod, taint: Taint): void {
  const toleration = findToleration(spec, taint);
  const seconds = toleration ? toleration.tolerationSeconds : 0;
  if (seconds === undefined) return;
  store.clock.after(seconds * 1000, () => {
    const pod = store.pods.get(keyOf(metadata));
    const taints = store.nodes.get(spec.nodeName ?? "")?.spec?.taints ?? [];
    if (pod && pod.metadata.uid === metadata.uid && taints.map(idOf).includes(idOf(taint))) {
      deletePod(store, pod);
    }
  });
}

/** Upstream's pod GC removes the terminating pods of a node that is out of service and not Ready. */
export function runPodGc(store: Store, period: number): void {
  const isCollected = (name: string): boolean => {
    const node = store.nodes.get(name);
    return node !== undefined && isOutOfService(node) && readyStatus(node) !== "True";
  };
  const consider = (name: string): void => {
    if (!isCollected(name)) return;
    store.clock.after(period, () => {
      const pods = isCollected(name) ? store.podsByNode.get(name) : [];
      for (const pod of pods.filter(isTerminating)) store.pods.remove(keyOf(pod.metadata));
    });
  };
  store.nodes.onChange(({ object: node }) => consider(node.metadata.name));
  store.pods.onChange(({ type, object: pod }) => {
    if (type !== "DELETED" && isTerminating(pod)) consider(pod.spec.nodeName ?? "");
  });
}

/** Upstream's garbage collector deletes what a deleted Node owned, by that Node's uid. */
export function runGarbageCollector(
  store: Store,
  delay: number,
  leaks: (object: KubeObject) => boolean,
): void {
  store.nodes.onChange(({ type, object: node }) => {
    if (type !== "DELETED") return;
    const isOwned = ({ metadata }: KubeObject): boolean =>
      metadata.ownerReferences?.some(({ uid }) => uid === node.metadata.uid) ?? false;
    store.clock.after(delay, () => {
      for (const collection of [store.secrets, store.csiNodes]) {
        for (const object of collection.all().filter(isOwned)) {
          if (!leaks(object)) collection.remove(keyOf(object.metadata));
        }
      }
    });
  });
}

/** Taints nodes by their state, marks the pods of a dead one, and collects those of a deleted one. */
export function runNodeLifecycle(store: Store, orphanedPods: number): void {
  const mark = workQueue(store.clock, (name: string) => {
    const node = store.nodes.get(name);
    if (node) syncTaints(store, node);
    if (node && readyStatus(node) !== "Unknown") return;
    for (const pod of store.podsByNode.get(name)) {
      if (!node) store.pods.remove(keyOf(pod.metadata));
      else if (readyStatus(pod) === "True") store.pods.put({ ...pod, status: podStatus(false) });
    }
  });

  store.nodes.onChange(({ type, object: node, previous }) => {
    if (type === "DELETED" && orphanedPods > 0) {
      store.clock.after(orphanedPods, () => mark(node.metadata.name));
    } else {
      mark(node.metadata.name);
    }
    if (type === "DELETED") return;
    const known = (previous?.spec?.taints ?? []).map(idOf);
    for (const taint of node.spec?.taints ?? []) {
      if (taint.effect !== "NoExecute" || known.includes(idOf(taint))) continue;
      for (const pod of store.podsByNode.get(node.metadata.name)) expel(store, pod, taint);
    }
  });
}
