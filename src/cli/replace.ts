import type { Project } from "../clients/hetzner/project";
import { listPauses } from "../clients/kubernetes/pause";
import { HOLDS } from "../messages/changes";
import { describeHeldData } from "../messages/localVolumes";
import { describePause, resumeCommand } from "../messages/pause";
import type { Hold } from "../plan/holds";
import { isProtected, type Member } from "../plan/members";
import { hasRebuildProtection, isToBeRebuilt } from "../plan/rebuilds";
import { NodeGroupError } from "../model/errors";
import { Label } from "../model/keys";
import { isMemberOf } from "../model/pools";
import { openCluster, openHetzner, type Cluster } from "./connect";
import type { ClusterOptions, Context } from "./context";
import { findLocalData } from "./localData";
import { selectMembers, selectOneGroup, type Selection } from "./select";
import { survey } from "./survey";

export interface ReplaceOptions extends ClusterOptions {
  /** The groups whose every member is meant. */
  readonly group?: readonly string[];
}

/** Any value but `outdated` is a person's request, which no run lifts. */
const REQUESTED = "requested";

/** Marks members for the next `pulumi up`. That disrupts nothing, so it takes no lease. */
export async function replace(
  context: Context,
  words: readonly string[],
  options: ReplaceOptions,
): Promise<void> {
  const { terminal } = context;
  const hetzner = openHetzner(context);
  const cluster = await openCluster(context, options);
  const selections = options.group
    ? await selectWholeGroups(context, cluster, hetzner, options.group)
    : await selectMembers(await survey(context, cluster, hetzner), words, hetzner);
  const pauses = await listPauses(cluster.client);
  const mayBeHeld = selections
    .filter(({ group }) => !group.settings.rollingUpdate.deleteLocalVolumes)
    .flatMap(({ chosen }) => chosen);
  const held = await findLocalData(terminal, cluster, mayBeHeld);

  for (const { group, inventory, chosen } of selections) {
    if (chosen.length === 0) terminal.warn(`${group.id} has no server to mark.`);
    for (const member of chosen) {
      const { id, name } = member.server;
      await inventory.relabel(id, ({ labels }) =>
        isMemberOf(group.id, { labels })
          ? { ...labels, [Label.needsUpdate]: REQUESTED }
          : undefined,
      );
      if (!inventory.has(id)) {
        if (options.group) continue;
        throw new NodeGroupError(
          `${name} has just left its group or been deleted. Only the servers above were marked.`,
        );
      }
      terminal.print(`${name} marked`);
      const protection = protectionOf(member);
      if (protection) terminal.warn(`${name} stays while ${HOLDS[protection]}.`);
    }
    if (group.settings.rollingUpdate.paused) {
      terminal.warn(`${group.id} replaces nothing while ${HOLDS.paused}.`);
    }
    const pause = pauses.get(group.id);
    if (pause) {
      terminal.warn(
        `${describePause(group.id, pause)}, and replaces nothing until you run ` +
          `${resumeCommand(group.id)}.`,
      );
    }
  }
  for (const data of held) terminal.warn(`${describeHeldData(data)}.`);
  const marked = selections.filter(({ chosen }) => chosen.length > 0);
  const inPlace = new Set(marked.flatMap(({ chosen }) => chosen.map(isRebuiltOnceMarked)));
  const verbs = [
    ...(inPlace.has(true) ? ["rebuild"] : []),
    ...(inPlace.has(false) ? ["replace"] : []),
  ];
  if (marked.some(({ group }) => !group.settings.controller)) {
    terminal.info(`Run pulumi up to ${verbs.join(" or ")} the marked servers.`);
  } else if (marked.length > 0) {
    const does = verbs.map((verb) => `${verb}s`).join(" or ");
    terminal.info(`The controller ${does} the marked servers, within any maintenance windows.`);
  }
  if (inPlace.has(true)) {
    terminal.info("A rebuild keeps the server. To give one up, run hcloud-nodegroup delete.");
  }
}

const isRebuiltOnceMarked = (member: Member): boolean =>
  isToBeRebuilt({ ...member, reasons: [...member.reasons, { kind: "marked", value: REQUESTED }] });

function protectionOf(member: Member): Hold | undefined {
  if (isRebuiltOnceMarked(member) && hasRebuildProtection(member)) return "rebuild protection";
  return isProtected(member) ? "delete protection" : undefined;
}

async function selectWholeGroups(
  context: Context,
  cluster: Cluster,
  hetzner: Project,
  words: readonly string[],
): Promise<Selection[]> {
  const groups = [...new Set(words.map((word) => selectOneGroup(cluster, word)))];
  const surveys = await survey(context, { ...cluster, groups }, hetzner);
  return surveys.map((each) => ({ ...each, chosen: each.members }));
}
