// How each node of a group is doing, from its members or, without Hetzner, from the cluster alone.

import type { Group, GroupRecord } from "../model/groupRecord";
import { TaintKey } from "../model/keys";
import type { Node } from "../model/kubernetes";
import type { RolloutStatus } from "../model/rolloutStatus";
import { wasToldToStop } from "./assess";
import { isFailedCanary, isRegular, type Member } from "./members";
import { cameFrom, hasTaint, isReady, isScalingDown } from "./nodes";
import { hasDied } from "./outage";
import { unchangedFor, type Now } from "./time";

/** A `joining` one still has time to get Ready. A `leaving` one is being switched off on purpose. */
export type Health = "ready" | "joining" | "leaving" | "dead";

/** A server, a Node, or both. */
export interface NodeHealth {
  /** The server's, if that is known. */
  readonly name: string;
  readonly health: Health;
  readonly node?: Node;
  readonly member?: Member;
  /** Hetzner has said that its server is gone. */
  readonly isOrphan?: boolean;
}

/** What Hetzner adds to the cluster's view of a group. */
export interface Membership {
  readonly members: readonly Member[];
  /** The group's Nodes whose server is gone. */
  readonly orphans: readonly Node[];
}

export function healthOfMember(member: Member, group: Group, now: Now): Health {
  if (member.node) return healthOfNode(member.node, group, now);
  return member.phase === "provisioning" || member.phase === "rebuilding" ? "joining" : "dead";
}

/** A throwaway or a failed canary is no part of a group's capacity, so it is left out. */
export function healthOfMembers(
  { members, orphans }: Membership,
  group: Group,
  now: Now,
): NodeHealth[] {
  return [
    ...members.filter(isRegular).map((member) => ({
      name: member.server.name,
      health: healthOfMember(member, group, now),
      node: member.node,
      member,
    })),
    ...orphans
      .filter((node) => !isOfFailedCanary(node))
      .map((node): NodeHealth => ({
        name: node.metadata.name,
        health: isLeaving(node, now) ? "leaving" : "dead",
        node,
        isOrphan: true,
      })),
  ];
}

/** The cluster knows of a server with no Node only if the last roll has just ordered it, or rebuilds it. */
export function healthInCluster(
  nodes: readonly Node[],
  status: RolloutStatus | undefined,
  group: GroupRecord,
  now: Now,
): NodeHealth[] {
  const own = nodes.filter((node) => cameFrom(node, group.id));
  const names = new Set(own.map(({ metadata }) => metadata.name));
  const done = status?.done ?? [];
  const gone = new Set(done.filter(({ deletedAt }) => deletedAt !== undefined).map(({ id }) => id));
  const wiping = (status?.planned ?? []).filter(
    ({ id, name, action }) =>
      action === "rebuilt" &&
      !names.has(name) &&
      !done.some((each) => each.id === id) &&
      group.pendingReplacements.some(({ serverId, rebuild }) => rebuild && serverId === id),
  );
  const booting = done.filter(
    ({ id, name, rebuiltAt, orderedAt = rebuiltAt ?? -Infinity, availableAt }) =>
      now.cluster - orderedAt < group.settings.rollingUpdate.joinTimeoutMs &&
      availableAt === undefined &&
      !gone.has(id) &&
      !names.has(name),
  );
  return [
    ...own
      .filter((node) => !isOfFailedCanary(node))
      .map((node) => ({
        name: node.metadata.name,
        health: healthOfNode(node, group, now),
        node,
      })),
    ...[...wiping, ...booting].map(({ name }): NodeHealth => ({ name, health: "joining" })),
  ];
}

/** The names of the failed canaries that are kept. Without Hetzner, their Nodes tell. */
export function failedCanaries(
  groupId: string,
  membership: Membership | undefined,
  nodes: readonly Node[] = [],
): string[] {
  if (membership) return membership.members.filter(isFailedCanary).map(({ server }) => server.name);
  const own = nodes.filter((node) => isOfFailedCanary(node) && cameFrom(node, groupId));
  return own.map(({ metadata }) => metadata.name);
}

const isOfFailedCanary = (node: Node): boolean => hasTaint(node, TaintKey.failedCanary);

function healthOfNode(node: Node, { settings }: Group, now: Now): Health {
  if (isLeaving(node, now)) return "leaving";
  if (isReady(node)) return "ready";
  const isOverdue = (unchangedFor(node, now) ?? 0) >= settings.rollingUpdate.joinTimeoutMs;
  return hasDied(node) || isOverdue ? "dead" : "joining";
}

const isLeaving = (node: Node, now: Now): boolean =>
  wasToldToStop(node) || isScalingDown(node, now);
