// The pods that drains will evict, and what can be seen to stand in their way beforehand.

import { selects, type PodDisruptionBudget } from "../model/budgets";
import type { Workload } from "../model/groupRecord";
import type { Pod } from "../model/kubernetes";
import type { Labels } from "../model/types";
import { isPodReady, mustFinish, podName } from "./pods";
import { workloadOf, workloadsLosing } from "./workloads";

/** A pod on a node that is to be drained. It is small enough to keep by the ten thousand. */
export interface Evictee {
  /** As `namespace/name`, like its claims. */
  readonly name: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly node: string;
  /** Missing for a bare pod and a Job's, which need no lasting room elsewhere. */
  readonly workload?: Workload;
  readonly claims: readonly string[];
  readonly isReady: boolean;
  /** Its workload is expected to have it Ready again. */
  readonly isAwaited: boolean;
  readonly mustFinish: boolean;
}

export function toEvictee(pod: Pod): Evictee {
  const { namespace = "", labels = {} } = pod.metadata;
  const { nodeName = "", volumes = [] } = pod.spec ?? {};
  return {
    name: podName(pod),
    namespace,
    labels,
    node: nodeName,
    workload: workloadOf(pod),
    claims: volumes.flatMap(({ persistentVolumeClaim: claim }) =>
      claim ? [`${namespace}/${claim.claimName}`] : [],
    ),
    isReady: isPodReady(pod),
    isAwaited: workloadsLosing([pod]).length > 0,
    mustFinish: mustFinish(pod),
  };
}

/** A budget that allows no disruption, and one of the pods that it would hold back. */
export interface ExhaustedBudget {
  readonly budget: string;
  readonly healthy: number;
  readonly expected: number;
  readonly pod: string;
}

/** Only Ready pods count, since a budget that is just met lets the others go. */
export function findExhaustedBudgets(
  budgets: readonly PodDisruptionBudget[],
  evictees: readonly Evictee[],
): ExhaustedBudget[] {
  const ready = evictees.filter(({ isReady }) => isReady);
  return budgets.flatMap(({ metadata: { namespace, name }, spec, status }) => {
    const selector = spec?.selector;
    if (!selector || status?.disruptionsAllowed !== 0) return [];
    const held = ready.find((pod) => pod.namespace === namespace && selects(selector, pod.labels));
    const { currentHealthy: healthy, expectedPods: expected } = status;
    return held ? [{ budget: `${namespace}/${name}`, healthy, expected, pod: held.name }] : [];
  });
}
