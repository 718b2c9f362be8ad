// A NodeGroup as a pool: what it offers a ClusterAutoscaler.

import type { GroupArgs } from "./groupDeclaration";
import type { GroupResources } from "./groupResources";
import { unwatched } from "./inputs";
import type { PoolSource } from "./pool";

export function poolSource({ serverGroup, accepted }: GroupResources): PoolSource {
  const { name, args, plain, settled, secretSettings, template, withdrawn } = accepted;
  return {
    name,
    minSize: plain.minSize,
    maxSize: plain.maxSize,
    nodeLabelKeys: Object.keys({ ...args.cluster.nodeLabels, ...args.nodeLabels }),
    registers: registersItself(args),
    parsed: unwatched(settled.then(({ parsed }) => parsed)),
    userData: unwatched(settled.then(({ userData }) => userData)),
    secretSettings,
    serverGroup,
    groupId: serverGroup.id,
    template,
    withdrawn,
  };
}

function registersItself({ cluster }: GroupArgs): boolean {
  const { custom } = cluster.bootstrap as { custom?: { userData?: unknown } };
  return custom === undefined || typeof custom.userData === "function";
}
