import { HOLDS } from "../messages/changes";
import { describeHeldData } from "../messages/localVolumes";
import { isProtected } from "../plan/members";
import { NodeGroupError } from "../model/errors";
import { Label } from "../model/keys";
import { openCluster, openHetzner } from "./connect";
import type { ClusterOptions, Context } from "./context";
import { findLocalData } from "./localData";
import { selectMembers } from "./select";
import { survey } from "./survey";

/** Any value but `outdated` is a person's request, which no run lifts. */
const REQUESTED = "requested";

/** Marks members for the next `pulumi up`. That disrupts nothing, so it takes no lease. */
export async function replace(
  context: Context,
  words: readonly string[],
  options: ClusterOptions,
): Promise<void> {
  const { terminal } = context;
  const hetzner = openHetzner(context);
  const cluster = await openCluster(context, options);
  const selections = await selectMembers(await survey(context, cluster, hetzner), words, hetzner);
  const mayBeHeld = selections
    .filter(({ group }) => !group.settings.rollingUpdate.deleteLocalVolumes)
    .flatMap(({ chosen }) => chosen);
  const held = await findLocalData(terminal, cluster, mayBeHeld);

  for (const { group, inventory, chosen } of selections) {
    for (const member of chosen) {
      const { id, name } = member.server;
      await inventory.relabel(id, ({ labels }) =>
        labels[Label.group] === group.id
          ? { ...labels, [Label.needsUpdate]: REQUESTED }
          : undefined,
      );
      if (!inventory.has(id)) {
        throw new NodeGroupError(
          `${name} has just left its group or been deleted. Only the servers above were marked.`,
        );
      }
      terminal.print(`${name} marked`);
      if (isProtected(member)) terminal.warn(`${name} stays while ${HOLDS["delete protection"]}.`);
    }
    if (group.settings.rollingUpdate.paused) {
      terminal.warn(`${group.id} replaces nothing while ${HOLDS.paused}.`);
    }
  }
  for (const data of held) terminal.warn(`${describeHeldData(data)}.`);
  terminal.info("Run pulumi up to replace the marked servers.");
}
