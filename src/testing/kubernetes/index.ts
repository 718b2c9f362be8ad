import type { Clock } from "../clock";
import { realClock } from "../clock";
import type { Transport } from "../http";
import { Random } from "../random";
import type { EvictionRecord } from "./api";
import { Api } from "./api";
import type { AppOptions } from "./apps";
import { Apps } from "./apps";
import type { BudgetOptions } from "./budgets";
import { Budgets } from "./budgets";
import { runProvisioner } from "./claims";
import type { CustomKind, KindOptions } from "./customResources";
import { defineKind } from "./customResources";
import { daemonSet, runDaemonSets } from "./daemonSets";
import type { KubernetesCall, KubernetesFaults } from "./gateway";
import { Gateway } from "./gateway";
import type { KubernetesDurations } from "./kubelets";
import { CRASHING, runKubelets } from "./kubelets";
import { runGarbageCollector, runNodeLifecycle, runPodGc } from "./nodeLifecycle";
import type {
  ConfigMap,
  KubeObject,
  KubernetesEvent,
  Lease,
  Node,
  PersistentVolume,
  Pod,
} from "./objects";
import { readyStatus, SystemTaint } from "./objects";
import type { WorkloadOptions } from "./podTemplates";
import { POD_TOLERATIONS, podFrom, podTemplate } from "./podTemplates";
import { runScheduler } from "./scheduler";
import { notFound } from "./status";
import type { Change } from "./store";
import { Store } from "./store";
import { Timers } from "../timers";
import { runVolumeController } from "./volumes";
import { mergePatch, update } from "./writes";

export type { AppOptions, BudgetOptions, Change, EvictionRecord, WorkloadOptions };
export type { ConfigMap, KubeObject, KubernetesDurations, Lease, Node, PersistentVolume, Pod };
export type { CustomKind, CustomObject, KindOptions } from "./customResources";
export type { KubernetesCall, KubernetesFault, KubernetesFaults } from "./gateway";
export type { KubernetesEvent, Taint, Toleration } from "./objects";

/** The Kubernetes version that the simulator reports unless it is told another. */
export const DEFAULT_KUBERNETES_VERSION = "1.34.3";

/** The settings of the embedded Kubernetes cluster. */
export interface KubernetesClusterOptions {
  /** @default the real clock */
  readonly clock?: Clock;
  /** The source of the token and of uids. @default seed 1 */
  readonly random?: Random;
  /** What `/version` reports. @default "1.34.3" */
  readonly version?: string;
  readonly durations?: Partial<KubernetesDurations>;
}

/** An app's key is `namespace/name`, or its name alone in `default`. */
function qualified(name: string): string {
  return name.includes("/") ? name : `default/${name}`;
}

/**
 * A small Kubernetes cluster in memory: an API, the controllers that a drain meets, and direct
 * access for set-up and checks. Workloads go by `namespace/name`, or by name in `default`.
 */
export class KubernetesCluster {
  /** The bearer token that the API accepts. Assign another to revoke it. */
  token: string;
  /** What `/version` reports. Assign another to upgrade the control plane. */
  version: string;
  /** The API. */
  readonly transport: Transport;
  /** The API for the cluster's own parts, such as machines: no token, no log and no fault hook. */
  readonly systemTransport: Transport;
  /** Hooks that make the API misbehave. */
  readonly faults: KubernetesFaults;
  /** Every request to `transport` so far, oldest first. */
  readonly requests: KubernetesCall[];
  /** Every attempt to evict a pod so far, oldest first. */
  readonly evictions: EvictionRecord[];

  private readonly timers: Timers;
  private readonly store: Store;
  private readonly apps: Apps;
  private readonly budgets: Budgets;
  private readonly api: Api;
  private readonly gateway: Gateway;

  constructor(options: KubernetesClusterOptions = {}) {
    const { clock = realClock, random = new Random() } = options;
    const durations = { podStart: 100, podStop: 100, volumeDetach: 100, ...options.durations };
    this.token = random.string(32);
    this.version = options.version ?? DEFAULT_KUBERNETES_VERSION;
    this.timers = new Timers(clock);
    this.store = new Store(this.timers, random.int(0, 2 ** 32 - 1));
    for (const name of ["default", "kube-node-lease", "kube-public", "kube-system"]) {
      this.store.ensureNamespace(name);
    }

    this.apps = new Apps(this.store);
    this.budgets = new Budgets(this.store, (app) => this.apps.replicas(app));
    runScheduler(this.store);
    runProvisioner(this.store);
    runDaemonSets(this.store);
    const { orphanedPods = 0, garbageCollection = 0 } = durations;
    runNodeLifecycle(this.store, orphanedPods);
    runGarbageCollector(
      this.store,
      garbageCollection,
      (owned) => this.faults.leak?.(owned) ?? false,
    );
    const { podGc = 100, forceDetach = 100, volumeDetach } = durations;
    runPodGc(this.store, podGc);
    const volumes = runVolumeController(this.store, { volumeDetach, forceDetach });
    runKubelets(this.store, durations, (pod) => this.faults.crash?.(pod) ?? false, volumes);

    this.api = new Api(this.store, this.budgets, () => this.version);
    this.gateway = new Gateway(this.timers, this.api, () => this.token);
    this.transport = (request) => this.gateway.fromClient(request);
    this.systemTransport = (request) => this.gateway.fromSystem(request);
    this.faults = this.gateway.faults;
    this.requests = this.gateway.requests;
    this.evictions = this.api.evictions;
  }

  /** The uid of `kube-system`, by which clusters are told apart. */
  get uid(): string {
    return this.store.namespaces.get("kube-system")?.metadata.uid ?? "";
  }

  /** Gives `kube-system` a new uid, so that this looks like another cluster. */
  changeUid(): void {
    this.store.namespaces.remove("kube-system");
    this.store.ensureNamespace("kube-system");
  }

  /** All Nodes, oldest first. */
  nodes(): Node[] {
    return this.store.nodes.all();
  }

  /** The Node of this name. */
  node(name: string): Node | undefined {
    return this.store.nodes.get(name);
  }

  /** Whether the Node's condition is Ready and its startup taints are gone. */
  isReady(name: string): boolean {
    const node = this.node(name);
    const starting = node?.spec?.taints?.some(
      ({ key }) => key === SystemTaint.notReady || key === SystemTaint.uninitialized,
    );
    return node !== undefined && readyStatus(node) === "True" && !starting;
  }

  /** Applies a JSON merge patch to a Node's metadata and spec, as a person with kubectl would. */
  patchNode(name: string, patch: object): Node {
    const node = this.node(name);
    if (!node) throw notFound("nodes", name);
    return update(this.store.nodes, node, mergePatch(node, patch) as Node);
  }

  /** Deletes a Node, if it exists. */
  deleteNode(name: string): void {
    this.store.nodes.remove(name);
  }

  /** All pods, or those of one node. */
  pods(nodeName?: string): Pod[] {
    return nodeName === undefined ? this.store.pods.all() : this.store.podsByNode.get(nodeName);
  }

  /** The ConfigMaps of all namespaces. */
  configMaps(): ConfigMap[] {
    return this.store.configMaps.all();
  }

  /** The Secrets of all namespaces, with the node passwords of k3s and RKE2. */
  secrets(): KubeObject[] {
    return this.store.secrets.all();
  }

  /** The Leases of all namespaces. */
  leases(): Lease[] {
    return this.store.leases.all();
  }

  /** The Events of all namespaces, in the order of their arrival. None expires. */
  events(): KubernetesEvent[] {
    return this.store.events.all();
  }

  /** All PersistentVolumes. They outlast their pods and their nodes. */
  persistentVolumes(): PersistentVolume[] {
    return this.store.volumes.all();
  }

  /** Removes a claim at once, if it exists, and with it its volume. */
  removeClaim(name: string): void {
    this.store.claims.remove(qualified(name));
  }

  /** Adds an app, or changes its replicas and budget. Its pods take a while to become available. */
  addApp(options: AppOptions): void {
    this.setBudget(this.apps.apply(options), options.budget);
  }

  /** Removes an app with its budgets. Its pods take a while to end. */
  removeApp(app: string): void {
    this.budgets.removeAll(qualified(app));
    this.apps.remove(qualified(app));
  }

  /** Sets an app's budget, or with `undefined` removes it. Another `name` makes a second one. */
  setBudget(app: string, budget: BudgetOptions | undefined, name?: string): void {
    this.budgets.set(qualified(app), name ?? app.replace(/.*\//, ""), budget);
  }

  /** How many of an app's pods are Ready and not terminating. */
  availableReplicas(app: string): number {
    return this.budgets.availablePods(qualified(app));
  }

  /** Adds a pod that no controller brings back. The scheduler places it, unless `nodeName` does. */
  addPod(options: WorkloadOptions & { readonly nodeName?: string }): Pod {
    const { name, namespace = "default", nodeName } = options;
    this.store.ensureNamespace(namespace);
    const pod = podFrom(podTemplate(options), { namespace, name }, POD_TOLERATIONS, nodeName);
    return this.store.pods.put(pod);
  }

  /** Lets a pod run to completion: it stays listed, as `Succeeded`. */
  finishPod(name: string): void {
    const pod = this.store.pods.get(qualified(name));
    if (!pod) throw notFound("pods", name);
    this.store.pods.put({ ...pod, status: { phase: "Succeeded" } });
  }

  /** Puts a pod into CrashLoopBackOff, for good. */
  crashPod(name: string): void {
    const pod = this.store.pods.get(qualified(name));
    if (!pod) throw notFound("pods", name);
    this.store.pods.put({ ...pod, status: CRASHING });
  }

  /** Removes a pod at once, if it exists. */
  removePod(name: string): void {
    this.store.pods.remove(qualified(name));
  }

  /** Adds a DaemonSet. */
  addDaemonSet(options: WorkloadOptions): void {
    this.store.ensureNamespace(options.namespace ?? "default");
    this.store.daemonSets.put(daemonSet(options));
  }

  /** Removes a DaemonSet, and then its pods. */
  removeDaemonSet(name: string): void {
    this.store.daemonSets.remove(qualified(name));
  }

  /** Adds a kind to the API, as a CustomResourceDefinition does. */
  defineKind(options: KindOptions): CustomKind {
    return defineKind(this.store, options);
  }

  /**
   * Calls back after each write to a built-in object. Returns a function that unsubscribes. What the
   * listener throws is thrown again by the clock, so that no client takes it for a network fault.
   */
  onChange(listener: (change: Change) => void): () => void {
    const guarded = (change: Change): void => {
      try {
        listener(change);
      } catch (error) {
        this.timers.after(0, () => {
          throw error;
        });
      }
    };
    const ends = this.store.collections.map((collection) => collection.onChange(guarded));
    return () => ends.forEach((end) => end());
  }

  /** Resolves once `condition` holds. It is checked now and after each write. */
  until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!condition()) return;
        unsubscribe();
        resolve();
      };
      const unsubscribe = this.onChange(check);
      check();
    });
  }

  /** Ends every open watch. Clients can go on from where they were. */
  endWatches(): void {
    this.api.watches.closeAll();
  }

  /** Forgets the history: older resource versions and all continue tokens get 410. */
  compact(): void {
    for (const collection of this.store.collections) collection.compact();
    this.api.lists.expire();
  }

  /** Restarts the API server: watches end, connections fail for `downMs`, the history is lost. */
  restart(downMs: number): void {
    this.gateway.downUntil = this.timers.now() + downMs;
    this.endWatches();
    this.compact();
    if (Number.isFinite(downMs)) this.timers.after(downMs, () => this.compact());
  }

  /** Ends watches and controllers, so that no timer keeps the process alive. */
  close(): void {
    this.endWatches();
    this.timers.stop();
  }
}
