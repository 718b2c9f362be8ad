import { MINUTE, SECOND, sleep, type Clock } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { readyCondition, type Node, type Pod } from "../model/kubernetes";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { evict, podsOn } from "../clients/kubernetes/pods";
import { isUnreachable } from "../plan/nodes";
import { belongsToNode, ignoresCordon, isPodReady, mustFinish, podName } from "../plan/pods";
import {
  mostPressing,
  type BudgetObstacle,
  type DrainObstacle,
  type PodObstacle,
} from "../plan/obstacles";
import type { StepTimer } from "./stepTimer";

const VOLUME_TIMEOUT = 2 * MINUTE;
const EVICTIONS_AT_ONCE = 10;
const EXPLAIN_EVERY = 15 * SECOND;

export interface Drain {
  readonly name: string;
  /** The Node as it is now, since it may die or go while it drains. */
  readonly node: () => Node | undefined;
  readonly timeoutMs: number;
  readonly timer: StepTimer;
  /** Other work waits for its end, so that is looked for more often. */
  readonly isUrgent: boolean;
  /** False when the node is alive, and the run does not have the turn. */
  readonly mayEvict: () => boolean;
  readonly explain: (refusal: BudgetObstacle) => Promise<BudgetObstacle>;
  readonly onWait: (obstacle: DrainObstacle) => void;
  /** Ends the drain early, for a node that stays after all. */
  readonly isInterrupted?: () => boolean;
  /** Called for a pod that is not Ready, and that its budget refuses to release all the same. */
  readonly deleteUnready?: (pod: Pod) => Promise<void>;
}

/** Looks often at first, when most drains end, and less often when one drags on. */
const pollInterval = (elapsedMs: number, longestMs = 5 * SECOND): number =>
  Math.min(SECOND / 4 + elapsedMs / 4, longestMs);

/** An evicted pod that its node will never finish: it has no kubelet, or its runtime is down. */
function isStuck({ metadata }: Pod, node: Node | undefined, now: number): boolean {
  if (!metadata.deletionTimestamp) return false;
  // The timestamp includes the grace period.
  const isOverdue = now - Date.parse(metadata.deletionTimestamp) > MINUTE;
  return (
    isUnreachable(node) ||
    (isOverdue && node !== undefined && readyCondition(node)?.status !== "True")
  );
}

/**
 * Empties a cordoned node. It returns what was still in the way if time ran out, and `postponed` if
 * the run has been without the turn.
 */
export async function drain(
  client: KubernetesClient,
  job: Drain,
): Promise<PodObstacle | "postponed" | undefined> {
  const { clock, remoteClock } = client;
  let firstSeen: ReadonlySet<string | undefined> | undefined;
  const explain = explainer(job, clock);
  for (;;) {
    const pods = await podsOn(client, job.name);
    if (job.isInterrupted?.()) return undefined;
    const original = (firstSeen ??= new Set(pods.map((pod) => pod.metadata.uid)));
    // A pod that tolerates the cordon comes back as often as it is evicted.
    const stays = (pod: Pod): boolean =>
      belongsToNode(pod) || (ignoresCordon(pod) && !original.has(pod.metadata.uid));
    const leaving = pods.filter(
      (pod) => !stays(pod) && !isStuck(pod, job.node(), remoteClock.now()),
    );
    const [first] = leaving;
    if (!first) {
      await waitForVolumes(client, job, pods);
      return undefined;
    }

    const running = leaving.filter((pod) => !pod.metadata.deletionTimestamp);
    const obstacles = await evictAll(client, job, running);
    if (!job.mayEvict()) return "postponed";
    const obstacle = mostPressing(obstacles) ?? {
      kind: "terminating",
      pod: podName(first),
      others: leaving.length - 1,
    };
    const elapsed = job.timer.elapsedMs;
    if (elapsed >= job.timeoutMs) return explain(obstacle, 0);
    job.onWait(await explain(obstacle, EXPLAIN_EVERY));
    const hasEvictedNone = obstacles.length === running.length;
    // Its pods are all on their way out, and most are gone within a minute.
    const isEnding = job.isUrgent && obstacles.length === 0 && elapsed < MINUTE;
    const pause = isEnding ? pollInterval(elapsed, SECOND) : pollInterval(elapsed);
    if (!(await job.timer.sleep(pause, hasEvictedNone))) return "postponed";
  }
}

/** An explanation lists pods, so it is kept for a while as long as the refusal stays the same. */
function explainer(
  job: Drain,
  clock: Clock,
): (obstacle: PodObstacle, maxAgeMs: number) => Promise<PodObstacle> {
  let last: { readonly at: number; readonly explained: BudgetObstacle } | undefined;
  return async (obstacle, maxAgeMs) => {
    if (obstacle.kind !== "budget") return obstacle;
    const isSame =
      last?.explained.pod === obstacle.pod && last.explained.answer === obstacle.answer;
    if (!last || !isSame || clock.now() - last.at >= maxAgeMs) {
      last = { explained: await job.explain(obstacle), at: clock.now() };
    }
    return last.explained;
  };
}

/** Returns what keeps any of the pods from being evicted. */
async function evictAll(client: KubernetesClient, job: Drain, pods: Pod[]): Promise<PodObstacle[]> {
  const isReachable = !isUnreachable(job.node());
  const obstacles: PodObstacle[] = [];
  await forEachLimited(pods, EVICTIONS_AT_ONCE, async (pod) => {
    if (!job.mayEvict()) return;
    if (mustFinish(pod) && isReachable) {
      obstacles.push({ kind: "must finish", pod: podName(pod) });
      return;
    }
    const refusal = await evict(client, pod);
    if (refusal) obstacles.push(refusal);
    // The pods of a dead node are marked as not Ready whether they serve or not.
    if (refusal?.kind === "budget" && !isPodReady(pod) && isReachable)
      await job.deleteUnready?.(pod);
  });
  return obstacles;
}

/** Bounded, and no failure: the shutdown that follows unmounts cleanly too, only slower. */
async function waitForVolumes(client: KubernetesClient, job: Drain, staying: Pod[]): Promise<void> {
  const { clock, options } = client;
  const volumes = staying.flatMap((pod) => pod.spec?.volumes ?? []);
  const stillUsed = volumes.filter((volume) => volume.persistentVolumeClaim).length;
  const started = clock.now();
  while (clock.now() - started < Math.min(VOLUME_TIMEOUT, job.timeoutMs)) {
    const node = job.node();
    if (isUnreachable(node) || (node?.status?.volumesAttached?.length ?? 0) <= stillUsed) return;
    job.onWait({ kind: "volumes" });
    await sleep(clock, pollInterval(clock.now() - started), options.signal);
  }
}
