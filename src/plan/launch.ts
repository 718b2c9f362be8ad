// Where a new server goes, and what to say when it does not arrive.

import { whereToLook } from "../bootstrap";
import type { ValidationIssue } from "../model/errors";
import type { Server } from "../model/hetzner";
import { TaintKey } from "../model/keys";
import { readyCondition } from "../model/kubernetes";
import type { GroupSettings, Offer, Template } from "../model/types";
import type { Member } from "./members";
import { hasTaint } from "./nodes";
import type { Roll } from "./rollout";
import { sortBy } from "./slots";
import { debtFor } from "./steps";

/** The offers to try, in order. Volumes cannot move, so they can pin a successor to `location`. */
export function offersIn({ offers }: Template, location: string | undefined): Offer[] {
  return offers.filter((offer) => location === undefined || offer.location === location);
}

/** Refuses to replace a node that has a volume by one that could not attach it. */
export function volumeIssues(roll: Roll, template: Template): ValidationIssue[] {
  const stranded = roll.replace.flatMap(({ old }) =>
    old && offersIn(template, debtFor(old).location).length === 0 ? [old.server] : [],
  );
  return stranded.map(({ name, location }) => ({
    path: "location",
    message:
      `${name} has a volume in ${location?.name}, and volumes cannot move. Keep the location, ` +
      `or add a second group and move the data there first.`,
  }));
}

/** The emptiest of the template's placement groups. `pending` has those of servers on order. */
export function placementGroupFor(
  { placementGroupIds }: Template,
  servers: readonly Server[],
  pending: readonly (number | undefined)[],
): number | undefined {
  if (placementGroupIds.length < 2) return placementGroupIds[0];
  const taken = [...servers.map((server) => server.placement_group?.id), ...pending];
  return sortBy(placementGroupIds, (id) => [taken.filter((each) => each === id).length])[0];
}

/** A kubelet may lag behind the API server, but not be a minor version ahead of it. */
export function versionSkew(settings: GroupSettings, apiServer: string): string | undefined {
  const { major, minor, patch } = settings.kubernetesVersion;
  const [, apiMajor, apiMinor] = /^v?(\d+)\.(\d+)/.exec(apiServer)?.map(Number) ?? [];
  // Custom user data installs what it likes.
  if (settings.bootstrapKind === "custom" || apiMajor === undefined) return undefined;
  if (major < apiMajor || (major === apiMajor && minor <= (apiMinor ?? 0))) return undefined;
  return (
    `cluster.kubernetesVersion ${major}.${minor}.${patch} is newer than the API server ` +
    `(${apiServer}), which Kubernetes does not allow. Upgrade the control plane first`
  );
}

/** How far a server got toward a Ready node, and where to look. */
export function whyNotReady({ server, node }: Member, settings: GroupSettings): string {
  if (!node && server.status !== "running") {
    return `it never started (its status is ${server.status}). See its actions in Hetzner's console`;
  }
  if (!node) {
    const hint = whereToLook(settings.bootstrapKind).replace(/\.$/, "");
    const address = server.public_net.ipv4?.ip ?? server.private_net?.[0]?.ip ?? "no IPv4 address";
    return `it is running (${address}), but no Node has registered. ${hint}`;
  }
  if (hasTaint(node, TaintKey.uninitialized)) {
    return (
      `its Node is still uninitialized, so no cloud controller has seen to it. Check the pods of ` +
      `Hetzner's cloud controller manager (with a private network it needs HCLOUD_NETWORK), or ` +
      `set cluster.externalCloudProvider to false`
    );
  }
  const { status, message } = readyCondition(node) ?? {};
  if (status === "True" && !hasTaint(node, TaintKey.notReady)) {
    return `its Node has not stayed Ready for minReadyTime. See kubectl describe node ${node.metadata.name}`;
  }
  return (
    `its Node is not Ready${message ? ` ("${message}")` : ""}, most often for lack of a CNI. See ` +
    `kubectl describe node ${node.metadata.name}. For a new cluster with no CNI yet, set skipAwait`
  );
}
