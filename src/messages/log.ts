import { codeOf } from "../model/evidence";
import type { WarningCode } from "../model/warningCodes";
import type { Reporter, Warning } from "../reconcile/events";
import { describeProgress } from "./progress";
import { describeWarning } from "./warnings";

/** Where a host shows text to a person. */
export interface Log {
  /** A live line, which the next one overwrites. */
  progress(text: string): void;
  info(text: string): void;
  /** The code is for scripts, and is not shown. */
  warn(text: string, code: WarningCode): void;
}

export function reportTo(log: Log): Reporter {
  return {
    progress: (progress) => log.progress(describeProgress(progress)),
    warn: (warning) => log.warn(describeWarning(warning), warningCode(warning)),
  };
}

/** A kind that does not compile here needs its line in `WARNING_CODES`. */
export function warningCode(warning: Warning): WarningCode {
  return codeOf(warning.kind === "drain" ? warning.problem : warning.kind);
}
