import { podsOn } from "../clients/kubernetes/pods";
import type { Displaced } from "../model/groupRecord";
import type { Pod } from "../model/kubernetes";
import type { Member } from "../plan/members";
import type { RolloutPlan } from "../plan/rollout";
import { nodesOfServers, passingRoom } from "../plan/verification";
import { countExpected, workloadKey, workloadsLosing } from "../plan/workloads";
import { fingerprintOf } from "../template/hardware";
import type { ReconcileContext } from "./context";
import { LocalVolumeReader } from "./localVolumeReader";
import type { RolloutProgress } from "./rolloutProgress";
import type { WorkloadReader } from "./workloadReader";

/** Counts the Ready pods of the workloads that a drain is about to take some from. */
export class DisplacedCounter {
  private readonly volumes: LocalVolumeReader;

  constructor(
    private readonly context: ReconcileContext,
    private readonly reader: WorkloadReader,
    private readonly progress: RolloutProgress,
  ) {
    const { kubernetes, report } = context;
    this.volumes = new LocalVolumeReader(kubernetes, (warning) => report.warn(warning));
  }

  async count(member: Member, plan: RolloutPlan): Promise<Displaced[]> {
    const workloads = workloadsLosing(await this.movablePods(member));
    const pods = await this.reader.pods(workloads);
    const { created, mostReady } = this.progress;
    const room = passingRoom(plan);
    const newNodes = nodesOfServers(plan, new Set(created.map(({ name }) => name)));
    const template = fingerprintOf(this.context.group.template);
    return workloads.map((workload) => {
      const key = workloadKey(workload);
      const most = mostReady[key] ?? 0;
      const ready = countExpected(pods.get(key) ?? [], room, { newNodes, most });
      mostReady[key] = Math.max(most, ready);
      return { workload, ready, serverIds: [member.server.id], template };
    });
  }

  /** With `deleteLocalVolumes`, a pod is given up together with its disk. */
  private async movablePods(member: Member): Promise<Pod[]> {
    const { kubernetes, group } = this.context;
    const pods = member.node ? await podsOn(kubernetes, member.node.metadata.name) : [];
    if (!group.settings.rollingUpdate.deleteLocalVolumes) return pods;
    const [data] = await this.volumes.dataOn([member]);
    const hasLocalClaim = ({ metadata, spec }: Pod): boolean =>
      spec?.volumes?.some(({ persistentVolumeClaim: claim }) =>
        data?.claims.includes(`${metadata.namespace}/${claim?.claimName}`),
      ) ?? false;
    return pods.filter((pod) => !hasLocalClaim(pod));
  }
}
