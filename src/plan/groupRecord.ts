import { formatTaint } from "../model/labels";
import type { Group, GroupRecord, Undeclared } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import type { GroupSettings, Template } from "../model/types";
import { fingerprintOf } from "../template/hardware";
import { pairsOf } from "./labelEdits";
import { nextRebalancing } from "./moves";
import { withAttempt } from "./userDataChanges";

/** How many undeclared labels, and taints, are remembered for nodes that are still booting. */
const MEMORY = 200;
const TEMPLATES_REMEMBERED = 5;

const declaredIn = (settings: GroupSettings): Undeclared => ({
  nodeLabels: pairsOf(settings.nodeLabels),
  taints: settings.taints.map(formatTaint),
  serverLabels: pairsOf(settings.serverLabels),
});

/** The record that a group should have now, given the one that it had. */
export function nextGroupRecord(
  { id, settings, template, owner, secretKeys }: Group & Pick<GroupRecord, "owner" | "secretKeys">,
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
    (each) =>
      each.template === fingerprintOf(template) ||
      each.serverIds.every((serverId) => servers.some((server) => server.id === serverId)),
  );
  return {
    formatVersion: 1,
    id,
    settings,
    template,
    pendingReplacements: previous?.pendingReplacements ?? [],
    displaced: displaced?.length ? displaced : undefined,
    rebalancing: nextRebalancing(settings, previous),
    earlierTemplates: previous && templatesBefore(template, previous),
    attemptedChanges: withAttempt(previous?.attemptedChanges, template),
    owner: owner ?? previous?.owner,
    tokenFingerprint: previous?.tokenFingerprint,
    ...(settings.controller && forController(previous, template, secretKeys)),
    undeclared: {
      nodeLabels: undeclared("nodeLabels"),
      taints: undeclared("taints").filter((text) => !startupTaints.includes(text)),
      serverLabels: undeclared("serverLabels"),
    },
  };
}

function forController(
  previous: GroupRecord | undefined,
  template: Template,
  secretKeys: readonly string[] = [],
): Partial<GroupRecord> {
  // A label that was secret may be removed from a late node many runs later.
  const keys = [...new Set([...(previous?.secretKeys ?? []), ...secretKeys])].sort();
  // Another template may not fail as the last one did.
  const isSame = previous && fingerprintOf(previous.template) === fingerprintOf(template);
  return {
    clusterUid: previous?.clusterUid,
    revision: previous?.revision,
    landmark: previous?.landmark,
    secretKeys: keys.length > 0 ? keys : undefined,
    backOff: isSame ? previous.backOff : undefined,
  };
}

function templatesBefore(
  template: Template,
  previous: GroupRecord,
): GroupRecord["earlierTemplates"] {
  const last = fingerprintOf(previous.template);
  if (last === fingerprintOf(template)) return previous.earlierTemplates;
  const others = previous.earlierTemplates?.filter((each) => each !== last) ?? [];
  return [...others, last].slice(-TEMPLATES_REMEMBERED);
}

/**
 * What is stored while the canary of `next` has not passed: the group as it was accepted. The labels
 * that only the canary has are on record as undeclared, in case it never passes. The accepted
 * template is among the earlier ones already, so that going back to it counts as a revert.
 */
export function recordDuringCanary(next: GroupRecord, accepted: GroupRecord): GroupRecord {
  const { template, rebalancing } = accepted;
  const settings = withRebuildsOf(next.settings, accepted.settings);
  const { undeclared } = nextGroupRecord(accepted, next, []);
  const { clusterUid, landmark, backOff } = accepted;
  const secretKeys = settings.controller && (next.secretKeys ?? accepted.secretKeys);
  const revision = settings.controller && (next.revision ?? accepted.revision);
  const controlled = { clusterUid, revision, landmark, secretKeys, backOff };
  return { ...next, settings, template, rebalancing, undeclared, ...controlled };
}

/** This strategy holds at once, or a controller would delete the very server that a canary keeps. */
function withRebuildsOf({ rollingUpdate }: GroupSettings, accepted: GroupSettings): GroupSettings {
  const { strategy } = rollingUpdate;
  if (strategy !== "rebuild") return accepted;
  return { ...accepted, rollingUpdate: { ...accepted.rollingUpdate, strategy } };
}
