import type { ArrivalReason, RemovalReason } from "../plan/reasons";

export interface ServerEntry {
  readonly name: string;
  readonly reasons: readonly (ArrivalReason | RemovalReason)[];
}

/** What has been done so far. It is plain JSON, and losing it between two calls does no harm. */
export interface RolloutProgress {
  /** A server made from the template has joined. */
  canaryPassed: boolean;
  /** A node that had pods has been replaced, and they are Ready again. */
  podsHaveMoved: boolean;
  /** The ids of the servers whose replacement has begun, which count toward `maxReplacements`. */
  readonly begun: number[];
  readonly created: ServerEntry[];
  readonly adopted: ServerEntry[];
  readonly replaced: ServerEntry[];
  readonly removed: ServerEntry[];
}

export function noProgress(): RolloutProgress {
  return {
    canaryPassed: false,
    podsHaveMoved: false,
    begun: [],
    created: [],
    adopted: [],
    replaced: [],
    removed: [],
  };
}

export function touchedServers({ created, adopted, replaced, removed }: RolloutProgress): boolean {
  return [created, adopted, replaced, removed].some((entries) => entries.length > 0);
}
