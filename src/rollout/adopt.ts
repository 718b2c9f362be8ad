import type { Servers } from "../hetzner/servers";
import { forEachLimited } from "../io/concurrency";
import { adoptedLabels, adoptionFaults } from "../plan/adoption";
import { predecessorId } from "../plan/members";
import { InvalidArgsError, type Fault } from "../spec/faults";
import type { Server } from "../spec/hetzner";
import { Label } from "../spec/keys";
import type { Group } from "../spec/summary";
import type { Inventory } from "./inventory";
import type { Shift } from "./shift";

/** The servers that `adopt` matches and that are not members yet. */
export async function findAdoptees(
  hetzner: Servers,
  inventory: Inventory,
  group: Group,
): Promise<{ adoptees: Server[]; faults: Fault[] }> {
  const { adopt } = group.settings;
  const adoptees = (adopt ? await hetzner.list(adopt) : []).filter(
    ({ labels, status }) => labels[Label.group] !== group.id && status !== "deleting",
  );
  const slots = inventory.servers().filter((server) => !inventory.has(predecessorId(server) ?? 0));
  return { adoptees, faults: adoptionFaults(group, adoptees, inventory.nodes.all(), slots.length) };
}

/** Makes members of them, and returns their names. */
export async function adopt({ hetzner, inventory, group, session }: Shift): Promise<string[]> {
  const { adoptees, faults } = await findAdoptees(hetzner, inventory, group);
  if (faults.length > 0) throw new InvalidArgsError("it", faults);
  await forEachLimited(adoptees, 10, ({ id, name, labels }) => {
    session.report.progress(`adopting ${name}`);
    // Another group may have taken it since.
    return inventory.relabel(id, (latest) =>
      latest.labels[Label.group] === labels[Label.group] ? adoptedLabels(latest, group) : undefined,
    );
  });
  return adoptees.filter(({ id }) => inventory.has(id)).map(({ name }) => name);
}
