import type { NewNode } from "./newNode";
import { placementMisfits } from "./placement";
import type { PodSpec } from "./podSpec";
import { formatQuantity } from "./quantity";
import { amountOf, lacking, type Resources } from "./resources";
import type { GroupShape, Misfit } from "./types";

/** Every reason why a pod with these requests does not fit a group's new node. */
export function misfitsOn(
  node: NewNode,
  group: GroupShape,
  pod: PodSpec,
  requests: Resources,
): Misfit[] {
  return [
    ...placementMisfits(pod, group, node.labels),
    ...lacking(requests, node.free).map((name) => resourceMisfit(name, requests, node, group)),
  ];
}

function resourceMisfit(
  name: string,
  requests: Resources,
  node: NewNode,
  { offer }: GroupShape,
): Misfit {
  const requested = amountOf(requests, name);
  const allocatable = amountOf(node.allocatable, name);
  const free = amountOf(node.free, name);
  const show = (amount: bigint): string => formatQuantity(name, amount);

  const taken = free < allocatable ? ` left of ${show(allocatable)} after DaemonSets` : "";
  const message = `the pod requests ${show(requested)} ${name}, but a ${offer.serverType} has ${show(free)}${taken}`;
  const orLower = `or lower the request to ${show(free)}.`;
  const larger = (what: string): string =>
    `Choose a serverType with at least ${show(requested - free)} more ${what}, ${orLower}`;
  switch (name) {
    case "cpu":
    case "memory":
      return { code: name, message, fix: larger(name) };
    case "ephemeral-storage":
      return { code: name, message, fix: larger("disk") };
    case "pods":
      return {
        code: name,
        message: `DaemonSets take all ${show(allocatable)} of the node's places for pods`,
        fix: "Raise max-pods in kubeletArgs.",
      };
    default: {
      const supply = name.startsWith("hugepages-")
        ? "Reserve huge pages through cloudInit"
        : `Run a device plugin that offers enough ${name} on the group's nodes`;
      return { code: "extended-resource", message, fix: `${supply}, ${orLower}` };
    }
  }
}
