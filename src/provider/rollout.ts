import type * as pulumi from "@pulumi/pulumi";
import { planNotice, unknownPlanNotice } from "../automation/notices";
import { Servers } from "../clients/hetzner/servers";
import { KubernetesError } from "../clients/kubernetes/client";
import { getRolloutStatus } from "../clients/kubernetes/rolloutStatus";
import { describeChange, describeNote } from "../messages/changes";
import { count } from "../messages/count";
import { rolloutReport, UNREPORTED_PASS, UNREPORTED_ROLL } from "../messages/report";
import { hideValues } from "../messages/secrets";
import { sameJson } from "../model/json";
import { deferralOfUp } from "../plan/background";
import { awaitsReport, type LastReport } from "../plan/history";
import { reconcile } from "../reconcile/reconcile";
import { memberSelector } from "../model/pools";
import { preview } from "../reconcile/preview";
import { requireSameProject } from "../reconcile/sameProject";
import { serverInfo, type RolloutReport } from "../model/report";
import { InvalidArgsError } from "../model/errors";
import type { GroupSettings } from "../model/types";
import { isKnown, UNKNOWN } from "../model/unknown";
import {
  differs,
  impatient,
  plain,
  reachCluster,
  serve,
  serveCheck,
  serveRun,
  serveSaved,
  tell,
} from "./boundary";
import { historyOptions } from "./history";
import type { Host, Session } from "./host";
import {
  savedGroup,
  type CanaryResult,
  type CheckedRollout,
  type InPreview,
  type RolloutInputs,
  type RolloutState,
} from "./state";

/** Brings a group's servers to its template and size. It owns nothing, so it deletes nothing. */
export class RolloutProvider implements pulumi.dynamic.ResourceProvider {
  constructor(private readonly host: Host) {}

  async check(
    olds: Partial<CheckedRollout>,
    received: InPreview<RolloutInputs>,
  ): Promise<pulumi.dynamic.CheckResult> {
    // A label that was secret may be removed from a late node many runs later.
    const keys = new Set([olds, plain(received)].flatMap(({ secretKeys }) => secretKeys ?? []));
    const news = plain({ ...received, secretKeys: keys.size > 0 ? [...keys].sort() : undefined });
    const withPlan = (plan: readonly string[], foreseen: Omit<Planned, "lines"> = {}): object => {
      const { held = [], accepted = news.accepted } = foreseen;
      const revision = (olds.revision ?? 0) + (plan.length > 0 ? 1 : 0);
      // The canary's result is no change of the user's, so a preview shows none.
      const canary = (isKnown(news.canary) && news.canary) || olds.canary;
      return plain({ ...news, canary, accepted, plan, revision, ...(held.length > 0 && { held }) });
    };
    // With `--continue-on-error`, a `ServerGroup` that has failed gives no outputs. The engine skips
    // this resource by itself, whereas a check that fails would stop the other groups too.
    if (news.template === undefined) return { inputs: withPlan([]) };

    const unknown = unknownInputs(news);
    if (unknown.length === 0) {
      const clusterUid = isKnown(news.clusterUid) ? news.clusterUid : olds.clusterUid;
      return serveCheck(this.host, news, async (session) => {
        const { lines, ...foreseen } = await planFor(
          this.host,
          session,
          news as RolloutInputs,
          clusterUid,
        );
        return withPlan(
          lines.map((line) => hideValues(line, news.secretKeys)),
          foreseen,
        );
      });
    }

    const { settings, groupId } = news;
    const size =
      settings !== UNKNOWN && !isKnown(groupId) && !settings.adopt ? settings.minSize : UNKNOWN;
    const line =
      `the plan is unknown until ${unknown.join(" and ")} ${unknown.length === 1 ? "is" : "are"} known` +
      (size === UNKNOWN ? "" : `. The new group starts with ${count(size, "server")}`);
    const newServers = size === UNKNOWN ? undefined : size;
    await tell(this.host, news, (log) => {
      log.info(line);
      log.notify(unknownPlanNotice({ cause: "inputs", message: line, newServers }));
    });
    return { inputs: withPlan([line]) };
  }

  async diff(
    _id: string,
    olds: RolloutState,
    news: CheckedRollout,
  ): Promise<pulumi.dynamic.DiffResult> {
    const ignored = ["plan", "held", "clusterUid", "canary", "servers", "lastRollout"] as const;
    const changes = differs(olds, news, ignored) || holdsOthers(olds, news);
    if (changes || (await this.missesARoll(olds, news))) return { changes: true };
    this.host.queue.leave(news.componentUrn);
    return { changes: false };
  }

  async create(news: CheckedRollout): Promise<pulumi.dynamic.CreateResult<RolloutState>> {
    return { id: news.groupId, outs: await this.roll(news) };
  }

  async update(
    _id: string,
    olds: RolloutState,
    news: CheckedRollout,
  ): Promise<pulumi.dynamic.UpdateResult<RolloutState>> {
    return { outs: await this.roll(news, olds) };
  }

  read(id: string, saved: RolloutState): Promise<pulumi.dynamic.ReadResult<RolloutState>> {
    return serveSaved(this.host, saved, async ({ clients }) => {
      const listed = await new Servers(clients.hetzner.api).list(memberSelector(saved.groupId));
      if (listed.length === 0 && saved.servers.length > 0) {
        const { groupId, clusterUid } = saved;
        const claim = { id: groupId, clusterUid, saved: savedGroup(saved), hasMembers: false };
        await requireSameProject(claim, clients);
      }
      const servers = listed.filter(({ status }) => status !== "deleting").map(serverInfo);
      return { id, props: { ...saved, servers } };
    });
  }

  /** A run that was killed at its very end has left nothing to do, and nothing in the state. */
  private missesARoll(olds: RolloutState, news: CheckedRollout): Promise<boolean> {
    return serve(this.host, news, async ({ clients, log }) => {
      try {
        const status = await getRolloutStatus(impatient(clients).kubernetes, olds.groupId);
        if (!status || !awaitsReport(status, olds.template, lastReportOf(olds))) return false;
        log.info(olds.settings.controller ? UNREPORTED_PASS : UNREPORTED_ROLL);
        return true;
      } catch (error) {
        if (error instanceof KubernetesError) return false;
        throw error;
      }
    });
  }

  private roll(news: CheckedRollout, olds?: RolloutState): Promise<RolloutState> {
    return serveRun(this.host, news, news.groupId, async (session) => {
      const { clients, controls } = session;
      const { canary: canaryJson, ...inputs } = news;
      const canary = canaryJson ? (JSON.parse(canaryJson) as CanaryResult) : undefined;
      const { groupId: id, settings, template, clusterUid, userData } = inputs;
      await reachCluster(session, settings);
      const desired = { id, settings, template, clusterUid, owner: inputs.componentUrn };
      const result = await reconcile(desired, clients, {
        ...controls,
        mode: "rollout",
        userData,
        isOnTrial: Boolean(inputs.accepted),
        defers: () => deferralOfUp(settings),
        secretKeys: news.secretKeys,
        mustBeUp: olds === undefined,
        ...historyOptions(session, news.secretKeys),
        lastReport: olds ? lastReportOf(olds) : {},
        // An earlier command's canary may have died since, so it proves nothing now.
        progress: canary?.commandId === this.host.commandId ? canary.progress : undefined,
      });

      this.host.queue.leave(news.componentUrn);

      const report = rolloutReport(result, clients.kubernetes.remoteClock.now(), news.secretKeys);
      const nothingNew =
        olds &&
        result.history.done.length === 0 &&
        sameJson(holds(olds.lastRollout), holds(report));
      return {
        ...inputs,
        plan: [],
        held: undefined,
        servers: result.servers.map(serverInfo).sort((a, b) => a.id - b.id),
        lastRollout: nothingNew ? olds.lastRollout : report,
      };
    });
  }
}

function lastReportOf({ lastRollout: { startedAt }, servers }: RolloutState): LastReport {
  return { startedAt: startedAt === undefined ? undefined : Date.parse(startedAt), servers };
}

const holds = ({ left }: RolloutReport): string[][] =>
  left.map(({ name, heldBy }) => [name, heldBy]);

/** These holds come and go with no change to the program, and with no step for `up` to take. */
const isHeldFromOutside = (hold: string, { rollingUpdate }: GroupSettings): boolean =>
  hold === "local volume" ||
  hold === "outage" ||
  hold === "background" ||
  (hold === "paused" && !rollingUpdate.paused);

/** Whether such holds keep other servers than the last report says. */
function holdsOthers(
  { lastRollout, settings }: RolloutState,
  { held = [] }: CheckedRollout,
): boolean {
  const reported = lastRollout.left.filter(({ heldBy }) => isHeldFromOutside(heldBy, settings));
  return !sameJson(reported.map(({ name }) => name).sort(), held);
}

/** What a plan needs and a preview does not have, in the user's words. */
function unknownInputs(news: InPreview<RolloutInputs>): string[] {
  const { settings, groupId, template } = news;
  const needsCluster = isKnown(groupId) || settings === UNKNOWN || settings.adopt !== undefined;
  const needs = {
    "the Hetzner token": [news.hcloudToken, news.hcloudEndpoint],
    "the kubeconfig": needsCluster && news.kubeconfig,
    "the server template": [template, settings],
  };
  return Object.entries(needs).flatMap(([name, value]) => (isKnown(value) ? [] : [name]));
}

interface Planned extends Pick<CheckedRollout, "held" | "accepted"> {
  readonly lines: readonly string[];
}

/** Shows the plan, and returns it. */
async function planFor(
  { canaries, relabelings }: Host,
  { clients, controls, log }: Session,
  { groupId: id, settings, template, accepted, userData }: RolloutInputs,
  clusterUid: string | undefined,
): Promise<Planned> {
  try {
    const desired = { id, settings, template, clusterUid };
    const canary = canaries.get(id);
    const staysOnTrial = accepted !== undefined;
    const options = {
      exists: isKnown(id),
      canary: canary?.goal,
      staysOnTrial,
      userData: isKnown(userData) ? userData : undefined,
      relabelings,
      defers: () => deferralOfUp(settings),
    };
    const found = await preview(desired, impatient(clients), options);
    if (found.issues.length > 0) throw new InvalidArgsError("it", found.issues);
    for (const warning of found.warnings) controls.report.warn(warning);
    const changes = found.changes.map(describeChange);
    const lines = [...changes, ...found.notes.map(describeNote)];
    if (lines.length > 0) log.info(lines.join("\n"));
    log.notify(planNotice(found.changes, found.notes));
    const held = found.notes.flatMap((note) =>
      note.kind === "leave" && isHeldFromOutside(note.hold, settings) ? [note.server] : [],
    );
    return {
      lines: changes,
      held: held.sort(),
      accepted: found.isAccepted ? undefined : canary?.accepted,
    };
  } catch (error) {
    // The same `up` may be about to start the API server.
    if (!(error instanceof KubernetesError)) throw error;
    const message = `the plan is unknown, because ${error.message}`;
    log.warn(message, "plan-unknown");
    log.notify(unknownPlanNotice({ cause: "cluster", message }));
    return { lines: ["the plan is unknown until the cluster can be reached"] };
  }
}
