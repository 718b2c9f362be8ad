// What `reconcile` says of each group at its end. Scripts read these fields: they only grow.

import { inspect } from "node:util";
import { toChange, toHeldServer } from "../../automation/notices";
import type { HeldServer, PlannedChange } from "../../automation/types";
import type { Verdict } from "../../controller/controller";
import { describeNoUserData } from "../../messages/backOff";
import { describeBackOff, describeLeftAlone } from "../../messages/controller";
import { count } from "../../messages/count";
import { describeError } from "../../messages/failures";
import { describeTally } from "../../messages/groupEvents";
import { warningCode } from "../../messages/log";
import { hideValues } from "../../messages/secrets";
import { describeWarning } from "../../messages/warnings";
import { eachBackOff, type BackOffs, type BackOffScope } from "../../model/backOff";
import { codeOf } from "../../model/evidence";
import type { StoredGroup } from "../../model/groupRecord";
import { listNotes, type Note } from "../../plan/changes";
import { restraintsOf } from "../../plan/served";
import { evidenceOf } from "../../reconcile/evidence";
import type { PreviewOutcome, Skip } from "../../reconcile/recorded";
import { ExitCode } from "../context";
import { paint } from "../terminal";

export interface GroupReport {
  readonly id: string;
  /** Null if its record cannot be read. */
  readonly name: string | null;
  readonly result: "idle" | "done" | "planned" | "skipped" | "failed";
  /** Why it was skipped, or has failed. */
  readonly code: string | null;
  readonly message: string;
  /** What a dry run has found to do. */
  readonly changes: readonly PlannedChange[];
  readonly left: readonly HeldServer[];
  readonly warnings: readonly { readonly code: string; readonly message: string }[];
  readonly backOff: readonly {
    readonly scope: BackOffScope;
    readonly until: string;
    readonly code: string;
    readonly message: string;
  }[];
}

type Findings = Pick<GroupReport, "result" | "message"> & Partial<GroupReport>;

/** These pass with no person's help. */
const ROUTINE: readonly string[] = (["busy", "yielded"] as const).map(codeOf);

/** `now` is by the cluster's clock. */
export function passReport(group: StoredGroup, verdict: Verdict, now: number): GroupReport {
  switch (verdict.kind) {
    case "skipped":
      return reportOn(group, skipped(verdict));
    case "failed":
      return reportOn(group, { ...failed(verdict.error), backOff: waits(verdict.backOff, now) });
    case "idle": {
      const { record, plan } = verdict.snapshot;
      const left = leftIn(listNotes(record.settings.minSize, plan));
      const backOff = waits(restraintsOf(record, now).backOff, now);
      return reportOn(group, { ...idle(left, backOff), left, backOff });
    }
    case "done": {
      const { history, left } = verdict.result;
      const notes = left.map(({ name, reasons, heldBy }): Note => ({
        kind: "leave",
        server: name,
        reasons,
        hold: heldBy,
      }));
      return reportOn(group, {
        result: "done",
        message: describeTally(history, 0) || "no server was created or deleted",
        left: leftIn(notes),
        backOff: waits(verdict.backOff, now),
      });
    }
  }
}

export function planReport(group: StoredGroup, outcome: PreviewOutcome, now: number): GroupReport {
  if (outcome.kind === "skipped") return reportOn(group, skipped(outcome));
  if (outcome.kind === "failed") return reportOn(group, failed(outcome.error));
  const { preview, backOff, userDataFault: fault } = outcome;
  const changes = preview.changes.map(toChange);
  const warnings: GroupReport["warnings"][number][] = preview.warnings.map((warning) => ({
    code: warningCode(warning),
    message: describeWarning(warning),
  }));
  if (fault) {
    const code = "no-user-data";
    warnings.push({ code, message: describeNoUserData({ code, groupId: group.id, fault }) });
  }
  const [left, waiting] = [leftIn(preview.notes), waits(backOff, now)];
  return reportOn(group, {
    ...(changes.length > 0
      ? { result: "planned", message: `a pass would make ${count(changes.length, "change")}` }
      : idle(left, waiting)),
    changes,
    left,
    warnings,
    backOff: waiting,
  });
}

export function reportText(report: GroupReport): string {
  const { id, name, result, message, changes, left, warnings, backOff } = report;
  const details = [
    ...[...changes, ...left].map((each) => each.message),
    ...[...backOff, ...warnings].map((each) => `${paint("yellow", "warning:")} ${each.message}`),
  ];
  const summary = result === "failed" ? `${paint("red", "failed:")} ${message}` : message;
  return [`${paint("bold", name ?? id)}: ${summary}`, ...details].join("\n  ");
}

export function exitCodeOf(reports: readonly GroupReport[]): ExitCode {
  if (reports.some(({ result }) => result === "failed")) return ExitCode.failed;
  const needsAPerson = ({ code, backOff, left }: GroupReport): boolean =>
    backOff.length > 0 ||
    left.some(({ heldBy }) => heldBy === "outage") ||
    (code !== null && !ROUTINE.includes(code));
  return reports.some(needsAPerson) ? ExitCode.unhealthy : ExitCode.ok;
}

function reportOn({ id, record }: StoredGroup, { result, ...findings }: Findings): GroupReport {
  const name = record?.settings.name ?? null;
  const lists = { changes: [], left: [], warnings: [], backOff: [] };
  const report = { id, name, result, code: null, ...lists, ...findings };
  return JSON.parse(hideValues(JSON.stringify(report), record?.secretKeys)) as GroupReport;
}

const idle = (left: GroupReport["left"], backOff: GroupReport["backOff"]): Findings => ({
  result: "idle",
  message: left.length + backOff.length > 0 ? "nothing can be done yet" : "nothing to do",
});

const skipped = (skip: Skip): Findings => ({
  result: "skipped",
  code: codeOf(skip.why),
  message: describeLeftAlone(skip),
});

const failed = (error: unknown): Findings => ({
  result: "failed",
  code: evidenceOf(error).code,
  message: describeError(error) ?? inspect(error),
});

const leftIn = (notes: readonly Note[]): HeldServer[] =>
  notes.filter((note) => note.kind === "leave").map(toHeldServer);

const waits = (backOffs: BackOffs, now: number): GroupReport["backOff"] =>
  eachBackOff(backOffs).map(([scope, backOff]) => ({
    scope,
    until: new Date(backOff.until).toISOString(),
    code: backOff.failure.code,
    message: describeBackOff(scope, backOff, now),
  }));
