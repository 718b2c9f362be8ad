import { Annotation, TaintKey } from "../model/keys";
import { kubeletMaySet } from "../model/labels";
import type { Labels, Taint } from "../model/types";
import type { LabelerConfig } from "./labeler";

export interface LabeledGroup {
  /** The id of one of its pools. */
  readonly groupId: string;
  readonly nodeLabels: Labels;
  readonly taints: readonly Taint[];
  /** Whether its user data makes the kubelet register with the labels and taints that it may. */
  readonly registers: boolean;
}

export function needsLabeler(group: {
  readonly registers: boolean;
  readonly nodeLabelKeys: readonly string[];
}): boolean {
  return !group.registers || !group.nodeLabelKeys.every(kubeletMaySet);
}

export function labelerConfig(groups: readonly LabeledGroup[]): LabelerConfig {
  return {
    startupTaint: TaintKey.unlabeled,
    annotations: { labeled: Annotation.labeled, owned: Annotation.owned },
    pools: groups.map(({ groupId, nodeLabels, taints, registers }) => ({
      groupId,
      labels: nodeLabels,
      // A node that registered without a NoExecute taint is of an older template and runs pods.
      // The taint would evict them all at once, so that node is left to the roll.
      taints: taints.filter((taint) => !registers || taint.effect !== "NoExecute"),
    })),
  };
}
