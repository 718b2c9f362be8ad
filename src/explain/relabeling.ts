// The labels that a run changes or takes off a group's nodes, in place or by replacing them.

import { expectedOnNodes } from "../model/expectedOnNodes";
import type { Group } from "../model/groupRecord";
import type { Node } from "../model/kubernetes";
import { mergeLabels } from "../model/labels";
import { firstChoices } from "../model/locations";
import { REGION_LABEL } from "../model/topology";
import type { Labels } from "../model/types";
import type { Aftermath, Outlook } from "../plan/aftermath";
import { ownedOn } from "../plan/nodes";
import { mayGrow } from "../plan/size";
import { NEW_NODE_NAME, newNodeLabels } from "./nodeLabels";
import type { NodeTraits } from "./placement";
import { sizeByLocation } from "./room";

/** A node as it will be, or its successor. The group's next node is one too. */
export interface Relabeling extends NodeTraits {
  readonly before: Labels;
  /** Of the labels that change or go. */
  readonly keys: readonly string[];
}

/** `accepted` is the group as its last run left it. */
export function findRelabelings(
  { record, members, plan }: Outlook,
  { nodes, drained }: Aftermath,
  accepted: Group = record,
): Relabeling[] {
  const changeIn = (location: string | undefined): [was: Labels, is: Labels] => [
    labelsOfNewNode(accepted, location),
    labelsOfNewNode(record, location),
  ];
  const { taints } = expectedOnNodes(record.settings);
  const relabeling = (name: string, before: Labels, labels: Labels): Relabeling => {
    const keys = Object.keys(before).filter((key) => before[key] !== labels[key]);
    return { name, before, labels, taints, keys };
  };

  const patched = new Map(nodes.map(({ metadata }) => [metadata.name, metadata.labels]));
  const going = new Set(drained);
  const replaced = new Set(plan.replace.map(({ outdated }) => outdated.node));
  const live = members.flatMap(({ node }) => {
    if (!node || (going.has(node) && !replaced.has(node))) return [];
    const { name, labels = {} } = node.metadata;
    const after = going.has(node)
      ? labelsOfSuccessor(node, ...changeIn(labels[REGION_LABEL]))
      : patched.get(name);
    return [relabeling(name, labels, after ?? labels)];
  });
  const offers = mayGrow(record.settings) ? firstChoices(accepted.template) : [];
  const next = offers.map(({ location }) => relabeling(NEW_NODE_NAME, ...changeIn(location)));
  return [...live, ...next].filter(({ keys }) => keys.length > 0);
}

/**
 * In `location`, if that is one of the group's, or else in its first. Without the host name, which
 * is no label that anyone has changed.
 */
function labelsOfNewNode({ settings, template }: Group, location: string | undefined): Labels {
  const offer =
    firstChoices(template).find((each) => each.location === location) ?? template.offers[0];
  const sizes = { size: 0, sizeByLocation: sizeByLocation(settings, []) };
  const shape = { ...expectedOnNodes(settings), name: settings.name, offer, ...sizes };
  return without(newNodeLabels(shape), (_key, value) => value === NEW_NODE_NAME);
}

/** What something else has put on a node is expected on its successor too. */
function labelsOfSuccessor(node: Node, was: Labels, is: Labels): Labels {
  const ours = mergeLabels(was, ownedOn(node)?.labels);
  const others = without(node.metadata.labels ?? {}, (key) => Object.hasOwn(ours, key));
  return mergeLabels(others, is);
}

function without(labels: Labels, isOut: (key: string, value: string) => boolean): Labels {
  return Object.fromEntries(Object.entries(labels).filter(([key, value]) => !isOut(key, value)));
}
