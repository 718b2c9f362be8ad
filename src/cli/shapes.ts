// A group as `explainPod` takes it, from the cluster alone.

import { resourceListSchema } from "../explain/podSpec";
import { amountOf, parseResources } from "../explain/resources";
import { sizeByLocation } from "../explain/room";
import type { GroupShape } from "../explain/types";
import { cameFrom, isReady } from "../plan/nodes";
import { expectedOnNodes } from "../model/expectedOnNodes";
import type { Node } from "../model/kubernetes";
import type { GroupRecord } from "../model/groupRecord";
import type { Labels, Offer } from "../model/types";

export type NodeWithCapacity = Node & { readonly status?: { readonly capacity?: Labels } };

/** The kernel and the file system keep a little. The next smaller type has half, or three quarters. */
const VISIBLE_SHARE = 0.85;

export function groupShape(
  { id, settings, template }: GroupRecord,
  allNodes: readonly NodeWithCapacity[],
  offer: Offer = template.offers[0],
): GroupShape {
  const nodes = allNodes.filter((node) => cameFrom(node, id));
  const model = nodes.find((node) => isReady(node) && hasHardwareOf(node, offer));
  return {
    name: settings.name,
    ...expectedOnNodes(settings),
    fromBootstrap: settings.fromBootstrap,
    offer,
    size: nodes.length,
    maxSize: settings.maxSize,
    sizeByLocation: sizeByLocation(settings, nodes),
    allocatable: model?.status?.allocatable,
  };
}

/** Only the cloud controller labels a Node with its type, but every Node reports its capacity. */
function hasHardwareOf({ metadata, status }: NodeWithCapacity, offer: Offer): boolean {
  if (metadata.labels?.["node.kubernetes.io/instance-type"] === offer.serverType) return true;
  const capacity = parseResources(resourceListSchema.safeParse(status?.capacity).data ?? {});
  const nominal = parseResources({
    cpu: `${offer.cores}`,
    memory: `${offer.memory}G`,
    "ephemeral-storage": `${offer.disk}G`,
  });
  return ["cpu", "memory", "ephemeral-storage"].every((resource) => {
    const share = Number(amountOf(capacity, resource)) / Number(amountOf(nominal, resource));
    return share > VISIBLE_SHARE && share < 1 / VISIBLE_SHARE;
  });
}
