// A group whose servers were all adopted, as from a lost stack, leaves its record in the cluster.

import { cameFrom } from "../plan/nodes";
import { Label } from "../model/keys";
import type { Node } from "../model/kubernetes";
import { isNamedAfter, possiblePoolIds } from "../model/pools";
import { selectorNames } from "../model/selector";
import type { GroupRecord } from "../model/groupRecord";
import type { Terminal } from "./terminal";

/** Whether a group has lost all its nodes to another. If so, it warns, with the way to tidy up. */
export function warnIfLeftover(
  { id }: GroupRecord,
  groups: readonly GroupRecord[],
  nodes: readonly Node[],
  terminal: Pick<Terminal, "warn">,
): boolean {
  if (nodes.some((node) => cameFrom(node, id))) return false;
  const former = nodes.filter(({ metadata }) => isNamedAfter(id, metadata.name));
  const heir = groups.find(
    (other) =>
      possiblePoolIds(id).some((pool) =>
        selectorNames(other.settings.adopt ?? "", Label.group, pool),
      ) || former.some((node) => cameFrom(node, other.id)),
  );
  if (!heir) return false;
  terminal.warn(
    `${id} is left out, because ${heir.id} has adopted its servers. If its stack is lost, run ` +
      `kubectl -n kube-system delete configmap ${id} ${id}.rollout --ignore-not-found`,
  );
  return true;
}
