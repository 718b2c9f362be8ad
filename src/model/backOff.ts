// What a controller holds off after failures. It is stored in the group's record: never change a key.

import { z } from "zod";
import type { Evidence } from "./evidence";
import { storedFailure, time } from "./rolloutStatus";

/** Times are milliseconds by the cluster's clock. */
export interface BackOff {
  /** How many attempts in a row have not succeeded. One that was cut short counts too. */
  readonly attempts: number;
  /** The next attempt is made no earlier. */
  readonly until: number;
  /** Of the last one that failed. `code` is a `FailureCode`, or one that a later release has added. */
  readonly failure: Evidence & { readonly code: string };
  /** The one of the group's `locations` in which that failed. The next attempt tries it last. */
  readonly location?: string;
}

export interface BackOffs {
  /** No server is ordered, and so no node is taken away to be replaced. */
  readonly launches?: BackOff;
  /** Planned replacements wait. Repair and the floor go on. */
  readonly replacements?: BackOff;
}

export type BackOffScope = keyof BackOffs;

const backOff = z
  .object({
    attempts: z.number().min(1),
    until: time,
    failure: storedFailure,
    location: z.string().optional(),
  })
  .optional()
  .catch(undefined);
const backOffs = z.object({ launches: backOff, replacements: backOff });

/** Undefined unless there is one. */
export function someBackOffs({ launches, replacements }: BackOffs): BackOffs | undefined {
  if (!launches && !replacements) return undefined;
  return { ...(launches && { launches }), ...(replacements && { replacements }) };
}

export function eachBackOff(backOffs: BackOffs): [BackOffScope, BackOff][] {
  return Object.entries(someBackOffs(backOffs) ?? {}) as [BackOffScope, BackOff][];
}

/** One that is damaged reads as none. */
export function readBackOffs(json: unknown): BackOffs | undefined {
  return someBackOffs(backOffs.safeParse(json).data ?? {});
}
