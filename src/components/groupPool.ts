// A NodeGroup as a pool: what it offers a ClusterAutoscaler, and how it hears that one has taken it.

import { mayGrow } from "../plan/size";
import type { NodeGroupArgs } from "./args";
import type { GroupDeclaration } from "./groupDeclaration";
import type { PoolSource } from "./pool";
import type { ServerGroup } from "./resources";

export interface Autoscaling {
  /** Called by the `ClusterAutoscaler` that lists the group. */
  readonly claim: () => void;
  /** Whether an autoscaler has or may have the group. It is decided when the args settle. */
  readonly autoscaled: Promise<boolean>;
}

export function listenForAutoscaler({ plain, settled }: GroupDeclaration): Autoscaling {
  let claimed = false;
  return {
    claim: () => (claimed = true),
    // A claim that comes after an `await` is too late, so a group that may grow does not rely on one.
    autoscaled: settled.then(() => claimed || mayGrow(plain)),
  };
}

export function poolSource(
  { name, args, plain, settled, secretSettings }: GroupDeclaration,
  serverGroup: ServerGroup,
  claim: Autoscaling["claim"],
): PoolSource {
  return {
    name,
    minSize: plain.minSize,
    maxSize: plain.maxSize,
    nodeLabelKeys: Object.keys({ ...args.cluster.nodeLabels, ...args.nodeLabels }),
    registers: registersItself(args),
    claim,
    parsed: unwatched(settled.then(({ parsed }) => parsed)),
    userData: unwatched(settled.then(({ userData }) => userData)),
    secretSettings,
    serverGroup,
    groupId: serverGroup.id,
    template: serverGroup.template,
    withdrawn: serverGroup.withdrawn,
    nodesWithoutProviderId: serverGroup.nodesWithoutProviderId,
  };
}

function registersItself({ cluster }: NodeGroupArgs): boolean {
  const { custom } = cluster.bootstrap as { custom?: { userData?: unknown } };
  return custom === undefined || typeof custom.userData === "function";
}

/** The refusal is reported through the resources. A promise that nobody awaits must not repeat it. */
function unwatched<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}
