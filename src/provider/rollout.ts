import type * as pulumi from "@pulumi/pulumi";
import { Servers } from "../clients/hetzner/servers";
import { KubernetesError } from "../clients/kubernetes/client";
import { count } from "../plan/describe";
import { sameJson } from "../model/json";
import { converge } from "../reconcile/reconcile";
import { memberSelector } from "../reconcile/inventory";
import { preview } from "../reconcile/preview";
import { serverInfo } from "../reconcile/report";
import type { Session } from "../reconcile/session";
import { InvalidArgsError } from "../model/errors";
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
import type { CheckedRollout, InPreview, RolloutInputs, RolloutState } from "./state";

/** Brings a group's servers to its template and size. It owns nothing, so it deletes nothing. */
export class RolloutProvider implements pulumi.dynamic.ResourceProvider {
  constructor(private readonly host: Host) {}

  async check(
    olds: Partial<CheckedRollout>,
    received: InPreview<RolloutInputs>,
  ): Promise<pulumi.dynamic.CheckResult> {
    const news = plain(received);
    const withPlan = (plan: readonly string[]): object => {
      const revision = (olds.revision ?? 0) + (plan.length > 0 ? 1 : 0);
      return { ...news, plan, revision };
    };
    const unknown = unknownInputs(news);
    if (unknown.length === 0) {
      return serveCheck(this.host, news, async (session) =>
        withPlan(await planFor(impatient(session), news as RolloutInputs)),
      );
    }

    const { settings, groupId } = news;
    const size =
      settings !== UNKNOWN && !isKnown(groupId) && !settings.adopt ? settings.minSize : UNKNOWN;
    const line =
      `the plan is unknown until ${unknown.join(" and ")} ${unknown.length === 1 ? "is" : "are"} known` +
      (size === UNKNOWN ? "" : `. The new group starts with ${count(size, "server")}`);
    await tell(this.host, news, "info", line);
    return { inputs: withPlan([line]) };
  }

  diff(_id: string, olds: RolloutState, news: CheckedRollout): Promise<pulumi.dynamic.DiffResult> {
    return Promise.resolve({
      changes: differs(olds, news, ["plan", "clusterUid", "servers", "lastRollout"]),
    });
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
    return serveSaved(this.host, saved, async ({ hetzner }) => {
      const listed = await new Servers(hetzner.api).list(memberSelector(saved.groupId));
      const servers = listed.filter(({ status }) => status !== "deleting").map(serverInfo);
      return { id, props: { ...saved, servers } };
    });
  }

  private roll(news: CheckedRollout, olds?: RolloutState): Promise<RolloutState> {
    return serve(this.host, news, async (session) => {
      const { groupId: id, settings, template, clusterUid, userData } = news;
      const journal = this.host.journal(id);
      await reachCluster(session, settings);
      const { servers, left } = await converge(
        session,
        { id, settings, template, clusterUid },
        {
          userData,
          journal,
          mustBeUp: olds === undefined,
        },
      );

      const report = journal.toReport(left, session.kubernetes.clock.now());
      const held = ({ left }: typeof report): unknown =>
        left.map(({ name, heldBy }) => [name, heldBy]);
      const nothingNew = olds && journal.isEmpty && sameJson(held(olds.lastRollout), held(report));
      return {
        ...news,
        plan: [],
        servers: servers.map(serverInfo).sort((a, b) => a.id - b.id),
        lastRollout: nothingNew ? olds.lastRollout : report,
      };
    });
  }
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

async function planFor(session: Session, news: RolloutInputs): Promise<readonly string[]> {
  const { groupId: id, settings, template } = news;
  try {
    const { changes, notes, warnings, issues } = await preview(
      session,
      { id, settings, template },
      isKnown(id),
    );
    if (issues.length > 0) throw new InvalidArgsError("it", issues);
    for (const warning of warnings) session.report.warn(warning);
    if (changes.length + notes.length > 0) session.report.info([...changes, ...notes].join("\n"));
    return changes;
  } catch (error) {
    // The same `up` may be about to start the API server.
    if (!(error instanceof KubernetesError)) throw error;
    session.report.warn(`the plan is unknown, because ${error.message}`);
    return ["the plan is unknown until the cluster can be reached"];
  }
}
