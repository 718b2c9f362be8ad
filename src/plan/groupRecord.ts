import { formatTaint } from "../model/labels";
import type { Group, GroupRecord, Undeclared } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { sameJson } from "../model/json";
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
  previous: GroupRecord | undefined,
  servers: readonly Server[],
): GroupRecord {
  // One that has become a startup taint is not ours to remove, even once it is dropped there too.
  const startupTaints = (settings.startupTaints ?? []).map(formatTaint);
  const undeclared = (kind: keyof Undeclared): string[] => {
    if (!previous) return [];
    const once = new Set([...previous.undeclared[kind], ...declaredIn(previous.settings)[kind]]);
    const now = declaredIn(settings)[kind];
    return [...once].filter((text) => !now.includes(text)).slice(-MEMORY);
  };
  // Pods that an earlier template had no room for must not hold up the roll that mends that.
  const displaced = previous?.displaced?.filter(
    ({ serverIds }) =>
      sameJson(previous.template, template) ||
      serverIds.every((serverId) => servers.some((server) => server.id === serverId)),
  );
  return {
    formatVersion: 1,
    id,
    settings,
    template,
    pendingReplacements: previous?.pendingReplacements ?? [],
    displaced: displaced?.length ? displaced : undefined,
    undeclared: {
      nodeLabels: undeclared("nodeLabels"),
      taints: undeclared("taints").filter((text) => !startupTaints.includes(text)),
      serverLabels: undeclared("serverLabels"),
    },
  };
}
