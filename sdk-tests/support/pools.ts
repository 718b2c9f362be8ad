// What tests know of pools. It follows the docs, and shares no code with the product.

import type { SimulatedServer } from "../../src/testing";

/** A pool's id is the group's, or ends in the group's random suffix and a location. */
export function isInGroup(groupId: string | undefined, labels: SimulatedServer["labels"]): boolean {
  const pool = labels["hcloud/node-group"];
  if (groupId === undefined || pool === undefined) return false;
  if (pool === groupId) return true;
  const [, stem, suffix] = /^(.*)(-\w{5})-(?:ash|fsn1|hel1|hil|nbg1|sin)$/.exec(pool) ?? [];
  return stem !== undefined && groupId.startsWith(stem) && groupId.endsWith(suffix);
}
