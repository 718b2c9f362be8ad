// What a person should know before they say yes to `delete`.

import { listBudgets } from "../clients/kubernetes/budgets";
import { findStranded } from "../explain/stranded";
import { count } from "../messages/count";
import { describeHooks } from "../messages/drain";
import {
  describeExhaustedBudgets,
  describeStranded,
  describeUnsafePods,
} from "../messages/evictions";
import { describeLostData } from "../messages/localVolumes";
import { describeWarning } from "../messages/warnings";
import type { PodDisruptionBudget } from "../model/budgets";
import { formatDuration } from "../model/duration";
import { findExhaustedBudgets, type Evictee } from "../plan/evictees";
import { hooksOn } from "../plan/hooks";
import { isUnreachable } from "../plan/nodes";
import { planRollout } from "../plan/rollout";
import { initialRunState } from "../plan/runState";
import { readFreeRoom, takeCensus } from "../reconcile/roomReader";
import type { Cluster } from "./connect";
import type { Context } from "./context";
import { findLocalData } from "./localData";
import type { Selection } from "./select";

/** It only reads. With `isThorough`, it also says when budgets cannot be seen. */
export async function warnOfDeletion(
  { terminal, clock }: Context,
  cluster: Cluster,
  selections: readonly Selection[],
  isThorough: boolean,
): Promise<void> {
  const { client } = cluster;
  const warn = (warnings: string[]): void => warnings.forEach((text) => terminal.warn(text));
  const members = selections.flatMap(({ chosen }) => chosen);
  warn(selections.flatMap((each) => consequences(each, clock.now())));
  const lost = await findLocalData(terminal, cluster, members);
  warn(lost.map((data) => `${describeLostData(data)}.`));
  warn(selections.flatMap(hooksInTheWay));

  const leaving = new Set(members.flatMap(({ node }) => node?.metadata.name ?? []));
  if (leaving.size === 0) return;
  const census = await takeCensus(client, leaving);
  if (census.movers.length === 0) return;

  const nodes = selections[0]?.inventory.nodes.all() ?? [];
  const { live, addable } = await readFreeRoom(client, census, { nodes, leaving });
  const lostClaims = new Set(lost.flatMap(({ claims }) => claims));
  const stranded = findStranded(census.movers, { rooms: [...live, ...addable], lostClaims });
  if (stranded.length > 0) terminal.warn(`${describeStranded(stranded, false)}.`);

  const budgets = await listBudgets(client);
  if (!budgets && isThorough) warn([`${describeWarning({ kind: "budgets not previewed" })}.`]);
  warn(selections.flatMap((each) => podsInTheWay(each, census.movers, budgets)));
}

function consequences({ group, members, chosen }: Selection, now: number): string[] {
  const { id, settings, pendingReplacements } = group;
  const warnings = chosen
    .filter(({ node }) => !node)
    .map(({ server }) => `${server.name} has no Node in this cluster, so it will not be drained.`);
  const staying = members.filter((member) => !chosen.includes(member));
  const { missing } = planRollout(settings, staying, pendingReplacements, initialRunState(now));
  if (missing > 0) {
    const refiller = settings.controller ? "the controller" : "the next pulumi up";
    warnings.push(
      `${id} falls below its minSize of ${settings.minSize}, so ${refiller} creates ` +
        `${count(missing, "server")}. To shrink the group, lower minSize first. To renew a ` +
        `server with no gap, use hcloud-nodegroup replace.`,
    );
  }
  return warnings;
}

function hooksInTheWay({ group, chosen }: Selection): string[] {
  const { drainTimeoutMs, deleteAfterDrainTimeout } = group.settings.rollingUpdate;
  const then = deleteAfterDrainTimeout ? "go on without its owner" : "fail";
  return chosen.flatMap(({ server, node }) => {
    const hooks = [...hooksOn(node, "pre-drain"), ...hooksOn(node, "pre-delete")];
    if (hooks.length === 0) return [];
    return (
      `${server.name} has ${describeHooks(hooks)}. A step will wait for a hook to be removed ` +
      `for ${formatDuration(drainTimeoutMs)}, and then ${then}.`
    );
  });
}

function podsInTheWay(
  { group, chosen }: Selection,
  evictees: readonly Evictee[],
  budgets: readonly PodDisruptionBudget[] = [],
): string[] {
  const { rollingUpdate } = group.settings;
  const nodes = new Map(chosen.map(({ node }) => [node?.metadata.name, node]));
  const pods = evictees.filter(({ node }) => nodes.has(node));
  const exhausted = findExhaustedBudgets(budgets, pods);
  // No drain waits for a pod to finish on a node that is dead.
  const unsafe = pods
    .filter(({ mustFinish, node }) => mustFinish && !isUnreachable(nodes.get(node)))
    .map(({ name }) => name);
  return [
    ...(exhausted.length > 0 ? [`${describeExhaustedBudgets(exhausted, rollingUpdate)}.`] : []),
    ...(unsafe.length > 0 ? [`${describeUnsafePods(unsafe, rollingUpdate)}.`] : []),
  ];
}
