import { formatTaint } from "../model/labels";
import type { Group, Summary, Withdrawn } from "../model/groupRecord";
import type { GroupSettings } from "../model/types";
import { pairsOf } from "./nodeEdits";

/** How many withdrawn labels, and taints, are remembered for nodes that are still booting. */
const MEMORY = 200;

const declaredIn = (settings: GroupSettings): Withdrawn => ({
  nodeLabels: pairsOf(settings.nodeLabels),
  taints: settings.taints.map(formatTaint),
  serverLabels: pairsOf(settings.serverLabels),
});

/** The summary that a group should have now, given the one that it had. */
export function nextSummary({ id, settings, template }: Group, previous?: Summary): Summary {
  const withdrawn = (kind: keyof Withdrawn): string[] => {
    if (!previous) return [];
    const once = new Set([...previous.withdrawn[kind], ...declaredIn(previous.settings)[kind]]);
    const now = declaredIn(settings)[kind];
    return [...once].filter((text) => !now.includes(text)).slice(-MEMORY);
  };
  return {
    formatVersion: 1,
    id,
    settings,
    template,
    owed: previous?.owed ?? [],
    withdrawn: {
      nodeLabels: withdrawn("nodeLabels"),
      taints: withdrawn("taints"),
      serverLabels: withdrawn("serverLabels"),
    },
  };
}
