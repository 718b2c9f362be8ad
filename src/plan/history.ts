// What earlier runs have done toward a roll. It is only ever reported: no step depends on it.

import type { Group, PendingReplacement } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { serverInfo, type ServerInfo } from "../model/report";
import type { Action, RolloutStatus, StatusEntry, Timings } from "../model/rolloutStatus";
import type { Template } from "../model/types";
import { fingerprintOf } from "../template/hardware";
import type { Hold } from "./holds";
import { isFailedCanary, predecessorId, type Member } from "./members";
import type { PhaseChange } from "./phaseChanges";
import { isRetiring } from "./phases";
import { isDrift, mismatches, type ArrivalReason, type RemovalReason } from "./reasons";
import { isToBeRebuilt } from "./rebuilds";
import { goingMembers, whyItGoes, type RolloutPlan } from "./rollout";
import { provisionedAt } from "./time";

/** What a host has saved of the last roll that it reported. */
export interface LastReport {
  /** Missing if there is no report, or if release 0.1.0 wrote it. */
  readonly startedAt?: number;
  /** The group's servers at that time. */
  readonly servers?: readonly Pick<ServerInfo, "id" | "name" | "provisionedAt">[];
}

/** A `StatusEntry` whose reasons are yet to be put into words. */
export interface Entry extends Omit<StatusEntry, "reasons"> {
  readonly reasons: readonly (ArrivalReason | RemovalReason)[];
}

/** What a run finds when it begins. */
export interface Outset {
  readonly group: Group;
  readonly servers: readonly Server[];
  readonly pendingReplacements: readonly PendingReplacement[];
  /** It runs a canary, or goes on from one that the same command has run. */
  readonly hasCanary: boolean;
  /** Without it, a roll that has finished counts as reported. */
  readonly lastReport?: LastReport;
}

/** Whether a roll is unfinished, or has done something that no report has told. */
function isUnreported(status: RolloutStatus, report: LastReport | undefined): boolean {
  // A report keeps whole milliseconds.
  if (Math.floor(status.startedAt) <= (report?.startedAt ?? -Infinity)) return false;
  if (status.state !== "finished") return true;
  // A controller's roll goes on in its next window. Only `up` defers to the background, and reports.
  if (!report) return status.deferredBy !== undefined && status.deferredBy !== "background";
  return status.done.length > 0;
}

/** Why a plan leaves replacements that the controller will take up by itself. */
export function deferredBy({ held }: RolloutPlan): Hold | undefined {
  return held.find(
    ({ hold }) => hold === "background" || hold === "maintenance window" || hold === "back-off",
  )?.hold;
}

/** Whether an entry counts toward a roll's total. */
export const isRenewal = ({ action }: Pick<Entry, "action">): boolean =>
  action === "replaced" || action === "rebuilt";

/** How many replacements a run counts on from, although it has no entries of them. */
export function replacedBefore(
  stored: RolloutStatus | undefined,
  isResumed: boolean,
  { template, settings }: Group,
): number {
  if (!stored || !settings.controller) return 0;
  if (isResumed) {
    return stored.replaced - stored.done.filter(isRenewal).length;
  }
  return stored.deferredBy && stored.template === fingerprintOf(template) ? stored.replaced : 0;
}

/** Whether a run with nothing else to do has a roll to report. A canary that was reverted is none. */
export const awaitsReport = (
  status: RolloutStatus,
  template: Template,
  report: LastReport,
): boolean =>
  isUnreported(status, report) && !status.isCanary && status.template === fingerprintOf(template);

/**
 * Whether a run goes on with the stored roll. After a revert or a third template it does not, unless
 * the roll's servers still fit, as when a type that is sold out has been given a fallback.
 */
export function isSameRoll(status: RolloutStatus, outset: Outset): boolean {
  const { group, servers, hasCanary, lastReport } = outset;
  if (!isUnreported(status, lastReport) || (status.isCanary && !hasCanary)) return false;
  if (status.template === fingerprintOf(group.template)) return true;
  const made = idsOf(status.done.filter(({ action }) => ["created", "rebuilt"].includes(action)));
  return servers.some((server) => made.has(server.id) && fitsTemplate(group, server));
}

/**
 * The servers that a run has created or adopted, and had no time to write down. The last report
 * shows them too, which is all that there is of a roll that release 0.1.0 began.
 */
export function unrecordedArrivals(roll: RolloutStatus | undefined, outset: Outset): Entry[] {
  const { group, servers, lastReport } = outset;
  const recorded = idsOf(roll?.done ?? []);
  const known = roll && new Set(roll.members);
  const reported = lastReport?.servers && idsOf(lastReport.servers);
  const everSeen = [...servers, ...(roll?.done ?? []), ...(roll?.planned ?? [])];
  const names = new Map([...(lastReport?.servers ?? []), ...everSeen].map((s) => [s.id, s.name]));
  const entries = [...(roll?.done ?? []), ...(roll?.planned ?? [])];
  const rebuilt = idsOf(entries.filter(({ action }) => action === "rebuilt"));

  return servers.flatMap((server): Entry[] => {
    const { id, name, labels } = server;
    const origin = labels[Label.origin];
    const isNew =
      known?.has(id) === false ||
      (reported?.has(id) === false && (origin === "adopted" || fitsTemplate(group, server)));
    // The autoscaler's servers have no origin.
    if (!isNew || origin === undefined || recorded.has(id) || isFailedCanary({ server })) return [];
    if (origin === "adopted") {
      const selector = group.settings.adopt ?? "";
      return [{ id, name, action: "adopted", reasons: [{ kind: "adopted", selector }] }];
    }
    const serverId = predecessorId(server);
    if (serverId && rebuilt.has(serverId)) {
      return [{ id, name, action: "created", reasons: [{ kind: "spare" }] }];
    }
    const reason: ArrivalReason = serverId
      ? { kind: "successor", serverId, name: names.get(serverId) }
      : { kind: origin === "trial" ? "trial" : "below minSize" };
    return [{ id, name, action: "created", reasons: [reason] }];
  });
}

/**
 * The servers that were to go, and are no members any longer. One that was to be replaced, and went
 * undrained with no successor, is someone else's doing, such as `hcloud-nodegroup delete`.
 */
export function unrecordedDepartures(roll: RolloutStatus, outset: Outset): StatusEntry[] {
  const members = idsOf(outset.servers);
  const succeeded = new Set([
    ...outset.servers.map(predecessorId),
    ...outset.pendingReplacements.map(({ serverId }) => serverId),
  ]);
  return roll.planned.filter(
    ({ id, action, drainedAt }) =>
      !members.has(id) &&
      action !== "rebuilt" &&
      (action === "removed" || succeeded.has(id) || drainedAt !== undefined),
  );
}

/**
 * The servers that have been rebuilt since the roll's last write, or since the last report. Why is
 * known only of the former.
 */
export function unrecordedRebuilds(roll: RolloutStatus | undefined, outset: Outset): StatusEntry[] {
  const { group, servers, lastReport } = outset;
  const recorded = idsOf(roll?.done.filter(({ action }) => action === "rebuilt") ?? []);
  const planned = new Map(roll?.planned.map((entry) => [entry.id, entry]));
  const reported = new Map(lastReport?.servers?.map((info) => [info.id, info]));

  return servers.flatMap((server): StatusEntry[] => {
    const { id, name } = server;
    if (provisionedAt(server) === undefined || recorded.has(id)) return [];
    const [entry, info] = [planned.get(id), reported.get(id)];
    if (entry?.action === "rebuilt" && entry.provisionedAt !== provisionedAt(server))
      return [entry];
    const isNews = info && info.provisionedAt !== serverInfo(server).provisionedAt;
    return isNews && fitsTemplate(group, server)
      ? [{ id, name, action: "rebuilt", reasons: [] }]
      : [];
  });
}

/** The last report's servers that these have succeeded. Why they went is no longer known. */
export function predecessorsOf(arrivals: readonly Entry[], outset: Outset): Entry[] {
  const members = idsOf(outset.servers);
  const succeeded = new Set(
    arrivals.flatMap(({ reasons }) => reasons.map((r) => r.kind === "successor" && r.serverId)),
  );
  return (outset.lastReport?.servers ?? [])
    .filter(({ id }) => succeeded.has(id) && !members.has(id))
    .map(({ id, name }) => ({ id, name, action: "replaced", reasons: [{ kind: "superseded" }] }));
}

/**
 * The servers that a plan deletes or rebuilds, in order, and those that a rollback leaves to the next run.
 * `begun` are those that steps are about to take.
 */
export function plannedDepartures(plan: RolloutPlan, begun: readonly Member[]): Entry[] {
  const putOff = plan.held.filter(({ hold }) => hold === "rollback").map(({ member }) => member);
  const replaced = new Set([...plan.replace.map(({ outdated }) => outdated), ...putOff]);
  return [...new Set([...begun, ...goingMembers(plan), ...putOff])].map((member): Entry => {
    const { server } = member;
    const entry = { id: server.id, name: server.name, reasons: whyItGoes(member, plan) };
    if (!replaced.has(member) || member.isSpare) return { ...entry, action: "removed" };
    if (!isToBeRebuilt(member)) return { ...entry, action: "replaced" };
    return { ...entry, action: "rebuilt", provisionedAt: provisionedAt(server) };
  });
}

/** The members that are yet to be replaced or rebuilt, in this run or in a later one. */
export const stillOutdated = ({ replace, held }: RolloutPlan): Member[] =>
  [
    ...replace.map(({ outdated }) => outdated),
    ...held.filter(({ isSurplus }) => !isSurplus).map(({ member }) => member),
  ].filter(({ isSpare }) => !isSpare);

/** A server's timings after a change of phase. A drain that is resumed keeps its first times. */
export function timed(before: Timings, { from, to }: PhaseChange, now: number): Timings {
  const timings = from === undefined ? { orderedAt: now, ...before } : before;
  switch (to) {
    case "available": {
      const { orderedAt, availableAt, rebuiltAt } = timings;
      if (from && isRetiring({ phase: from })) return { orderedAt, availableAt, rebuiltAt };
      return from === "unavailable" || from === "failed"
        ? timings
        : { ...timings, availableAt: now };
    }
    case "draining":
      return { ...timings, drainStartedAt: timings.drainStartedAt ?? now };
    case "verifying":
      return { ...timings, drainedAt: timings.drainedAt ?? now };
    case "rebuilt":
      return { ...timings, rebuiltAt: now, availableAt: undefined };
    case "deleted":
      return { ...timings, deletedAt: now };
    default:
      return timings;
  }
}

/** Those that belong in an entry. A server that was created and then removed has two. */
export function timingsFor(action: Action, timings: Timings = {}): Timings {
  const { orderedAt, availableAt, drainStartedAt, drainedAt, deletedAt, rebuiltAt } = timings;
  if (action === "adopted") return {};
  if (action === "rebuilt") return { drainStartedAt, drainedAt, rebuiltAt, availableAt };
  return action === "created"
    ? { orderedAt, availableAt }
    : { drainStartedAt, drainedAt, deletedAt };
}

const idsOf = (all: readonly { readonly id: number }[]): Set<number> =>
  new Set(all.map(({ id }) => id));

const fitsTemplate = (group: Group, server: Server): boolean =>
  !mismatches(group, server, undefined, true).some(isDrift);
