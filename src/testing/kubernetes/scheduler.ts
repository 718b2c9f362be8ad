import { withVolumeAffinity } from "./claims";
import type { Node, PodSpec } from "./objects";
import { admits, findToleration, keyOf } from "./objects";
import type { Store } from "./store";
import { workQueue } from "./workQueue";

/** Above any pod count, so that a node with a PreferNoSchedule taint is the last resort. */
const SOFT_TAINT_PENALTY = 1_000_000;

/** The nodes open to pods of one selector and set of tolerations, and the pods that wait for one. */
class Ranking {
  readonly pending = new Set<string>();
  private readonly scores = new Map<string, number>();
  private readonly nodesByScore = new Map<number, Set<string>>();

  constructor(private readonly spec: PodSpec) {}

  update(name: string, node: Node | undefined, pods: number): void {
    const [old, score] = [this.scores.get(name), node && this.score(node, pods)];
    if (old === score) return;
    if (old !== undefined) {
      this.scores.delete(name);
      this.nodesByScore.get(old)?.delete(name);
      if (this.nodesByScore.get(old)?.size === 0) this.nodesByScore.delete(old);
    }
    if (score !== undefined) {
      this.scores.set(name, score);
      this.nodesByScore.set(score, (this.nodesByScore.get(score) ?? new Set<string>()).add(name));
    }
  }

  best(): string | undefined {
    const [name] = this.nodesByScore.get(Math.min(...this.nodesByScore.keys())) ?? [];
    return name;
  }

  private score(node: Node, pods: number): number | undefined {
    if (!admits(node, this.spec) || pods >= Number(node.status?.allocatable?.pods ?? 0)) return;
    const shunned = node.spec?.taints?.some((taint) => !findToleration(this.spec, taint));
    return pods + (shunned ? SOFT_TAINT_PENALTY : 0);
  }
}

function markUnschedulable(store: Store, { pending }: Ranking): void {
  const message = `0/${store.nodes.all().length} nodes are available.`;
  const conditions = [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message }];
  for (const key of pending) {
    const pod = store.pods.get(key);
    if (pod && !pod.spec.nodeName && !pod.status?.conditions) {
      store.pods.put({ ...pod, status: { phase: "Pending", conditions } });
    }
  }
}

/** Binds each new pod to the emptiest node that admits it. CPU and memory are not counted. */
export function runScheduler(store: Store): void {
  const rankings = new Map<string, Ranking>();

  const schedule = workQueue(store.clock, (ranking: Ranking) => {
    for (const key of ranking.pending) {
      const [pod, nodeName] = [store.pods.get(key), ranking.best()];
      if (nodeName === undefined) return markUnschedulable(store, ranking);
      ranking.pending.delete(key);
      if (pod && !pod.spec.nodeName)
        store.pods.put({ ...pod, spec: { ...pod.spec, nodeName }, status: { phase: "Pending" } });
    }
  });

  const rank = (ranking: Ranking, name: string): void => {
    ranking.update(name, store.nodes.get(name), store.podsByNode.count(name));
    if (ranking.pending.size > 0) schedule(ranking);
  };

  const rankingFor = (spec: PodSpec): Ranking => {
    const shape = JSON.stringify([spec.nodeSelector, spec.tolerations]);
    const known = rankings.get(shape);
    if (known) return known;
    const ranking = new Ranking(spec);
    rankings.set(shape, ranking);
    for (const node of store.nodes.all()) rank(ranking, node.metadata.name);
    return ranking;
  };

  store.nodes.onChange(({ object }) => rankings.forEach((r) => rank(r, object.metadata.name)));
  store.pods.onChange(({ type, object, previous }) => {
    const { metadata, spec } = object;
    const { nodeName } = spec;
    if (nodeName) {
      if (!previous?.spec.nodeName) rankings.forEach((ranking) => rank(ranking, nodeName));
    } else if (type === "ADDED") {
      const ranking = rankingFor(withVolumeAffinity(store, object));
      ranking.pending.add(keyOf(metadata));
      schedule(ranking);
    }
  });
}
