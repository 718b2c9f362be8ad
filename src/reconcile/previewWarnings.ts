// What a preview warns of, once it has its plan.

import { Servers } from "../clients/hetzner/servers";
import { readInstalledController } from "../clients/kubernetes/installedController";
import type { Group } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { isLongUnavailable } from "../plan/controllerStatus";
import { pausedServers } from "../plan/pause";
import { heldData } from "../plan/rollout";
import type { Clients } from "./context";
import { warnOfDeadNodes } from "./deadNodeWarnings";
import type { Warning } from "./events";
import { forecastPods } from "./evictionForecast";
import type { Findings } from "./findings";
import { HealthCheckReader } from "./healthCheckReader";
import { launchWarnings } from "./launchWarnings";
import { warnOfNodeVersions } from "./versionSkew";

export async function previewWarnings(findings: Findings, clients: Clients): Promise<Warning[]> {
  const { record, stored, adoptees, plan, outage, deadlock } = findings;
  const { kubernetes } = clients;
  const warnings: Warning[] = [];

  if (!stored) {
    warnings.push(...(await warnNewGroup(new Servers(clients.hetzner.api), record, adoptees)));
  }
  if (stored) warnings.push(...(await warnOfController(kubernetes, record)));
  const left = pausedServers(record.id, findings.pause, plan);
  if (left) warnings.push({ kind: "paused", ...left });
  for (const data of heldData(plan)) warnings.push({ kind: "local volumes held", ...data });
  warnings.push(...(await forecastPods(kubernetes, findings)));
  warnings.push(...(await warnOfNodeVersions(kubernetes, findings)));

  warnings.push(...(await launchWarnings(findings, clients)));

  if (outage) warnings.push({ kind: "repair stopped", outage });
  else if (!deadlock) warnings.push(...warnOfDeadNodes(plan, record.settings));

  const { healthChecks = [] } = record.settings.rollingUpdate;
  const checks = new HealthCheckReader(kubernetes, healthChecks);
  for (const check of await checks.unknownKinds()) warnings.push({ kind: "unknown kind", check });
  if (deadlock) warnings.push({ kind: "deadlock", blockage: deadlock.blockage });
  return warnings;
}

/** A Deployment that is missing is no news: the `up` puts it back. */
async function warnOfController(
  kubernetes: Clients["kubernetes"],
  group: Group,
): Promise<Warning[]> {
  const controller = await readInstalledController(kubernetes, group);
  if (!controller || !isLongUnavailable(controller, kubernetes.remoteClock.now())) return [];
  const isBackground = group.settings.rollingUpdate.background ?? false;
  return [{ kind: "controller unavailable", controller, isBackground }];
}

/** A lost stack's servers go on running, and being billed, beside a new group of the same name. */
async function warnNewGroup(
  hetzner: Servers,
  { id: ownId, settings }: Group,
  adoptees: readonly Server[],
): Promise<Warning[]> {
  const selector = `${Label.cluster}=${settings.clusterName},${Label.name}=${settings.name}`;
  const strangers = (await hetzner.list(selector)).filter(
    (server) =>
      server.labels[Label.group] !== ownId && !adoptees.some(({ id }) => id === server.id),
  );
  const ids = new Set(strangers.flatMap(({ labels }) => labels[Label.group] ?? []));
  const warnings = [...ids].map((groupId): Warning => ({ kind: "namesake", groupId }));
  if (settings.adopt && adoptees.length === 0) warnings.push({ kind: "nothing to adopt" });
  return warnings;
}
