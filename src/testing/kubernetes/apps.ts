import type { BudgetOptions } from "./budgets";
import { appOf } from "./budgets";
import type { PodTemplate } from "./objects";
import { isFinished, isTerminating, keyOf } from "./objects";
import type { WorkloadOptions } from "./podTemplates";
import { ownedBy, POD_TOLERATIONS, podFrom, podTemplate } from "./podTemplates";
import type { Store } from "./store";
import { PodIndex } from "./store";
import { workQueue } from "./workQueue";
import { deletePod } from "./writes";

/** A set of replicas, like a Deployment. */
export interface AppOptions extends WorkloadOptions {
  readonly replicas: number;
  /** A PodDisruptionBudget, named after the app. */
  readonly budget?: BudgetOptions;
  /** Like a StatefulSet: a pod's successor has its name, and starts only when it is gone. */
  readonly stateful?: boolean;
}

interface App extends AppOptions {
  readonly namespace: string;
  readonly template: PodTemplate;
}

/** Keeps each app at its number of replicas. Apps are known by `namespace/name`. */
export class Apps {
  private readonly apps = new Map<string, App>();
  private readonly active: PodIndex;
  private readonly mark: (key: string) => void;
  private serial = 0;

  constructor(private readonly store: Store) {
    this.active = new PodIndex(store.pods, (pod) =>
      isTerminating(pod) || isFinished(pod) ? undefined : appOf(pod),
    );
    this.mark = workQueue(store.clock, (key: string) => this.reconcile(key));
    store.pods.onChange(({ type, object: pod }) => {
      const key = appOf(pod);
      if (key && (type === "DELETED" || isTerminating(pod) || isFinished(pod))) this.mark(key);
    });
  }

  /** Adds an app or changes its scale. Returns its key. */
  apply(options: AppOptions): string {
    const { name, namespace = "default" } = options;
    const key = keyOf({ namespace, name });
    this.store.ensureNamespace(namespace);
    const stateful = options.stateful ?? options.localVolume;
    this.apps.set(key, { ...options, namespace, stateful, template: podTemplate(options) });
    const controller = { metadata: { namespace, name }, spec: { replicas: options.replicas } };
    (stateful ? this.store.statefulSets : this.store.replicaSets).put(controller);
    this.reconcile(key);
    return key;
  }

  remove(key: string): void {
    this.apps.delete(key);
    this.store.replicaSets.remove(key);
    this.store.statefulSets.remove(key);
    for (const pod of this.active.get(key)) deletePod(this.store, pod);
  }

  replicas(key: string): number {
    return this.apps.get(key)?.replicas ?? this.active.count(key);
  }

  private reconcile(key: string): void {
    const app = this.apps.get(key);
    if (!app) return;
    const missing = app.replicas - this.active.count(key);
    if (missing < 0) {
      for (const pod of this.active.get(key).slice(missing)) deletePod(this.store, pod);
      return;
    }
    const { namespace } = app;
    const names = app.stateful
      ? Array.from({ length: app.replicas }, (_, ordinal) => `${app.name}-${ordinal}`)
      : Array.from({ length: missing }, () => `${app.name}-${this.nextSuffix()}`);
    const ownerReferences = ownedBy(app.stateful ? "StatefulSet" : "ReplicaSet", app.name);
    for (const name of names) {
      const metadata = { namespace, name, ownerReferences };
      if (this.store.pods.get(keyOf(metadata))) continue;
      this.store.pods.put(podFrom(app.template, metadata, POD_TOLERATIONS));
    }
  }

  private nextSuffix(): string {
    return (++this.serial).toString(36).padStart(5, "0");
  }
}
