import { Annotation, Label, TaintKey } from "../model/keys";
import type { Node, NodePatch } from "../model/kubernetes";
import { formatTaint, mergeLabels } from "../model/labels";
import type { Summary } from "../model/groupRecord";
import type { Labels, Taint } from "../model/types";
import {
  hasTaint,
  knownServerId,
  ownedOn,
  retiringMarks,
  type Owned,
  type RetiringMark,
} from "./nodes";

/** A node's part in the roll. */
export interface NodeRole {
  readonly serverId: number;
  /** It is going, so evicted pods should land elsewhere. */
  readonly going: boolean;
  /** It is a successor that the autoscaler must leave alone while it is empty. */
  readonly shielded: boolean;
  /** It has all that the template asks for, or is new, so a NoExecute taint evicts nothing. */
  readonly current: boolean;
  /** The window is open. Until then, old nodes are left exactly as they are. */
  readonly rolling: boolean;
}

export interface NodeEdit {
  readonly patch: NodePatch;
  /** What a person would notice. None means that the patch is only our own bookkeeping. */
  readonly changes: readonly string[];
}

/** Part of a merge patch: `null` removes a key. */
type Entries = Record<string, string | null>;

type LabelChange =
  | { readonly kind: "addLabel" | "removeLabel"; readonly key: string; readonly value: string }
  | {
      readonly kind: "changeLabel";
      readonly key: string;
      readonly from: string;
      readonly value: string;
    };

interface TaintChange {
  readonly kind: "addTaint" | "removeTaint";
  readonly taint: Taint;
}

type Change = LabelChange | TaintChange | { readonly kind: "liftShield" | "returnToService" };

/** One concern's share of a Node's edit. */
interface PartialEdit {
  readonly labels?: Entries;
  readonly annotations?: Entries;
  readonly spec?: NodePatch["spec"];
  readonly changes?: readonly Change[];
}

const STEERING_TAINT: Taint = { key: TaintKey.outdated, effect: "PreferNoSchedule" };

/** What brings a member's Node in line with its group and its role, if anything must. */
export function nodeEdit(node: Node, summary: Summary, role: NodeRole): NodeEdit | undefined {
  const { nodeLabels } = summary.settings;
  const ours = putThereByGroup(node, summary);
  const groupTaints = applicableTaints(node, summary.settings.taints, role);

  const { patch, changes } = combine([
    syncLabels(node, nodeLabels, ours.labels),
    syncTaints(node, [...groupTaints, ...steeringTaints(node, role)], ours.taints),
    recordOwnership(node, {
      group: summary.id,
      labels: mergeLabels(nodeLabels),
      taints: groupTaints.map(formatTaint),
    }),
    recordServerId(node, role.serverId),
    role.shielded ? raiseShield(node) : liftShield(node),
    role.going ? {} : returnToService(node),
  ]);

  const hasBookkeeping = Object.keys(patch.metadata?.annotations ?? {}).length > 0;
  if (changes.length === 0 && !hasBookkeeping) return undefined;
  return { patch, changes: changes.map(describeChange) };
}

/** Where two parts set the same key, the later one wins. */
function combine(parts: readonly PartialEdit[]): { patch: NodePatch; changes: Change[] } {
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
  { withdrawn }: Summary,
): { labels: readonly string[]; taints: readonly string[] } {
  const owned = ownedOn(node);
  if (owned) return { labels: pairsOf(owned.labels), taints: owned.taints };
  // A Node with no record yet got its labels from user data of any age.
  return { labels: withdrawn.nodeLabels, taints: withdrawn.taints };
}

function syncLabels(node: Node, declared: Labels, ours: readonly string[]): PartialEdit {
  const changes = labelChanges(node.metadata.labels ?? {}, declared, ours);
  return { labels: entriesFor(changes), changes };
}

/** Sets the declared labels, and removes those among `ours` that are no longer declared. */
export function labelEdit(
  actual: Labels,
  declared: Labels,
  ours: readonly string[],
): { entries: Entries; changes: string[] } {
  const changes = labelChanges(actual, declared, ours);
  return { entries: entriesFor(changes), changes: changes.map(describeChange) };
}

function labelChanges(actual: Labels, declared: Labels, ours: readonly string[]): LabelChange[] {
  const changes: LabelChange[] = [];
  for (const [key, value] of Object.entries(declared)) {
    const from = Object.hasOwn(actual, key) ? actual[key] : undefined;
    if (from === undefined) changes.push({ kind: "addLabel", key, value });
    else if (from !== value) changes.push({ kind: "changeLabel", key, from, value });
  }
  for (const [key, value] of Object.entries(actual)) {
    const isObsolete = !Object.hasOwn(declared, key) && ours.includes(`${key}=${value}`);
    if (isObsolete) changes.push({ kind: "removeLabel", key, value });
  }
  return changes;
}

function entriesFor(changes: readonly LabelChange[]): Entries {
  return Object.fromEntries(
    changes.map(({ kind, key, value }) => [key, kind === "removeLabel" ? null : value]),
  );
}

export const pairsOf = (labels: Labels): string[] =>
  Object.entries(labels).map(([key, value]) => `${key}=${value}`);

/** A new NoExecute taint would evict an outdated node's pods with no drain, so it is held back. */
function applicableTaints(node: Node, declared: readonly Taint[], role: NodeRole): Taint[] {
  const actual = node.spec?.taints ?? [];
  return declared.filter(
    (taint) => taint.effect !== "NoExecute" || role.current || includesTaint(actual, taint),
  );
}

/** A node gets the taint once the roll is under way, and keeps it for as long as it is going. */
function steeringTaints(node: Node, { going, rolling }: NodeRole): Taint[] {
  return going && (rolling || hasTaint(node, TaintKey.outdated)) ? [STEERING_TAINT] : [];
}

function syncTaints(node: Node, wanted: readonly Taint[], ours: readonly string[]): PartialEdit {
  const isOurs = (taint: Taint): boolean =>
    taint.key === TaintKey.outdated ||
    taint.key === TaintKey.unlabeled ||
    ours.includes(formatTaint(taint));
  // Kubernetes allows one taint for each key and effect.
  const isOverridden = (taint: Taint): boolean =>
    wanted.some(({ key, effect }) => key === taint.key && effect === taint.effect);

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

/** Undoes what `cordonPatch` did to a node whose drain was called off. */
function returnToService(node: Node): PartialEdit {
  const marks = retiringMarks(node);
  if (marks.length === 0) return {};
  return {
    labels: marks.includes("excluded") ? { [Label.excludeFromLoadBalancers]: null } : {},
    annotations: { [Annotation.retiring]: null },
    spec: marks.includes("cordoned") ? { unschedulable: false } : {},
    changes: [{ kind: "returnToService" }],
  };
}

function describeChange(change: Change): string {
  switch (change.kind) {
    case "addLabel":
      return `add label ${change.key}=${change.value}`;
    case "changeLabel":
      return `change label ${change.key} ${change.from} → ${change.value}`;
    case "removeLabel":
      return `remove label ${change.key}=${change.value}`;
    case "addTaint":
      return `add taint ${formatTaint(change.taint)}`;
    case "removeTaint":
      return `remove taint ${formatTaint(change.taint)}`;
    case "liftShield":
      return "lift its shield against scale-down";
    case "returnToService":
      return "put it back in service after an interrupted drain";
  }
}

/** Cordons a node, noting what a person had not done already, so that only that is undone. */
export function cordonPatch(
  node: Node,
  { leaveLoadBalancers, hasVolume }: { leaveLoadBalancers: boolean; hasVolume: boolean },
): NodePatch | undefined {
  const marks = new Set<RetiringMark>([...retiringMarks(node), "draining"]);
  const exclude =
    leaveLoadBalancers && node.metadata.labels?.[Label.excludeFromLoadBalancers] === undefined;
  if (node.spec?.unschedulable && !exclude && retiringMarks(node).length > 0) return undefined;
  if (!node.spec?.unschedulable) marks.add("cordoned");
  if (exclude) marks.add("excluded");
  // The drain detaches it, and it still ties the successor to this location.
  if (hasVolume) marks.add("volume");
  return {
    metadata: {
      labels: exclude ? { [Label.excludeFromLoadBalancers]: "" } : {},
      annotations: { [Annotation.retiring]: [...marks].join(",") },
    },
    spec: { unschedulable: true },
  };
}

/** Records, or takes back, that a drained node's server is being shut down. */
export function stoppingPatch(node: Node, stopping: boolean): NodePatch | undefined {
  const marks = retiringMarks(node);
  if (marks.includes("stopping") === stopping) return undefined;
  const next = stopping ? [...marks, "stopping"] : marks.filter((mark) => mark !== "stopping");
  return { metadata: { annotations: { [Annotation.retiring]: next.join(",") || null } } };
}
