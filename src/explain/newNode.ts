// A group's next node, once its DaemonSets have started.

import { formatPath } from "../validate/check";
import { NodeGroupError } from "../model/errors";
import { mergeLabels } from "../model/labels";
import type { Labels } from "../model/types";
import { labelsAddedBy, newNodeLabels } from "./nodeLabels";
import { placementMisfits } from "./placement";
import { resourceListSchema } from "./podSpec";
import { lacking, parseResources, podRequests, type Resources, subtract } from "./resources";
import type { GroupShape } from "./types";
import type { Workload } from "./workload";

const KUBELET_MAX_PODS = 110;

export interface NewNode {
  readonly labels: Labels;
  readonly allocatable: Resources;
  /** What the DaemonSets leave of `allocatable`. */
  readonly free: Resources;
  readonly daemonSets: readonly Workload[];
  /** DaemonSets that select the node, but whose pods would stay pending for lack of room. */
  readonly crowdedOut: readonly Workload[];
}

export function newNode(group: GroupShape, candidates: readonly Workload[]): NewNode {
  const selecting = (labels: Labels): Workload[] =>
    candidates.filter(({ podSpec }) => placementMisfits(podSpec, group, labels).length === 0);
  const initial = newNodeLabels(group);
  const added = selecting(initial).map(({ podSpec }) => labelsAddedBy(podSpec, group));
  const labels = mergeLabels(...added, initial);

  const allocatable = allocatableOf(group);
  const daemonSets: Workload[] = [];
  const crowdedOut: Workload[] = [];
  let free = allocatable;
  for (const daemonSet of selecting(labels)) {
    const requests = podRequests(daemonSet.podSpec);
    if (lacking(requests, free).length > 0) {
      crowdedOut.push(daemonSet);
    } else {
      daemonSets.push(daemonSet);
      free = subtract(free, requests);
    }
  }
  return { labels, allocatable, free, daemonSets, crowdedOut };
}

function allocatableOf({ name, offer, allocatable }: GroupShape): Resources {
  const { data, error } = resourceListSchema.safeParse({
    cpu: offer.cores,
    memory: `${offer.memory}Gi`,
    "ephemeral-storage": `${offer.disk}Gi`,
    pods: KUBELET_MAX_PODS,
    ...allocatable,
  });
  if (data) return parseResources(data);
  const issues = error.issues.map(({ path, message }) => `${formatPath("", path)}: ${message}`);
  throw new NodeGroupError(
    `node group "${name}" has an invalid offer or allocatable: ${issues.join("; ")}`,
  );
}
