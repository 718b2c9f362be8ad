// How a run that yields ends when another has its group, or wants it. Neither is a failure.

import { NodeGroupError } from "../model/errors";
import type { Runner } from "../model/runner";

/** Another run holds the group's lease. Nothing has been done. */
export class GroupBusy extends NodeGroupError {
  constructor(
    /** The identity with which it does. */
    readonly holder: string,
    readonly runner: Runner = {},
  ) {
    super(`${holder} is at work on the group`);
  }
}

/** The run has stopped at a safe point, and has left the group to one that waited for it. */
export class Yielded extends NodeGroupError {
  /** `to` is the identity of that run. */
  constructor(readonly to: string) {
    super(`${to} has taken over the group`);
  }
}

export const isTakeover = (error: unknown): error is GroupBusy | Yielded =>
  error instanceof GroupBusy || error instanceof Yielded;
