import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { podsIn } from "../clients/kubernetes/pods";
import { replicasOf } from "../clients/kubernetes/workloads";
import type { Displaced, Workload } from "../model/groupRecord";
import type { Pod } from "../model/kubernetes";
import { isPodReady } from "../plan/pods";
import {
  findShortfall,
  podsByWorkload,
  workloadKey,
  workloadOf,
  type Shortfall,
} from "../plan/workloads";
import type { ReconcileContext } from "./context";

/** A controller that cannot be asked, and has made no new pod by now, is taken to want none. */
const CONTROLLER_REACTS_IN = 30 * SECOND;
const READS_AT_ONCE = 10;

/** Reads how workloads are doing, from their pods and, where it must, from their controllers. */
export class WorkloadReader {
  private readonly forbidden = new Set<string>();

  constructor(private readonly context: ReconcileContext) {}

  /** The active pods of these workloads, by `workloadKey`. */
  async pods(workloads: readonly Workload[]): Promise<Map<string, Pod[]>> {
    const namespaces = [...new Set(workloads.map(({ namespace }) => namespace))];
    const keys = new Set(workloads.map(workloadKey));
    const wanted = (pod: Pod): boolean => {
      const workload = workloadOf(pod);
      return workload !== undefined && keys.has(workloadKey(workload));
    };
    const found: Pod[][] = [];
    await forEachLimited(namespaces, READS_AT_ONCE, async (namespace) =>
      found.push(await podsIn(this.context.kubernetes, namespace, { wanted })),
    );
    return podsByWorkload(found.flat());
  }

  /** While a pod is starting there is no need to ask what the workload wants, until the last look. */
  async shortfall(
    displaced: Displaced,
    pods: readonly Pod[],
    { waitedMs, isLastLook }: { readonly waitedMs: number; readonly isLastLook: boolean },
  ): Promise<Shortfall | undefined> {
    const shortfall = findShortfall(displaced, pods);
    if (!shortfall || (!isLastLook && !pods.every(isPodReady))) return shortfall;

    const replicas = await this.replicas(displaced.workload);
    const hasHadItsTime = isLastLook || waitedMs >= CONTROLLER_REACTS_IN;
    return findShortfall(displaced, pods, replicas ?? (hasHadItsTime ? pods.length : undefined));
  }

  /** Those of these workloads that have their pods back at this moment. */
  async whole(displaced: readonly Displaced[]): Promise<Displaced[]> {
    const pods = await this.pods(displaced.map(({ workload }) => workload));
    const whole: Displaced[] = [];
    await forEachLimited(displaced, READS_AT_ONCE, async (each) => {
      const own = pods.get(workloadKey(each.workload)) ?? [];
      if (!(await this.shortfall(each, own, { waitedMs: 0, isLastLook: true }))) whole.push(each);
    });
    return whole;
  }

  private async replicas(workload: Workload): Promise<number | undefined> {
    const { kubernetes, report } = this.context;
    const answer = await replicasOf(kubernetes, workload);
    if (typeof answer !== "object") return answer;
    const resource = answer.forbidden;
    if (!this.forbidden.has(resource)) {
      report.warn({ kind: "may not get workload", resource, workload: workloadKey(workload) });
    }
    this.forbidden.add(resource);
    return undefined;
  }
}
