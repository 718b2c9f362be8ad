// The words for what a preview can see coming.

import type { Deselected } from "../explain/deselected";
import { formatDuration } from "../model/duration";
import type { DeadNode } from "../plan/deadNodes";
import type { DeadNodes, Rename, Throwaway } from "../reconcile/events";
import { describeOffer } from "../template/catalogue";
import { HOLDS } from "./changes";
import { count, someOf } from "./count";

const STATES: Readonly<Record<DeadNode["state"], string>> = {
  "powered off": "is powered off",
  "not Ready": "is not Ready",
  "no Node": "has no Node",
};

/** It has no time in it, so that a check and the run after it say the same, and say it once. */
export function describeDeadNodes({ nodes, hold, repairAfterMs }: DeadNodes): string {
  const seen = someOf(nodes.map(({ server, state }) => `${server} ${STATES[state]}`));
  const [them, server] = nodes.length === 1 ? ["it", nodes[0]?.server] : ["them", "<server>"];
  if (hold) {
    const why = hold === "paused" ? "the group is paused" : HOLDS[hold];
    return (
      `${seen}, and pulumi up leaves ${them}, because ${why}. Mend the node, ` +
      `lift that hold, or run hcloud-nodegroup delete ${server}`
    );
  }
  const replace = `run hcloud-nodegroup replace ${server} and then pulumi up`;
  return repairAfterMs === undefined
    ? `${seen}, and pulumi up leaves ${them}, because repairAfter is not set. Mend the node, ` +
        `set repairAfter, or ${replace}`
    : `${seen}, and pulumi up leaves ${them} until repairAfter (${formatDuration(repairAfterMs)}) ` +
        `has passed. To replace a node sooner, ${replace}`;
}

export function describeThrowaway({ tries, offer }: Throwaway): string {
  const order = `pulumi up will order a throwaway server (${describeOffer(offer)})`;
  const billed = "Hetzner bills it for the hour that it has started";
  if (tries === "location") {
    return (
      `${order} before it gives up a node to move it there, to make sure of the stock. It may do ` +
      `so once for the canary and once for the rest. The server is deleted at once, and ${billed}. ` +
      `To do without, roll with a rollingUpdate.maxSurge`
    );
  }
  return tries === "stock"
    ? `${order} before it gives up a node that has no successor, because that type is listed as ` +
        `sold out. It may do so once for the canary and once for the rest. If an order is taken, ` +
        `the server is deleted at once, and ${billed}. To do without, add fallbacks that are in ` +
        `stock, or roll with a rollingUpdate.maxSurge and no maxUnavailable`
    : `${order} to try the changed ${tries} before the autoscaler can use it, because no other ` +
        `server is launched. It is deleted once it has joined, and ${billed}. To try the change ` +
        `on a server that stays, raise minSize above the group's size in the same update`;
}

export function describeUntriedToken(hasMembers: boolean): string {
  const how = hasMembers
    ? "run hcloud-nodegroup replace <server> and then pulumi up, with the group not paused"
    : "give the group a server";
  return (
    `the join token changes, and no server is launched with it, so a wrong one would show only ` +
    `at the next launch. To try it, ${how}`
  );
}

export function describeDeselected({ keys, pods, areDaemons }: Deselected): string {
  const [select, them] = pods.length === 1 ? ["selects", "it"] : ["select", "them"];
  const labels =
    keys.length === 1
      ? `the node label ${keys[0]}, which changes or goes`
      : `node labels that change or go (${someOf(keys)})`;
  const outcome = areDaemons
    ? "A DaemonSet runs no pod on a node that no longer matches"
    : `No node will match ${them} then: a pod that runs goes on until it is evicted or deleted, ` +
      `and a new one stays Pending`;
  return (
    `${count(pods.length, areDaemons ? "DaemonSet pod" : "pod")} ${select} ${labels}: ` +
    `${someOf(pods)}. ${outcome}. Keep the label until the pods have stopped selecting it`
  );
}

export function describeRename({ groupId, nodes, formerName, formerType }: Rename): string {
  const name = JSON.stringify(formerName);
  // Neither form names the stack, so the line serves every stack of the program.
  const alias =
    formerType === undefined
      ? `{ name: ${name} }`
      : `pulumi.createUrn(${name}, ${JSON.stringify(formerType)})`;
  return (
    `this group is new, and the stack's group ${name} (${groupId}) is no longer in the program. ` +
    `So pulumi up will create new servers, and then drain and delete that group's ` +
    `${count(nodes, "node")}. If it has only been ${formerType ? "moved" : "renamed"}, keep its ` +
    `servers with this resource option: aliases: [${alias}]`
  );
}
