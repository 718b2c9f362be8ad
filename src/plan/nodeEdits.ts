import { expectedOnNodes } from "../model/expectedOnNodes";
import { Annotation, Label, TaintKey } from "../model/keys";
import type { Node, NodePatch } from "../model/kubernetes";
import { formatTaint, mergeLabels, sameKeyAndEffect } from "../model/labels";
import type { GroupRecord } from "../model/groupRecord";
import { TOPOLOGY_KEYS, topologyLabels } from "../model/topology";
import type { Labels, Taint } from "../model/types";
import { entriesFor, labelChanges, pairsOf, type Entries, type LabelChange } from "./labelEdits";
import { hasTaint, knownServerId, ownedOn, retiringMarks, type Owned } from "./nodes";
import { cordonPatch } from "./retirement";

/** A node's part in the roll. */
export interface NodeRole {
  readonly serverId: number;
  readonly location?: string;
  /** It is going, so evicted pods should land elsewhere. */
  readonly going: boolean;
  /** It is a successor that the autoscaler must leave alone while it is empty. */
  readonly shielded: boolean;
  /** It has all that the template asks for, or is new, so a NoExecute taint evicts nothing. */
  readonly upToDate: boolean;
  /** The canary has passed. Until then, outdated nodes are left exactly as they are. */
  readonly rolling: boolean;
  readonly isFailedCanary?: boolean;
}

export interface NodeEdit {
  readonly patch: NodePatch;
  /** What a person would notice. None means that the patch is only our own bookkeeping. */
  readonly changes: readonly EditChange[];
}

interface TaintChange {
  readonly kind: "addTaint" | "removeTaint";
  readonly taint: Taint;
}

export type EditChange =
  LabelChange | TaintChange | { readonly kind: "liftShield" | "returnToService" };

/** One concern's share of a Node's edit. */
interface PartialEdit {
  readonly labels?: Entries;
  readonly annotations?: Entries;
  readonly spec?: NodePatch["spec"];
  readonly changes?: readonly EditChange[];
}

const STEERING_TAINT: Taint = { key: TaintKey.outdated, effect: "PreferNoSchedule" };
const FAILED_CANARY_TAINT: Taint = { key: TaintKey.failedCanary, effect: "NoSchedule" };

/** What brings a member's Node in line with its group and its role, if anything must. */
export function nodeEdit(node: Node, record: GroupRecord, role: NodeRole): NodeEdit | undefined {
  if (role.isFailedCanary) return failedCanaryEdit(node);
  const { startupTaints = [] } = record.settings;
  const { wanted, owned } = labelsFor(node, record, role);
  const ours = putThereByGroup(node, record);
  const groupTaints = applicableTaints(node, record.settings.taints, role);

  const { patch, changes } = combine([
    syncLabels(node, wanted, ours.labels),
    syncTaints(node, [...groupTaints, ...steeringTaints(node, role)], ours.taints, startupTaints),
    recordOwnership(node, {
      group: record.id,
      labels: owned,
      taints: groupTaints.map(formatTaint),
    }),
    recordServerId(node, role.serverId),
    role.shielded ? raiseShield(node) : liftShield(node),
    role.going ? {} : returnToService(node),
  ]);

  const hasBookkeeping = Object.keys(patch.metadata?.annotations ?? {}).length > 0;
  if (changes.length === 0 && !hasBookkeeping) return undefined;
  return { patch, changes };
}

/** Keeps pods, load balancers and the autoscaler away from the Node, and leaves the rest as evidence. */
export function failedCanaryEdit(node: Node): NodeEdit | undefined {
  if (hasTaint(node, TaintKey.failedCanary)) return undefined;
  const how = { phase: "waitingToDrain", leaveLoadBalancers: true, hasVolume: false } as const;
  const cordon = cordonPatch(node, how);
  return combine([
    { ...cordon?.metadata, spec: cordon?.spec },
    syncTaints(node, [FAILED_CANARY_TAINT], [], []),
    raiseShield(node),
  ]);
}

/** A cloud controller's region and zone are filled in where they lack, and never changed or removed. */
function labelsFor(
  node: Node,
  { settings }: GroupRecord,
  { location }: NodeRole,
): { wanted: Labels; owned: Labels } {
  const wanted = mergeLabels(settings.nodeLabels, topologyLabels(settings, location));
  if (!settings.locations || !expectedOnNodes(settings).externalCloudProvider) {
    return { wanted, owned: wanted };
  }
  const given = Object.entries(node.metadata.labels ?? {}).filter(([key]) =>
    TOPOLOGY_KEYS.includes(key),
  );
  return {
    wanted: mergeLabels(wanted, Object.fromEntries(given)),
    owned: mergeLabels(settings.nodeLabels),
  };
}

/** Where two parts set the same key, the later one wins. */
function combine(parts: readonly PartialEdit[]): { patch: NodePatch; changes: EditChange[] } {
  const labels: Entries = {};
  const annotations: Entries = {};
  const spec: NodePatch["spec"] = {};
  for (const part of parts) {
    Object.assign(labels, part.labels);
    Object.assign(annotations, part.annotations);
    Object.assign(spec, part.spec);
  }
  const changes = parts.flatMap((part) => part.changes ?? []);
  return { patch: { metadata: { labels, annotations }, spec }, changes };
}

/** The labels and taints that the group may remove, as `key=value` and `key=value:Effect`. */
function putThereByGroup(
  node: Node,
  { undeclared, settings: { fromBootstrap } }: GroupRecord,
): { labels: readonly string[]; taints: readonly string[] } {
  const owned = ownedOn(node);
  // A Node with no such annotation yet got its labels from user data of any age.
  const labels = owned ? pairsOf(owned.labels) : undeclared.nodeLabels;
  const { taints } = owned ?? undeclared;
  // One that has moved to the bootstrap's config is still meant to be there.
  const keptLabels = pairsOf(fromBootstrap?.nodeLabels ?? {});
  const keptTaints = fromBootstrap?.taints.map(formatTaint) ?? [];
  return {
    labels: labels.filter((label) => !keptLabels.includes(label)),
    taints: taints.filter((taint) => !keptTaints.includes(taint)),
  };
}

function syncLabels(node: Node, declared: Labels, ours: readonly string[]): PartialEdit {
  const changes = labelChanges(node.metadata.labels ?? {}, declared, ours);
  return { labels: entriesFor(changes), changes };
}

/** A new NoExecute taint would evict an outdated node's pods with no drain, so it is held back. */
function applicableTaints(node: Node, declared: readonly Taint[], role: NodeRole): Taint[] {
  const actual = node.spec?.taints ?? [];
  return declared.filter(
    (taint) => taint.effect !== "NoExecute" || role.upToDate || includesTaint(actual, taint),
  );
}

/** A node gets the taint once the roll is under way, and keeps it for as long as it is going. */
function steeringTaints(node: Node, { going, rolling }: NodeRole): Taint[] {
  return going && (rolling || hasTaint(node, TaintKey.outdated)) ? [STEERING_TAINT] : [];
}

function syncTaints(
  node: Node,
  wanted: readonly Taint[],
  ours: readonly string[],
  startupTaints: readonly Taint[],
): PartialEdit {
  // One that was moved there from `taints` is still recorded as ours, but is another's to lift.
  const isStartup = (taint: Taint): boolean =>
    startupTaints.some((startup) => sameKeyAndEffect(startup, taint));
  const isOurs = (taint: Taint): boolean =>
    taint.key === TaintKey.outdated ||
    taint.key === TaintKey.unlabeled ||
    taint.key === TaintKey.failedCanary ||
    (ours.includes(formatTaint(taint)) && !isStartup(taint));
  const isOverridden = (taint: Taint): boolean =>
    wanted.some((each) => sameKeyAndEffect(each, taint));

  const actual = node.spec?.taints ?? [];
  const added = wanted.filter((taint) => !includesTaint(actual, taint));
  const removed = actual.filter(
    (taint) => !includesTaint(wanted, taint) && (isOurs(taint) || isOverridden(taint)),
  );
  if (added.length === 0 && removed.length === 0) return {};
  return {
    spec: { taints: [...actual.filter((taint) => !removed.includes(taint)), ...added] },
    changes: [
      ...removed.map((taint): TaintChange => ({ kind: "removeTaint", taint })),
      ...added.map((taint): TaintChange => ({ kind: "addTaint", taint })),
    ],
  };
}

function includesTaint(taints: readonly Taint[], taint: Taint): boolean {
  return taints.some((each) => formatTaint(each) === formatTaint(taint));
}

function recordOwnership(node: Node, owned: Owned): PartialEdit {
  const json = JSON.stringify(owned);
  if (node.metadata.annotations?.[Annotation.owned] === json) return {};
  return { annotations: { [Annotation.owned]: json } };
}

function recordServerId(node: Node, serverId: number): PartialEdit {
  if (knownServerId(node) !== undefined) return {};
  return { annotations: { [Annotation.server]: `${serverId}` } };
}

/** A shield that someone else raised is not marked as ours, so that it is never lifted. */
function raiseShield(node: Node): PartialEdit {
  if (hasAnnotation(node, Annotation.scaleDownDisabled)) return {};
  return { annotations: { [Annotation.shielded]: "true", [Annotation.scaleDownDisabled]: "true" } };
}

function liftShield(node: Node): PartialEdit {
  if (!hasAnnotation(node, Annotation.shielded)) return {};
  return {
    annotations: { [Annotation.shielded]: null, [Annotation.scaleDownDisabled]: null },
    changes: [{ kind: "liftShield" }],
  };
}

function hasAnnotation(node: Node, key: string): boolean {
  return key in (node.metadata.annotations ?? {});
}

export function returnToServicePatch(node: Node): NodePatch | undefined {
  const { patch, changes } = combine([returnToService(node)]);
  return changes.length > 0 ? patch : undefined;
}

/** Undoes what `cordonPatch` did to a node whose drain was called off. */
function returnToService(node: Node): PartialEdit {
  const marks = retiringMarks(node);
  const phase: Entries = hasAnnotation(node, Annotation.phase) ? { [Annotation.phase]: null } : {};
  if (marks.length === 0) return { annotations: phase };
  return {
    labels: marks.includes("excluded") ? { [Label.excludeFromLoadBalancers]: null } : {},
    annotations: { [Annotation.retiring]: null, ...phase },
    spec: marks.includes("cordoned") ? { unschedulable: false } : {},
    changes: [{ kind: "returnToService" }],
  };
}
