import type { Reporter } from "../reconcile/events";
import { describeProgress } from "./progress";
import { describeWarning } from "./warnings";

/** Where a host shows text to a person. */
export interface Log {
  /** A live line, which the next one overwrites. */
  progress(text: string): void;
  info(text: string): void;
  warn(text: string): void;
}

export function reportTo(log: Log): Reporter {
  return {
    progress: (progress) => log.progress(describeProgress(progress)),
    warn: (warning) => log.warn(describeWarning(warning)),
  };
}
