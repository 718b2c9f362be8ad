import { readFileSync } from "node:fs";
import * as path from "node:path";
import type * as pulumi from "@pulumi/pulumi";
import { HETZNER_ENDPOINT } from "../clients/hetzner/transport";
import { isForbidden, KubernetesError } from "../clients/kubernetes/client";
import { hasNamespace, listInstalled } from "../clients/kubernetes/installedObjects";
import { hasRolloutStatus } from "../clients/kubernetes/rolloutStatus";
import { planChanges } from "../installation/changes";
import { installationFor, type Installation } from "../installation/installation";
import type { InstalledObject } from "../installation/objects";
import {
  describeInstallation,
  installationRefused,
  INSTALLS_CONTROLLER,
  mayNotPreviewInstallation,
  missingNamespace,
  notStarted,
  restoresStatus,
  UNKNOWN_INSTALLATION,
  unreadableCheck,
} from "../messages/installation";
import { CodedError } from "../model/errors";
import { isKnown, UNKNOWN, type MaybeUnknown } from "../model/unknown";
import { joinInstallation, wantedBy, type Wanted } from "../reconcile/installer";
import { requireSameProject } from "../reconcile/sameProject";
import { differs, impatient, plain, serve, serveCheck, tell } from "./boundary";
import { removeController } from "./controllerRemoval";
import type { Host, Session } from "./host";
import type { CheckedController, ControllerInputs } from "./state";

/** `scripts/build.mjs` writes it. */
export const BUNDLE = path.resolve(__dirname, "..", "..", "dist", "controller", "bundle.cjs");

/** What the API server answers to an object that it, or an admission policy, will not have. */
const REFUSALS = [400, 403, 422];

/** A group's part in an installed controller, which it shares with the groups that want the same. */
export class ControllerProvider implements pulumi.dynamic.ResourceProvider {
  /** By kubeconfig: what is installed, read once for the checks of all groups. */
  private readonly surveys = new Map<string, Promise<InstalledObject[]>>();

  constructor(
    private readonly host: Host,
    private readonly readBundle: () => string = () => readFileSync(BUNDLE, "utf8"),
  ) {}

  async check(
    olds: Partial<CheckedController>,
    received: MaybeUnknown<ControllerInputs>,
  ): Promise<pulumi.dynamic.CheckResult> {
    const news = plain(received);
    const withPlan = (installation: string, plan: readonly string[]): object => {
      const revision = (olds.revision ?? 0) + (plan.length > 0 ? 1 : 0);
      return { ...news, installation, plan, revision };
    };
    // With `--continue-on-error`, a `ServerGroup` that has failed gives no id.
    if (news.groupId === undefined) return { inputs: withPlan("", []) };
    if (!isKnown<ControllerInputs>(news as ControllerInputs)) {
      const line = olds.installation ? UNKNOWN_INSTALLATION : INSTALLS_CONTROLLER;
      await tell(this.host, news, (log) => log.info(line));
      return { inputs: withPlan(UNKNOWN, [line]) };
    }
    return serveCheck(this.host, news, async (session) => {
      const inputs = news as ControllerInputs;
      const installation = this.installationOf(inputs);
      const isJoined = installation.name === olds.installation;
      const plan = await this.planFor(session, inputs, installation, isJoined);
      if (plan.length > 0) session.log.info(plan.join("\n"));
      return withPlan(installation.name, plan);
    });
  }

  /** Never a replacement, whose deletion would take the group out of what it has just joined. */
  async diff(
    _id: string,
    olds: CheckedController,
    news: CheckedController,
  ): Promise<pulumi.dynamic.DiffResult> {
    return { changes: differs(olds, news, ["plan"]) };
  }

  async create(news: CheckedController): Promise<pulumi.dynamic.CreateResult<CheckedController>> {
    return { id: news.groupId, outs: await this.join(news) };
  }

  async update(
    _id: string,
    _olds: CheckedController,
    news: CheckedController,
  ): Promise<pulumi.dynamic.UpdateResult<CheckedController>> {
    return { outs: await this.join(news) };
  }

  delete(_id: string, saved: CheckedController): Promise<void> {
    return serve(this.host, saved, (session) =>
      removeController(this.host, session, saved.groupId),
    );
  }

  /** Call it in a session, which no call gets without a token. */
  private installationOf(inputs: ControllerInputs): Installation {
    const { token = "", endpoint } = this.host.hetznerAccess(inputs);
    return installationFor({
      bundle: this.readBundle(),
      options: inputs.options,
      token,
      endpoint: endpoint === HETZNER_ENDPOINT ? undefined : endpoint,
    });
  }

  private async planFor(
    session: Session,
    inputs: ControllerInputs,
    installation: Installation,
    isJoined: boolean,
  ): Promise<string[]> {
    const { groupId, kubeconfig } = inputs;
    const clients = impatient(session.clients);
    try {
      const survey = this.surveys.get(kubeconfig) ?? listInstalled(clients.kubernetes);
      this.surveys.set(kubeconfig, survey);
      const live = await survey;
      const { objects } = await wanted({ ...session, clients }, inputs, installation);
      const changes = planChanges(groupId, objects, live);
      const lacksStatus = isJoined && !(await hasRolloutStatus(clients.kubernetes, groupId));
      return [
        ...describeInstallation(installation, groupId, changes, isJoined),
        ...(lacksStatus ? [restoresStatus(groupId)] : []),
      ];
    } catch (error) {
      if (!(error instanceof KubernetesError)) throw error;
      // The same `up` may be about to start the API server.
      if (!isForbidden(error)) return [UNKNOWN_INSTALLATION];
      session.log.warn(mayNotPreviewInstallation(error), "controller-not-previewed");
      return isJoined ? [] : [INSTALLS_CONTROLLER];
    }
  }

  private join(news: CheckedController): Promise<CheckedController> {
    return serve(this.host, news, async (session) => {
      const { clients, controls } = session;
      const inputs = plain(news);
      const { groupId } = inputs;
      const installation = this.installationOf(inputs);
      await requireSameProject({ id: groupId }, clients);
      try {
        if (!(await hasNamespace(clients.kubernetes, installation.namespace))) {
          throw new CodedError("controller-installation", missingNamespace(installation.namespace));
        }
        const objects = await wanted(session, inputs, installation);
        const failure = await joinInstallation(groupId, objects, clients, controls);
        if (failure) {
          throw new CodedError("controller-installation", notStarted(installation, failure));
        }
      } catch (error) {
        if (!(error instanceof KubernetesError) || !REFUSALS.includes(error.status ?? 0))
          throw error;
        throw new CodedError("controller-installation", installationRefused(error));
      } finally {
        this.surveys.clear();
      }
      return { ...inputs, plan: [] };
    });
  }
}

async function wanted(
  { clients, log }: Session,
  { groupId, healthChecks, deletesNodePasswords }: ControllerInputs,
  installation: Installation,
): Promise<Wanted> {
  const found = await wantedBy(
    clients.kubernetes,
    groupId,
    installation,
    healthChecks,
    deletesNodePasswords,
  );
  for (const check of found.unreadable)
    log.warn(unreadableCheck(check), "controller-check-unreadable");
  return found;
}
