// Kubernetes' non-graceful node shutdown. With this taint on a Node that is not Ready, the pod GC
// removes its pods, and their volumes are detached with no wait for an unmount. That is safe only
// while the server is off, and works only while the Node exists.

import { MINUTE } from "../model/duration";
import { TaintKey } from "../model/keys";
import type { Node, NodePatch } from "../model/kubernetes";
import type { Taint } from "../model/types";
import { hasTaint } from "./nodes";

/** Kubernetes reads only the key. The value tells ours from one that a person has set. */
export const OUT_OF_SERVICE: Taint = {
  key: TaintKey.outOfService,
  value: "hcloud-nodegroup",
  effect: "NoExecute",
};

/** A Node takes up to 50 s to go silent, and the pod GC comes by every 20 s. */
export const DETACH_TIMEOUT = 2 * MINUTE;

const isOurs = ({ key, value }: Taint): boolean =>
  key === OUT_OF_SERVICE.key && value === OUT_OF_SERVICE.value;

export const isOutOfService = (node: Node): boolean => hasTaint(node, OUT_OF_SERVICE.key);

export const wasTakenOutOfService = (node: Node): boolean =>
  node.spec?.taints?.some(isOurs) ?? false;

/** If it were deleted now, these would stay attached for six minutes more. */
export const holdsVolumes = (node: Node | undefined): boolean =>
  Boolean(node?.status?.volumesAttached?.length);

export function outOfServicePatch(node: Node): NodePatch | undefined {
  if (isOutOfService(node)) return undefined;
  return { spec: { taints: [...(node.spec?.taints ?? []), OUT_OF_SERVICE] } };
}

export function backInServicePatch(node: Node): NodePatch | undefined {
  if (!wasTakenOutOfService(node)) return undefined;
  return { spec: { taints: node.spec?.taints?.filter((taint) => !isOurs(taint)) } };
}
