import { Servers } from "../clients/hetzner/servers";
import { NodeStore } from "../clients/kubernetes/nodes";
import { countPods } from "../clients/kubernetes/pods";
import { getSummary } from "../clients/kubernetes/groupRecords";
import { adoptedLabels } from "../plan/adoption";
import { describeChanges, describeCost, describeLeft } from "../plan/describe";
import { sameJson } from "../model/json";
import { nextSummary } from "../plan/groupRecord";
import { volumeIssues } from "../plan/launch";
import { assess } from "../plan/members";
import { planRoll, settledDebts } from "../plan/rollout";
import type { ValidationIssue } from "../model/errors";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Group } from "../model/groupRecord";
import { findAdoptees } from "./adopt";
import { Inventory } from "./inventory";
import type { Session } from "./session";

export interface Preview {
  /** What `up` would do. None means that there is nothing to do. */
  readonly changes: readonly string[];
  readonly notes: readonly string[];
  readonly warnings: readonly string[];
  readonly issues: readonly ValidationIssue[];
}

/** Plans as a run would, and only reads. A group that has no id yet has no members either. */
export async function preview(session: Session, group: Group, exists: boolean): Promise<Preview> {
  const { kubernetes } = session;
  const hetzner = new Servers(session.hetzner.api);
  const inventory = new Inventory(group.id, hetzner, new NodeStore(kubernetes), kubernetes.clock);
  if (exists || group.settings.adopt) await inventory.nodes.load();
  const stored = exists ? await getSummary(kubernetes, group.id) : undefined;
  if (exists) await inventory.list();
  const orphans = exists ? await inventory.findOrphans() : [];
  const { adoptees, issues } = await findAdoptees(hetzner, inventory, group);

  const summary = nextSummary(group, stored);
  const adopted = adoptees.map((server) => ({ ...server, labels: adoptedLabels(server, group) }));
  const seen = {
    ...inventory.observe(),
    servers: [...inventory.servers(), ...adopted],
    owed: summary.owed,
  };
  let { members, repairStopped } = assess(group, seen);
  let roll = planRoll(group.settings, members, summary.owed);
  // Pods decide only which servers go when not all can.
  if (roll.remove.length > 0 || roll.held.some(({ hold }) => hold === "maxReplacements")) {
    ({ members, repairStopped } = assess(group, {
      ...seen,
      podCounts: await countPods(kubernetes),
    }));
    roll = planRoll(group.settings, members, summary.owed);
  }

  const changes = [
    ...adoptees.map(({ name }) => `adopt ${name}`),
    ...describeChanges(summary, members, roll),
    ...orphans.map(({ metadata }) => `delete the Node ${metadata.name}: its server is gone`),
  ];
  const resized = stored?.settings.maxSize !== group.settings.maxSize;
  const costs = resized || changes.some((line) => /^(adopt|create|replace|remove) /.test(line));
  const outOfDate = !sameJson(stored, summary) || settledDebts(roll, summary.owed).length > 0;
  if (changes.length === 0 && outOfDate) changes.push("record the group's settings in the cluster");

  const notes = describeLeft(summary, roll);
  if (costs || !stored) {
    notes.push(describeCost(summary, members, roll, await session.hetzner.catalogue.prices()));
  }
  const warnings = stored ? [] : await findNamesakes(hetzner, group, adoptees);
  if (!stored && group.settings.adopt && adoptees.length === 0) {
    warnings.push(`adopt matches no server, so the group starts with new ones. Check the selector`);
  }
  if (repairStopped) warnings.push(repairStopped);
  return { changes, notes, warnings, issues: [...issues, ...volumeIssues(roll, group.template)] };
}

/** A lost stack's servers go on running, and being billed, beside a new group of the same name. */
async function findNamesakes(
  hetzner: Servers,
  { id: ownId, settings }: Group,
  adoptees: Server[],
): Promise<string[]> {
  const selector = `${Label.cluster}=${settings.clusterName},${Label.name}=${settings.name}`;
  const strangers = (await hetzner.list(selector)).filter(
    (server) =>
      server.labels[Label.group] !== ownId && !adoptees.some(({ id }) => id === server.id),
  );
  const ids = new Set(strangers.flatMap(({ labels }) => labels[Label.group] ?? []));
  return [...ids].map(
    (id) =>
      `the group ${id} has servers with this cluster and name. If its stack is lost, take them ` +
      `over with adopt: "${Label.group}=${id}". Otherwise they are left alone`,
  );
}
