// PersistentVolumes and their claims, provisioned as with `WaitForFirstConsumer`.

import type { Labels, PersistentVolumeClaim, Pod, PodSpec } from "./objects";
import { keyOf } from "./objects";
import type { Store } from "./store";

/** The names that a pod gives its volumes. Each has a storage class of its own. */
export const VolumeName = { hetzner: "data", local: "local" } as const;

const HOSTNAME = "kubernetes.io/hostname";
const ACCESS = { accessModes: ["ReadWriteOnce"], volumeMode: "Filesystem" };
const SIZE = { storage: "10Gi" };

function claimsOf({ metadata: { namespace }, spec }: Pod): PersistentVolumeClaim[] {
  return (spec.volumes ?? []).flatMap(({ name, persistentVolumeClaim: claim }) => {
    if (!claim) return [];
    const storageClassName = name === VolumeName.local ? "local-path" : "hcloud-volumes";
    return {
      metadata: { namespace, name: claim.claimName },
      spec: { ...ACCESS, storageClassName, resources: { requests: SIZE } },
      status: { phase: "Pending" },
    };
  });
}

function provision(store: Store, claim: PersistentVolumeClaim, nodeLabels: Labels): void {
  const { namespace, name, uid } = claim.metadata;
  const { storageClassName } = claim.spec;
  const volumeName = `pvc-${uid}`;
  const onItsHost = { key: HOSTNAME, operator: "In", values: [nodeLabels[HOSTNAME] ?? ""] };
  const source =
    storageClassName === "local-path"
      ? {
          local: { path: `/var/lib/rancher/k3s/storage/${volumeName}_${namespace}_${name}` },
          nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onItsHost] }] } },
        }
      : { csi: { driver: "csi.hetzner.cloud", volumeHandle: `${namespace}-${name}` } };
  const claimRef = { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name, uid };
  const spec = {
    ...ACCESS,
    ...source,
    capacity: SIZE,
    storageClassName,
    persistentVolumeReclaimPolicy: "Delete",
    claimRef,
  };
  const status = { phase: "Bound" };
  store.volumes.put({ metadata: { name: volumeName }, spec, status });
  store.claims.put({ ...claim, spec: { ...claim.spec, volumeName }, status });
}

/** Makes each pod's claims, binds them once it has a node, and reclaims a deleted claim's volume. */
export function runProvisioner(store: Store): void {
  store.pods.onChange(({ type, object: pod, previous }) => {
    if (type === "DELETED" || previous?.spec.nodeName) return;
    const node = store.nodes.get(pod.spec.nodeName ?? "");
    for (const draft of claimsOf(pod)) {
      const claim = store.claims.get(keyOf(draft.metadata)) ?? store.claims.put(draft);
      if (node && !claim.spec.volumeName) provision(store, claim, node.metadata.labels ?? {});
    }
  });

  store.claims.onChange(({ type, object: claim }) => {
    const volume = type === "DELETED" && store.volumes.get(claim.spec.volumeName ?? "");
    if (!volume) return;
    if (volume.spec.persistentVolumeReclaimPolicy === "Delete") {
      store.volumes.remove(volume.metadata.name);
    } else {
      store.volumes.put({ ...volume, status: { phase: "Released" } });
    }
  });
}

/** A pod's spec as the scheduler must read it: a bound local volume ties the pod to its host. */
export function withVolumeAffinity(store: Store, pod: Pod): PodSpec {
  const [hostname] = claimsOf(pod).flatMap(({ metadata }) => {
    const volume = store.volumes.get(store.claims.get(keyOf(metadata))?.spec.volumeName ?? "");
    const [term] = volume?.spec.nodeAffinity?.required.nodeSelectorTerms ?? [];
    return term?.matchExpressions?.find(({ key }) => key === HOSTNAME)?.values ?? [];
  });
  if (hostname === undefined) return pod.spec;
  return { ...pod.spec, nodeSelector: { ...pod.spec.nodeSelector, [HOSTNAME]: hostname } };
}
