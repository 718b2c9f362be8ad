// The labels that a new node will have, and how to give it another.

import { isReservedKey, Label } from "../model/keys";
import { mergeLabels } from "../model/labels";
import { ZONES } from "../model/locations";
import { REGION_LABEL, TOPOLOGY_KEYS, topologyOf, ZONE_LABEL } from "../model/topology";
import type { Labels } from "../model/types";
import { KUBERNETES_ARCH } from "../template/catalogue";
import type { Expression, PodSpec } from "./podSpec";
import type { GroupShape } from "./types";

/** No pod can select this: it is not a valid name or label value. */
export const NEW_NODE_NAME = "<a new name>";

const HOSTNAME = "kubernetes.io/hostname";
const OS = ["kubernetes.io/os", "beta.kubernetes.io/os"];
export const ARCH = ["kubernetes.io/arch", "beta.kubernetes.io/arch"];
const TYPE = ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"];
const REGION = [REGION_LABEL, "failure-domain.beta.kubernetes.io/region"];
const ZONE = [ZONE_LABEL, "failure-domain.beta.kubernetes.io/zone"];
const PROVIDED_BY = "instance.hetzner.cloud/provided-by";
const CSI_LOCATION = "csi.hetzner.cloud/location";

function label(keys: readonly string[], value: string | undefined): Labels {
  return value === undefined ? {} : Object.fromEntries(keys.map((key) => [key, value]));
}

/** The kubelet's labels, then the group's, then the cloud controller's. */
export function newNodeLabels(group: GroupShape): Labels {
  const { offer, nodeLabels, externalCloudProvider, sizeByLocation } = group;
  const topology = sizeByLocation && topologyOf(offer.location);
  const fromKubelet = [
    { [HOSTNAME]: NEW_NODE_NAME },
    label(OS, "linux"),
    label(ARCH, KUBERNETES_ARCH[offer.architecture]),
  ];
  const fromCloud = [
    { [PROVIDED_BY]: "cloud" },
    label(TYPE, offer.serverType),
    label(REGION, offer.location),
    label(ZONE, ZONES[offer.location]),
  ];
  return mergeLabels(
    ...fromKubelet,
    nodeLabels,
    topology,
    ...(externalCloudProvider ? fromCloud : []),
  );
}

/** What a DaemonSet's pod adds to its node. Hetzner's CSI driver is the one that we know. */
export function labelsAddedBy(pod: PodSpec, { offer }: GroupShape): Labels {
  const isDriver = pod.containers.some(({ image }) => image.includes("hcloud-csi-driver"));
  return isDriver ? { [CSI_LOCATION]: offer.location } : {};
}

/** The change to a group that makes its nodes meet an expression that they miss. */
export function labelFix(
  { key, operator, values }: Expression,
  labels: Labels,
  group: GroupShape,
): string {
  const wanted = `${operator === "NotIn" ? "other than " : ""}${values.join(" or ")}`;
  const missing = !Object.hasOwn(labels, key);
  const pinInstead = `Select the group's nodeSelector output instead of ${key}`;

  if (key === HOSTNAME || key === "metadata.name") return `${pinInstead}: names are never reused.`;
  if (key === Label.name || key === Label.cluster)
    return "Select this group's nodeSelector output, or use the group that the pod names.";
  if (isReservedKey(key)) return `${pinInstead}, which nodeLabels cannot set.`;
  if (OS.includes(key)) return "Let the pod run on linux, as all of a group's nodes do.";
  if (key === CSI_LOCATION && missing) return "Run Hetzner's CSI driver on the group's nodes.";

  const fromCloud = [...TYPE, ...REGION, ...ZONE, PROVIDED_BY].includes(key);
  if (fromCloud && missing && !group.externalCloudProvider) {
    return (
      "Run Hetzner's cloud controller manager and set cluster.externalCloudProvider, " +
      `or add ${key} to nodeLabels.`
    );
  }
  const isGiven =
    group.externalCloudProvider || (group.sizeByLocation && TOPOLOGY_KEYS.includes(key));
  if (ARCH.includes(key) || key === CSI_LOCATION || (fromCloud && isGiven)) {
    if (!["In", "NotIn"].includes(operator) || key === PROVIDED_BY)
      return `Drop the pod's condition on ${key}.`;
    if (ARCH.includes(key)) return `Choose a serverType whose architecture is ${wanted}.`;
    if (TYPE.includes(key))
      return `Choose a serverType ${operator === "In" ? "of " : ""}${wanted}.`;
    return `Choose a location whose ${ZONE.includes(key) ? "zone" : "name"} is ${wanted}.`;
  }

  if (Object.hasOwn(group.fromBootstrap?.nodeLabels ?? {}, key)) {
    return `Change ${key} in the bootstrap's config, which sets it.`;
  }
  switch (operator) {
    case "In":
    case "Exists":
      return `Set nodeLabels: { ${JSON.stringify(key)}: ${JSON.stringify(values[0] ?? "true")} }.`;
    case "NotIn":
    case "DoesNotExist":
      return `Remove ${key} from nodeLabels.`;
    case "Gt":
    case "Lt":
      return `Set ${key} in nodeLabels to a whole number ${operator === "Gt" ? "above" : "below"} ${wanted}.`;
  }
}
