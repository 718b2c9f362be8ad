import type { ValidationIssue } from "../model/errors";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Node } from "../model/kubernetes";
import { mergeLabels } from "../model/labels";
import { poolIdIn } from "../model/pools";
import { selectorNames } from "../model/selector";
import type { Group } from "../model/groupRecord";
import type { Labels } from "../model/types";
import { isFailedCanary } from "./members";
import { nodeFinder, serverIdOf } from "./nodes";
import { OUTDATED_MARK } from "./reasons";
import { mayGrow } from "./size";

const CONTROL_PLANE_ROLES = ["control-plane", "master", "etcd"].map(
  (role) => `node-role.kubernetes.io/${role}`,
);

/** A server's labels once it has been adopted. It gets the current hash, so it is not replaced. */
export function adoptedLabels({ labels, location }: Server, group: Group): Labels {
  const { settings, template } = group;
  const isLeftover = ([key, value]: [string, string]): boolean =>
    key === Label.replaces ||
    key === Label.revision ||
    (key === Label.needsUpdate && value === OUTDATED_MARK);
  return mergeLabels(
    Object.fromEntries(Object.entries(labels).filter((label) => !isLeftover(label))),
    settings.serverLabels,
    {
      [Label.group]: poolIdIn(group, location?.name ?? ""),
      [Label.userDataHash]: template.userDataHash,
      [Label.origin]: "adopted",
    },
  );
}

/** Why the servers that `adopt` matches cannot be taken over. One issue stops them all. */
export function adoptionIssues(
  { settings }: Group,
  candidates: readonly Server[],
  nodes: readonly Node[],
  size: number,
): ValidationIssue[] {
  const nodeOf = nodeFinder(nodes);
  const objection = (server: Server): string | undefined => {
    const node = nodeOf(server);
    const owner = server.labels[Label.group];
    if (isFailedCanary({ server })) {
      return (
        `is a failed canary that was kept, so pulumi up would delete it. Delete it yourself, or ` +
        `remove its label ${Label.failedCanary}`
      );
    }
    if (!node) return "has no Node in this cluster. Check the kubeconfig, or narrow the selector";
    const keys = [
      ...Object.keys(node.metadata.labels ?? {}),
      ...(node.spec?.taints ?? []).map((t) => t.key),
    ];
    if (keys.some((key) => CONTROL_PLANE_ROLES.includes(key))) {
      return "is a control-plane node. Narrow the selector to workers";
    }
    if (owner !== undefined && !selectorNames(settings.adopt ?? "", Label.group, owner)) {
      return `belongs to the group ${owner}. To take it all the same, select ${Label.group}=${owner}`;
    }
    if (mayGrow(settings) && serverIdOf(node) === undefined) {
      return (
        `has no hcloud:// provider id on its Node, so the autoscaler would delete it undrained. ` +
        `Adopt it into a group of fixed size, and replace it there`
      );
    }
    return undefined;
  };

  const messages = candidates.flatMap((server) => {
    const problem = objection(server);
    return problem ? [`${server.name} ${problem}.`] : [];
  });
  const total = size + candidates.length;
  if (candidates.length > 0 && total > (settings.maxSize ?? Infinity)) {
    messages.push(
      `it matches ${candidates.length} servers, which makes ${total}, above maxSize ` +
        `${settings.maxSize}. Raise maxSize, or narrow the selector.`,
    );
  }
  return messages.map((message) => ({ path: "adopt", message }));
}
