// What is wrong with a ClusterAutoscaler's args that only the program around it can tell.

import type * as pulumi from "@pulumi/pulumi";
import { groupPath } from "../autoscaler/review";
import type { ValidationIssue } from "../model/errors";
import type { ClusterSpec } from "../model/types";
import { isKnown, type MaybeUnknown } from "../model/unknown";
import { isInPlugin } from "./childKind";
import { poolSources, type PoolSource } from "./pool";
import { listPerRun } from "./run";

export type BoundedSource = PoolSource & { readonly maxSize: number };

export function findSources(nodeGroups: unknown): {
  sources: BoundedSource[];
  issues: ValidationIssue[];
} {
  if (!Array.isArray(nodeGroups)) {
    const message = "must be a plain list of NodeGroups, not a single one, an Output or a Promise";
    return { sources: [], issues: [{ path: "nodeGroups", message }] };
  }
  const sources: BoundedSource[] = [];
  const issues: ValidationIssue[] = [];
  nodeGroups.forEach((group: pulumi.Resource, index) => {
    const source = poolSources.get(group);
    const path = `nodeGroups[${index}]`;
    if (!source) {
      const origin = isInPlugin()
        ? "of this stack, with the same hcloud-nodegroup provider as the autoscaler"
        : "from the same copy of this package";
      issues.push({ path, message: `must be a NodeGroup, ${origin}` });
    } else if (nodeGroups.indexOf(group) < index) {
      issues.push({ path, message: `node group "${source.name}" is listed twice` });
    } else if (source.maxSize === undefined) {
      const message = "is required when the group is autoscaled";
      issues.push({ path: groupPath(source, "maxSize"), message });
    } else {
      sources.push({ ...source, maxSize: source.maxSize });
    }
  });
  return { sources, issues };
}

interface Claim {
  readonly autoscaler: string;
  readonly cluster: MaybeUnknown<ClusterSpec>;
}

const claimsOfRun = listPerRun<Claim>();

/** Notes that a cluster has an autoscaler, and finds an issue if this program gave it one before. */
export function claimCluster(
  autoscaler: string,
  cluster: MaybeUnknown<ClusterSpec>,
): ValidationIssue[] {
  const claims = claimsOfRun();
  const same = (other: MaybeUnknown<ClusterSpec>, key: "clusterName" | "kubeconfig"): boolean =>
    isKnown(cluster[key]) && cluster[key] === other[key];
  const rival = claims.find((c) => same(c.cluster, "clusterName") || same(c.cluster, "kubeconfig"));
  claims.push({ autoscaler, cluster });
  if (!rival) return [];
  const message =
    `has the autoscaler "${rival.autoscaler}" already (same name or kubeconfig), and only one ` +
    `would act. Remove autoscaler from the groups, and list them all in one ` +
    `new ClusterAutoscaler("autoscaler", { cluster, nodeGroups })`;
  return [{ path: "cluster", message }];
}
