// The rules between the cluster's startup taints, the group's, and its other taints.

import { mergeTaints, sameKeyAndEffect } from "../model/labels";
import type { Taint } from "../model/types";
import { UNKNOWN, type Unknown } from "../model/unknown";
import type { Report } from "./check";

/** Each subset of them has a hash that servers may carry, so one more doubles the list of those. */
const MAX_NO_EXECUTE = 6;

type Taints = readonly Taint[] | Unknown;

/** A group's startup taints. With none it is undefined, so that its state has no such key. */
export function readStartupTaints(
  ofCluster: Taints,
  own: Taints,
  taints: Taints,
  report: Report,
): Taints | undefined {
  const clashes = [
    ...clashesWith(taints, ofCluster, "cluster.startupTaints"),
    ...clashesWith(taints, own, "startupTaints"),
  ];
  for (const path of clashes) {
    report(
      path,
      "has the key and effect of one of the group's taints. Keep it here if something else " +
        "lifts it, or in taints if it is to stay",
    );
  }
  if (clashes.length > 0 || ofCluster === UNKNOWN || own === UNKNOWN) return UNKNOWN;

  const merged = mergeTaints(ofCluster, own);
  const noExecute = merged.filter(({ effect }) => effect === "NoExecute").length;
  if (noExecute > MAX_NO_EXECUTE) {
    return report(
      own.length > 0 ? "startupTaints" : "cluster.startupTaints",
      `gives the group ${noExecute} NoExecute startup taints, and it may have ${MAX_NO_EXECUTE}. ` +
        "Use NoSchedule for the others",
    );
  }
  return merged.length > 0 ? merged : undefined;
}

function clashesWith(taints: Taints, startupTaints: Taints, path: string): string[] {
  if (taints === UNKNOWN || startupTaints === UNKNOWN) return [];
  return startupTaints.flatMap((startup, index) =>
    taints.some((taint) => sameKeyAndEffect(taint, startup)) ? [`${path}[${index}]`] : [],
  );
}
