// What the autoscaler would get wrong without a word, found before it is deployed.

import { setsProviderId } from "../bootstrap";
import { SERVERS_PER_PLACEMENT_GROUP } from "../plan/placement";
import { limitsFor } from "../plan/size";
import type { ValidationIssue } from "../model/errors";
import { firstChoices } from "../model/locations";
import type { ClusterSpec, Taint, Template } from "../model/types";
import { isKnown, UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";
import { reportTo } from "../validate/check";
import { tooFewForLocations } from "../validate/locations";
import type { Group } from "./group";
import { FIRST_WITH, isIn, supports, WORKING_RELEASES } from "./release";
import { maxConfigBytes } from "./secret";

/** An autoscaler and its groups. In a preview, any string here may be unknown. */
export interface Setup {
  readonly cluster: MaybeUnknown<ClusterSpec>;
  readonly groups: readonly Group[];
  readonly release: string;
  readonly token?: string;
  /** Set only when it is not Hetzner's own. */
  readonly endpoint?: string;
}

export function findIssues(setup: Setup): ValidationIssue[] {
  return [
    ...tokenIssues(setup),
    ...setup.groups.flatMap((group) => groupIssues(setup, group)),
    ...disagreements(setup.groups),
    ...setup.groups.flatMap((group) => lastingStartupTaints(group, setup.groups)),
    ...(isKnown(setup.release) ? releaseIssues(setup) : []),
  ];
}

/** Where an issue of one group is reported. Its index would mean nothing under `autoscaler: true`. */
export function groupPath(group: { readonly name: string }, property: string): string {
  return `nodeGroups[${JSON.stringify(group.name)}].${property}`;
}

function tokenIssues({ token }: Setup): ValidationIssue[] {
  if (token) return [];
  const message =
    "the autoscaler needs a Hetzner token. Set this, the config hcloud:token or HCLOUD_TOKEN.";
  return [{ path: "cluster.hcloudToken", message }];
}

function groupIssues({ cluster }: Setup, group: Group): ValidationIssue[] {
  const { parsed, nodesWithoutProviderId: nodes } = group;
  const issues: ValidationIssue[] = [];
  const report = reportTo(issues);

  const names = [parsed.clusterName, cluster.clusterName];
  if (isKnown(names) && names[0] !== names[1]) {
    report("cluster.name", `is "${names[0]}", but the autoscaler runs in "${names[1]}".`);
  }
  if (setsProviderId(parsed) === false) {
    report(
      "cluster.bootstrap",
      "its nodes would have no hcloud:// provider id, and the autoscaler deletes such servers " +
        "undrained. Run Hetzner's cloud controller manager and set cluster.externalCloudProvider.",
    );
  }
  if (isKnown(nodes) && nodes.length > 0) {
    const more = nodes.length > 3 ? ` and ${nodes.length - 3} more` : "";
    report(
      "servers",
      `the autoscaler would delete ${nodes.slice(0, 3).join(", ")}${more} undrained, for lack of ` +
        `an hcloud:// provider id. A node's id cannot change: replace these nodes first, in a ` +
        `pulumi up with the group not autoscaled.`,
    );
  }
  const tooFew = tooFewForLocations(group.maxSize, parsed.locations);
  if (tooFew) report("maxSize", `${tooFew}.`);
  const overflow = spreadOverflow(group);
  if (overflow) report("maxSize", overflow);
  return issues.map(({ path, message }) => ({ path: groupPath(group, path), message }));
}

/** The autoscaler fills the first placement group. Others may be left from a larger size. */
function spreadOverflow({ parsed, maxSize }: Group): string | undefined {
  if (parsed.placementGroup !== "spread" || !isKnown(parsed.rollingUpdate)) return undefined;
  const { maxSurge: surge } = limitsFor(parsed.rollingUpdate, maxSize);
  if (maxSize + surge <= SERVERS_PER_PLACEMENT_GROUP) return undefined;
  return (
    `${maxSize} servers and a surge of ${surge} do not fit. An autoscaled group has one spread ` +
    `placement group, which holds ${SERVERS_PER_PLACEMENT_GROUP} servers. ` +
    `Lower maxSize or rollingUpdate.maxSurge, split the group, or drop placementGroup.`
  );
}

/** A setting that the autoscaler has one value of, in words. `UNKNOWN` agrees with anything. */
type Shared = (group: Group) => string;

const fromTemplate =
  (read: (template: Template) => string): Shared =>
  ({ template }) =>
    isKnown(template) ? read(template) : UNKNOWN;

// Ids are compared, since one group may give the name of what another gives the id of.
const SHARED: Readonly<Record<string, Shared>> = {
  "cluster.network": fromTemplate(({ networkId: id }) => (id ? `network ${id}` : "no network")),
  "cluster.sshKeys[0]": fromTemplate(({ sshKeyIds: [id] }) => (id ? `key ${id}` : "no key")),
  "cluster.publicIpv4": ({ parsed }) => String(parsed.publicIpv4),
  "cluster.publicIpv6": ({ parsed }) => String(parsed.publicIpv6),
};

function disagreements(groups: readonly Group[]): ValidationIssue[] {
  return Object.entries(SHARED).flatMap(([property, read]) =>
    differing(groups, property, read, "The autoscaler has one value for all groups."),
  );
}

function differing(
  groups: readonly Group[],
  property: string,
  read: Shared,
  why: string,
): ValidationIssue[] {
  const [first, ...rest] = groups.filter((group) => isKnown(read(group)));
  if (!first) return [];
  return rest
    .filter((group) => read(group) !== read(first))
    .map((group) => ({
      path: groupPath(group, property),
      message: `is ${read(group)}, but ${read(first)} in node group "${first.name}". ${why}`,
    }));
}

/** The autoscaler knows a startup taint by its key alone, on any group's node. */
function lastingStartupTaints(group: Group, groups: readonly Group[]): ValidationIssue[] {
  const keysOf = (taints: readonly Taint[] | Unknown = []): string[] =>
    isKnown(taints) ? taints.map(({ key }) => key) : [];
  return [...new Set(keysOf(group.parsed.taints))].flatMap((key) => {
    const other = groups.find(({ parsed }) => keysOf(parsed.startupTaints).includes(key));
    if (!other) return [];
    const message =
      `has the key ${key}, which is a startup taint's in node group "${other.name}". The ` +
      `autoscaler would never count a node that keeps it as ready. Move it to startupTaints, ` +
      `or choose another key.`;
    return [{ path: groupPath(group, "taints"), message }];
  });
}

function releaseIssues({ cluster, groups, release, endpoint }: Setup): ValidationIssue[] {
  const issues: ValidationIssue[] = [];
  const report = reportTo(issues);
  const upgrade = (feature: keyof typeof FIRST_WITH): string =>
    `set the autoscaler's version to ${FIRST_WITH[feature]} or later.`;

  if (!isIn(release, WORKING_RELEASES)) {
    const message = `autoscaler ${release} does not work on Hetzner. Use 1.29.5, 1.30.3, 1.31.1 or later.`;
    return [{ path: "version", message }];
  }
  const { kubernetesVersion: kubernetes } = cluster;
  if (isKnown(kubernetes) && kubernetes.minor < 34 && isIn(release, ">=1.35.0")) {
    report(
      "version",
      `autoscaler ${release} never starts on Kubernetes 1.${kubernetes.minor}: it waits for an ` +
        `API that came with 1.34. Use a 1.34 release or leave version out.`,
    );
  }
  if (endpoint !== undefined && isKnown(endpoint) && !supports(release, "endpoint")) {
    report(
      "version",
      `autoscaler ${release} would ignore the configured endpoint and send the token to ` +
        `Hetzner's own. Remove the endpoint, or ${upgrade("endpoint")}`,
    );
  }
  if (!supports(release, "placementGroup")) {
    for (const group of groups.filter(({ parsed }) => parsed.placementGroup === "spread")) {
      report(
        groupPath(group, "placementGroup"),
        `autoscaler ${release} would ignore it. Remove it, or ${upgrade("placementGroup")}`,
      );
    }
  }
  if (!supports(release, "subnet")) {
    for (const group of groups.filter(({ parsed }) => parsed.subnet !== undefined)) {
      report(
        groupPath(group, "cluster.subnet"),
        `autoscaler ${release} would ignore it. Remove it, or ${upgrade("subnet")}`,
      );
    }
  }
  if (!supports(release, "imagePerPool")) {
    const why = `Autoscaler ${release} has one image for each architecture. Use one, or ${upgrade("imagePerPool")}`;
    for (const architecture of ["x86", "arm"] as const) {
      const read = fromTemplate((template) =>
        firstChoices(template).some((offer) => offer.architecture === architecture)
          ? `"${template.images[architecture]}"`
          : UNKNOWN,
      );
      issues.push(...differing(groups, "image", read, why));
    }
  }
  const isSpread = groups.some(({ userData }) => isKnown(userData) && userData.forPools);
  const bytes = groups.reduce((sum, group) => sum + configBytes(group), 0);
  if (bytes > maxConfigBytes(release)) {
    const kib = (count: number): string => `${Math.ceil(count / 1024)} KiB`;
    report(
      "nodeGroups",
      `their config takes about ${kib(bytes)}${isSpread ? ", with a copy for each location" : ""}, ` +
        `and autoscaler ${release} can be given ${kib(maxConfigBytes(release))}. Shorten their user data, or ` +
        (supports(release, "configFile") ? "autoscale fewer groups." : upgrade("configFile")),
    );
  }
  return issues;
}

/** No less than the group's entries take, and known before its id and template are. */
function configBytes({ userData, parsed }: Group): number {
  const { forAutoscaler = "", forPools, fromBootstrap: added } = isKnown(userData) ? userData : {};
  const texts = forPools ? Object.values(forPools) : [forAutoscaler];
  const cloudLabels = (added?.externalCloudProvider ?? parsed.externalCloudProvider) ? 256 : 0;
  const topology = forPools ? 128 : 0;
  const idsAndKeys = 512 + cloudLabels + topology;
  const emptyValues = (parsed.taints.length + (added?.taints.length ?? 0)) * `"value":"",`.length;
  const marks = [parsed.nodeLabels, parsed.serverLabels, parsed.taints, added ?? []];
  const entries = texts.map((text) => Buffer.byteLength(JSON.stringify([text, ...marks])));
  return entries.reduce((sum, bytes) => sum + bytes + emptyValues + idsAndKeys, 0);
}
