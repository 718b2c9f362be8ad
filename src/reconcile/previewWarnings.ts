// What a preview warns of, once it has its plan.

import { Servers } from "../clients/hetzner/servers";
import { readInstalledController } from "../clients/kubernetes/installedController";
import type { Group } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { groupIdOfPool, isMemberOf } from "../model/pools";
import { isLongUnavailable } from "../plan/controllerStatus";
import { pausedServers } from "../plan/pause";
import { heldData } from "../plan/rollout";
import { addedPools, findSelectorGaps } from "../plan/selectorGaps";
import type { Clients } from "./context";
import { warnOfDeadNodes } from "./deadNodeWarnings";
import type { Warning } from "./events";
import { forecastPods } from "./evictionForecast";
import type { Findings } from "./findings";
import { HealthCheckReader } from "./healthCheckReader";
import { launchWarnings } from "./launchWarnings";
import { warnOfCostlyReplacements } from "./rebuildForecast";
import { warnOfNodeVersions } from "./versionSkew";

export async function previewWarnings(findings: Findings, clients: Clients): Promise<Warning[]> {
  const { record, stored, adoptees, plan, outage, deadlock } = findings;
  const { kubernetes } = clients;
  const warnings: Warning[] = [];

  if (!stored) {
    warnings.push(...(await warnNewGroup(new Servers(clients.hetzner.api), record, adoptees)));
  }
  if (stored) warnings.push(...(await warnOfController(kubernetes, record)));
  if (stored) warnings.push(...(await warnOfSelectors(clients.hetzner, stored, record)));
  const left = pausedServers(record.id, findings.pause, plan);
  if (left) warnings.push({ kind: "paused", ...left });
  for (const data of heldData(plan)) warnings.push({ kind: "local volumes held", ...data });
  warnings.push(...(await forecastPods(kubernetes, findings)));
  warnings.push(...(await warnOfNodeVersions(kubernetes, findings)));

  warnings.push(...(await launchWarnings(findings, clients)));
  warnings.push(...(await warnOfCostlyReplacements(findings, clients.hetzner)));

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

async function warnOfSelectors(
  { api }: Clients["hetzner"],
  before: Group,
  after: Group,
): Promise<Warning[]> {
  if (addedPools(before, after).length === 0) return [];
  const hetzner = new Servers(api);
  const [firewalls, balancers] = await Promise.all([hetzner.firewalls(), hetzner.loadBalancers()]);
  const gaps = findSelectorGaps(before, after, firewalls, balancers);
  return gaps.map((gap) => ({ kind: "pools not selected", ...gap }));
}

/** A lost stack's servers go on running, and being billed, beside a new group of the same name. */
async function warnNewGroup(
  hetzner: Servers,
  { id: ownId, settings }: Group,
  adoptees: readonly Server[],
): Promise<Warning[]> {
  const selector = `${Label.cluster}=${settings.clusterName},${Label.name}=${settings.name}`;
  const strangers = (await hetzner.list(selector)).filter(
    (server) => !isMemberOf(ownId, server) && !adoptees.some(({ id }) => id === server.id),
  );
  const pools = [...new Set(strangers.flatMap(({ labels }) => labels[Label.group] ?? []))].sort();
  const groupOf = (pool: string): string =>
    groupIdOfPool(pool, settings.clusterName, settings.name);
  const warnings = [...new Set(pools.map(groupOf))].map((groupId): Warning => {
    return { kind: "namesake", groupId, poolIds: pools.filter((id) => groupOf(id) === groupId) };
  });
  if (settings.adopt && adoptees.length === 0) warnings.push({ kind: "nothing to adopt" });
  return warnings;
}
