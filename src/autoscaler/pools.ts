// To the autoscaler, a node group has one location. So ours is a pool in each of its locations.

import { mergeLabels } from "../model/labels";
import { firstChoices } from "../model/locations";
import { poolIdIn, sharesOf } from "../model/pools";
import { topologyLabels } from "../model/topology";
import type { Labels, NodeMarks, Taint, Template } from "../model/types";

/** A node group as the autoscaler sees it. */
export interface Pool {
  readonly groupId: string;
  /** The pool has the type and the location of the first offer. */
  readonly template: Template;
  /** The autoscaler's copy, which may carry the labeler's startup taint. */
  readonly userData: string;
  readonly nodeLabels: Labels;
  readonly taints: readonly Taint[];
  readonly fromBootstrap?: NodeMarks;
  readonly serverLabels: Labels;
  readonly externalCloudProvider?: boolean;
  readonly minSize: number;
  readonly maxSize?: number;
}

/** A pool with what decides when it grows. */
export interface ScaledPool extends Pool {
  /** The value of its nodes' name label. */
  readonly name: string;
  readonly maxSize: number;
  readonly priority?: number;
  readonly joinTimeoutMs: number;
  /** Told by a flag. In `nodeConfig`, they would keep an autoscaler without it from scaling up. */
  readonly startupTaints?: readonly Taint[];
}

/** What sets the pools of a group with `locations` apart. */
export interface Spread {
  readonly locations?: readonly string[];
  /** By location, the user data that makes a node register with its region and zone. */
  readonly userDataIn?: Readonly<Record<string, string>>;
}

/** The sizes are split, since the autoscaler knows no floor or ceiling that pools share. */
export function splitIntoPools<T extends Pool>(whole: T, spread: Spread): T[] {
  const { template, minSize, maxSize } = whole;
  const offers = firstChoices(template);
  const locations = offers.map(({ location }) => location);
  return offers.map((offer) => {
    const { location } = offer;
    const shareOf = (size: number): number => sharesOf(size, locations).get(location) ?? 0;
    return {
      ...whole,
      template: { ...template, offers: [offer] },
      userData: spread.userDataIn?.[location] ?? whole.userData,
      nodeLabels: mergeLabels(whole.nodeLabels, topologyLabels(spread, location)),
      minSize: shareOf(minSize),
      ...(maxSize !== undefined && { maxSize: shareOf(maxSize) }),
    };
  });
}

/** The autoscaler's name for a pool, and the value of `hcloud/node-group` on its servers. */
export function poolId({ groupId, template }: Pool): string {
  return poolIdIn({ id: groupId, template }, template.offers[0].location);
}

/** Its type can no longer be ordered in its location, though it may be in the group's others. */
export function isWithdrawn({ template: { offers, pools } }: Pool): boolean {
  return pools?.withdrawn?.includes(offers[0].location) ?? false;
}

/** One pool of each group. */
export function onePerGroup<T extends Pool>(pools: readonly T[]): T[] {
  return [...new Map(pools.map((pool) => [pool.groupId, pool])).values()];
}
