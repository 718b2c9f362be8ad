import { Servers } from "../clients/hetzner/servers";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { clusterUid } from "../clients/kubernetes/cluster";
import { getGroupRecord } from "../clients/kubernetes/groupRecords";
import { NodeStore } from "../clients/kubernetes/nodes";
import { getPauseIfAllowed } from "../clients/kubernetes/pause";
import { countPods } from "../clients/kubernetes/pods";
import type { ValidationIssue } from "../model/errors";
import type { GroupRecord } from "../model/groupRecord";
import { sameJson } from "../model/json";
import { adoptedLabels } from "../plan/adoption";
import { assess, type Assessment, type Observation } from "../plan/assess";
import { shareOfUp } from "../plan/background";
import { pauseHoldsCanary } from "../plan/canary";
import {
  affectsCost,
  listChanges,
  listNotes,
  listRepairs,
  type Change,
  type Note,
} from "../plan/changes";
import { costChange } from "../plan/cost";
import { findDeadlock } from "../plan/forecast";
import { nextGroupRecord, recordDuringCanary } from "../plan/groupRecord";
import { asIfRestarted, withLocalVolumes, type LocalVolumes } from "../plan/localVolumes";
import { moveOf } from "../plan/members";
import { isRebalanced, unmovable, withMoves } from "../plan/moves";
import { findOwnNode } from "../plan/ownNode";
import {
  needsLocalVolumes,
  planRollout,
  slotsOf,
  settledReplacements,
  type RolloutPlan,
} from "../plan/rollout";
import { repairSteps } from "../plan/repairSteps";
import { isBehind } from "../plan/revision";
import { initialRunState, type RunState } from "../plan/runState";
import { saysGroupIsDeleted } from "../plan/served";
import { withTies } from "../plan/ties";
import { volumeIssues } from "../plan/volumes";
import { findAdoptees } from "./adopt";
import type { Clients, DesiredGroup } from "./context";
import type { Warning } from "./events";
import { previewHandover } from "./handover";
import { Inventory } from "./inventory";
import { LocalVolumeReader } from "./localVolumeReader";
import type { Hints } from "./findings";
import { previewWarnings } from "./previewWarnings";
import { forecastRebuilds } from "./rebuildForecast";
import type { Restraint } from "./reconciler";
import { requireSameProject } from "./sameProject";
import { readTiedNodes } from "./tieReader";

export interface Preview {
  /** What `up` would do. None means that there is nothing to do. */
  readonly changes: readonly Change[];
  readonly notes: readonly Note[];
  readonly warnings: readonly Warning[];
  readonly issues: readonly ValidationIssue[];
  /** Whether `up` would accept the template. */
  readonly isAccepted: boolean;
  /** Set if its servers say that the group is being deleted. */
  readonly isDeleted?: boolean;
  /** Set if its servers say that its record is out of date. */
  readonly isBehind?: boolean;
}

export interface PreviewOptions extends Hints, Restraint {
  readonly exists: boolean;
  /** The template has yet to pass a canary, and the host will run none. */
  readonly staysOnTrial?: boolean;
  /** It is a controller's pass that is previewed, and not an `up`. */
  readonly isPass?: boolean;
  /** What a controller should have. Left out when it is unknown. */
  readonly userData?: string;
}

/** Plans as `reconcile` would, and only reads. A group that does not exist yet has no members. */
export async function preview(
  desired: DesiredGroup,
  clients: Clients,
  {
    exists,
    staysOnTrial,
    isPass,
    userData,
    defers,
    cannotLaunch,
    ownNode,
    ...hints
  }: PreviewOptions,
): Promise<Preview> {
  const { id, settings, template } = desired;
  const { kubernetes } = clients;
  const hetzner = new Servers(clients.hetzner.api);
  const inventory = new Inventory(
    id,
    hetzner,
    new NodeStore(kubernetes),
    kubernetes.clock,
    clients.hetzner.remoteClock,
  );
  if (exists || settings.adopt) await inventory.nodes.load();
  const [stored, answer] = exists
    ? await Promise.all([getGroupRecord(kubernetes, id), getPauseIfAllowed(kubernetes, id)])
    : [];
  const pause = answer === "forbidden" ? undefined : answer;
  if (exists) {
    await inventory.list();
    await requireSameProject({ ...desired, hasMembers: inventory.hasMembers }, clients);
  }
  const orphans = exists ? await inventory.findOrphans() : [];
  const { adoptees, issues } = isPass
    ? { adoptees: [], issues: [] }
    : await findAdoptees(hetzner, inventory, desired);
  for (const server of adoptees) {
    inventory.note(server.id, { ...server, labels: adoptedLabels(server, desired) });
  }

  const record = nextGroupRecord(desired, stored, inventory.servers());
  const { pendingReplacements } = record;
  const seen = { ...inventory.observe(), pendingReplacements };
  const foreignCluster =
    inventory.mayBeForeign && inventory.isForeign(desired.clusterUid, await clusterUid(kubernetes));
  const deferral = defers?.();
  const isShared = deferral === "background";
  // The cost, the warnings and the refusals are those of the whole roll, whoever finishes it.
  const run: RunState = {
    ...initialRunState(seen.now.hetzner),
    isUp: !isPass,
    foreignCluster,
    paused: pause !== undefined,
    deferral: isShared ? undefined : deferral,
    cannotLaunch: cannotLaunch?.(),
    ownNode: findOwnNode(ownNode, seen.nodes),
  };
  const warnings: Warning[] = answer === "forbidden" ? [{ kind: "may not get pause" }] : [];
  const warn = (warning: Warning): void => void warnings.push(warning);
  const picksCanary = isShared && hints.canary !== undefined;
  const planned = await planSparingly(kubernetes, { record, seen, run, picksCanary }, warn);
  const { members, outage, plan: whole, stuck } = planned;
  if (stuck.length > 0) warn({ kind: "cannot move", servers: stuck });
  const start = { settings, members, pendingReplacements, run };
  const ownRun = isShared ? shareOfUp(start, hints.canary) : run;
  const plan = isShared ? planRollout(settings, members, pendingReplacements, ownRun) : whole;
  const deadlock = findDeadlock(settings, members, pendingReplacements, ownRun);
  const isAccepted = !staysOnTrial && !(hints.canary && pauseHoldsCanary(plan));
  const accepted = isAccepted || !stored ? record : recordDuringCanary(record, stored);
  if (!isAccepted) warn({ kind: "template not accepted", groupId: id });

  const changes: Change[] = [
    ...adoptees.map(({ name }): Change => ({ kind: "adopt", server: name })),
    ...listRepairs(record, plan, repairSteps(settings, members, plan, run)),
    ...listChanges(record, members, plan, deadlock, accepted),
    ...orphans.map(({ metadata }): Change => ({ kind: "delete Node", node: metadata.name })),
  ];
  const isRecorded =
    sameJson(stored, accepted) &&
    settledReplacements(plan, pendingReplacements).length === 0 &&
    !(accepted.rebalancing && isRebalanced(plan));
  if (!isPass && isAccepted && settings.controller && stored?.settings.controller) {
    const servers = inventory.servers();
    const known = { stored, servers, userData, hasOtherChanges: changes.length > 0 };
    changes.push(...(await previewHandover(kubernetes, known, warn)));
  }
  if (changes.length === 0 && !isRecorded && !isPass) changes.push({ kind: "record settings" });

  const notes = listNotes(settings.minSize, plan, deadlock);
  const mayCost =
    !stored || stored.settings.maxSize !== settings.maxSize || changes.some(affectsCost);
  // The cost is that of the finished roll.
  const prices = mayCost && !deadlock ? await clients.hetzner.catalogue.prices() : undefined;
  if (prices) notes.push({ kind: "cost", ...costChange(record, members, whole, prices) });

  const nodes = inventory.nodes.all();
  const findings = {
    record,
    stored,
    pause,
    adoptees,
    nodes,
    members,
    plan: whole,
    outage,
    deadlock,
    prices,
  };
  const canary = isAccepted ? hints.canary : undefined;
  warnings.push(...(await previewWarnings({ ...findings, ...hints, canary, run }, clients)));
  const rebuilds = await forecastRebuilds(record, plan, clients, isPass);
  warnings.push(...rebuilds.warnings);
  return {
    changes,
    notes,
    warnings,
    isAccepted,
    ...(inventory.servers().some(saysGroupIsDeleted) && { isDeleted: true }),
    ...(stored && isBehind(stored, inventory.servers()) && { isBehind: true }),
    issues: isPass ? [] : [...issues, ...volumeIssues(whole, template), ...rebuilds.issues],
  };
}

interface Question {
  readonly record: GroupRecord;
  readonly seen: Observation;
  readonly run: RunState;
  /** It matters which server goes first. */
  readonly picksCanary: boolean;
}

interface Planned extends Assessment {
  readonly plan: RolloutPlan;
  /** The servers that balance would move, and that cannot. */
  readonly stuck: readonly string[];
}

/** Lists volumes and pods only where they can change the plan, since that is costly. */
async function planSparingly(
  kubernetes: KubernetesClient,
  { record, seen, run, picksCanary }: Question,
  warn: (warning: Warning) => void,
): Promise<Planned> {
  const { settings, pendingReplacements } = record;
  const planFrom = (
    observation: Observation,
    volumes?: LocalVolumes,
    tied = new Set<string>(),
  ): Planned => {
    const assessment = assess(record, observation, run);
    const withData = withLocalVolumes(assessment.members, volumes).map(asIfRestarted);
    const unmoved = withTies(withData, tied, settings.locations);
    const members = withMoves(unmoved, record, run);
    return {
      ...assessment,
      members,
      stuck: unmovable(unmoved, record, run).map(({ server }) => server.name),
      plan: planRollout(settings, members, pendingReplacements, run),
    };
  };
  const atFirst = planFrom(seen);
  const volumes = needsLocalVolumes(settings, atFirst.plan)
    ? await new LocalVolumeReader(kubernetes, warn).read(atFirst.members)
    : undefined;
  const tied = atFirst.members.some(moveOf)
    ? await readTiedNodes(kubernetes, settings.locations ?? [])
    : undefined;

  // Pods decide only which servers go when not all can.
  const withoutPods = volumes || tied ? planFrom(seen, volumes, tied) : atFirst;
  const { remove, held } = withoutPods.plan;
  const mustChoose =
    picksCanary ||
    remove.length > 0 ||
    held.some(({ hold }) => hold === "maxReplacements") ||
    slotsOf(withoutPods.plan).some(({ outdated, excess }) => outdated && excess.length > 0);
  if (!mustChoose) return withoutPods;
  return planFrom({ ...seen, podCounts: await countPods(kubernetes) }, volumes, tied);
}
