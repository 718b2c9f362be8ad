import type { Project } from "../clients/hetzner/project";
import { Servers } from "../clients/hetzner/servers";
import { NodeStore } from "../clients/kubernetes/nodes";
import { assess, type Assessment } from "../plan/assess";
import { cameFrom, isReady } from "../plan/nodes";
import { Inventory } from "../reconcile/inventory";
import type { GroupRecord } from "../model/groupRecord";
import type { Cluster } from "./connect";
import type { Context } from "./context";

/** A group as it stands, judged by the template of its last `pulumi up`. */
export interface Survey extends Assessment {
  readonly group: GroupRecord;
  readonly inventory: Inventory;
}

/** Reads the members of some groups, and changes nothing. */
export async function survey(
  { clock, terminal }: Context,
  { client, groups }: Pick<Cluster, "client" | "groups">,
  { api }: Project,
): Promise<Survey[]> {
  const store = new NodeStore(client);
  await store.load();
  const nodes = store.all();

  const surveys: Survey[] = [];
  for (const group of groups) {
    const inventory = new Inventory(group.id, new Servers(api), store, clock);
    await inventory.list();
    const servers = inventory.servers();
    const inService = nodes.filter(
      (node) => cameFrom(node, group.id) && isReady(node) && !node.spec?.unschedulable,
    );
    if (servers.length + inventory.lingering === 0 && inService.length > 0) {
      terminal.warn(
        `${group.id} has Ready nodes, but Hetzner lists none of its servers. ` +
          `HCLOUD_TOKEN is probably another project's.`,
      );
    }
    const seen = { ...inventory.observe(), pendingReplacements: group.pendingReplacements };
    surveys.push({ group, inventory, ...assess(group, seen) });
  }
  return surveys;
}
