// From a NodeGroup's args to its spec: once as the program starts, and again when inputs settle.

import { renderUserData, type RenderedUserData } from "../bootstrap";
import type { Fault } from "../spec/faults";
import { bootstrapKind, parseGroup } from "../spec/parse";
import type { GroupSettings, GroupSpec } from "../spec/types";
import { isKnown, knownFields, UNKNOWN, type Draft, type Unknown } from "../spec/unknown";
import { placementGroupsNeeded } from "./hetznerChildren";

export interface ReadGroup {
  readonly draft: Draft<GroupSpec>;
  readonly settings: Draft<GroupSettings>;
  readonly userData: RenderedUserData | Unknown;
  /** Undefined when it depends on something unknown. */
  readonly placementGroups?: number;
  readonly faults: readonly Fault[];
}

const SIZING = ["placementGroup", "minSize", "maxSize", "rollingUpdate"] as const;

/** `args` is plain data, with `UNKNOWN` for what is not known. */
export function readGroup(name: string, args: unknown): ReadGroup {
  const { draft, faults } = parseGroup(name, args);
  const { userData, faults: renderFaults } = renderUserData(draft);
  const sizing = knownFields(draft, SIZING);
  return {
    draft,
    settings: settingsOf(draft, bootstrapKind(args) ?? UNKNOWN),
    userData,
    placementGroups: sizing && placementGroupsNeeded(sizing),
    faults: [...faults, ...renderFaults],
  };
}

/** Children are made before inputs settle, so a `maxSurge` that is not plain counts as the default. */
export function plainPlacementGroups(name: string, args: object): number {
  const given = (args as { rollingUpdate?: { maxSurge?: unknown } }).rollingUpdate?.maxSurge;
  const rollingUpdate = { maxSurge: isKnown(given) ? given : undefined, maxUnavailable: 1 };
  const sizing = knownFields(parseGroup(name, { ...args, rollingUpdate }).draft, SIZING);
  return sizing ? placementGroupsNeeded(sizing) : 0;
}

/** Field by field, so that a secret added to the spec cannot reach the state unnoticed. */
function settingsOf(
  draft: Draft<GroupSpec>,
  kind: Draft<GroupSettings>["bootstrapKind"],
): Draft<GroupSettings> {
  return {
    name: draft.name,
    clusterName: draft.clusterName,
    kubernetesVersion: draft.kubernetesVersion,
    bootstrapKind: kind,
    network: draft.network,
    sshKeys: draft.sshKeys,
    publicIpv4: draft.publicIpv4,
    publicIpv6: draft.publicIpv6,
    externalCloudProvider: draft.externalCloudProvider,
    serverType: draft.serverType,
    requirements: draft.requirements,
    location: draft.location,
    image: draft.image,
    fallbacks: draft.fallbacks,
    minSize: draft.minSize,
    maxSize: draft.maxSize,
    nodeLabels: draft.nodeLabels,
    serverLabels: draft.serverLabels,
    taints: draft.taints,
    rollingUpdate: draft.rollingUpdate,
    expireAfterMs: draft.expireAfterMs,
    repairAfterMs: draft.repairAfterMs,
    adopt: draft.adopt,
    skipAwait: draft.skipAwait,
  };
}
