// The part of a preview that says what will become of the pods.

import { listBudgets } from "../clients/kubernetes/budgets";
import type { KubernetesClient } from "../clients/kubernetes/client";
import type { Census } from "../explain/census";
import { findRelabelings } from "../explain/relabeling";
import { roomOnNewNodes } from "../explain/room";
import { findStranded, type Stranded } from "../explain/stranded";
import type { Node } from "../model/kubernetes";
import { firstChoices } from "../model/locations";
import { aftermathOf, type Aftermath, type Outlook } from "../plan/aftermath";
import { arrivalsByLocation } from "../plan/arrivals";
import { findExhaustedBudgets } from "../plan/evictees";
import { isUnreachable } from "../plan/nodes";
import { mayGrow } from "../plan/size";
import { workloadTimeoutOf } from "../plan/verification";
import type { Warning } from "./events";
import { LabelForecast } from "./labelForecast";
import type { Findings } from "./findings";
import { readFreeRoom, takeCensus } from "./roomReader";

const namesOf = (nodes: readonly Node[]): Set<string> =>
  new Set(nodes.map(({ metadata }) => metadata.name));

/** It makes no request unless the plan drains a node, or changes or removes a node label. */
export async function forecastPods(
  kubernetes: KubernetesClient,
  findings: Findings,
): Promise<Warning[]> {
  const { record, stored, relabelings } = findings;
  const aftermath = aftermathOf(findings);
  const leaving = namesOf(aftermath.drained);
  const relabeled = findRelabelings(findings, aftermath, stored);
  const labels = new LabelForecast(record.id, relabeled, relabelings);
  if (leaving.size === 0 && !labels.isNeeded) return [];

  const census = await takeCensus(kubernetes, leaving, (pod) => labels.count(pod));
  const evictions = await forecastEvictions(kubernetes, findings, aftermath, census);
  const stranded = evictions.flatMap((each) =>
    each.kind === "nowhere to go" ? each.stranded : [],
  );
  const named = new Set(stranded.flatMap(({ pods }) => pods));
  const surroundings = { nodes: aftermath.nodes, leaving };
  return [...evictions, ...(await labels.warnings(kubernetes, census, surroundings, named))];
}

async function forecastEvictions(
  kubernetes: KubernetesClient,
  outlook: Outlook,
  aftermath: Aftermath,
  census: Census,
): Promise<Warning[]> {
  if (census.movers.length === 0) return [];

  const { settings } = outlook.record;
  const { drainTimeoutMs, deleteAfterDrainTimeout, strategy } = settings.rollingUpdate;
  const limit = { drainTimeoutMs, deleteAfterDrainTimeout, strategy };
  const warnings: Warning[] = [];

  const stranded = await forecastStranded(kubernetes, outlook, aftermath, census);
  if (stranded.length > 0) {
    warnings.push({
      kind: "nowhere to go",
      stranded,
      stopsRoll: stopsRoll(outlook, census, stranded),
    });
  }

  const allBudgets = await listBudgets(kubernetes);
  const budgets = findExhaustedBudgets(allBudgets ?? [], census.movers);
  if (!allBudgets) warnings.push({ kind: "budgets not previewed" });
  if (budgets.length > 0) warnings.push({ kind: "budgets exhausted", budgets, ...limit });

  // No drain waits for a pod to finish on a node that is dead.
  const alive = namesOf(aftermath.drained.filter((node) => !isUnreachable(node)));
  const pods = census.movers
    .filter(({ mustFinish, node }) => mustFinish && alive.has(node))
    .map(({ name }) => name);
  if (pods.length > 0) warnings.push({ kind: "not safe to evict", pods, ...limit });
  return warnings;
}

async function forecastStranded(
  kubernetes: KubernetesClient,
  { record, members, plan }: Outlook,
  { drained, nodes, arriving }: Aftermath,
  census: Census,
): Promise<Stranded[]> {
  const { id, settings, template } = record;
  // The group's growth is judged from its args, since this `up` may be what gives it an autoscaler.
  const headroom = mayGrow(settings) ? (settings.maxSize ?? 0) - plan.target : 0;
  const peers = members.flatMap(({ node }) => node ?? []);
  const offers = firstChoices(template);
  const locations = offers.map(({ location }) => location);
  const counts = arrivalsByLocation(arriving + headroom, locations, members, plan);
  const successors = offers.map((offer) => {
    const model = members.find(
      ({ server, ready }) => ready && server.server_type?.name === offer.serverType,
    )?.node;
    const count = counts.get(offer.location) ?? 0;
    return roomOnNewNodes({ group: record, offer, count, peers, model }, census);
  });
  const surroundings = { nodes, leaving: namesOf(drained), fixedGroups: new Set([id]) };
  const { live, addable } = await readFreeRoom(kubernetes, census, surroundings);
  return findStranded(census.movers, { rooms: [...successors, ...live, ...addable], successors });
}

/** A roll waits for the pods of the nodes that it replaces, and not for those of a shrink. */
function stopsRoll(
  { record, plan }: Outlook,
  census: Census,
  stranded: readonly Stranded[],
): boolean {
  if (workloadTimeoutOf(record.settings) === 0) return false;
  const replaced = namesOf(plan.replace.flatMap(({ outdated }) => outdated.node ?? []));
  const names = new Set(stranded.flatMap(({ pods }) => pods));
  return census.movers.some(
    ({ name, node, isAwaited }) => isAwaited && replaced.has(node) && names.has(name),
  );
}
