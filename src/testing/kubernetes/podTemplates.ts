import { VolumeName } from "./claims";
import type { Labels, Metadata, Pod, PodSpec, PodTemplate, Toleration } from "./objects";
import { SystemTaint } from "./objects";
import { omitEmpty } from "./writes";

/** What apps, DaemonSets and bare pods have in common. */
export interface WorkloadOptions {
  /** Also the value of the pods' `app` label. */
  readonly name: string;
  /** Created when it is missing. @default "default" */
  readonly namespace?: string;
  readonly nodeSelector?: Labels;
  readonly tolerations?: readonly Toleration[];
  /** Tolerate every taint and the cordon, so that an evicted pod may return to its node. */
  readonly tolerateEverything?: boolean;
  /** The value of the annotation `cluster-autoscaler.kubernetes.io/safe-to-evict`. */
  readonly safeToEvict?: boolean;
  /** More annotations for the pods. */
  readonly annotations?: Labels;
  /** Such as `{ cpu: "100m" }`. The API shows them; the embedded scheduler ignores them. */
  readonly requests?: Labels;
  /** Give each pod a volume claim. The volume is attached to its node, and to that server at Hetzner. */
  readonly volume?: boolean;
  /**
   * Give each pod the claim `local-<pod>`, as with local-path: it is bound to the disk of the pod's
   * first node, and the pod can then run nowhere else. An app with one is `stateful` by default.
   */
  readonly localVolume?: boolean;
}

const OUTAGE: readonly Toleration[] = [SystemTaint.notReady, SystemTaint.unreachable].map(
  (key) => ({ key, operator: "Exists", effect: "NoExecute" }),
);

/** Admission lets every pod sit out five minutes of its node's outage. */
export const POD_TOLERATIONS = OUTAGE.map((outage) => ({ ...outage, tolerationSeconds: 300 }));

export const DAEMON_TOLERATIONS: readonly Toleration[] = [
  ...OUTAGE,
  { key: SystemTaint.unschedulable, operator: "Exists", effect: "NoSchedule" },
];

function claimedBy(pod: string, volume: string): NonNullable<PodSpec["volumes"]>[number] {
  const claimName = volume === VolumeName.local ? `${volume}-${pod}` : pod;
  return { name: volume, persistentVolumeClaim: { claimName } };
}

export function podTemplate(options: WorkloadOptions): PodTemplate {
  const { name, nodeSelector, safeToEvict, requests } = options;
  const annotations = {
    ...options.annotations,
    ...(safeToEvict !== undefined && {
      "cluster-autoscaler.kubernetes.io/safe-to-evict": String(safeToEvict),
    }),
  };
  return {
    metadata: omitEmpty({ labels: { app: name }, annotations }),
    spec: omitEmpty({
      nodeSelector,
      tolerations: options.tolerateEverything ? [{ operator: "Exists" }] : options.tolerations,
      terminationGracePeriodSeconds: 30,
      containers: [{ name: "main", image: "pause", resources: omitEmpty({ requests }) }],
      volumes: [
        ...(options.volume ? [claimedBy(name, VolumeName.hetzner)] : []),
        ...(options.localVolume ? [claimedBy(name, VolumeName.local)] : []),
      ],
    }),
  };
}

/** A new pod. Each gets a claim of its own, named after it. */
export function podFrom(
  template: PodTemplate,
  metadata: Metadata,
  addedTolerations: readonly Toleration[],
  nodeName?: string,
): Pod {
  const { tolerations: own, volumes } = template.spec;
  return {
    metadata: { ...metadata, ...template.metadata },
    spec: {
      ...template.spec,
      tolerations: own ? [...own, ...addedTolerations] : addedTolerations,
      ...(volumes && { volumes: volumes.map(({ name }) => claimedBy(metadata.name, name)) }),
      ...(nodeName && { nodeName }),
    },
    status: { phase: "Pending" },
  };
}

export function ownedBy(kind: string, name: string): Metadata["ownerReferences"] {
  return [{ apiVersion: "apps/v1", kind, name, controller: true }];
}
