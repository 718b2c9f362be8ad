import { formatPath } from "../validate/check";
import { NodeGroupError } from "../model/errors";
import { sharesOf } from "../model/pools";
import { misfitsOn } from "./misfits";
import { type NewNode, newNode } from "./newNode";
import { formatResources, podRequests } from "./resources";
import type { Explanation, GroupFit, GroupShape, Misfit } from "./types";
import { unjudgedConstraints } from "./unjudged";
import { findWorkloads, isObject, type Workload } from "./workload";

export type { Explanation, GroupFit, GroupShape, Misfit, MisfitCode, Unjudged } from "./types";

/**
 * Says for each group whether a pod fits a new node, and gives every reason why not, with its fix.
 *
 * It judges `nodeName`, `nodeSelector`, required node affinity, taints, the resources that
 * DaemonSets leave, and `maxSize`. Soft constraints never count. The pod's other hard constraints
 * are listed in `notJudged`. It makes no request.
 *
 * @example
 * const { groups } = explainPod(deployment, [workers, builders], daemonSets);
 * for (const { name, reasons } of groups) {
 *   for (const { message, fix } of reasons) console.log(`${name}: ${message}. ${fix}`);
 * }
 *
 * @param pod A Pod, a pod template, or an object of any kind with one template, such as a Deployment.
 * @param groups The groups to try, empty ones too.
 * @param daemonSets The cluster's DaemonSets. Those that would run on a new node take their share first.
 * @throws NodeGroupError if `pod` or a DaemonSet holds no valid pod spec.
 */
export function explainPod(
  pod: object,
  groups: readonly GroupShape[],
  daemonSets: readonly object[] = [],
): Explanation {
  const workload = toWorkload(pod, "pod");
  const others = daemonSets
    .map((daemonSet, index) => toWorkload(daemonSet, `daemonSets[${index}]`))
    .filter((daemonSet) => !isSameDaemonSet(workload, daemonSet));
  const requests = podRequests(workload.podSpec);

  const judge = (group: GroupShape): GroupFit => {
    const node = newNode(group, others);
    const reasons = [...misfitsOn(node, group, workload.podSpec, requests), ...sizeMisfits(group)];
    return {
      name: group.name,
      fits: reasons.length === 0,
      reasons,
      daemonSets: node.daemonSets.map(qualifiedName),
      free: formatResources(node.free),
      overestimated: !group.allocatable,
      notes: notesOn(group, node),
    };
  };
  return {
    requests: formatResources(requests),
    groups: groups.map(judge),
    notJudged: unjudgedConstraints(workload),
  };
}

function toWorkload(object: object, arg: string): Workload {
  const argError = (cause: string): NodeGroupError =>
    new NodeGroupError(`explainPod: ${arg} ${cause}`);
  if (!isObject(object)) throw argError("must be an object. Parse YAML or JSON text first.");
  if (isWorkload(object)) return object;

  const { workloads, issues } = findWorkloads(object);
  if (issues.length > 0) {
    const lines = issues.map(({ path, message }) => `  - ${formatPath("", path)}: ${message}`);
    throw argError(["is invalid:", ...lines].join("\n"));
  }
  const [workload, another] = workloads;
  if (!workload) throw argError("is not a Pod and has no pod template.");
  if (another) {
    const paths = workloads.map(({ path }) => path).join(", ");
    throw argError(`holds several pod specs (${paths}). Pass one at a time, as { spec }.`);
  }
  return workload;
}

function isWorkload(object: object): object is Workload {
  return "podSpec" in object && "hasClaimTemplates" in object;
}

/** A DaemonSet that is being explained does not compete with its own installed copy. */
function isSameDaemonSet({ kind, name, namespace }: Workload, installed: Workload): boolean {
  return (
    kind.toLowerCase() === "daemonset" &&
    name === installed.name &&
    ["", installed.namespace].includes(namespace)
  );
}

function qualifiedName({ namespace, name }: Workload): string {
  return namespace ? `${namespace}/${name}` : name;
}

function sizeMisfits(group: GroupShape): Misfit[] {
  const { size, maxSize } = group;
  if (maxSize === undefined) return [];
  if (size < maxSize) return shareMisfits(group, maxSize);
  const message = `the group cannot grow: its size is ${size} and its maxSize is ${maxSize}`;
  return [{ code: "max-size", message, fix: `Raise maxSize, or size, to ${size + 1} or more.` }];
}

/** The autoscaler has a ceiling for each location. */
function shareMisfits(
  { offer: { location }, sizeByLocation = {} }: GroupShape,
  maxSize: number,
): Misfit[] {
  const locations = Object.keys(sizeByLocation).sort();
  const [size, share] = [sizeByLocation[location], sharesOf(maxSize, locations).get(location)];
  if (size === undefined || share === undefined || size < share) return [];
  const message =
    `the group cannot grow in ${location}: its size there is ${size}, ` +
    `and that location's share of maxSize ${maxSize} is ${share}`;
  const enough = size * locations.length + locations.indexOf(location) + 1;
  return [{ code: "max-size", message, fix: `Raise maxSize to ${enough} or more.` }];
}

function notesOn({ offer, allocatable }: GroupShape, { crowdedOut }: NewNode): string[] {
  const notes = crowdedOut.map(
    (daemonSet) =>
      `DaemonSet ${qualifiedName(daemonSet)} does not fit the node, and is not counted`,
  );
  if (allocatable) return notes;
  const estimate =
    `with no live ${offer.serverType} node to go by, its whole capacity is counted, which ` +
    "overestimates: the system keeps some. Resources from device plugins are not known";
  return [estimate, ...notes];
}
