import { VolumeName } from "./claims";
import type { Pod } from "./objects";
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

/** Lists a pod's claims in its node's `volumesAttached`, until a while after the pod is gone. */
export function runVolumeController(store: Store, detach: Delay<Pod>): void {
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

  store.pods.onChange(({ type, object: pod, previous }) => {
    const [{ nodeName }, names] = [pod.spec, volumesOf(pod)];
    if (!nodeName || names.length === 0) return;
    if (type === "DELETED") store.clock.after(delayOf(detach, pod), () => sync(nodeName, names));
    else if (!previous?.spec.nodeName) sync(nodeName, names);
  });
}
