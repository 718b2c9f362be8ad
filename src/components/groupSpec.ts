// From a NodeGroup's args to its spec: once as the program starts, and again when inputs settle.

import { DISTRIBUTIONS, renderUserData, type RenderedUserData, warningsAbout } from "../bootstrap";
import {
  parseControllerOptions,
  unusedOptions,
  type ControllerOptions,
} from "../installation/options";
import type { ValidationIssue } from "../model/errors";
import { isRecord, type Parsed } from "../validate/check";
import { bootstrapKind, parseCluster as parseClusterWith, parseGroup } from "../validate/parse";
import type { ClusterSpec, GroupSettings, GroupSpec } from "../model/types";
import { UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";

export interface ReadGroup {
  readonly parsed: MaybeUnknown<GroupSpec>;
  readonly settings: MaybeUnknown<GroupSettings>;
  readonly userData: RenderedUserData | Unknown;
  /** The defaults, unless `controller` is an object. `settings.controller` says if they are used. */
  readonly controllerOptions: MaybeUnknown<ControllerOptions>;
  readonly issues: readonly ValidationIssue[];
  /** What works, but not as the args lead one to expect. */
  readonly warnings: readonly ValidationIssue[];
}

/** Reads `cluster` alone, for what takes no group. */
export function parseCluster(cluster: unknown): Parsed<ClusterSpec> {
  return parseClusterWith(cluster, DISTRIBUTIONS);
}

/** `args` is plain data, with `UNKNOWN` for what is not known. */
export function readGroup(name: string, args: unknown): ReadGroup {
  const { parsed, issues } = parseGroup(name, args, DISTRIBUTIONS);
  const { userData, fromBootstrap, issues: renderIssues } = renderUserData(parsed);
  const kind = bootstrapKind(args, DISTRIBUTIONS);
  const controller = isRecord(args) ? args.controller : undefined;
  const options = parseControllerOptions(controller);
  const isRunByUser = parsed.controller !== UNKNOWN && parsed.controller?.install === false;
  return {
    parsed,
    settings: settingsOf(parsed, kind ?? UNKNOWN, fromBootstrap),
    userData,
    controllerOptions: options.parsed,
    issues: [...issues, ...options.issues, ...renderIssues],
    warnings: [
      ...warningsAbout(parsed, kind, userData),
      ...(isRunByUser ? unusedOptions(controller) : []),
    ],
  };
}

/** Field by field, so that a secret added to the spec cannot reach the state unnoticed. */
function settingsOf(
  parsed: MaybeUnknown<GroupSpec>,
  kind: MaybeUnknown<GroupSettings>["bootstrapKind"],
  fromBootstrap: MaybeUnknown<GroupSettings>["fromBootstrap"],
): MaybeUnknown<GroupSettings> {
  return {
    name: parsed.name,
    clusterName: parsed.clusterName,
    kubernetesVersion: parsed.kubernetesVersion,
    bootstrapKind: kind,
    network: parsed.network,
    subnet: parsed.subnet,
    sshKeys: parsed.sshKeys,
    publicIpv4: parsed.publicIpv4,
    publicIpv6: parsed.publicIpv6,
    externalCloudProvider: parsed.externalCloudProvider,
    serverType: parsed.serverType,
    requirements: parsed.requirements,
    location: parsed.location,
    ...(parsed.locations && { locations: parsed.locations }),
    image: parsed.image,
    fallbacks: parsed.fallbacks,
    minSize: parsed.minSize,
    maxSize: parsed.maxSize,
    nodeLabels: parsed.nodeLabels,
    serverLabels: parsed.serverLabels,
    taints: parsed.taints,
    startupTaints: parsed.startupTaints,
    fromBootstrap,
    rollingUpdate: parsed.rollingUpdate,
    expireAfterMs: parsed.expireAfterMs,
    repairAfterMs: parsed.repairAfterMs,
    controller: parsed.controller,
    maintenanceWindows: parsed.maintenanceWindows,
    adopt: parsed.adopt,
    skipAwait: parsed.skipAwait,
  };
}
