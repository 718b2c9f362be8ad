import type { ArrivalReason, RemovalReason } from "../plan/reasons";

export interface ServerEntry {
  readonly name: string;
  readonly reasons: readonly (ArrivalReason | RemovalReason)[];
}

/** A server that a run has created, adopted, rebuilt or deleted. */
export interface DoneEntry extends ServerEntry {
  readonly id: number;
}

/** What has been done so far. It is plain JSON, and losing it between two calls does no harm. */
export interface RolloutProgress {
  /** A server made from the template has joined. */
  canaryJoined: boolean;
  /** The template has passed the checks on workloads too. */
  canaryPassed: boolean;
  /** How many new servers have failed. */
  setbacks: number;
  /** The ids of the servers whose replacement has begun, which count toward `maxReplacements`. */
  readonly begun: number[];
  /** The most Ready pods that each displaced workload has had, by its key. */
  readonly mostReady: Record<string, number>;
  /** The ids of the servers that were created to succeed a node. */
  readonly successors: number[];
  /** The ids of the servers whose replacement a canary's run has begun, and left to the next run. */
  handedOn?: readonly number[];
  /** Once a run has failed: the one of the group's `locations` in which a new server last did. */
  failedIn?: string;
  readonly created: DoneEntry[];
  readonly adopted: DoneEntry[];
  readonly rebuilt: DoneEntry[];
  readonly replaced: DoneEntry[];
  readonly removed: DoneEntry[];
}

export function noProgress(): RolloutProgress {
  return {
    canaryJoined: false,
    canaryPassed: false,
    setbacks: 0,
    begun: [],
    mostReady: {},
    successors: [],
    created: [],
    adopted: [],
    rebuilt: [],
    replaced: [],
    removed: [],
  };
}

export const hasCreated = ({ created }: RolloutProgress, server: string): boolean =>
  created.some(({ name }) => name === server);
