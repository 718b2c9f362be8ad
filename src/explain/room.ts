// The room that evicted pods will find: on nodes that stay, and on nodes that are yet to come.

import { expectedOnNodes } from "../model/expectedOnNodes";
import type { Group } from "../model/groupRecord";
import type { Node } from "../model/kubernetes";
import { mergeLabels, sameKeyAndEffect } from "../model/labels";
import { REGION_LABEL } from "../model/topology";
import type { GroupSettings, Labels, Offer, Taint } from "../model/types";
import { isReady, ownedOn } from "../plan/nodes";
import type { Census } from "./census";
import { newNode, type NewNode } from "./newNode";
import { NEW_NODE_NAME } from "./nodeLabels";
import type { NodeTraits } from "./placement";
import { resourceListSchema } from "./podSpec";
import { parseResources, subtract, type Resources } from "./resources";
import type { GroupShape } from "./types";

/** One live node, or several new ones that are alike. */
export interface Room extends NodeTraits {
  /** On each of them. */
  readonly free: Resources;
  readonly count: number;
}

export interface NewRoom extends Room {
  readonly group: GroupShape;
  readonly node: NewNode;
}

export const takesPods = (node: Node): boolean => isReady(node) && !node.spec?.unschedulable;

/** A startup taint is about to be lifted, so it keeps no pod away. */
export function roomOn(node: Node, census: Census, startupTaints: readonly Taint[] = []): Room {
  const { name, labels = {} } = node.metadata;
  const allocatable = resourceListSchema.safeParse(node.status?.allocatable).data ?? {};
  const taints = (node.spec?.taints ?? []).filter(
    (taint) => !startupTaints.some((startup) => sameKeyAndEffect(startup, taint)),
  );
  const free = subtract(parseResources(allocatable), census.usedOn(name));
  return { name, labels, taints, free, count: 1 };
}

export interface Growth {
  readonly group: Group;
  readonly offer: Offer;
  readonly count: number;
  /** The group's live nodes, which show what the cluster will add to a new one. */
  readonly peers: readonly Node[];
  /** A peer of the new nodes' server type. Without one, the type's whole capacity counts. */
  readonly model?: Node;
}

export function roomOnNewNodes(growth: Growth, census: Census): NewRoom {
  const { group, offer, count, peers, model } = growth;
  const { name, fromBootstrap } = group.settings;
  const { nodeLabels, taints, externalCloudProvider } = expectedOnNodes(group.settings);
  const daemonSets = census.daemonSetsOn(peers.map(({ metadata }) => metadata.name));
  const declared: GroupShape = {
    name,
    nodeLabels,
    taints,
    fromBootstrap,
    externalCloudProvider,
    offer,
    size: peers.length,
    sizeByLocation: sizeByLocation(group.settings, peers),
    allocatable: model?.status?.allocatable ?? beyondHardware(peers[0]),
  };
  const known = newNode(declared, daemonSets).labels;
  const shape = { ...declared, nodeLabels: mergeLabels(labelsFromOthers(peers), known) };
  const node = newNode(shape, daemonSets);
  const { labels, free } = node;
  return { name: NEW_NODE_NAME, labels, taints, free, count, group: shape, node };
}

export const isIn = ({ metadata }: Node, location: string): boolean =>
  metadata.labels?.[REGION_LABEL] === location;

/** Only for a group with `locations`, whose Nodes say where they are. */
export function sizeByLocation(
  { locations }: Pick<GroupSettings, "locations">,
  nodes: readonly Node[],
): GroupShape["sizeByLocation"] {
  const sizeIn = (location: string): number => nodes.filter((node) => isIn(node, location)).length;
  return locations && Object.fromEntries(locations.map((name) => [name, sizeIn(name)]));
}

export const isOfType = ({ metadata }: Node, { serverType }: Offer): boolean =>
  metadata.labels?.["node.kubernetes.io/instance-type"] === serverType;

/** What a node offers whatever its server type, such as a device plugin's resources. */
function beyondHardware(node: Node | undefined): Labels {
  const hardware = ["cpu", "memory", "ephemeral-storage"];
  const offered = Object.entries(node?.status?.allocatable ?? {});
  return Object.fromEntries(offered.filter(([name]) => !hardware.includes(name)));
}

/** A label that all of a group's Ready nodes have, and that is not the group's, is a controller's. */
function labelsFromOthers(peers: readonly Node[]): Labels {
  const ready = peers.filter(isReady);
  const ours = new Set(peers.flatMap((node) => Object.keys(ownedOn(node)?.labels ?? {})));
  const shared = Object.entries(ready[0]?.metadata.labels ?? {}).filter(
    ([key, value]) =>
      !ours.has(key) && ready.every(({ metadata }) => metadata.labels?.[key] === value),
  );
  return Object.fromEntries(shared);
}
