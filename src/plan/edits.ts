// What is changed in place, on the members that a roll does not remove.

import { Label } from "../model/keys";
import { mergeLabels } from "../model/labels";
import type { Summary } from "../model/groupRecord";
import type { Labels } from "../model/types";
import { imageOf } from "../template/drift";
import { hashOf, OUTDATED_MARK, type Member } from "./members";
import { labelEdit, type NodeRole } from "./nodeEdits";
import { isDoomed, spareMembers, type Roll } from "./rollout";

/** Gives each member its part in a roll. */
export function rolesIn(roll: Roll, rolling: boolean): (member: Member) => NodeRole {
  const going = new Set([
    ...spareMembers(roll, () => false),
    ...roll.replace.map(({ old }) => old),
  ]);
  const successors = new Set(roll.replace.map(({ fresh }) => fresh));
  return (member) => ({
    serverId: member.server.id,
    going: going.has(member) || member.stage === "draining" || isDoomed(member),
    shielded: successors.has(member),
    current: member.reasons.length === 0,
    rolling,
  });
}

export interface ServerEdit {
  /** All of them, since Hetzner replaces the whole set. */
  readonly labels: Labels;
  /** What a person would notice. None means that the edit is only our own bookkeeping. */
  readonly changes: readonly string[];
}

/** What brings a member's Hetzner labels in line with its group, if anything must. */
export function serverEdit(member: Member, summary: Summary): ServerEdit | undefined {
  const { server, node, reasons } = member;
  const { serverLabels, rollingUpdate } = summary.settings;
  // The autoscaler's servers lack some or all of these, and are none the worse.
  const automatic = Object.entries({
    [Label.cluster]: serverLabels[Label.cluster],
    [Label.name]: serverLabels[Label.name],
    [Label.userDataHash]: hashOf(server, node),
    [Label.image]: imageOf(server),
  }).filter(
    (label): label is [string, string] => label[1] !== undefined && !(label[0] in server.labels),
  );
  const actual = mergeLabels(server.labels, Object.fromEntries(automatic));

  const mark = server.labels[Label.needsUpdate];
  const marked =
    reasons.length > 0 && (mark === OUTDATED_MARK || (mark === undefined && rollingUpdate.paused));
  const { entries, changes } = labelEdit(
    actual,
    { ...serverLabels, ...(marked && { [Label.needsUpdate]: OUTDATED_MARK }) },
    [...summary.withdrawn.serverLabels, `${Label.needsUpdate}=${OUTDATED_MARK}`],
  );
  if (changes.length === 0 && automatic.length === 0) return undefined;
  const kept = Object.entries({ ...actual, ...entries }).filter(([, value]) => value !== null);
  return { labels: Object.fromEntries(kept) as Labels, changes };
}
