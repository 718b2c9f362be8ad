// Args to a validated spec. In a preview any value may be unknown, so any field of the result may be.

import {
  checkFields,
  type Parsed,
  type Fields,
  isRecord,
  NOT_PLAIN,
  type Report,
  reportTo,
} from "./check";
import { readController } from "./controller";
import { DEFAULT_WORKLOAD_TIMEOUT, formatDuration } from "../model/duration";
import { type BootstrapParser, checkBootstrap, chosenParser } from "./fields/bootstrap";
import { NEVER, rollingUpdateFields } from "./fields/rollingUpdate";
import { buildMismatch } from "./fields/version";
import { Label } from "../model/keys";
import { mergeLabels } from "../model/labels";
import { toLabelValue } from "../model/labelSyntax";
import { readLocations, tooFewForLocations } from "./locations";
import { clusterFields, groupFields, misplaced } from "./shapes";
import { readStartupTaints } from "./startupTaints";
import type {
  Amount,
  Bootstrap,
  ClusterSpec,
  GroupSpec,
  Labels,
  RollingUpdate,
} from "../model/types";
import { type MaybeUnknown, isKnown, UNKNOWN, type Unknown } from "../model/unknown";

const DEFAULT_IMAGE = "ubuntu-24.04";

type Given = MaybeUnknown<Fields<typeof groupFields>>;
/** The distributions to choose from. They are passed in, as `src/bootstrap` builds on this folder. */
type Parsers = readonly BootstrapParser[];

/** What `cluster` gives each group, to be merged with the group's own. */
const INHERITED = ["nodeLabels", "serverLabels", "startupTaints"] as const;
type Inherited = Required<Pick<GroupSpec, (typeof INHERITED)[number]>>;

function field(data: unknown, key: string): unknown {
  return isRecord(data) ? (data[key] ?? undefined) : undefined;
}

const NOT_PLAIN_OBJECT =
  "must be a plain object, not an Output or a Promise. The values in it may be Outputs";

function parserOf(cluster: unknown, parsers: Parsers): BootstrapParser | undefined {
  return chosenParser(field(cluster, "bootstrap"), parsers);
}

/** The kind of a group's bootstrap, which is known even while the bootstrap itself is not. */
export function bootstrapKind(args: unknown, parsers: Parsers): Bootstrap["kind"] | undefined {
  return parserOf(field(args, "cluster"), parsers)?.kind;
}

function readCluster(cluster: unknown, parsers: Parsers): Parsed<ClusterSpec & Inherited> {
  const { parsed, issues } = checkFields(clusterFields, cluster, "cluster", misplaced);
  const { name, ...given } = parsed;
  const report = reportTo(issues);

  if (cluster === UNKNOWN) report("cluster", NOT_PLAIN_OBJECT);
  for (const key of ["bootstrap", "nodeLabels"]) {
    if (field(cluster, key) === UNKNOWN) report(`cluster.${key}`, NOT_PLAIN_OBJECT);
  }
  const bootstrap = checkBootstrap(
    isRecord(cluster) ? cluster.bootstrap : UNKNOWN,
    parsers,
    misplaced,
  );
  issues.push(...bootstrap.issues);

  const parser = parserOf(cluster, parsers);
  const version = given.kubernetesVersion;
  const mismatch = parser && version !== UNKNOWN && buildMismatch(version, parser);
  const kubernetesVersion = mismatch ? report("cluster.kubernetesVersion", mismatch) : version;

  const network =
    given.publicIpv4 === false && given.publicIpv6 === false && given.network === undefined
      ? report("cluster.network", "is required when publicIpv4 and publicIpv6 are both false")
      : given.network;
  if (given.subnet !== undefined && network === undefined) {
    report("cluster.subnet", "needs cluster.network, the network that it is part of");
  }

  const families = given.ipFamilies;
  if (families && families !== UNKNOWN && given.publicIpv6 === false) {
    report("cluster.ipFamilies", "needs publicIpv6, since Hetzner's private networks have no IPv6");
  }

  return {
    parsed: { ...given, clusterName: name, bootstrap: bootstrap.value, kubernetesVersion, network },
    issues,
  };
}

/** Validates `cluster` on its own, for what takes no group. */
export function parseCluster(cluster: unknown, parsers: Parsers): Parsed<ClusterSpec> {
  const { parsed, issues } = readCluster(cluster, parsers);
  const spec = Object.entries(parsed).filter(
    ([key]) => !INHERITED.some((inherited) => inherited === key),
  );
  return { parsed: Object.fromEntries(spec) as MaybeUnknown<ClusterSpec>, issues };
}

function readSizes(
  given: Given,
  autoscaler: unknown,
  report: Report,
): MaybeUnknown<Pick<GroupSpec, "minSize" | "maxSize">> {
  const { size, minSize = 1, maxSize } = given;
  const isAutoscaled = autoscaler === true || isRecord(autoscaler);
  const tooFew = isAutoscaled && tooFewForLocations(size ?? maxSize, given.locations);
  if (tooFew) report(size === undefined ? "maxSize" : "size", tooFew);
  if (size !== undefined) {
    const both = given.minSize !== undefined || maxSize !== undefined;
    const fixed = both ? report("size", "sets minSize and maxSize. Give it or them") : size;
    return { minSize: fixed, maxSize: fixed };
  }
  if (maxSize === undefined && isAutoscaled) {
    return { minSize, maxSize: report("maxSize", "is required when the group is autoscaled") };
  }
  if (typeof maxSize === "number" && minSize !== UNKNOWN && maxSize < minSize) {
    const message =
      given.minSize === undefined
        ? "is 0, below the default minSize of 1. For a group with no servers, write size: 0"
        : `is ${maxSize}, below the minSize of ${minSize}`;
    return { minSize, maxSize: report("maxSize", message) };
  }
  return { minSize, maxSize };
}

function readHardware(
  given: Given,
  parser: BootstrapParser | undefined,
  report: Report,
): MaybeUnknown<Pick<GroupSpec, "serverType" | "requirements" | "image">> {
  let { serverType, requirements, image } = given;
  if (serverType === undefined && requirements === undefined) {
    serverType = report("serverType", `is required, such as "cpx32", unless requirements is set`);
  }
  // An unknown may yet turn out to be undefined.
  if (serverType && requirements && serverType !== UNKNOWN && requirements !== UNKNOWN) {
    serverType = requirements = report(
      "requirements",
      "picks a type, as serverType does. Keep one",
    );
  }
  if (image === undefined && parser?.missingImage) image = report("image", parser.missingImage);
  return { serverType, requirements, image: image ?? DEFAULT_IMAGE };
}

function isZero(amount: Amount | Unknown): boolean {
  return amount !== UNKNOWN && ("count" in amount ? amount.count : amount.percent) === 0;
}

function readTiming(
  given: Given,
  rollingUpdate: unknown,
  report: Report,
): MaybeUnknown<Pick<GroupSpec, "rollingUpdate" | "expireAfterMs">> & { isBackground: boolean } {
  const { parsed, issues } = checkFields(
    rollingUpdateFields,
    rollingUpdate ?? {},
    "rollingUpdate",
    misplaced,
  );
  if (isZero(parsed.maxSurge) && isZero(parsed.maxUnavailable)) {
    issues.push({
      path: "rollingUpdate",
      message: "maxSurge and maxUnavailable are both 0, so no node could be replaced. Raise one",
    });
  }
  if (isZero(parsed.maxSurge) && typeof parsed.soakTime === "number" && parsed.soakTime > 0) {
    issues.push({
      path: "rollingUpdate.soakTime",
      message: "keeps an old server beside its successor, which needs a maxSurge above 0",
    });
  }
  if (parsed.background === true && typeof parsed.maxReplacements === "number") {
    issues.push({
      path: "rollingUpdate.background",
      message:
        "leaves the roll to the controller, and maxReplacements to the next pulumi up. Keep one",
    });
  }
  for (const { path, message } of issues) report(path, message);

  const {
    strategy,
    joinTimeout,
    drainTimeout,
    minReadyTime,
    workloadTimeout = DEFAULT_WORKLOAD_TIMEOUT,
    soakTime,
    deleteLocalVolumes,
    keepFailedCanary,
    healthChecks,
    background,
    ...rest
  } = parsed;
  const policy: MaybeUnknown<RollingUpdate> = {
    ...(strategy !== "replace" && { strategy }),
    ...rest,
    ...(deleteLocalVolumes && { deleteLocalVolumes }),
    ...(keepFailedCanary && { keepFailedCanary }),
    ...(background && { background }),
    ...(healthChecks?.length && { healthChecks }),
    joinTimeoutMs: joinTimeout,
    drainTimeoutMs: drainTimeout,
    minReadyTimeMs: minReadyTime,
    ...(workloadTimeout !== DEFAULT_WORKLOAD_TIMEOUT && { workloadTimeoutMs: workloadTimeout }),
    ...(soakTime && { soakTimeMs: soakTime }),
  };
  let expireAfterMs = given.expireAfter === NEVER ? undefined : given.expireAfter;
  if (
    typeof expireAfterMs === "number" &&
    joinTimeout !== UNKNOWN &&
    expireAfterMs <= joinTimeout
  ) {
    expireAfterMs = report(
      "expireAfter",
      `must be longer than rollingUpdate.joinTimeout (${formatDuration(joinTimeout)}), ` +
        "or servers would expire while they join",
    );
  }
  return {
    rollingUpdate: issues.length === 0 && isKnown(policy) ? (policy as RollingUpdate) : UNKNOWN,
    expireAfterMs,
    isBackground: background === true,
  };
}

function mergeKnown(...layers: readonly (Labels | Unknown)[]): Labels | Unknown {
  return layers.every(isKnown<Labels>) ? mergeLabels(...layers) : UNKNOWN;
}

/** Validates a group's args, which are plain data. A field that is unknown or invalid is unknown. */
export function parseGroup(name: string, args: unknown, parsers: Parsers): Parsed<GroupSpec> {
  const { parsed: given, issues } = checkFields(groupFields, args, "", misplaced);
  const report = reportTo(issues);

  for (const key of ["size", "minSize", "maxSize", "autoscaler", "placementGroup"]) {
    if (field(args, key) === UNKNOWN) report(key, NOT_PLAIN);
  }
  if (field(args, "nodeLabels") === UNKNOWN) report("nodeLabels", NOT_PLAIN_OBJECT);

  const clusterArgs = field(args, "cluster");
  const { parsed: cluster, issues: clusterIssues } = readCluster(clusterArgs, parsers);
  issues.push(...clusterIssues);

  const hardware = readHardware(given, parserOf(clusterArgs, parsers), report);
  const sizes = readSizes(given, field(args, "autoscaler"), report);
  const { isBackground, ...timing } = readTiming(given, field(args, "rollingUpdate"), report);
  const labelName = toLabelValue(name);
  const automatic = { [Label.cluster]: cluster.clusterName, [Label.name]: labelName };
  const parsed: MaybeUnknown<GroupSpec> = {
    ...cluster,
    ...hardware,
    ...sizes,
    ...timing,
    ...readController(field(args, "controller"), given, isBackground, report),
    name: labelName,
    ...readLocations(given, cluster.nodeLabels, report),
    fallbacks: given.fallbacks,
    nodeLabels: mergeKnown(cluster.nodeLabels, given.nodeLabels, automatic),
    serverLabels: mergeKnown(cluster.serverLabels, given.serverLabels, automatic),
    taints: given.taints,
    startupTaints: readStartupTaints(
      cluster.startupTaints,
      given.startupTaints,
      given.taints,
      report,
    ),
    ...(given.kubeletArgs === UNKNOWN ? { kubeletArgs: UNKNOWN } : given.kubeletArgs),
    cloudInit: given.cloudInit,
    placementGroup: given.placementGroup,
    firewallRules: given.firewallRules,
    adopt: given.adopt,
    skipAwait: given.skipAwait,
    priority: given.priority,
  };
  // Args that are no object have that one issue, not one for each field.
  return {
    parsed,
    issues: isRecord(args) ? issues : [{ path: "args", message: NOT_PLAIN_OBJECT }],
  };
}
