import { VolumeName } from "./claims";
import type { Pod } from "./objects";
import { isOutOfService, readyStatus } from "./objects";
import type { Store } from "./store";
import type { Delay } from "../timers";
import { delayOf } from "../timers";
import { omitEmpty } from "./writes";

/** The name in `volumesAttached` of a volume of Hetzner's CSI driver. */
export function attachedName(handle: string): string {
  return `kubernetes.io/csi/csi.hetzner.cloud^${handle}`;
}

function volumesOf({ metadata, spec }: Pod): string[] {
  return (spec.volumes ?? []).flatMap(({ name, persistentVolumeClaim: claim }) =>
    claim && name !== VolumeName.local
      ? [attachedName(`${metadata.namespace}-${claim.claimName}`)]
      : [],
  );
}

/** The volumes that a dead kubelet has left mounted. No pod can start with one. */
export interface StuckVolumes {
  holdUp(pod: Pod): boolean;
  onRelease(listener: (pod: Pod) => void): void;
}

/**
 * Lists a pod's claims in its node's `volumesAttached`, until a while after the pod is gone. As
 * upstream's attach-detach controller does, it waits `forceDetach` for a dead kubelet to unmount
 * them, unless the Node is there and out of service.
 */
export function runVolumeController(
  store: Store,
  { volumeDetach, forceDetach }: { volumeDetach: Delay<Pod>; forceDetach: number },
): StuckVolumes {
  /** The pods that have gone from a dead node, until the detach of their volumes begins. */
  const mounted = new Set<Pod>();
  const stuck = new Set<string>();
  const listeners: ((pod: Pod) => void)[] = [];

  const sync = (nodeName: string, names: readonly string[]): void => {
    const node = store.nodes.get(nodeName);
    if (!node) return;
    const inUse = new Set(store.podsByNode.get(nodeName).flatMap(volumesOf));
    const volumesAttached = [
      ...(node.status?.volumesAttached ?? []).filter(({ name }) => !names.includes(name)),
      ...names.filter((name) => inUse.has(name)).map((name) => ({ name, devicePath: "" })),
    ];
    store.nodes.put({ ...node, status: omitEmpty({ ...node.status, volumesAttached }) });
  };

  const detach = (gone: Pod): void => {
    store.clock.after(delayOf(volumeDetach, gone), () => {
      sync(gone.spec.nodeName ?? "", volumesOf(gone));
      const freed = volumesOf(gone).filter((name) => stuck.delete(name));
      if (freed.length === 0) return;
      const users = store.pods.all().filter((pod) => volumesOf(pod).some((v) => freed.includes(v)));
      for (const listener of listeners) users.forEach(listener);
    });
  };

  const mayDetach = ({ spec }: Pod): boolean => {
    const node = store.nodes.get(spec.nodeName ?? "");
    return node !== undefined && (readyStatus(node) !== "Unknown" || isOutOfService(node));
  };
  const release = (gone: Pod): void => {
    if (mounted.delete(gone)) detach(gone);
  };

  store.pods.onChange(({ type, object: pod, previous }) => {
    const [{ nodeName }, names] = [pod.spec, volumesOf(pod)];
    if (!nodeName || names.length === 0) return;
    if (type !== "DELETED") {
      if (!previous?.spec.nodeName) sync(nodeName, names);
    } else if (mayDetach(pod)) {
      detach(pod);
    } else {
      mounted.add(pod);
      for (const name of names) stuck.add(name);
      store.clock.after(forceDetach, () => release(pod));
    }
  });
  store.nodes.onChange(() => [...mounted].filter(mayDetach).forEach(release));

  return {
    holdUp: (pod) => volumesOf(pod).some((name) => stuck.has(name)),
    onRelease: (listener) => void listeners.push(listener),
  };
}
