// What is changed in place, on the members that a roll does not remove.

import type { GroupRecord } from "../model/groupRecord";
import { EXCLUDED, Label } from "../model/keys";
import { mergeLabels } from "../model/labels";
import { properPoolId } from "../model/pools";
import type { Labels, Template } from "../model/types";
import { drift, imageOf, isCurrentHash } from "../template/drift";
import { entriesFor, labelChanges, type LabelChange } from "./labelEdits";
import { hasLocalVolumes, isFailedCanary, isUpToDate, type Member } from "./members";
import type { NodeRole } from "./nodeEdits";
import { isBusy, isEmptied, isRetiring, isTerminating } from "./phases";
import { hashOf, OUTDATED_MARK } from "./reasons";
import {
  goingMembers,
  membersIn,
  rebuiltMembers,
  reprievedMembers,
  type RolloutPlan,
} from "./rollout";
import { hasBeenRebuilt, installedAt } from "./time";

/** Gives each member its part in a roll. */
export function rolesIn(plan: RolloutPlan, rolling: boolean): (member: Member) => NodeRole {
  const going = goingMembers(plan);
  for (const member of reprievedMembers(plan)) going.delete(member);
  // The autoscaler would remove these for being empty.
  const shielded = new Set<Member>();
  for (const { upToDate, outdated } of plan.replace) {
    if (upToDate) shielded.add(upToDate);
    if (isEmptied(outdated)) shielded.add(outdated);
  }
  for (const member of neededForRebuilds(plan)) shielded.add(member);
  return (member) => ({
    serverId: member.server.id,
    location: member.server.location?.name,
    going: going.has(member) || isBusy(member) || isTerminating(member) || isFailedCanary(member),
    shielded: shielded.has(member),
    upToDate: isUpToDate(member),
    rolling,
    ...(isFailedCanary(member) && { isFailedCanary: true }),
  });
}

/** A spare makes the group look too large, and the autoscaler would pick the emptiest server. */
function neededForRebuilds(plan: RolloutPlan): Member[] {
  const members = membersIn(plan);
  const spares = members.filter(({ isSpare }) => isSpare);
  const hasSpare = spares.some(({ ready }) => ready);
  const rollBeganAt = Math.min(...spares.map(({ server }) => installedAt(server)));
  const wasRebuilt = ({ server, awaitsPods }: Member): boolean =>
    hasBeenRebuilt(server) && (Boolean(awaitsPods) || installedAt(server) >= rollBeganAt);
  return [
    ...plan.keep.flatMap(({ spare }) => spare ?? []),
    ...rebuiltMembers(plan).filter((member) => hasSpare || isRetiring(member)),
    ...members.filter((member) => member.pendingRebuild ?? wasRebuilt(member)),
  ];
}

/** Whether a member can only have been made from the template that is on trial. */
export function isFromCandidate(member: Member, accepted: Template): boolean {
  const { server, node } = member;
  return isUpToDate(member) && drift(server, hashOf(server, node), accepted).length > 0;
}

export interface ServerEdit {
  /** All of them, since Hetzner replaces the whole set. */
  readonly labels: Labels;
  /** What a person would notice. None means that the edit is only our own bookkeeping. */
  readonly changes: readonly LabelChange[];
}

/** What brings a member's Hetzner labels in line with its group, if anything must. */
export function serverEdit(member: Member, record: GroupRecord): ServerEdit | undefined {
  const { server, node } = member;
  const { settings, template } = record;
  const { serverLabels, rollingUpdate } = settings;
  const hash = hashOf(server, node);
  // The autoscaler's servers lack some or all of these, and are none the worse.
  const automatic = Object.entries({
    [Label.cluster]: serverLabels[Label.cluster],
    [Label.name]: serverLabels[Label.name],
    [Label.userDataHash]: hash,
    [Label.image]: imageOf(server),
  }).filter(
    (label): label is [string, string] => label[1] !== undefined && !(label[0] in server.labels),
  );
  // An equivalent hash would lapse when its startup taint is no longer declared.
  if (hash !== template.userDataHash && isCurrentHash(hash, template)) {
    automatic.push([Label.userDataHash, template.userDataHash]);
  }
  const actual = mergeLabels(server.labels, Object.fromEntries(automatic));

  const mark = server.labels[Label.needsUpdate];
  const marked =
    !isUpToDate(member) && (mark === OUTDATED_MARK || (mark === undefined && rollingUpdate.paused));
  // The group now counts on it, so it must not be a throwaway again when its data has gone.
  const isKeptTrial = server.labels[Label.origin] === "trial" && hasLocalVolumes(member);
  const poolId = properPoolId(record, server);
  const changes = labelChanges(
    actual,
    {
      ...serverLabels,
      ...(poolId && { [Label.group]: poolId }),
      ...(marked && { [Label.needsUpdate]: OUTDATED_MARK }),
      ...(isKeptTrial && { [Label.origin]: "pulumi" }),
    },
    [
      ...record.undeclared.serverLabels,
      `${Label.needsUpdate}=${OUTDATED_MARK}`,
      `${Label.excluded}=${EXCLUDED}`,
    ],
  );
  if (changes.length === 0 && automatic.length === 0) return undefined;
  const edited = Object.entries({ ...actual, ...entriesFor(changes) });
  const labels = Object.fromEntries(edited.filter(([, value]) => value !== null)) as Labels;
  return { labels, changes };
}
