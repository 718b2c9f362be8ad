// From a group's spec to the user data of its servers, and the hash that tells when that changed.

import type { ValidationIssue } from "../model/errors";
import { TOPOLOGY_KEYS } from "../model/topology";
import type { Bootstrap, GroupSpec } from "../model/types";
import { isKnown, knownFields, type MaybeUnknown, type Unknown, UNKNOWN } from "../model/unknown";
import { distributionOf } from "./distributions";
import type { RenderedUserData } from "./shared/distribution";
import { checkKubeletArgs } from "./shared/kubelet";
import { nodeSpecOf } from "./shared/nodeSpec";
import { MAX_USER_DATA_BYTES } from "../validate/limits";

export { DISTRIBUTIONS } from "./distributions";
export type { RenderedUserData } from "./shared/distribution";
export { type HashedArgs, hashedSettings } from "./shared/hashedArgs";

/** The fields that user data is made from, unless a distribution names fewer. */
const INPUTS: readonly (keyof GroupSpec)[] = [
  "bootstrap",
  "nodeLabels",
  "taints",
  "startupTaints",
  "kubeletArgs",
  "cloudInit",
  "kubernetesVersion",
  "network",
  "publicIpv4",
  "publicIpv6",
  "ipFamilies",
  "externalCloudProvider",
];

/** Beside a distribution's config, what decides which labels and taints it adds. */
const SOURCES_OF_MARKS = ["taints", "startupTaints", "kubeletArgs", "cloudInit"] as const;

/** The user data is unknown when an input is, or when there are issues. */
export function renderUserData(parsed: MaybeUnknown<GroupSpec>): {
  userData: RenderedUserData | Unknown;
  /** It can be known before the user data is, as while the join token is not. */
  fromBootstrap: RenderedUserData["fromBootstrap"] | Unknown;
  issues: ValidationIssue[];
} {
  const { bootstrap } = parsed;
  const spec = nodeSpecOf(parsed);
  if (bootstrap === UNKNOWN) {
    return { userData: UNKNOWN, fromBootstrap: UNKNOWN, issues: checkKubeletArgs(spec) };
  }

  const distribution = distributionOf(bootstrap.kind);
  const { userData, issues: renderIssues } = distribution.render(bootstrap, spec);
  const issues = [...distribution.checkArgs(spec), ...renderIssues];
  const sources = knownFields(parsed, SOURCES_OF_MARKS) && distribution.configOf?.(bootstrap);
  const isSettled = !distribution.configOf || (userData && sources && isKnown(sources));
  const fromBootstrap = isSettled ? userData?.fromBootstrap : UNKNOWN;
  if (!userData) return { userData: UNKNOWN, fromBootstrap, issues };

  if (spec.locations) issues.push(...fixedTopology(userData));
  const texts = [userData.text, userData.forAutoscaler, ...Object.values(userData.forPools ?? {})];
  const bytes = Math.max(...texts.map((text) => Buffer.byteLength(text)));
  if (bytes > MAX_USER_DATA_BYTES) {
    const excess = `makes ${bytes} bytes of user data, and Hetzner takes at most ${MAX_USER_DATA_BYTES}`;
    issues.push(distribution.tooLarge(excess, bootstrap, spec));
  }
  const inputsAreKnown = knownFields(parsed, distribution.inputs ?? INPUTS) !== undefined;
  return {
    userData: inputsAreKnown && issues.length === 0 ? userData : UNKNOWN,
    fromBootstrap,
    issues,
  };
}

/** One config serves all of a group's locations, so its region or zone would be wrong in some. */
function fixedTopology({ fromBootstrap }: RenderedUserData): ValidationIssue[] {
  return TOPOLOGY_KEYS.filter((key) => key in (fromBootstrap?.nodeLabels ?? {})).map((key) => ({
    path: "locations",
    message:
      `gives each node the ${key} of its own location, but the bootstrap's config, kubeletArgs ` +
      `or cloudInit sets that label too. Remove it there`,
  }));
}

/** What works, but not as the args lead one to expect. */
export function warningsAbout(
  parsed: MaybeUnknown<GroupSpec>,
  kind: Bootstrap["kind"] | undefined,
  userData: RenderedUserData | Unknown,
): ValidationIssue[] {
  const ofArgs = kind === undefined ? [] : distributionOf(kind).warnAbout?.(nodeSpecOf(parsed));
  return [...(ofArgs ?? []), ...((userData !== UNKNOWN && userData.warnings) || [])];
}

/** Whether nodes get the provider id `hcloud://<id>`, or undefined where that cannot be known. */
export function setsProviderId(parsed: MaybeUnknown<GroupSpec>): boolean | undefined {
  const { bootstrap, externalCloudProvider } = parsed;
  if (bootstrap === UNKNOWN) return undefined;
  return distributionOf(bootstrap.kind).setsProviderId(bootstrap, externalCloudProvider);
}
