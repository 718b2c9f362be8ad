import type { Clock } from "../clock";
import { managedFields } from "./managedFields";
import type {
  ConfigMap,
  DaemonSet,
  KubeObject,
  KubernetesEvent,
  Lease,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
} from "./objects";
import { keyOf, timestamp } from "./objects";

/** One write to one object. */
export interface Change<T extends KubeObject = KubeObject> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED";
  /** Such as `Node` or `Pod`. */
  readonly kind: string;
  /** As written. For a deletion, as last seen. */
  readonly object: T;
  /** As it was before a modification. */
  readonly previous?: T;
}

/** How many changes of one kind a watch can still catch up on, at least. */
const HISTORY = 1000;

/** The objects of one kind. */
export class Collection<T extends KubeObject> {
  private readonly objects = new Map<string, T>();
  private readonly listeners = new Set<(change: Change<T>) => void>();
  private history: Change<T>[] = [];
  /** The oldest resource version that a watch may start from. */
  oldestVersion = 0;

  constructor(
    private readonly store: Store,
    readonly kind: string,
    readonly apiVersion: string,
    readonly plural: string,
    readonly namespaced: boolean,
  ) {}

  get(key: string): T | undefined {
    return this.objects.get(key);
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  /** Creates or replaces an object. A new one gets its uid and creation time here. */
  put(draft: T): T {
    const key = keyOf(draft.metadata);
    const previous = this.objects.get(key);
    const managed = managedFields(this.kind, draft, previous, this.store.clock.now());
    const metadata = {
      ...draft.metadata,
      ...(managed && { managedFields: managed }),
      uid: previous?.metadata.uid ?? this.store.nextUid(),
      creationTimestamp: previous?.metadata.creationTimestamp ?? timestamp(this.store.clock.now()),
      resourceVersion: String(++this.store.version),
    };
    const object = { ...draft, metadata };
    this.objects.set(key, object);
    this.record({ type: previous ? "MODIFIED" : "ADDED", kind: this.kind, object, previous });
    return object;
  }

  remove(key: string): void {
    const last = this.objects.get(key);
    if (!last) return;
    this.objects.delete(key);
    const metadata = { ...last.metadata, resourceVersion: String(++this.store.version) };
    this.record({ type: "DELETED", kind: this.kind, object: { ...last, metadata } });
  }

  /** Returns the function that ends the subscription. */
  onChange(listener: (change: Change<T>) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  changesSince(version: number): Change<T>[] {
    return this.history.filter(({ object }) => Number(object.metadata.resourceVersion) > version);
  }

  compact(): void {
    this.history = [];
    this.oldestVersion = this.store.version;
  }

  private record(change: Change<T>): void {
    this.history.push(change);
    if (this.history.length > 2 * HISTORY) {
      const newestDropped = this.history.splice(0, HISTORY).at(-1);
      this.oldestVersion = Number(newestDropped?.object.metadata.resourceVersion);
    }
    this.store.inOrder(() => this.listeners.forEach((listener) => listener(change)));
  }
}

/** Pods by a property of theirs, kept up to date as they change. */
export class PodIndex {
  private readonly groups = new Map<string, Map<string, Pod>>();

  constructor(pods: Collection<Pod>, groupOf: (pod: Pod) => string | undefined) {
    pods.onChange(({ type, object, previous = object }) => {
      const [from, to] = [groupOf(previous), type === "DELETED" ? undefined : groupOf(object)];
      const key = keyOf(object.metadata);
      if (from !== undefined && from !== to) {
        this.groups.get(from)?.delete(key);
        if (this.count(from) === 0) this.groups.delete(from);
      }
      if (to !== undefined) {
        this.groups.set(to, (this.groups.get(to) ?? new Map<string, Pod>()).set(key, object));
      }
    });
  }

  get(group: string): Pod[] {
    return [...(this.groups.get(group)?.values() ?? [])];
  }

  count(group: string): number {
    return this.groups.get(group)?.size ?? 0;
  }
}

const RBAC = "rbac.authorization.k8s.io/v1";

/** What etcd would hold. */
export class Store {
  readonly namespaces = new Collection<KubeObject>(this, "Namespace", "v1", "namespaces", false);
  readonly nodes = new Collection<Node>(this, "Node", "v1", "nodes", false);
  readonly pods = new Collection<Pod>(this, "Pod", "v1", "pods", true);
  readonly configMaps = new Collection<ConfigMap>(this, "ConfigMap", "v1", "configmaps", true);
  readonly secrets = new Collection<KubeObject>(this, "Secret", "v1", "secrets", true);
  readonly leases = new Collection<Lease>(this, "Lease", "coordination.k8s.io/v1", "leases", true);
  readonly events = new Collection<KubernetesEvent>(this, "Event", "v1", "events", true);
  readonly daemonSets = new Collection<DaemonSet>(this, "DaemonSet", "apps/v1", "daemonsets", true);
  readonly budgets = new Collection<KubeObject>(
    this,
    "PodDisruptionBudget",
    "policy/v1",
    "poddisruptionbudgets",
    true,
  );
  readonly volumes = new Collection<PersistentVolume>(
    this,
    "PersistentVolume",
    "v1",
    "persistentvolumes",
    false,
  );
  readonly claims = new Collection<PersistentVolumeClaim>(
    this,
    "PersistentVolumeClaim",
    "v1",
    "persistentvolumeclaims",
    true,
  );
  readonly replicaSets = new Collection<KubeObject>(
    this,
    "ReplicaSet",
    "apps/v1",
    "replicasets",
    true,
  );
  readonly statefulSets = new Collection<KubeObject>(
    this,
    "StatefulSet",
    "apps/v1",
    "statefulsets",
    true,
  );
  readonly csiNodes = new Collection<KubeObject>(
    this,
    "CSINode",
    "storage.k8s.io/v1",
    "csinodes",
    false,
  );
  readonly collections = [
    this.namespaces,
    this.nodes,
    this.pods,
    this.configMaps,
    this.leases,
    this.events,
    this.daemonSets,
    this.budgets,
    this.volumes,
    this.claims,
    this.replicaSets,
    this.statefulSets,
    this.csiNodes,
    this.secrets,
    // These are only stored: no Deployment makes pods, and no role limits a request.
    new Collection(this, "Deployment", "apps/v1", "deployments", true),
    new Collection(this, "ServiceAccount", "v1", "serviceaccounts", true),
    new Collection(this, "Role", RBAC, "roles", true),
    new Collection(this, "RoleBinding", RBAC, "rolebindings", true),
    new Collection(this, "ClusterRole", RBAC, "clusterroles", false),
    new Collection(this, "ClusterRoleBinding", RBAC, "clusterrolebindings", false),
  ] as unknown as readonly Collection<KubeObject>[];
  /** The kinds that CustomResourceDefinitions have added. */
  readonly customCollections = new Set<Collection<KubeObject>>();
  readonly podsByNode = new PodIndex(this.pods, (pod) => pod.spec.nodeName);

  /** The newest resource version. One counter serves all kinds. */
  version = 0;
  private uids = 0;
  private readonly queue: (() => void)[] = [];

  constructor(
    readonly clock: Clock,
    private readonly clusterId: number,
  ) {}

  nextUid(): string {
    const hex = (value: number, width: number): string => value.toString(16).padStart(width, "0");
    return `${hex(this.clusterId, 8)}-0000-4000-8000-${hex(++this.uids, 12)}`;
  }

  /** Every kind that the API serves in this group and version. */
  served(apiVersion: string): Collection<KubeObject>[] {
    const all = [...this.collections, ...this.customCollections];
    return all.filter((collection) => collection.apiVersion === apiVersion);
  }

  ensureNamespace(name: string): void {
    if (!this.namespaces.get(name)) this.namespaces.put({ metadata: { name } });
  }

  /** Queues the news of a write that a listener makes, so that all hear of writes in order. */
  inOrder(notify: () => void): void {
    if (this.queue.push(notify) > 1) return;
    try {
      for (const next of this.queue) next();
    } finally {
      this.queue.length = 0;
    }
  }
}
