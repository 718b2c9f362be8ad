// What `--timeout` and `--force` make of a group's drains, and how the command speaks of them.

import { count } from "../messages/count";
import { describeOverruledHook } from "../messages/drain";
import { describeError } from "../messages/failures";
import { reportTo } from "../messages/log";
import { describeDrainTimeout } from "../messages/obstacles";
import { DAY, formatDuration, SECOND } from "../model/duration";
import { NodeGroupError } from "../model/errors";
import type { GroupRecord } from "../model/groupRecord";
import { groupLease } from "../model/objectNames";
import type { Progress, Reporter } from "../reconcile/events";
import { RolloutError, rootCause } from "../reconcile/failures";
import { DELETING } from "../reconcile/groupLock";
import { duration } from "../validate/fields/scalars";
import { UsageError } from "./context";
import type { Selection } from "./select";
import type { Terminal } from "./terminal";

export interface DrainFlags {
  readonly timeoutMs?: number;
  readonly force: boolean;
}

/** A pod's default grace period, so that those which may leave can still do so in order. */
const FORCE_TIMEOUT = 30 * SECOND;
const timeoutFlag = duration(0, 7 * DAY).optional();

const RETRY =
  "Then run the command again, with a higher --timeout if it only needs time. Only if the " +
  "node's pods may end with it, add --force.";

export function readDrainFlags(options: { timeout?: string; force?: boolean }): DrainFlags {
  const { data: timeoutMs, error } = timeoutFlag.safeParse(options.timeout);
  if (!error) return { timeoutMs, force: options.force ?? false };
  const [issue] = error.issues;
  const problem = issue?.code === "custom" ? issue.message : 'give a duration such as "90s"';
  throw new UsageError(`--timeout: ${problem}.`);
}

/**
 * The group with the flags in place of its `drainTimeout` and `deleteAfterDrainTimeout`. Its owner
 * has agreed to overrule budgets after the group's own timeout, and not after any other.
 */
export function withDrainFlags(group: GroupRecord, { timeoutMs, force }: DrainFlags): GroupRecord {
  const own = group.settings.rollingUpdate;
  const rollingUpdate = {
    ...own,
    drainTimeoutMs: timeoutMs ?? (force ? FORCE_TIMEOUT : own.drainTimeoutMs),
    deleteAfterDrainTimeout: force || (timeoutMs === undefined && own.deleteAfterDrainTimeout),
  };
  return { ...group, settings: { ...group.settings, rollingUpdate } };
}

/** The groups are those of `withDrainFlags`. */
export function describeQuestion(selections: readonly Selection[], context: string): string {
  const servers = count(selections.flatMap(({ chosen }) => chosen).length, "server");
  const question = `Drain and delete ${servers} in the context "${context}"`;
  const deadlines = selections
    .map(({ group }) => group.settings.rollingUpdate)
    .filter(({ deleteAfterDrainTimeout }) => deleteAfterDrainTimeout)
    .map(({ drainTimeoutMs }) => drainTimeoutMs);
  if (deadlines.length === 0) return `${question}?`;
  return (
    `${question}, and after ${formatDuration(Math.min(...deadlines))} ignore disruption budgets ` +
    `and hooks, stopping every pod that is left?`
  );
}

/** Says once how to end a wait for the group's own roll. A live line has no room for that. */
export function reporterFor(terminal: Terminal, groupId: string, { force }: DrainFlags): Reporter {
  const usual = force ? forceReporter(terminal) : reportTo(terminal);
  let hasAdvised = false;
  return {
    ...usual,
    progress: (progress) => {
      if (!hasAdvised && mayAwaitRoll(progress, groupId)) {
        hasAdvised = true;
        terminal.info(
          `Another run has ${groupId}. If that is a roll that is blocked, ` +
            `hcloud-nodegroup pause ${groupId} ends it, and this command goes on.`,
        );
      }
      usual.progress(progress);
    },
  };
}

const mayAwaitRoll = (progress: Progress, groupId: string): boolean =>
  progress.kind === "awaiting lease" &&
  progress.lease === groupLease(groupId) &&
  !progress.holder.endsWith(DELETING);

/** Names `--force`, and not the arg, as what has cut a wait short. */
function forceReporter(terminal: Terminal): Reporter {
  const usual = reportTo(terminal);
  return {
    ...usual,
    warn: (warning) => {
      if (warning.kind === "drain cut short") {
        terminal.warn(`${describeDrainTimeout(warning)} Deleting it, as --force asks.`);
      } else if (warning.kind === "drain" && warning.problem === "hook overruled") {
        terminal.warn(describeOverruledHook(warning, "--force"));
      } else {
        usual.warn(warning);
      }
    },
  };
}

/** Names the flags, and not the args, as the way out of a timeout. */
export function withFlagsAsWayOut(error: unknown): unknown {
  const cause = rootCause(error);
  const code = cause instanceof RolloutError && cause.failure.code;
  const isTimeout = code === "drain-timeout" || code === "hook-timeout";
  return isTimeout ? new NodeGroupError(describeError(error, RETRY), { cause: error }) : error;
}
