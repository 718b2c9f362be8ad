// Args to a validated spec. In a preview any value may be unknown, so the result is a draft.

import { checkFields, type Drafted, type Fields, isRecord } from "./check";
import { formatDuration } from "./duration";
import type { Fault } from "./faults";
import { checkBootstrap, kindOf } from "./fields/bootstrap";
import { rollingUpdateFields } from "./fields/rollingUpdate";
import { buildMismatch } from "./fields/version";
import { Label } from "./keys";
import { mergeLabels } from "./labels";
import { toLabelValue } from "./labelSyntax";
import { clusterFields, groupFields, misplaced } from "./shapes";
import type { Amount, Bootstrap, ClusterSpec, GroupSpec, Labels, RollingUpdate } from "./types";
import { type Draft, isKnown, UNKNOWN, type Unknown } from "./unknown";

const DEFAULT_IMAGE = "ubuntu-24.04";

type Given = Draft<Fields<typeof groupFields>>;
type LabelSpec = Pick<GroupSpec, "nodeLabels" | "serverLabels">;

/** Records a fault, and returns what the faulty field is in the draft. */
type Report = (path: string, message: string) => Unknown;

function reportTo(faults: Fault[]): Report {
  return (path, message) => {
    faults.push({ path, message });
    return UNKNOWN;
  };
}

function field(data: unknown, key: string): unknown {
  return isRecord(data) ? (data[key] ?? undefined) : undefined;
}

const NOT_PLAIN =
  "must be a plain value, not an Output or a Promise, since it decides which resources exist";
const NOT_PLAIN_OBJECT =
  "must be a plain object, not an Output or a Promise. The values in it may be Outputs";

/** The kind of a group's bootstrap, which is known even while the bootstrap itself is not. */
export function bootstrapKind(args: unknown): Bootstrap["kind"] | undefined {
  return kindOf(field(field(args, "cluster"), "bootstrap"));
}

function readCluster(cluster: unknown): Drafted<ClusterSpec & LabelSpec> {
  const { draft, faults } = checkFields(clusterFields, cluster, "cluster", misplaced);
  const { name, ...given } = draft;
  const report = reportTo(faults);

  if (cluster === UNKNOWN) report("cluster", NOT_PLAIN_OBJECT);
  for (const key of ["bootstrap", "nodeLabels"]) {
    if (field(cluster, key) === UNKNOWN) report(`cluster.${key}`, NOT_PLAIN_OBJECT);
  }
  const bootstrap = checkBootstrap(isRecord(cluster) ? cluster.bootstrap : UNKNOWN, misplaced);
  faults.push(...bootstrap.faults);

  const kind = bootstrapKind({ cluster });
  const version = given.kubernetesVersion;
  const mismatch = kind && version !== UNKNOWN && buildMismatch(version, kind);
  const kubernetesVersion = mismatch ? report("cluster.kubernetesVersion", mismatch) : version;

  const network =
    given.publicIpv4 === false && given.publicIpv6 === false && given.network === undefined
      ? report("cluster.network", "is required when publicIpv4 and publicIpv6 are both false")
      : given.network;

  return {
    draft: { ...given, clusterName: name, bootstrap: bootstrap.value, kubernetesVersion, network },
    faults,
  };
}

/** Validates `cluster` on its own, for what takes no group. */
export function parseCluster(cluster: unknown): Drafted<ClusterSpec> {
  const { draft, faults } = readCluster(cluster);
  const spec = Object.entries(draft).filter(
    ([key]) => !["nodeLabels", "serverLabels"].includes(key),
  );
  return { draft: Object.fromEntries(spec) as Draft<ClusterSpec>, faults };
}

function readSizes(
  given: Given,
  autoscaler: unknown,
  report: Report,
): Draft<Pick<GroupSpec, "minSize" | "maxSize">> {
  const { size, minSize = 1, maxSize } = given;
  if (size !== undefined) {
    const both = given.minSize !== undefined || maxSize !== undefined;
    const fixed = both ? report("size", "sets minSize and maxSize. Give it or them") : size;
    return { minSize: fixed, maxSize: fixed };
  }
  if (maxSize === undefined && (autoscaler === true || isRecord(autoscaler))) {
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
  kind: Bootstrap["kind"] | undefined,
  report: Report,
): Draft<Pick<GroupSpec, "serverType" | "requirements" | "image">> {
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
  if (image === undefined && kind === "talos") {
    image = report("image", "is required for Talos: the id or label selector of a Talos snapshot");
  }
  return { serverType, requirements, image: image ?? DEFAULT_IMAGE };
}

function isZero(amount: Amount | Unknown): boolean {
  return amount !== UNKNOWN && ("count" in amount ? amount.count : amount.percent) === 0;
}

function readTiming(
  given: Given,
  rollingUpdate: unknown,
  report: Report,
): Draft<Pick<GroupSpec, "rollingUpdate" | "expireAfterMs" | "repairAfterMs">> {
  const { draft, faults } = checkFields(
    rollingUpdateFields,
    rollingUpdate ?? {},
    "rollingUpdate",
    misplaced,
  );
  if (isZero(draft.maxSurge) && isZero(draft.maxUnavailable)) {
    faults.push({
      path: "rollingUpdate",
      message: "maxSurge and maxUnavailable are both 0, so no node could be replaced. Raise one",
    });
  }
  for (const { path, message } of faults) report(path, message);

  const { joinTimeout, drainTimeout, minReadyTime, ...rest } = draft;
  const policy: Draft<RollingUpdate> = {
    ...rest,
    joinTimeoutMs: joinTimeout,
    drainTimeoutMs: drainTimeout,
    minReadyTimeMs: minReadyTime,
  };
  let expireAfterMs = given.expireAfter;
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
    rollingUpdate: faults.length === 0 && isKnown(policy) ? (policy as RollingUpdate) : UNKNOWN,
    expireAfterMs,
    repairAfterMs: given.repairAfter,
  };
}

function mergeKnown(...layers: readonly (Labels | Unknown)[]): Labels | Unknown {
  return layers.every(isKnown<Labels>) ? mergeLabels(...layers) : UNKNOWN;
}

/** Validates a group's args, which are plain data. A field that is unknown or faulty is unknown. */
export function parseGroup(name: string, args: unknown): Drafted<GroupSpec> {
  const { draft: given, faults } = checkFields(groupFields, args, "", misplaced);
  const report = reportTo(faults);

  for (const key of ["size", "minSize", "maxSize", "autoscaler", "placementGroup"]) {
    if (field(args, key) === UNKNOWN) report(key, NOT_PLAIN);
  }
  if (field(args, "nodeLabels") === UNKNOWN) report("nodeLabels", NOT_PLAIN_OBJECT);

  const { draft: cluster, faults: clusterFaults } = readCluster(field(args, "cluster"));
  faults.push(...clusterFaults);

  const labelName = toLabelValue(name);
  const automatic = { [Label.cluster]: cluster.clusterName, [Label.name]: labelName };
  const draft: Draft<GroupSpec> = {
    ...cluster,
    ...readHardware(given, bootstrapKind(args), report),
    ...readSizes(given, field(args, "autoscaler"), report),
    ...readTiming(given, field(args, "rollingUpdate"), report),
    name: labelName,
    location: given.location,
    fallbacks: given.fallbacks,
    nodeLabels: mergeKnown(cluster.nodeLabels, given.nodeLabels, automatic),
    serverLabels: mergeKnown(cluster.serverLabels, given.serverLabels, automatic),
    taints: given.taints,
    kubeletArgs: given.kubeletArgs,
    cloudInit: given.cloudInit,
    placementGroup: given.placementGroup,
    firewallRules: given.firewallRules,
    adopt: given.adopt,
    skipAwait: given.skipAwait,
    priority: given.priority,
  };
  // Args that are no object have that one fault, not one for each field.
  return { draft, faults: isRecord(args) ? faults : [{ path: "args", message: NOT_PLAIN_OBJECT }] };
}
