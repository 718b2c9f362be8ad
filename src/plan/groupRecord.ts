import { formatTaint } from "../model/labels";
import type { Group, GroupRecord, Undeclared } from "../model/groupRecord";
import type { GroupSettings } from "../model/types";
import { pairsOf } from "./labelEdits";

/** How many undeclared labels, and taints, are remembered for nodes that are still booting. */
const MEMORY = 200;

const declaredIn = (settings: GroupSettings): Undeclared => ({
  nodeLabels: pairsOf(settings.nodeLabels),
  taints: settings.taints.map(formatTaint),
  serverLabels: pairsOf(settings.serverLabels),
});

/** The record that a group should have now, given the one that it had. */
export function nextGroupRecord(
  { id, settings, template }: Group,
  previous?: GroupRecord,
): GroupRecord {
  // One that has become a startup taint is not ours to remove, even once it is dropped there too.
  const startupTaints = (settings.startupTaints ?? []).map(formatTaint);
  const undeclared = (kind: keyof Undeclared): string[] => {
    if (!previous) return [];
    const once = new Set([...previous.undeclared[kind], ...declaredIn(previous.settings)[kind]]);
    const now = declaredIn(settings)[kind];
    return [...once].filter((text) => !now.includes(text)).slice(-MEMORY);
  };
  return {
    formatVersion: 1,
    id,
    settings,
    template,
    pendingReplacements: previous?.pendingReplacements ?? [],
    undeclared: {
      nodeLabels: undeclared("nodeLabels"),
      taints: undeclared("taints").filter((text) => !startupTaints.includes(text)),
      serverLabels: undeclared("serverLabels"),
    },
  };
}
