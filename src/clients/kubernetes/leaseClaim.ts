// A holder that can only wait marks its lease as offered. Those that wait for the lease then claim
// it, and the oldest claim stands. A run that knows nothing of this neither offers nor claims.
// A run that yields always offers its leases to those that do not, and its own claims come last.

import { LeaseAnnotation } from "../../model/keys";
import type { Labels } from "../../model/types";
import type { LeaseObject } from "./leaseObserver";

/** Why a lease is offered, as its annotation has it. */
export const Offer = { blocked: "true", yielding: "yielding" } as const;
export type Offer = (typeof Offer)[keyof typeof Offer];

/** The `since` of a run that yields. */
export const LAST_IN_LINE = Date.UTC(9999, 0);

export interface Claim {
  readonly holder: string;
  /** When it began to wait, by the cluster's clock. */
  readonly since: number;
}

export const offerOn = (lease: LeaseObject | undefined): string | undefined =>
  lease?.metadata.annotations?.[LeaseAnnotation.offered];

export function claimOn(lease: LeaseObject | undefined): Claim | undefined {
  const annotations = lease?.metadata.annotations;
  const holder = annotations?.[LeaseAnnotation.claimedBy];
  const since = Date.parse(annotations?.[LeaseAnnotation.claimedSince] ?? "");
  return holder && !Number.isNaN(since) ? { holder, since } : undefined;
}

const isFor = (offer: string | undefined, { since }: Claim): boolean =>
  offer === Offer.blocked || (offer === Offer.yielding && since < LAST_IN_LINE);

/** The claim on a lease, if it stands under that offer. */
export function claimUnder(
  offer: Offer | undefined,
  lease: LeaseObject | undefined,
): Claim | undefined {
  const claim = claimOn(lease);
  return claim && isFor(offer, claim) ? claim : undefined;
}

/** Whether the lease is offered to this run, and nobody who has waited as long has claimed it. */
export function isOpenTo(lease: LeaseObject, claim: Claim): boolean {
  return isFor(offerOn(lease), claim) && claim.since < (claimOn(lease)?.since ?? Infinity);
}

export function claimAnnotations({ holder, since }: Claim): Labels {
  return {
    [LeaseAnnotation.claimedBy]: holder,
    [LeaseAnnotation.claimedSince]: new Date(since).toISOString(),
  };
}
