import type * as pulumi from "@pulumi/pulumi";
import { setFirewall } from "../clients/hetzner/firewalls";
import { KubernetesError } from "../clients/kubernetes/client";
import { clusterUid } from "../clients/kubernetes/cluster";
import { getPause } from "../clients/kubernetes/pause";
import { canaryGoal, type CanaryGoal } from "../plan/canaryGoal";
import { projectResources } from "../plan/project";
import { ANOTHER_CLUSTER } from "../messages/obstacles";
import { hideValues } from "../messages/secrets";
import { reconcile, type ReconcileResult } from "../reconcile/reconcile";
import type { Clients } from "../reconcile/context";
import { deleteGroup } from "../reconcile/deleteGroup";
import { findLandmark, requireSameProject, type ProjectClaim } from "../reconcile/sameProject";
import { refuseNewerAgent, warnOfWantedVersion } from "../reconcile/versionSkew";
import { InvalidArgsError } from "../model/errors";
import { groupId } from "../model/groupId";
import { Variable } from "../model/keys";
import { locationPoolIds, poolSelector } from "../model/pools";
import type { GroupSettings } from "../model/types";
import { isKnown, knownFields, UNKNOWN, type MaybeUnknown } from "../model/unknown";
import { checkKubeconfig } from "../validate/fields/kubeconfig";
import { requireAutoscalerCopy, stillAccepted, withSavedCopy } from "./accepted";
import {
  differs,
  impatient,
  plain,
  reachCluster,
  serve,
  serveCheck,
  serveRun,
  tell,
  withSavedToken,
} from "./boundary";
import { removeFromOldCluster, removeUnsavedController } from "./controllerRemoval";
import { historyOptions } from "./history";
import type { Host, Session } from "./host";
import { requireSubnet, resolveTemplate } from "./resolve";
import {
  savedGroup,
  type Accepted,
  type AutoscalerCopy,
  type CanaryResult,
  type CheckedServerGroup,
  type InPreview,
  type ServerGroupInputs,
  type ServerGroupState,
} from "./state";

const NOT_INPUTS = [
  "clusterUid",
  "liveClusterUid",
  "canary",
  "accepted",
  "tokenFingerprint",
  "landmark",
] as const;
/** Release 0.1.0 saved these too. */
const UNUSED = ["autoscaled", "nodesWithoutProviderId"] as const;
/** These follow from the other inputs, so a release that adds one makes no update. */
const DERIVED = ["userDataHistory", "forAutoscaler"] as const;

/** Owns a group's id, and so its servers: it tries a changed template, and deletes them at the end. */
export class ServerGroupProvider implements pulumi.dynamic.ResourceProvider {
  constructor(private readonly host: Host) {}

  check(
    olds: Partial<CheckedServerGroup>,
    received: InPreview<ServerGroupInputs>,
  ): Promise<pulumi.dynamic.CheckResult> {
    const { order, locationsAsListed, ...news } = plain(received);
    const { settings } = news;
    if (settings === UNKNOWN || !isKnown([news.hcloudToken, news.hcloudEndpoint])) {
      const unknown = { template: UNKNOWN, withdrawn: UNKNOWN };
      return Promise.resolve({ inputs: { ...news, ...unknown } });
    }
    const { rollingUpdate } = settings;
    if (order && order !== UNKNOWN && rollingUpdate !== UNKNOWN) {
      const cluster = rollingUpdate.parallel ? undefined : news.kubeconfig;
      this.host.queue.enter(news.componentUrn, order, cluster);
    }
    return serveCheck(this.host, news, async (session) => {
      if (isKnown(news.kubeconfig)) {
        const { issues, warnings } = checkKubeconfig(news.kubeconfig);
        if (issues.length > 0) throw new InvalidArgsError("it", issues);
        for (const warning of warnings) session.log.warn(warning, "kubeconfig");
      }
      const [resolved, liveClusterUid] = await Promise.all([
        resolveTemplate(session, news, { ...settings, locationsAsListed }, olds),
        olds.template && askClusterUid(impatient(session.clients), news.kubeconfig),
        isKnown(news.kubeconfig) && warnOfSkew(session, settings, olds.template !== undefined),
      ]);
      const forAutoscaler = withSavedCopy(olds, news.forAutoscaler as AutoscalerCopy);
      return { ...news, ...resolved, forAutoscaler, liveClusterUid };
    });
  }

  async diff(
    id: string,
    olds: ServerGroupState,
    news: CheckedServerGroup,
  ): Promise<pulumi.dynamic.DiffResult> {
    const moved = (news.liveClusterUid ?? olds.clusterUid) !== olds.clusterUid;
    if (moved) {
      const warning = `${ANOTHER_CLUSTER}. Those with no Node there are replaced undrained, once a new one has joined it`;
      await tell(this.host, news, (log) => log.warn(warning, "another-cluster"));
    }
    const isSettled = await this.isTokenSettled(id, olds, plain(news));
    const changes =
      moved ||
      !isSettled ||
      differs(olds, news, [...NOT_INPUTS, ...UNUSED, ...DERIVED]) ||
      (olds.accepted !== undefined && !(await this.isPaused(id, news)));

    const accepted = stillAccepted(olds, news);
    const goal = changes && foreseeCanary(accepted, plain(news));
    if (goal) this.host.canaries.set(id, { goal, accepted });
    else this.host.canaries.delete(id);
    return { changes };
  }

  /** It bills nothing, so the id is in the state before the first server exists. */
  create(news: CheckedServerGroup): Promise<pulumi.dynamic.CreateResult<ServerGroupState>> {
    return serve(this.host, news, async (session) => {
      const { clients } = session;
      const { settings } = news;
      const clusterUid = await reachCluster(session, settings);
      await refuseNewerAgent(clients.kubernetes, settings);
      await requireSubnet(clients.hetzner, news.template);
      const id = groupId(settings.clusterName, settings.name, clients.randomText(5));
      await applyFirewall(clients, id, news);
      const { tokenFingerprint, groups } = clients.hetzner;
      groups.set(id, "proven");
      const landmark = await findLandmark(clients.hetzner, news.template);
      return { id, outs: { ...news, clusterUid, tokenFingerprint, landmark } };
    });
  }

  /**
   * When this fails, the state and the autoscaler keep the old template. When a pause holds the
   * canary it succeeds, and the output `accepted` keeps the old template.
   */
  update(
    id: string,
    olds: ServerGroupState,
    news: CheckedServerGroup,
  ): Promise<pulumi.dynamic.UpdateResult<ServerGroupState>> {
    this.host.canaries.delete(id);
    return serveRun(this.host, news, id, async (session) => {
      const { clients } = session;
      const liveUid = await reachCluster(session, news.settings);
      await requireSameProject(claimOf(id, olds), clients);
      await requireSubnet(clients.hetzner, news.template);
      if (olds.settings.controller && liveUid !== olds.clusterUid) {
        await removeFromOldCluster(this.host, session, id, olds);
      }
      await applyFirewall(clients, id, news);
      const result = await runCanary(session, id, olds, news, liveUid);
      const accepted = result?.isAccepted === false ? stillAccepted(olds, news) : undefined;
      if (accepted) requireAutoscalerCopy(id, accepted, news);
      if (olds.firewallId !== news.firewallId) await liftFirewall(clients, id, olds);
      if (olds.settings.controller?.install && !news.settings.controller?.install) {
        await removeUnsavedController(this.host, session, id);
      }

      const { commandId } = this.host;
      const canary =
        result &&
        hideValues(
          JSON.stringify({ commandId, progress: result.progress } satisfies CanaryResult),
          news.secretKeys,
        );
      const { tokenFingerprint } = clients.hetzner;
      const clusterUid = result?.clusterUid ?? olds.clusterUid;
      const landmark = await findLandmark(clients.hetzner, news.template);
      return { outs: { ...news, clusterUid, tokenFingerprint, landmark, canary, accepted } };
    });
  }

  delete(id: string, saved: ServerGroupState): Promise<void> {
    const { settings, template } = saved;
    const work = async (session: Session): Promise<void> => {
      const { clients, controls } = session;
      await deleteGroup({ ...claimOf(id, saved), settings, template }, clients, {
        ...controls,
        force: this.host.isSet(Variable.forceDelete),
        deleteUnreachable: this.host.isSet(Variable.deleteUnreachable),
      });
      if (settings.controller?.install) await removeUnsavedController(this.host, session, id);
      await liftFirewall(clients, id, saved);
    };
    return serveRun(this.host, saved, id, withSavedToken(this.host, saved, work));
  }

  /** A cluster that cannot be asked is left to `update`, which waits for it. */
  private isPaused(id: string, news: CheckedServerGroup): Promise<boolean> {
    return serve(this.host, news, async ({ clients }) => {
      try {
        return (await getPause(impatient(clients).kubernetes, id)) !== undefined;
      } catch (error) {
        if (error instanceof KubernetesError) return false;
        throw error;
      }
    });
  }

  /**
   * A token from the environment is in no input, and `check` is not told the id. So this is where
   * another project's is refused. A new one makes an update, which saves its fingerprint, unless
   * it could be proven again with no member left.
   */
  private async isTokenSettled(
    id: string,
    olds: ServerGroupState,
    news: CheckedServerGroup,
  ): Promise<boolean> {
    if (!isKnown([news.hcloudToken, news.hcloudEndpoint, news.kubeconfig])) return false;
    return serve(this.host, news, async ({ clients }) => {
      try {
        const tenancy = await requireSameProject(claimOf(id, olds), impatient(clients));
        const saved = savedGroup(olds);
        const isOnRecord = saved.tokenFingerprint === clients.hetzner.tokenFingerprint;
        return isOnRecord || (tenancy === "proven" && projectResources([saved]).length > 0);
      } catch (error) {
        if (error instanceof KubernetesError) return false;
        throw error;
      }
    });
  }
}

function claimOf(id: string, state: ServerGroupState): ProjectClaim {
  return { id, clusterUid: state.clusterUid, saved: savedGroup(state) };
}

/** Tries a new template, project or cluster, if there is one, before anything else is given it. */
async function runCanary(
  session: Session,
  id: string,
  olds: ServerGroupState,
  news: CheckedServerGroup,
  liveUid: string,
): Promise<ReconcileResult | undefined> {
  const { clients, controls } = session;
  const { settings, template, userData } = news;
  const { clusterUid } = olds;
  const goal = canaryGoal(olds.accepted ?? olds, news);
  // The run writes the token's fingerprint into the group's record.
  const hasMoved = clients.hetzner.groups.get(id) === "assumed";
  if (!goal && !hasMoved && liveUid === clusterUid) return undefined;

  if (goal) await refuseNewerAgent(clients.kubernetes, settings);
  const result = await reconcile({ id, settings, template, clusterUid }, clients, {
    ...controls,
    mode: goal?.mode ?? "canary",
    userData,
    needsOwnCanary: goal?.needsOwnCanary,
    isOnTrial: goal !== undefined,
    secretKeys: news.secretKeys,
    ...historyOptions(session, news.secretKeys),
  });
  if (goal?.hasNewToken && result.isAccepted && !result.progress.canaryJoined) {
    controls.report.warn({ kind: "join token untried", hasMembers: result.servers.length > 0 });
  }
  return result;
}

/** What `runCanary` will try. A token that a preview does not know counts as the saved one. */
function foreseeCanary(last: Accepted, news: CheckedServerGroup): CanaryGoal | undefined {
  if (!isKnown([news.template, news.settings])) return undefined;
  return canaryGoal(last, isKnown(news.joinToken) ? news : { ...news, joinToken: last.joinToken });
}

/** Here and not with the plan, which may be unknown while the version and the cluster are known. */
async function warnOfSkew(
  { clients, controls }: Session,
  settings: MaybeUnknown<GroupSettings>,
  exists: boolean,
): Promise<void> {
  const wanted = knownFields(settings, ["kubernetesVersion", "bootstrapKind"]);
  if (!wanted) return;
  const warnings = await warnOfWantedVersion(impatient(clients).kubernetes, wanted, { exists });
  for (const warning of warnings) controls.report.warn(warning);
}

/** A cluster that cannot be asked fails no check: it may not exist until later in the same `up`. */
async function askClusterUid(
  { kubernetes }: Clients,
  kubeconfig: string,
): Promise<string | undefined> {
  try {
    return isKnown(kubeconfig) ? await clusterUid(kubernetes) : undefined;
  } catch (error) {
    if (error instanceof KubernetesError) return undefined;
    throw error;
  }
}

/**
 * Pools get a selector beside the group's first, and not a wider one in its place. So no server is
 * without the firewall for a moment, nor has it twice.
 */
function firewallSelectors(id: string, hasPools: boolean): string[] {
  return [poolSelector([id]), ...(hasPools ? [poolSelector(locationPoolIds(id))] : [])];
}

async function applyFirewall(
  { hetzner }: Clients,
  id: string,
  { firewallId, template }: CheckedServerGroup,
): Promise<void> {
  const selectors = firewallSelectors(id, template.pools !== undefined);
  if (firewallId) await setFirewall(hetzner.api, Number(firewallId), selectors, true);
}

/** From the pools too, which an `up` that was killed may have covered and not saved. */
async function liftFirewall(
  { hetzner }: Clients,
  id: string,
  { firewallId }: ServerGroupState,
): Promise<void> {
  const selectors = firewallSelectors(id, true);
  if (firewallId) await setFirewall(hetzner.api, Number(firewallId), selectors, false);
}
