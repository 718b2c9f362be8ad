// Kubernetes objects, cut down to the fields that the simulator reads or writes.

export type Labels = Readonly<Record<string, string>>;

/** The `metadata` of any object. */
export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly deletionGracePeriodSeconds?: number;
  readonly labels?: Labels;
  readonly annotations?: Labels;
  readonly ownerReferences?: readonly {
    readonly apiVersion: string;
    readonly kind: string;
    readonly name: string;
    readonly uid?: string;
    readonly controller?: boolean;
  }[];
  /** Kept only for a Lease's `renewTime` and a Node's heartbeat. */
  readonly managedFields?: readonly {
    readonly manager: string;
    readonly operation: string;
    readonly time: string;
    readonly fieldsType: string;
    readonly fieldsV1: object;
    readonly subresource?: string;
  }[];
}

/** Any stored object. Objects are never changed in place: each write stores a new one. */
export interface KubeObject {
  readonly metadata: Metadata;
}

/** A taint on a Node. */
export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

/** A toleration of a Pod. */
export interface Toleration {
  readonly key?: string;
  readonly operator?: string;
  readonly value?: string;
  readonly effect?: string;
  readonly tolerationSeconds?: number;
}

/** A status condition of a Node or Pod. */
export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
  readonly lastHeartbeatTime?: string;
}

/** A Node. */
export interface Node extends KubeObject {
  readonly spec?: {
    readonly providerID?: string;
    readonly unschedulable?: boolean;
    readonly taints?: readonly Taint[];
  };
  readonly status?: {
    readonly conditions?: readonly Condition[];
    readonly capacity?: Labels;
    readonly allocatable?: Labels;
    readonly nodeInfo?: Labels;
    readonly volumesAttached?: readonly { readonly name: string; readonly devicePath: string }[];
  };
}

/** The `spec` of a Pod. */
export interface PodSpec {
  readonly nodeName?: string;
  readonly nodeSelector?: Labels;
  readonly tolerations?: readonly Toleration[];
  readonly terminationGracePeriodSeconds?: number;
  readonly containers?: readonly object[];
  readonly volumes?: readonly {
    readonly name: string;
    readonly persistentVolumeClaim?: { readonly claimName: string };
  }[];
}

/** A Pod. */
export interface Pod extends KubeObject {
  readonly spec: PodSpec;
  readonly status?: { readonly phase?: string; readonly conditions?: readonly Condition[] };
}

/** A PersistentVolume. */
export interface PersistentVolume extends KubeObject {
  readonly spec: {
    readonly storageClassName?: string;
    readonly persistentVolumeReclaimPolicy?: string;
    readonly claimRef?: { readonly namespace?: string; readonly name: string };
    readonly nodeAffinity?: {
      readonly required: {
        readonly nodeSelectorTerms: readonly {
          readonly matchExpressions?: readonly {
            readonly key: string;
            readonly operator: string;
            readonly values?: readonly string[];
          }[];
        }[];
      };
    };
  };
  readonly status?: { readonly phase?: string };
}

/** A PersistentVolumeClaim. */
export interface PersistentVolumeClaim extends KubeObject {
  readonly spec: { readonly storageClassName?: string; readonly volumeName?: string };
  readonly status?: { readonly phase?: string };
}

/** A ConfigMap. */
export interface ConfigMap extends KubeObject {
  readonly data?: Labels;
}

/** A Lease. */
export interface Lease extends KubeObject {
  readonly spec?: {
    readonly holderIdentity?: string;
    readonly leaseDurationSeconds?: number;
    readonly acquireTime?: string;
    readonly renewTime?: string;
  };
}

/** An Event of the core API. */
export interface KubernetesEvent extends KubeObject {
  readonly involvedObject: {
    readonly apiVersion?: string;
    readonly kind?: string;
    readonly namespace?: string;
    readonly name?: string;
    readonly uid?: string;
  };
  readonly type?: string;
  readonly reason?: string;
  readonly action?: string;
  readonly message?: string;
  readonly eventTime?: string;
  readonly reportingComponent?: string;
  readonly reportingInstance?: string;
}

export interface PodTemplate {
  readonly metadata: Pick<Metadata, "labels" | "annotations">;
  readonly spec: PodSpec;
}

export interface DaemonSet extends KubeObject {
  readonly spec: {
    readonly selector: { readonly matchLabels: Labels };
    readonly template: PodTemplate;
  };
}

export const SystemTaint = {
  notReady: "node.kubernetes.io/not-ready",
  unreachable: "node.kubernetes.io/unreachable",
  unschedulable: "node.kubernetes.io/unschedulable",
  outOfService: "node.kubernetes.io/out-of-service",
  uninitialized: "node.cloudprovider.kubernetes.io/uninitialized",
} as const;

export const isOutOfService = (node: Node): boolean =>
  node.spec?.taints?.some(({ key }) => key === SystemTaint.outOfService) ?? false;

/** `namespace/name`, or the name alone outside namespaces. */
export function keyOf({ namespace, name }: Pick<Metadata, "name" | "namespace">): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

/** Kubernetes keeps times to the second. */
export function timestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

export function readyStatus(object: Node | Pod): string | undefined {
  return object.status?.conditions?.find(({ type }) => type === "Ready")?.status;
}

export function isTerminating(pod: Pod): boolean {
  return pod.metadata.deletionTimestamp !== undefined;
}

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

export function isAvailable(pod: Pod): boolean {
  return !isTerminating(pod) && readyStatus(pod) === "True";
}

export function findToleration(spec: PodSpec, taint: Taint): Toleration | undefined {
  return spec.tolerations?.find(
    ({ key, operator, value = "", effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === "Exists" || value === (taint.value ?? "")),
  );
}

/** Whether the node's labels and hard taints let such a pod be placed on it. */
export function admits(node: Node, spec: PodSpec): boolean {
  const { taints = [], unschedulable } = node.spec ?? {};
  const cordon = { key: SystemTaint.unschedulable, effect: "NoSchedule" };
  return (
    Object.entries(spec.nodeSelector ?? {}).every(([k, v]) => node.metadata.labels?.[k] === v) &&
    (!unschedulable || findToleration(spec, cordon) !== undefined) &&
    taints.every((taint) => taint.effect === "PreferNoSchedule" || findToleration(spec, taint))
  );
}
