// Annotations by which anyone can hold up a step of a node's retirement.

import { HookPrefix } from "../model/keys";
import type { Node } from "../model/kubernetes";

export type HookPoint = keyof typeof HookPrefix;

/** The keys of a Node's hooks, in a stable order. A Node that is gone has none. */
export function hooksOn(node: Node | undefined, point: HookPoint): string[] {
  const keys = Object.keys(node?.metadata.annotations ?? {});
  return keys.filter((key) => key.startsWith(HookPrefix[point])).sort();
}

export const hasHooks = (node: Node | undefined, point: HookPoint): boolean =>
  hooksOn(node, point).length > 0;
