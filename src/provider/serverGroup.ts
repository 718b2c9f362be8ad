import type * as pulumi from "@pulumi/pulumi";
import { setFirewall } from "../clients/hetzner/firewalls";
import { KubernetesError } from "../clients/kubernetes/client";
import { clusterUid } from "../clients/kubernetes/cluster";
import { listNodes } from "../clients/kubernetes/nodes";
import { sameJson } from "../model/json";
import { lacksProviderId } from "../plan/nodes";
import { mayGrow } from "../plan/size";
import { ANOTHER_CLUSTER } from "../messages/obstacles";
import { needsTrying } from "../template/hardware";
import { reconcile, type ReconcileResult } from "../reconcile/reconcile";
import { memberSelector } from "../reconcile/inventory";
import { refuseNewerAgent } from "../reconcile/launcher";
import type { Clients } from "../reconcile/context";
import { deleteGroup } from "../reconcile/deleteGroup";
import { groupId } from "../model/groupId";
import { Label, Variable } from "../model/keys";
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
import type { Host, Session } from "./host";
import { resolveTemplate } from "./resolve";
import type {
  CanaryResult,
  CheckedServerGroup,
  InPreview,
  ServerGroupInputs,
  ServerGroupState,
} from "./state";

type ClusterFacts = Pick<CheckedServerGroup, "nodesWithoutProviderId" | "liveClusterUid">;

/** Owns a group's id, and so its servers: it tries a changed template, and deletes them at the end. */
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
        askCluster(impatient(session.clients), news, settings.name, olds),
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
    return { changes: moved || differs(olds, news, ["clusterUid", "liveClusterUid", "canary"]) };
  }

  /** It bills nothing, so the id is in the state before the first server exists. */
  create(news: CheckedServerGroup): Promise<pulumi.dynamic.CreateResult<ServerGroupState>> {
    return serve(this.host, news, async (session) => {
      const { clients } = session;
      const { settings, firewallId } = news;
      const clusterUid = await reachCluster(session, settings);
      await refuseNewerAgent(clients.kubernetes, settings);
      const id = groupId(settings.clusterName, settings.name, clients.randomText(5));
      await switchFirewall(clients, id, firewallId, true);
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
      const { clients } = session;
      const liveUid = await reachCluster(session, news.settings);
      await switchFirewall(clients, id, news.firewallId, true);
      const result = await runCanary(session, id, olds, news, liveUid);
      if (olds.firewallId !== news.firewallId) {
        await switchFirewall(clients, id, olds.firewallId, false);
      }

      const { commandId } = this.host;
      const canary =
        result && JSON.stringify({ commandId, progress: result.progress } satisfies CanaryResult);
      return { outs: { ...news, clusterUid: result?.clusterUid ?? olds.clusterUid, canary } };
    });
  }

  delete(id: string, saved: ServerGroupState): Promise<void> {
    const { settings, template, clusterUid } = saved;
    return serveSaved(this.host, saved, async ({ clients, controls }) => {
      await deleteGroup({ id, settings, template, clusterUid }, clients, {
        ...controls,
        force: this.host.isSet(Variable.forceDelete),
        deleteUnreachable: this.host.isSet(Variable.deleteUnreachable),
      });
      await switchFirewall(clients, id, saved.firewallId, false);
    });
  }
}

/** Tries a new template, token or cluster, if there is one, before anything else is given it. */
async function runCanary(
  { clients, controls }: Session,
  id: string,
  olds: ServerGroupState,
  news: CheckedServerGroup,
  liveUid: string,
): Promise<ReconcileResult | undefined> {
  const { settings, template, userData } = news;
  const { clusterUid } = olds;
  const hasNewJoinToken = olds.joinToken !== news.joinToken;
  const hasNewTemplate = hasNewJoinToken || needsTrying(olds.template, template);
  // Another project's token is found out before it is saved, or given to the autoscaler.
  const hasNewAccess =
    !sameJson(olds.hcloudToken, news.hcloudToken) ||
    !sameJson(olds.hcloudEndpoint, news.hcloudEndpoint);
  if (!hasNewTemplate && !hasNewAccess && liveUid === clusterUid) return undefined;

  if (hasNewTemplate) await refuseNewerAgent(clients.kubernetes, settings);
  const autoscalerWillUseIt = hasNewTemplate && mayGrow(settings) && !news.withdrawn;
  return reconcile({ id, settings, template, clusterUid }, clients, {
    ...controls,
    mode: autoscalerWillUseIt ? "trial" : "canary",
    userData,
    needsOwnCanary: hasNewJoinToken,
  });
}

/** A cluster that cannot be asked fails no check: it may not exist until later in the same `up`. */
async function askCluster(
  { kubernetes }: Clients,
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
  { hetzner }: Clients,
  id: string,
  firewallId: string | undefined,
  on: boolean,
): Promise<void> {
  if (firewallId) await setFirewall(hetzner.api, Number(firewallId), memberSelector(id), on);
}
