import type * as pulumi from "@pulumi/pulumi";
import { setFirewall } from "../clients/hetzner/firewalls";
import { KubernetesError } from "../clients/kubernetes/client";
import { clusterUid } from "../clients/kubernetes/cluster";
import { listNodes } from "../clients/kubernetes/nodes";
import { sameJson } from "../model/json";
import { lacksProviderId } from "../plan/nodes";
import { mayGrow } from "../plan/rollout";
import { ANOTHER_CLUSTER } from "../plan/status";
import { needsTrying } from "../template/hardware";
import { converge } from "../reconcile/reconcile";
import { memberSelector } from "../reconcile/inventory";
import { refuseNewerAgent } from "../reconcile/launcher";
import type { Session } from "../reconcile/session";
import { DELETE_UNREACHABLE, FORCE_DELETE, sweep } from "../reconcile/deleteGroup";
import { groupId } from "../model/groupId";
import { Label } from "../model/keys";
import { isKnown, UNKNOWN } from "../model/unknown";
import {
  differs,
  impatient,
  plain,
  reachCluster,
  serve,
  serveCheck,
  serveSaved,
  tell,
} from "./boundary";
import type { Host } from "./host";
import { resolveTemplate } from "./resolve";
import type { CheckedServerGroup, InPreview, ServerGroupInputs, ServerGroupState } from "./state";

type ClusterFacts = Pick<CheckedServerGroup, "nodesWithoutProviderId" | "liveClusterUid">;

/** Owns a group's id, and so its servers: it tries a changed template, and sweeps at the end. */
export class ServerGroupProvider implements pulumi.dynamic.ResourceProvider {
  constructor(private readonly host: Host) {}

  check(
    olds: Partial<CheckedServerGroup>,
    received: InPreview<ServerGroupInputs>,
  ): Promise<pulumi.dynamic.CheckResult> {
    const news = plain(received);
    const { settings } = news;
    if (settings === UNKNOWN || !isKnown([news.hcloudToken, news.hcloudEndpoint])) {
      const unknown = { template: UNKNOWN, withdrawn: UNKNOWN, nodesWithoutProviderId: UNKNOWN };
      return Promise.resolve({ inputs: { ...news, ...unknown } });
    }
    return serveCheck(this.host, news, async (session) => {
      const [resolved, facts] = await Promise.all([
        resolveTemplate(session, news, settings, olds),
        askCluster(impatient(session), news, settings.name, olds),
      ]);
      return { ...news, ...resolved, ...facts };
    });
  }

  async diff(
    _id: string,
    olds: ServerGroupState,
    news: CheckedServerGroup,
  ): Promise<pulumi.dynamic.DiffResult> {
    const moved = (news.liveClusterUid ?? olds.clusterUid) !== olds.clusterUid;
    if (moved) {
      await tell(
        this.host,
        news,
        "warn",
        `${ANOTHER_CLUSTER}. Those with no Node there are replaced undrained, once a new one has joined it`,
      );
    }
    return { changes: moved || differs(olds, news, ["clusterUid", "liveClusterUid"]) };
  }

  /** It bills nothing, so the id is in the state before the first server exists. */
  create(news: CheckedServerGroup): Promise<pulumi.dynamic.CreateResult<ServerGroupState>> {
    return serve(this.host, news, async (session) => {
      const { settings, firewallId } = news;
      const clusterUid = await reachCluster(session, settings);
      await refuseNewerAgent(session.kubernetes, settings);
      const id = groupId(settings.clusterName, settings.name, session.randomText(5));
      await switchFirewall(session, id, firewallId, true);
      return { id, outs: { ...news, clusterUid } };
    });
  }

  /** When this fails, the state and the autoscaler keep the old template. */
  update(
    id: string,
    olds: ServerGroupState,
    news: CheckedServerGroup,
  ): Promise<pulumi.dynamic.UpdateResult<ServerGroupState>> {
    return serve(this.host, news, async (session) => {
      const { settings, template, userData } = news;
      const liveUid = await reachCluster(session, settings);
      await switchFirewall(session, id, news.firewallId, true);

      const newToken = olds.joinToken !== news.joinToken;
      const changed = newToken || needsTrying(olds.template, template);
      let { clusterUid } = olds;
      if (changed) await refuseNewerAgent(session.kubernetes, settings);
      // Another project's token is found out before it is saved, or given to the autoscaler.
      const newAccess = (["hcloudToken", "hcloudEndpoint"] as const).some(
        (key) => !sameJson(olds[key], news[key]),
      );
      if (changed || newAccess || liveUid !== clusterUid) {
        const outcome = await converge(
          session,
          { id, settings, template, clusterUid },
          {
            userData,
            journal: this.host.journal(id),
            onlyProve: changed && mayGrow(settings) && !news.withdrawn ? "trial" : "roll",
            freshProof: newToken,
          },
        );
        clusterUid = outcome.clusterUid ?? clusterUid;
      }
      if (olds.firewallId !== news.firewallId)
        await switchFirewall(session, id, olds.firewallId, false);
      return { outs: { ...news, clusterUid } };
    });
  }

  delete(id: string, saved: ServerGroupState): Promise<void> {
    const { settings, template, clusterUid } = saved;
    return serveSaved(this.host, saved, async (session) => {
      await sweep(
        session,
        { id, settings, template, clusterUid },
        {
          force: this.host.isSet(FORCE_DELETE),
          deleteUnreachable: this.host.isSet(DELETE_UNREACHABLE),
        },
      );
      await switchFirewall(session, id, saved.firewallId, false);
    });
  }
}

/** A cluster that cannot be asked fails no check: it may not exist until later in the same `up`. */
async function askCluster(
  { kubernetes }: Session,
  { kubeconfig, autoscaled }: InPreview<ServerGroupInputs>,
  name: string,
  olds: Partial<CheckedServerGroup>,
): Promise<ClusterFacts> {
  const asBefore = { nodesWithoutProviderId: olds.nodesWithoutProviderId ?? [] };
  if (!olds.template || !isKnown(kubeconfig)) return asBefore;
  try {
    const liveClusterUid = await clusterUid(kubernetes);
    const nodes = autoscaled ? await listNodes(kubernetes, `${Label.name}=${name}`) : [];
    const lacking = nodes.filter(lacksProviderId).map(({ metadata }) => metadata.name);
    return { liveClusterUid, nodesWithoutProviderId: lacking.sort() };
  } catch (error) {
    if (error instanceof KubernetesError) return asBefore;
    throw error;
  }
}

async function switchFirewall(
  session: Session,
  id: string,
  firewallId: string | undefined,
  on: boolean,
): Promise<void> {
  if (firewallId)
    await setFirewall(session.hetzner.api, Number(firewallId), memberSelector(id), on);
}
