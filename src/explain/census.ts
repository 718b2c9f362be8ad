// What a cluster's pods take from their nodes, and what some of them would need from another.

import { Annotation } from "../model/keys";
import type { Pod } from "../model/kubernetes";
import { toEvictee, type Evictee } from "../plan/evictees";
import { belongsToNode, controllerOf, isActive } from "../plan/pods";
import { podSpecSchema, type PodSpec } from "./podSpec";
import { add, NOTHING, podRequests, type Resources } from "./resources";
import type { Workload } from "./workload";

/** Pods that are alike share these very objects, so that a verdict on one serves for all. */
export interface Needs {
  readonly requests: Resources;
  /** Only the selector, the node affinity and the tolerations are set. */
  readonly placement: PodSpec;
}

export interface Mover extends Evictee {
  /** Missing if its spec cannot be read, which must raise no alarm. */
  readonly needs?: Needs;
}

/** The fields of a live pod that are passed on to `podSpecSchema`, which checks them. */
interface LiveSpec extends NonNullable<Pod["spec"]> {
  readonly containers?: readonly LiveContainer[];
  readonly initContainers?: readonly LiveContainer[];
  readonly resources?: unknown;
  readonly overhead?: unknown;
  readonly priority?: number;
}

interface LiveContainer {
  readonly command?: string[];
  readonly args?: string[];
  readonly resources?: unknown;
  readonly restartPolicy?: unknown;
}

/** The autoscaler's `--nodes=<min>:<max>:<type>:<location>:<name>`, in one word or in two. */
const POOL_FLAG = /^(?:--nodes=)?\d+:(\d+):[^:]+:[^:]+:([a-z0-9-]+)$/;

/** Is shown each pod of a cluster once, and keeps only sums of those that stay where they are. */
export class Census {
  /** The pods that draining the `leaving` nodes would evict. */
  readonly movers: Mover[] = [];
  /** The most nodes that each pool of a running autoscaler may have, by the pool's name. */
  readonly pools = new Map<string, number>();
  /** The ids of the groups behind those pools, as far as the autoscaler's pod names them. */
  readonly scaledGroups: string[] = [];
  private readonly used = new Map<string, Resources>();
  private readonly daemonSets = new Map<string, { workload?: Workload; nodes: Set<string> }>();
  private readonly parse = memoized((spec) => podSpecSchema.safeParse(spec).data);
  private readonly requestsOf = memoized((spec) => {
    const parsed = podSpecSchema.safeParse(spec).data;
    return parsed && podRequests(parsed);
  });

  constructor(private readonly leaving: ReadonlySet<string>) {}

  count(pod: Pod): void {
    const spec: LiveSpec = pod.spec ?? {};
    const { nodeName: node, priority = 0 } = spec;
    if (!node || !isActive(pod)) return;
    this.countPools(spec);
    const groups = pod.metadata.annotations?.[Annotation.groups];
    if (groups) this.scaledGroups.push(...groups.split(","));
    if (controllerOf(pod)?.kind === "DaemonSet") this.countDaemon(pod, spec, node);

    if (!this.leaving.has(node)) {
      const requests = this.requestsOf(resourcesOf(spec));
      // A pod of negative priority only keeps a place warm, and gives way to any other.
      if (requests && priority >= 0) this.used.set(node, add(this.usedOn(node), requests));
    } else if (!belongsToNode(pod)) {
      this.movers.push(this.toMover(pod));
    }
  }

  toMover(pod: Pod): Mover {
    const requests = this.requestsOf(resourcesOf(pod.spec ?? {}));
    const placement = this.placementOf(pod);
    return { ...toEvictee(pod), needs: requests && placement && { requests, placement } };
  }

  placementOf(pod: Pod): Needs["placement"] | undefined {
    return this.parse(placementOf(pod.spec ?? {}));
  }

  usedOn(node: string): Resources {
    return this.used.get(node) ?? NOTHING;
  }

  /** The DaemonSets that have a pod on any of these nodes. */
  daemonSetsOn(nodes: readonly string[]): Workload[] {
    return [...this.daemonSets.values()]
      .filter((daemonSet) => nodes.some((node) => daemonSet.nodes.has(node)))
      .flatMap(({ workload }) => workload ?? []);
  }

  private countPools({ containers = [] }: LiveSpec): void {
    for (const { command = [], args = [] } of containers) {
      for (const word of [...command, ...args]) {
        const [, maxSize, name] = POOL_FLAG.exec(word) ?? [];
        if (name) this.pools.set(name, Number(maxSize));
      }
    }
  }

  /** A pod stands for its DaemonSet, which an ordinary kubeconfig may not read. */
  private countDaemon(pod: Pod, spec: LiveSpec, node: string): void {
    const [namespace, name] = [pod.metadata.namespace ?? "", controllerOf(pod)?.name ?? ""];
    const known = this.daemonSets.get(`${namespace}/${name}`);
    if (known) return void known.nodes.add(node);

    // Its controller has put the node's name in the place of the DaemonSet's own affinity.
    const { containers } = spec;
    const podSpec = this.parse({
      ...resourcesOf(spec),
      ...placementOf(spec),
      containers,
      affinity: {},
    });
    const workload = podSpec && {
      kind: "DaemonSet",
      namespace,
      name,
      path: "spec",
      podSpec,
      hasClaimTemplates: false,
    };
    this.daemonSets.set(`${namespace}/${name}`, { workload, nodes: new Set([node]) });
  }
}

function resourcesOf({ containers, initContainers, resources, overhead }: LiveSpec): object {
  const trim = ({ resources, restartPolicy }: LiveContainer): object => ({
    resources,
    restartPolicy,
  });
  return {
    containers: containers?.map(trim),
    initContainers: initContainers?.map(trim),
    resources,
    overhead,
  };
}

function placementOf({ nodeSelector, affinity, tolerations }: LiveSpec): object {
  const { requiredDuringSchedulingIgnoredDuringExecution } = affinity?.nodeAffinity ?? {};
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution };
  return { containers: [{}], nodeSelector, affinity: { nodeAffinity }, tolerations };
}

/** Parsing is slow, and replicas are alike. */
function memoized<T>(compute: (spec: object) => T): (spec: object) => T {
  const results = new Map<string, T>();
  return (spec) => {
    const key = JSON.stringify(spec);
    if (!results.has(key)) results.set(key, compute(spec));
    return results.get(key) as T;
  };
}
