import { localUser } from "../clients/localUser";
import { randomText } from "../clients/random";
import { HOLDS } from "../messages/changes";
import { isProtected, type Member } from "../plan/members";
import { ReconcileContext, type Clients } from "../reconcile/context";
import { currentMembers, drainAndDelete } from "../reconcile/drainAndDelete";
import { recordEvents, type EventOutlet } from "../reconcile/recordEvents";
import { NodeGroupError } from "../model/errors";
import { isMemberOf } from "../model/pools";
import { openCluster, openHetzner } from "./connect";
import { InterruptedError, type ClusterOptions, type Context } from "./context";
import {
  describeQuestion,
  readDrainFlags,
  reporterFor,
  withDrainFlags,
  withFlagsAsWayOut,
  type DrainFlags,
} from "./deleteFlags";
import { warnOfDeletion } from "./deleteWarnings";
import { withEventOutlet } from "./events";
import { refuseAll, selectMembers, type Selection } from "./select";
import { survey } from "./survey";
import type { Terminal } from "./terminal";

export interface DeleteOptions extends ClusterOptions {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly timeout?: string;
  readonly force?: boolean;
}

export async function deleteServers(
  context: Context,
  words: readonly string[],
  options: DeleteOptions,
): Promise<void> {
  const { terminal } = context;
  const flags = readDrainFlags(options);
  const hetzner = openHetzner(context);
  const cluster = await openCluster(context, options);
  const groups = cluster.groups.map((group) => withDrainFlags(group, flags));
  const surveys = await survey(context, { ...cluster, groups }, hetzner);
  const selections = await selectMembers(surveys, words, hetzner);
  const members = selections.flatMap(({ chosen }) => chosen);
  refuseAll(
    members
      .filter(isProtected)
      .map(({ server }) => `${server.name}: ${HOLDS["delete protection"]}`),
  );

  await warnOfDeletion(context, cluster, selections, options.dryRun ?? flags.force);
  const names = members.map(({ server }) => server.name);
  if (options.dryRun) {
    for (const name of names) terminal.print(`${name} would be deleted`);
    return terminal.info("This was a dry run, so nothing was changed.");
  }
  const question = describeQuestion(selections, cluster.context);
  if (!options.yes) await askFirst(terminal, names, question);

  // A drain, unlike a glance, should ride out a restart of the API server.
  const kubernetes = cluster.client.with({ patienceMs: undefined });
  const clients = { hetzner, kubernetes, randomText };
  await withEventOutlet(terminal, kubernetes, async (outlet) => {
    for (const selection of selections) {
      await deleteFromGroup(context, clients, outlet, selection, flags);
    }
  });
}

async function askFirst(terminal: Terminal, names: string[], question: string): Promise<void> {
  if (!terminal.interactive) {
    throw new NodeGroupError("there is no terminal to ask on, so nothing was deleted. Pass --yes.");
  }
  terminal.info(names.map((name) => `  ${name}`).join("\n"));
  if (!(await terminal.confirm(question))) throw new NodeGroupError("nothing was deleted.");
}

async function deleteFromGroup(
  { terminal, onInterrupt }: Context,
  clients: Clients,
  outlet: EventOutlet,
  selection: Selection,
  flags: DrainFlags,
): Promise<void> {
  const controller = new AbortController();
  const interrupted = new InterruptedError(
    "interrupted. Run the command again for the servers that are left. Otherwise the next " +
      "pulumi up puts their nodes back in service, and replaces any that was shutting down.",
  );
  const stopListening = onInterrupt(() => controller.abort(interrupted));
  const runner = { command: "hcloud-nodegroup delete", user: localUser() };
  const report = reporterFor(terminal, selection.group.id, flags);
  const controls = { report, signal: controller.signal, runner };
  try {
    await recordEvents(outlet, selection.group, (publish) =>
      ReconcileContext.run(selection.group, clients, { ...controls, publish }, (context) =>
        deleteChosen(context, selection, terminal),
      ),
    );
  } catch (error) {
    throw withFlagsAsWayOut(error);
  } finally {
    stopListening();
  }
}

async function deleteChosen(
  context: ReconcileContext,
  { chosen }: Selection,
  terminal: Terminal,
): Promise<void> {
  const { inventory, hetzner, group, tasks } = context;
  const remaining = (): Selection["chosen"] =>
    chosen.filter(({ server }) => inventory.has(server.id));
  const escaped: string[] = [];
  try {
    // A server whose Node appears meanwhile is kept by the first round, and drained by the second.
    for (let round = 1; round <= 2 && remaining().length > 0; round++) {
      await deleteInTurn(context, remaining());
    }
  } finally {
    // One server that cannot go stops no other, so say which have gone. Ctrl-C ends all requests.
    const unlisted = chosen.filter(({ server }) => !inventory.has(server.id));
    for (const { server } of tasks.signal.aborted ? [] : unlisted) {
      const latest = await hetzner.get(server.id);
      if (latest && !isMemberOf(group.id, latest)) escaped.push(server.name);
      else terminal.print(`${server.name} deleted`);
    }
  }
  if (escaped.length > 0) {
    throw new NodeGroupError(
      `${escaped.join(", ")} left ${group.id} meanwhile, and so stayed. If a node is cordoned, ` +
        `kubectl uncordon puts it back in service.`,
    );
  }
  const kept = remaining().map(({ server }) => server.name);
  if (kept.length > 0) {
    throw new NodeGroupError(
      `${kept.join(", ")} kept changing, and so stayed. Run the command again.`,
    );
  }
}

/** Dead nodes need no turn, so they go first if another run has it. */
async function deleteInTurn(context: ReconcileContext, chosen: Selection["chosen"]): Promise<void> {
  const { turn } = context;
  const isChosen = ({ server }: Member): boolean =>
    chosen.some((each) => each.server.id === server.id);
  const needsTurn = (member: Member): boolean => isChosen(member) && !turn.covers(member.node);
  if (currentMembers(context).some(needsTurn) && !(await turn.tryTake())) {
    await drainAndDeleteNow(context, (member) => isChosen(member) && !needsTurn(member));
    await turn.take();
  }
  await drainAndDeleteNow(context, isChosen);
}

/** The question and the wait for the leases take time, in which a roll may have moved on. */
function drainAndDeleteNow(
  context: ReconcileContext,
  goes: (member: Member) => boolean,
): Promise<void> {
  const members = currentMembers(context);
  const leaveLoadBalancers = members.some((member) => member.ready && !goes(member));
  return drainAndDelete(context, members.filter(goes), { force: false, leaveLoadBalancers });
}
