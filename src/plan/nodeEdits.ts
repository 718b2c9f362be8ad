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

type Entries = Record<string, string | null>;

export const pairsOf = (labels: Labels): string[] =>
  Object.entries(labels).map(([key, value]) => `${key}=${value}`);

/** Sets the declared labels, and removes those among `ours` that are no longer declared. */
export function labelEdit(
  actual: Labels,
  declared: Labels,
  ours: readonly string[],
): { entries: Entries; changes: string[] } {
  const entries: Entries = {};
  const changes: string[] = [];
  for (const [key, value] of Object.entries(declared)) {
    if (actual[key] === value) continue;
    entries[key] = value;
    const had = Object.hasOwn(actual, key);
    changes.push(
      had ? `change label ${key} ${actual[key]} → ${value}` : `add label ${key}=${value}`,
    );
  }
  for (const [key, value] of Object.entries(actual)) {
    if (Object.hasOwn(declared, key) || !ours.includes(`${key}=${value}`)) continue;
    entries[key] = null;
    changes.push(`remove label ${key}=${value}`);
  }
  return { entries, changes };
}

function taintEdit(
  actual: readonly Taint[],
  declared: readonly Taint[],
  isOurs: (taint: Taint) => boolean,
): { taints: Taint[]; changes: string[] } {
  const wanted = declared.map(formatTaint);
  const present = actual.map(formatTaint);
  const isOverridden = ({ key, effect }: Taint): boolean =>
    declared.some((taint) => taint.key === key && taint.effect === effect);
  const removed = actual.filter(
    (taint) => !wanted.includes(formatTaint(taint)) && (isOurs(taint) || isOverridden(taint)),
  );
  const added = declared.filter((taint) => !present.includes(formatTaint(taint)));
  return {
    taints: [...actual.filter((taint) => !removed.includes(taint)), ...added],
    changes: [
      ...removed.map((taint) => `remove taint ${formatTaint(taint)}`),
      ...added.map((taint) => `add taint ${formatTaint(taint)}`),
    ],
  };
}

/** What brings a member's Node in line with its group and its role, if anything must. */
export function nodeEdit(node: Node, summary: Summary, role: NodeRole): NodeEdit | undefined {
  const { nodeLabels, taints: groupTaints } = summary.settings;
  const { labels: actualLabels = {}, annotations: actualAnnotations = {} } = node.metadata;
  // A Node with no record yet got its labels from user data of any age.
  const record = ownedOn(node);
  const ourTaints = record?.taints ?? summary.withdrawn.taints;
  const labels = labelEdit(
    actualLabels,
    nodeLabels,
    record ? pairsOf(record.labels) : summary.withdrawn.nodeLabels,
  );

  const actualTaints = node.spec?.taints ?? [];
  const isPresent = (taint: Taint): boolean =>
    actualTaints.some((each) => formatTaint(each) === formatTaint(taint));
  const declared = groupTaints.filter(
    (t) => t.effect !== "NoExecute" || role.current || isPresent(t),
  );
  const steer = role.going && (role.rolling || hasTaint(node, TaintKey.outdated));
  const steering: Taint[] = steer ? [{ key: TaintKey.outdated, effect: "PreferNoSchedule" }] : [];
  const taints = taintEdit(
    actualTaints,
    [...declared, ...steering],
    (taint) =>
      taint.key === TaintKey.outdated ||
      taint.key === TaintKey.unlabeled ||
      ourTaints.includes(formatTaint(taint)),
  );

  const changes = [...labels.changes, ...taints.changes];
  const annotations: Entries = {};
  const owned: Owned = {
    group: summary.id,
    labels: mergeLabels(nodeLabels),
    taints: declared.map(formatTaint),
  };
  if (actualAnnotations[Annotation.owned] !== JSON.stringify(owned)) {
    annotations[Annotation.owned] = JSON.stringify(owned);
  }

  if (knownServerId(node) === undefined) annotations[Annotation.server] = `${role.serverId}`;

  const hasOurShield = Annotation.shielded in actualAnnotations;
  if (role.shielded ? !(Annotation.scaleDownDisabled in actualAnnotations) : hasOurShield) {
    annotations[Annotation.shielded] = role.shielded ? "true" : null;
    annotations[Annotation.scaleDownDisabled] = role.shielded ? "true" : null;
    if (!role.shielded) changes.push("lift its shield against scale-down");
  }

  const marks = role.going ? [] : retiringMarks(node);
  if (marks.length > 0) {
    annotations[Annotation.retiring] = null;
    if (marks.includes("excluded")) labels.entries[Label.excludeFromLoadBalancers] = null;
    changes.push("put it back in service after an interrupted drain");
  }

  if (changes.length === 0 && Object.keys(annotations).length === 0) return undefined;
  const spec = {
    ...(taints.changes.length > 0 && { taints: taints.taints }),
    ...(marks.includes("cordoned") && { unschedulable: false }),
  };
  return { patch: { metadata: { labels: labels.entries, annotations }, spec }, changes };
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
