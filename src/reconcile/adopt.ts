import type { Servers } from "../clients/hetzner/servers";
import { forEachLimited } from "../clients/concurrency";
import { adoptedLabels, adoptionIssues } from "../plan/adoption";
import { isFailedCanary, predecessorId } from "../plan/members";
import { InvalidArgsError, type ValidationIssue } from "../model/errors";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { isMemberOf } from "../model/pools";
import type { Group } from "../model/groupRecord";
import type { Inventory } from "./inventory";
import type { ReconcileContext } from "./context";
import type { DoneEntry } from "./rolloutProgress";

/** The servers that `adopt` matches and that are not members yet. */
export async function findAdoptees(
  hetzner: Servers,
  inventory: Inventory,
  group: Group,
): Promise<{ adoptees: Server[]; issues: ValidationIssue[] }> {
  const { adopt } = group.settings;
  const adoptees = (adopt ? await hetzner.list(adopt) : []).filter(
    (server) => !isMemberOf(group.id, server) && server.status !== "deleting",
  );
  const slots = inventory
    .servers()
    .filter((server) => !isFailedCanary({ server }) && !inventory.has(predecessorId(server) ?? 0));
  return { adoptees, issues: adoptionIssues(group, adoptees, inventory.nodes.all(), slots.length) };
}

/** Makes members of them, and returns those that it did. */
export async function adopt(
  { hetzner, inventory, group, report, events }: ReconcileContext,
  beforeFirst: () => Promise<void>,
): Promise<DoneEntry[]> {
  const { adoptees, issues } = await findAdoptees(hetzner, inventory, group);
  if (issues.length > 0) throw new InvalidArgsError("it", issues);
  if (adoptees.length > 0) await beforeFirst();
  await forEachLimited(adoptees, 10, ({ id, name, labels }) => {
    report.progress({ kind: "adopting", server: name });
    // Another group may have taken it since.
    return inventory.relabel(id, (latest) =>
      latest.labels[Label.group] === labels[Label.group] ? adoptedLabels(latest, group) : undefined,
    );
  });
  const why = { kind: "adopted", selector: group.settings.adopt ?? "" } as const;
  const adopted = adoptees.filter(({ id }) => inventory.has(id));
  for (const { name } of adopted) events.aboutServer(name, { reason: "Adopted", why });
  return adopted.map(({ id, name }) => ({ id, name, reasons: [why] }));
}
