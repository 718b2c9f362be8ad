import type { DaemonSet, Pod } from "./objects";
import { admits, keyOf } from "./objects";
import type { WorkloadOptions } from "./podTemplates";
import { DAEMON_TOLERATIONS, ownedBy, podFrom, podTemplate } from "./podTemplates";
import type { Store } from "./store";
import { workQueue } from "./workQueue";
import { deletePod } from "./writes";

export function daemonSet(options: WorkloadOptions): DaemonSet {
  const { name, namespace = "default" } = options;
  return {
    metadata: { namespace, name },
    spec: { selector: { matchLabels: { app: name } }, template: podTemplate(options) },
  };
}

function daemonSetOf({ metadata: { namespace, ownerReferences } }: Pod): string | undefined {
  const owner = ownerReferences?.find(({ kind }) => kind === "DaemonSet");
  return owner && keyOf({ namespace, name: owner.name });
}

/** Keeps one pod of each DaemonSet on each node that it selects. */
export function runDaemonSets(store: Store): void {
  const mark = workQueue(store.clock, (nodeName: string) => {
    const node = store.nodes.get(nodeName);
    if (!node) return;
    const running = new Set<string>();
    for (const pod of store.podsByNode.get(nodeName)) {
      const owner = daemonSetOf(pod);
      if (owner === undefined) continue;
      running.add(owner);
      // A pod that runs already stays despite a new NoSchedule taint.
      const selected = admits({ metadata: node.metadata }, pod.spec);
      if (!selected || !store.daemonSets.get(owner)) deletePod(store, pod);
    }
    for (const { metadata, spec } of store.daemonSets.all()) {
      if (running.has(keyOf(metadata))) continue;
      const name = `${metadata.name}-${nodeName}`;
      const ownerReferences = ownedBy("DaemonSet", metadata.name);
      const identity = { namespace: metadata.namespace, name, ownerReferences };
      const pod = podFrom(spec.template, identity, DAEMON_TOLERATIONS, nodeName);
      if (admits(node, pod.spec)) store.pods.put(pod);
    }
  });

  store.nodes.onChange(({ object }) => mark(object.metadata.name));
  store.daemonSets.onChange(() => store.nodes.all().forEach((node) => mark(node.metadata.name)));
  store.pods.onChange(({ type, object: pod }) => {
    if (type === "DELETED" && pod.spec.nodeName && daemonSetOf(pod)) mark(pod.spec.nodeName);
  });
}
