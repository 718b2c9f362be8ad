// What a group must come to once its troubles are over. Each function says what is still missing.

import { DAY, MARK } from "../../support/group";
import { predecessorOf, type Group } from "./group";
import type { Stage } from "./stage";
import { templateOf } from "./templates";

/** It has its floor, no dead node, and no Node with no server. */
export function whyNotWhole({ world: { kubernetes, hetzner } }: Stage, group: Group) {
  const members = group.stack.members();
  const down = members.find(({ name }) => !kubernetes.isReady(name));
  if (down) return `${down.name} is not Ready`;
  const minSize = Math.min(...group.inForce.map((args) => args.minSize));
  if (members.length < minSize) return `it has ${members.length} servers`;
  const names = kubernetes.nodes().map(({ metadata }) => metadata.name);
  const orphan = names.find((name) => name.startsWith(group.id!) && !hetzner.server(name));
  return orphan && `the Node ${orphan} has no server`;
}

/** It is what its program declares, nothing of a roll is left, and its app runs. */
export function whyNotCurrent(stage: Stage, group: Group): string | undefined {
  const { kubernetes } = stage.world;
  const { args, template, size } = group;
  const members = group.stack.members();
  const [least, most] = [size.low, size.high].map((bound) =>
    Math.min(Math.max(bound, args.minSize), args.maxSize),
  );
  if (members.length < least || members.length > most)
    return `it has ${members.length} servers, and not ${least} to ${most}`;

  for (const server of members) {
    const { metadata, spec } = kubernetes.node(server.name) ?? {};
    const installedAt = group.rebuilds?.installedAt(server) ?? server.created;
    const made = templateOf(server);
    const ours = (labels: object = {}, prefix: RegExp) =>
      `${Object.keys(labels)
        .filter((key) => prefix.test(key))
        .sort()}`;
    const taints = spec?.taints?.map(({ key, value, effect }) => `${key}=${value}:${effect}`);
    const faults = {
      "is outdated": made.serverType !== template.serverType || made.maxPods !== template.maxPods,
      "is marked": MARK in server.labels,
      "has expired": stage.now - installedAt > parseInt(args.expireAfter) * DAY,
      "has a successor": members.some((each) => predecessorOf(each) === server.id),
      "is a throwaway": server.labels["hcloud-nodegroup/origin"] === "trial",
      "is cordoned": spec?.unschedulable,
      "has a roll's annotation": /retiring|shield|scale-down/.test(
        ours(metadata?.annotations, /./),
      ),
      [`has the taints ${taints}`]: `${taints}` !== `${args.taints}`,
      "has other node labels":
        ours(metadata?.labels, /^(pool|tier)/) !== ours(args.nodeLabels, /./),
      "has other server labels": ours(server.labels, /^cost/) !== ours(args.serverLabels, /./),
    };
    const fault = Object.entries(faults).find(([, holds]) => holds);
    if (fault) return `${server.name} ${fault[0]}`;
  }
  if (group.record?.rebalancing) return "it has servers to move";
  const misplaced = group.locations?.whyMisplaced();
  if (misplaced) return misplaced;
  const pods = kubernetes.availableReplicas(group.name);
  return pods < REPLICAS ? `its app has ${pods} Ready pods` : whyNotWhole(stage, group);
}

export const REPLICAS = 3;
