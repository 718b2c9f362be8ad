// How a group's latest roll stands. It is for people and for `lastRollout`: no plan depends on it.
// It is stored as it is here, so its keys never change. Times are milliseconds by the cluster's clock.

import { z } from "zod";
import type { Evidence } from "./evidence";

/** A ConfigMap holds 1 MiB. A server's entry takes some 250 bytes. */
export const MAX_STATUS_BYTES = 900_000;

export const ACTIONS = ["created", "adopted", "rebuilt", "replaced", "removed"] as const;
export type Action = (typeof ACTIONS)[number];

export const TIMINGS = [
  "orderedAt",
  "availableAt",
  "drainStartedAt",
  "drainedAt",
  "deletedAt",
  "rebuiltAt",
] as const;
export type Timings = { readonly [Key in (typeof TIMINGS)[number]]?: number };

/** What a roll does with one server. */
export interface StatusEntry extends Timings {
  readonly id: number;
  readonly name: string;
  readonly action: Action;
  /** In words, with no secret value. */
  readonly reasons: readonly string[];
  /** While it is yet to be rebuilt: when it last was, by Hetzner's clock. Another time means done. */
  readonly provisionedAt?: number;
}

/** What a roll has done and means to do, over all the runs that it has taken. */
export interface RolloutHistory {
  /** When its first run began. It tells one roll from the next. */
  readonly startedAt: number;
  readonly done: readonly StatusEntry[];
  /** The servers that are yet to go or be rebuilt. One that is no member any longer has gone since. */
  readonly planned: readonly StatusEntry[];
  /** The ids of the group's servers. One that is not among them has come since. */
  readonly members: readonly number[];
}

/**
 * A `waiting` run has released the group's lease and means to take it again: it waits for its turn,
 * or its canary has passed. A run that is killed stays `running` or `waiting`.
 */
export const RUN_STATES = ["running", "waiting", "finished", "stopped"] as const;

export interface RolloutStatus extends RolloutHistory {
  readonly groupId: string;
  /** The fingerprint of the template that it rolls to. */
  readonly template: string;
  readonly state: (typeof RUN_STATES)[number];
  /** The run is trying the template, or stopped before it had passed. */
  readonly isCanary?: boolean;
  /** The identity with which its last run held the group's lease. */
  readonly holder: string;
  readonly updatedAt: number;
  /** Rebuilt servers count too. */
  readonly replaced: number;
  /** How many servers it has replaced or has yet to, held ones too. */
  readonly total: number;
  /** Why a run that has finished left replacements to a later one, such as `background`. */
  readonly deferredBy?: string;
  /** What the run waits for, or did when it was interrupted. */
  readonly blockedBy?: Evidence & { readonly since: number };
  /** Why it stopped. `code` is a `FailureCode`, or one that a later release has added. */
  readonly failure?: Evidence & { readonly code: string };
}

export const time = z.number().min(0).max(8.64e15);
const text = z.string().optional();
const texts = z.array(z.string());

const evidence = z.looseObject({
  obstacle: text,
  server: text,
  servers: texts.optional(),
  node: text,
  pod: text,
  budget: text,
  workload: text,
  hooks: texts.optional(),
  object: text,
  offers: z.array(z.object({ serverType: z.string(), location: z.string() })).optional(),
});

export const storedFailure = evidence.extend({ code: z.string() });

const entry = z.object({
  id: z.number(),
  name: z.string(),
  action: z.enum(ACTIONS),
  reasons: texts,
  orderedAt: time.optional(),
  availableAt: time.optional(),
  drainStartedAt: time.optional(),
  drainedAt: time.optional(),
  deletedAt: time.optional(),
  rebuiltAt: time.optional(),
  provisionedAt: time.optional(),
});

/** An entry that a later release wrote, and this one cannot read, costs only itself. */
const entries = z
  .array(z.unknown())
  .transform((all) => all.flatMap((each) => entry.safeParse(each).data ?? []));

const storedStatus = z.object({
  groupId: z.string(),
  template: z.string(),
  state: z.enum(RUN_STATES),
  isCanary: z.boolean().optional(),
  holder: z.string(),
  startedAt: time,
  updatedAt: time,
  replaced: z.number(),
  total: z.number(),
  deferredBy: text,
  blockedBy: evidence.extend({ since: time }).optional().catch(undefined),
  failure: storedFailure.optional().catch(undefined),
  done: entries,
  planned: entries,
  members: z.array(z.number()),
});

/** One that would be too large loses its oldest entries, or the servers that go last. */
export function writeRolloutStatus(status: RolloutStatus): string {
  const json = JSON.stringify({ formatVersion: 1, ...status });
  const { done, planned } = status;
  if (Buffer.byteLength(json) <= MAX_STATUS_BYTES || done.length + planned.length === 0)
    return json;
  return writeRolloutStatus(
    planned.length > done.length
      ? { ...status, planned: planned.slice(0, Math.floor(planned.length * 0.9)) }
      : { ...status, done: done.slice(Math.ceil(done.length * 0.1)) },
  );
}

/** One that is missing, damaged or in a later format reads as none. */
export function readRolloutStatus(json: string | undefined): RolloutStatus | undefined {
  try {
    const stored = JSON.parse(json ?? "") as { formatVersion?: unknown };
    return stored.formatVersion === 1 ? storedStatus.safeParse(stored).data : undefined;
  } catch {
    return undefined;
  }
}
