import type { Project } from "../clients/hetzner/project";
import { Servers } from "../clients/hetzner/servers";
import { NodeStore } from "../clients/kubernetes/nodes";
import { assess, type Assessment } from "../plan/assess";
import { withMoves } from "../plan/moves";
import { initialRunState } from "../plan/runState";
import { describeProjectEvidence } from "../messages/project";
import type { Clients } from "../reconcile/context";
import { RolloutError } from "../reconcile/failures";
import { requireSameProject } from "../reconcile/sameProject";
import { Inventory } from "../reconcile/inventory";
import type { GroupRecord } from "../model/groupRecord";
import type { Node } from "../model/kubernetes";
import type { Cluster } from "./connect";
import type { Context } from "./context";

/** A group as it stands, judged by the template of its last `pulumi up`. */
export interface Survey extends Assessment {
  readonly group: GroupRecord;
  readonly inventory: Inventory;
  /** The group's Nodes whose server is gone. */
  readonly orphans: readonly Node[];
}

/** Reads the members of some groups, and changes nothing. */
export async function survey(
  { clock, terminal }: Context,
  { client, groups }: Pick<Cluster, "client" | "groups">,
  hetzner: Project,
): Promise<Survey[]> {
  const store = new NodeStore(client);
  await store.load();

  const surveys: Survey[] = [];
  for (const group of groups) {
    const inventory = new Inventory(
      group.id,
      new Servers(hetzner.api),
      store,
      clock,
      hetzner.remoteClock,
    );
    await inventory.list();
    const doubt = await doubtProject(group, inventory, { hetzner, kubernetes: client });
    if (doubt) terminal.warn(`${group.id}: ${doubt}`);
    surveys.push(surveyOf(group, inventory, doubt ? [] : await inventory.findOrphans()));
  }
  return surveys;
}

export function surveyOf(group: GroupRecord, inventory: Inventory, orphans: Node[]): Survey {
  const seen = { ...inventory.observe(), pendingReplacements: group.pendingReplacements };
  const run = initialRunState(seen.now.hetzner);
  const { members, outage } = assess(group, seen, run);
  return { group, inventory, orphans, outage, members: withMoves(members, group, run) };
}

/** Why the token seems another project's. That is no failure: a cluster may have groups in several. */
export async function doubtProject(
  record: GroupRecord,
  { hasMembers }: Inventory,
  clients: Pick<Clients, "hetzner" | "kubernetes">,
): Promise<string | undefined> {
  try {
    await requireSameProject({ id: record.id, record, hasMembers }, clients);
    return undefined;
  } catch (error) {
    if (!(error instanceof RolloutError && error.failure.code === "another-project")) throw error;
    return describeProjectEvidence(error.failure);
  }
}
