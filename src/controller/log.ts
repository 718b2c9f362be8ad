// Turns what the controller tells into log entries. Pipelines match on the fields: change none.

import * as words from "../messages/controller";
import { warningCode } from "../messages/log";
import { describeProgress } from "../messages/progress";
import { hideSecrets, hideValues } from "../messages/secrets";
import { describeWarning } from "../messages/warnings";
import { eachBackOff } from "../model/backOff";
import { codeOf, type Evidence } from "../model/evidence";
import { activeBackOffs } from "../plan/backOff";
import type { Hold } from "../plan/holds";
import type { Progress } from "../reconcile/events";
import { evidenceOf, evidenceOfWait } from "../reconcile/evidence";
import { EVENT_TYPES, type GroupEvent } from "../reconcile/groupEvents";
import type { PassOutcome, Skip } from "../reconcile/recorded";
import type { GroupNews, GroupSnapshot, News, Observer } from "./observer";
import { tallyOf } from "./tally";

export interface LogEntry extends Evidence {
  readonly level: "info" | "warn" | "error";
  readonly msg: string;
  /** The group's id. */
  readonly group?: string;
  /** That of the Kubernetes Event. */
  readonly reason?: string;
  /** Of a failure, a warning, or why nothing is done. */
  readonly code?: string;
}

/** These last until a person acts. */
const NEEDS_A_PERSON: readonly Hold[] = [
  "outage",
  "delete protection",
  "rebuild protection",
  "local volume",
  "volume",
  "own node",
];
/** The warning or the end of the pass says the same. */
const TOLD_OTHERWISE: readonly GroupEvent["reason"][] = ["RunFailed", "GaveUp", "WaitCutShort"];

/** `secrets` are hidden wherever they appear, as are each group's user data and secret values. */
export function logger(write: (entry: LogEntry) => void, secrets: readonly string[]): Observer {
  const groups = new Map<string, GroupLog>();
  const say = (entry: LogEntry): void => write({ ...entry, msg: hideSecrets(entry.msg, secrets) });
  return (news) => {
    if (!("groupId" in news)) return entriesOf(news).forEach(say);
    const { groupId: group } = news;
    if (news.kind === "left" || news.kind === "not served") {
      groups.delete(group);
      return say({ ...(news.kind === "left" ? info(words.LEFT) : skipped(news)), group });
    }
    const log = groups.get(group) ?? new GroupLog();
    groups.set(group, log);
    for (const entry of log.entriesOf(news)) {
      say({ ...entry, group, msg: hideValues(log.redact(entry.msg), news.record.secretKeys) });
    }
  };
}

export const jsonLine = ({ level, msg, ...rest }: LogEntry, date: number): string =>
  JSON.stringify({ time: new Date(date).toISOString(), level, msg, ...rest });

const info = (msg: string): LogEntry => ({ level: "info", msg });

function entriesOf(news: Exclude<News, { groupId: string }>): LogEntry[] {
  switch (news.kind) {
    case "started":
      return [info(words.STARTED)];
    case "stopped":
      return [info(words.STOPPED)];
    case "sleeping":
      return [];
    case "cannot read": {
      const msg = words.describeUnreadable(news.api, news.error);
      return [{ level: "error", msg, ...evidenceOf(news.error) }];
    }
    case "reads again":
      return [info(words.describeReadable(news.api))];
  }
}

function skipped(skip: Skip): LogEntry {
  const isRoutine = ["busy", "yielded", "deleting", "no controller", "not accepted"].includes(
    skip.why,
  );
  const msg = words.describeLeftAlone(skip);
  return { level: isRoutine ? "info" : "warn", msg, code: codeOf(skip.why) };
}

const failed = (error: unknown): LogEntry => ({
  level: "error",
  msg: words.describeFailedPass(error),
  ...evidenceOf(error),
});

/** Remembers what it has said of one group, so that it says nothing twice while nothing changes. */
class GroupLog {
  redact = (text: string): string => text;
  private readonly lastOn = new Map<string, string | undefined>();
  private warnings = { before: new Set<string>(), since: new Set<string>() };
  private isInPass = false;

  entriesOf(news: GroupNews): LogEntry[] {
    switch (news.kind) {
      case "looked":
        return this.isInPass ? [] : this.looked(news.snapshot);
      case "look failed":
        return [failed(news.error)];
      case "pass began":
        this.isInPass = true;
        this.warnings = { before: this.warnings.since, since: new Set() };
        return [info(words.describePassBegun(news.tasks))];
      case "pass read":
        this.redact = news.redact;
        return [];
      case "pass ended":
        this.isInPass = false;
        this.lastOn.delete("wait");
        return [ended(news.outcome)];
      case "progress":
        return this.waiting(news.progress);
      case "warning": {
        const msg = describeWarning(news.warning);
        const isNews = !this.warnings.before.has(msg) && !this.warnings.since.has(msg);
        this.warnings.since.add(msg);
        return isNews ? [{ level: "warn", msg, code: warningCode(news.warning) }] : [];
      }
      case "event": {
        const { event } = news;
        if (TOLD_OTHERWISE.includes(event.reason)) return [];
        const level = EVENT_TYPES[event.reason] === "Warning" ? "warn" : "info";
        const node = "node" in event ? event.node : undefined;
        return [{ level, msg: words.describeOwnEvent(event), reason: event.reason, node }];
      }
    }
  }

  private looked(snapshot: GroupSnapshot): LogEntry[] {
    const { record, now } = snapshot;
    // A back-off that begins later is an Event. One from before a restart would go unexplained.
    const inherited = this.lastOn.has("tally") ? {} : activeBackOffs(record.backOff, now);
    const tally = tallyOf(snapshot);
    const msg = words.describeTally(tally);
    if (!this.hasChanged("tally", msg)) return [];
    return [
      { level: NEEDS_A_PERSON.some((hold) => tally.held[hold]) ? "warn" : "info", msg },
      ...eachBackOff(inherited).map(([scope, backOff]): LogEntry => ({
        level: "warn",
        msg: words.describeBackOff(scope, backOff, now),
        ...backOff.failure,
      })),
    ];
  }

  /** Events tell of each step. They do not tell of a wait for pods, a health check or a turn. */
  private waiting(progress: Progress): LogEntry[] {
    const msg = describeProgress(progress);
    if (progress.kind !== "rolling") return this.hasChanged("wait", msg) ? [info(msg)] : [];
    const evidence = evidenceOfWait(progress);
    const awaited = evidence?.workload ?? evidence?.object;
    return this.hasChanged("wait", awaited) && awaited ? [{ ...info(msg), ...evidence }] : [];
  }

  private hasChanged(topic: "tally" | "wait", state: string | undefined): boolean {
    const last = this.lastOn.get(topic);
    this.lastOn.set(topic, state);
    return state !== last;
  }
}

function ended(outcome: PassOutcome | undefined): LogEntry {
  if (!outcome) return info(words.PASS_STOPPED);
  if (outcome.kind === "skipped") return skipped(outcome);
  return outcome.kind === "failed" ? failed(outcome.error) : info(words.PASS_DONE);
}
