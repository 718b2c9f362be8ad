import { readInstalledController } from "../clients/kubernetes/installedController";
import { formatCost } from "../template/cost";
import { toReason, type MemberReason } from "../messages/reasons";
import { describeController, describeHolder } from "../messages/status";
import { describeWarning } from "../messages/warnings";
import { controllerStatus, type ControllerStatus } from "../plan/controllerStatus";
import { costOf } from "../plan/cost";
import { countByLocation, imbalanceOf, type LocationCount } from "../plan/locationCounts";
import { isFailedCanary, isProtected, type Member } from "../plan/members";
import { healthOfMember } from "../plan/nodeHealth";
import { isRetiring, isTerminating } from "../plan/phases";
import { isToBeRebuilt } from "../plan/rebuilds";
import { planRollout } from "../plan/rollout";
import { runActivity, type RunFacts } from "../plan/runActivity";
import { initialRunState } from "../plan/runState";
import { serverInfo, type ServerInfo } from "../model/report";
import { formatDuration } from "../model/duration";
import type { PriceList, Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Node } from "../model/kubernetes";
import { isNamedAfter } from "../model/pools";
import { noGroupsIn, openCluster, openHetzner } from "./connect";
import type { ClusterOptions, Context } from "./context";
import { warnIfLeftover } from "./leftovers";
import { NO_LEASES, readRuns, type Runs } from "./runs";
import { selectGroups } from "./select";
import { controllerReport, leaseReport, pauseReport } from "./status/report";
import type { ControllerReport, LeaseReport, PauseReport } from "./status/report";
import { survey, type Survey } from "./survey";
import { paint, table } from "./terminal";

export interface ListOptions extends ClusterOptions {
  readonly output?: "json" | "name";
}

type State =
  | "Ready"
  | "NotReady"
  | "Joining"
  | "NoNode"
  | "Off"
  | "Draining"
  | "Stopping"
  | "Rebuilding"
  | "ScalingDown"
  | "FailedCanary";

// These three are the JSON output, which scripts rely on: add fields, and change none.
interface ServerRow extends ServerInfo {
  readonly node: string | null;
  readonly version: string | null;
  readonly state: State;
  readonly dead: boolean;
  /** The run that began to take it out has ended. Null when that is not known. */
  readonly runEnded: boolean | null;
  readonly cordoned: boolean;
  readonly protected: boolean;
  readonly created: string;
  readonly createdBy: string;
  readonly monthlyCost: number | null;
  readonly outdated: readonly MemberReason[];
  /** It is outdated, and a roll keeps its server. */
  readonly toBeRebuilt: boolean;
  readonly spare: boolean;
}

/** A Node whose server is gone. */
interface OrphanRow {
  readonly name: string;
  readonly version: string | null;
}

export interface GroupRow {
  readonly name: string;
  readonly id: string;
  readonly ready: number;
  readonly target: number;
  readonly minSize: number;
  readonly maxSize: number | null;
  readonly serverType: string;
  /** The first, of several. */
  readonly location: string;
  /** Null for a group in one `location`. */
  readonly locations: readonly LocationCount[] | null;
  readonly imbalance: number;
  readonly strategy: "replace" | "rebuild";
  readonly paused: boolean;
  readonly pause: PauseReport | null;
  readonly lease: LeaseReport | null;
  readonly controller: ControllerReport | null;
  readonly monthlyCost: number | null;
  readonly servers: readonly ServerRow[];
  readonly orphanNodes: readonly OrphanRow[];
}

export async function list(
  context: Context,
  name: string | undefined,
  options: ListOptions,
): Promise<void> {
  const { terminal } = context;
  const hetzner = openHetzner(context);
  const cluster = await openCluster(context, options);
  const wanted = name === undefined ? cluster.groups : selectGroups(cluster, name);
  if (wanted.length === 0) terminal.warn(noGroupsIn(cluster));
  const surveys = (await survey(context, { ...cluster, groups: wanted }, hetzner)).filter(
    ({ group, members, inventory }) =>
      members.length > 0 || !warnIfLeftover(group, cluster.groups, inventory.nodes.all(), terminal),
  );
  for (const { group, outage } of surveys) {
    if (outage)
      terminal.warn(`${group.id}: ${describeWarning({ kind: "repair stopped", outage })}`);
  }

  if (options.output === "name") {
    for (const { server } of surveys.flatMap(({ members }) => members)) terminal.print(server.name);
    return;
  }
  const prices = await hetzner.catalogue.prices();
  const runs = await readRuns(
    cluster.client,
    surveys.map(({ group }) => group.id),
  );
  const groups: GroupRow[] = [];
  const notes: string[] = [];
  for (const each of surveys) {
    const { group, inventory } = each;
    const installed = await readInstalledController(cluster.client, group);
    const [run, now] = [runs.of(group.id), inventory.now().cluster];
    const controller = controllerStatus(group, installed, runActivity(run, now), now);
    groups.push(groupRow(each, runs, prices, controller));
    if (controller) notes.push(controllerNote(group.settings.name, controller, run, now));
  }
  if (groups.some(({ servers }) => servers.some(({ runEnded }) => runEnded === null))) {
    terminal.warn(NO_LEASES);
  }
  if (options.output === "json") terminal.printJson({ currency: prices.currency, groups });
  else if (groups.length > 0) {
    terminal.print(
      [tables(groups, prices.currency, hetzner.remoteClock.now()), ...notes].join("\n\n"),
    );
  }
}

function controllerNote(
  name: string,
  controller: ControllerStatus,
  run: RunFacts,
  now: number,
): string {
  const holder = run.leases?.group;
  const lease = holder ? [`Lease: held by ${describeHolder(holder, now)}`] : [];
  return [paint("bold", `${name}:`), ...describeController(controller, now), ...lease].join("\n  ");
}

function groupRow(
  { group, members, orphans, inventory }: Survey,
  runs: Runs,
  prices: PriceList,
  controller: ControllerStatus | undefined,
): GroupRow {
  const { id, settings, template, pendingReplacements } = group;
  const now = inventory.now();
  const run = runs.of(id);
  const activity = runActivity(run, now.cluster);
  const runEnded = activity === "unknown" ? null : activity === "none";
  const servers = members.map((member): ServerRow => {
    const { server, node } = member;
    const isKept = isFailedCanary(member);
    return {
      ...serverInfo(server),
      node: node?.metadata.name ?? null,
      version: versionOf(node),
      state: stateOf(member),
      dead: !isKept && healthOfMember(member, group, now) === "dead",
      runEnded: !isKept && isRetiring(member) && runEnded,
      cordoned: node?.spec?.unschedulable ?? false,
      protected: isProtected(member),
      created: server.created,
      createdBy: creatorOf(server, id),
      monthlyCost: total([costOf(prices, server)]),
      outdated: isKept ? [] : member.reasons.map(toReason),
      toBeRebuilt: isToBeRebuilt(member),
      spare: member.isSpare ?? false,
    };
  });
  const counts = countByLocation(group, members);
  return {
    name: settings.name,
    id,
    ready: servers.filter(({ state }) => state === "Ready").length,
    target: planRollout(settings, members, pendingReplacements, initialRunState(now.hetzner))
      .target,
    minSize: settings.minSize,
    maxSize: settings.maxSize ?? null,
    serverType: template.offers[0].serverType,
    location: template.offers[0].location,
    locations: settings.locations ? counts : null,
    imbalance: imbalanceOf(counts),
    strategy: settings.rollingUpdate.strategy ?? "replace",
    paused: settings.rollingUpdate.paused,
    pause: pauseReport(run.pause),
    lease: leaseReport(run.leases?.group),
    controller: controllerReport(controller),
    monthlyCost: total(members.map(({ server }) => costOf(prices, server))),
    servers,
    orphanNodes: orphans.map((node) => ({ name: node.metadata.name, version: versionOf(node) })),
  };
}

const versionOf = (node: Node | undefined): string | null =>
  node?.status?.nodeInfo?.kubeletVersion || null;

/** To the cent, and null if a price is unknown. */
function total(costs: readonly (number | undefined)[]): number | null {
  const sum = costs.reduce<number>((a, b) => a + (b ?? NaN), 0);
  return Number.isNaN(sum) ? null : Math.round(sum * 100) / 100;
}

/** A member's phase, in kubectl's words, and with what Hetzner or the autoscaler is doing to it. */
function stateOf(member: Member): State {
  const { server, node, ready, scalingDown, phase } = member;
  if (isFailedCanary(member)) return "FailedCanary";
  if (scalingDown) return "ScalingDown";
  if (phase === "rebuilding") return "Rebuilding";
  if (server.status === "stopping" || (isTerminating(member) && server.status !== "off")) {
    return "Stopping";
  }
  // A new server is off for a moment before it starts.
  if (server.status === "off" && phase !== "provisioning") return "Off";
  if (isRetiring(member)) return "Draining";
  if (ready || member.unfit) return "Ready";
  if (node) return "NotReady";
  return phase === "provisioning" ? "Joining" : "NoNode";
}

/** The autoscaler leaves no mark, but names its servers after the pool. */
function creatorOf({ labels, name }: Server, groupId: string): string {
  return labels[Label.origin] ?? (isNamedAfter(groupId, name) ? "autoscaler" : "unknown");
}

function tables(groups: readonly GroupRow[], currency: string, now: number): string {
  const money = (cost: number | null): string => (cost === null ? "-" : formatCost(cost, currency));
  const overview = table(
    ["GROUP", "ID", "READY", "MIN", "MAX", "TYPE", "LOCATION", "MONTHLY", "OUTDATED"],
    groups.map(({ servers, ...group }) => [
      group.name,
      group.id,
      `${group.ready}/${group.target}`,
      `${group.minSize}`,
      `${group.maxSize ?? "-"}`,
      group.serverType,
      describeLocations(group),
      money(group.monthlyCost),
      servers.filter(({ outdated }) => outdated.length > 0).length +
        (group.paused || group.pause ? " (paused)" : ""),
    ]),
  );
  const rows = groups.flatMap(({ name, servers, orphanNodes }) => [
    ...servers.map((server) => [
      server.name,
      name,
      describeState(server),
      formatDuration(Math.max(1000, now - Date.parse(server.created))),
      server.serverType,
      server.location,
      server.createdBy,
      money(server.monthlyCost),
      server.version ?? "-",
      paint("yellow", describeOutdated(server)) || "-",
    ]),
    ...orphanNodes.map((node) => [
      node.name,
      name,
      paint("red", "NoServer"),
      ...Array<string>(5).fill("-"),
      node.version ?? "-",
      "-",
    ]),
  ]);
  if (rows.length === 0) return overview;
  const headings = [
    "SERVER",
    "GROUP",
    "STATE",
    "AGE",
    "TYPE",
    "LOCATION",
    "CREATED-BY",
    "MONTHLY",
    "VERSION",
    "OUTDATED",
  ];
  return `${overview}\n\n${table(headings, rows)}`;
}

function describeLocations({
  location,
  locations,
  imbalance,
}: Pick<GroupRow, "location" | "locations" | "imbalance">): string {
  if (!locations) return location;
  const counts = locations.map(({ name, servers }) => `${name}=${servers}`).join(",");
  return imbalance > 1 ? paint("yellow", `${counts} (uneven)`) : counts;
}

function describeOutdated({ outdated, toBeRebuilt }: ServerRow): string {
  const reasons = outdated.map(({ message }) => message).join("; ");
  return reasons && toBeRebuilt ? `${reasons} (to be rebuilt)` : reasons;
}

function describeState(server: ServerRow): string {
  const { state } = server;
  const cordoned = server.cordoned && (state === "Ready" || state === "NotReady");
  const words = [
    state,
    state === "Draining" && server.dead && "NotReady",
    server.runEnded && "NoRun",
    cordoned && "Cordoned",
    server.protected && "Protected",
    server.spare && "Spare",
  ].filter(Boolean);
  const broken = state === "NotReady" || state === "Off" || server.dead || server.runEnded;
  const inService = state === "Ready" && !cordoned;
  return paint(broken ? "red" : inService ? "green" : "yellow", words.join(","));
}
