import { expect } from "chai";
import { isCrowdedOut } from "../../../src/explain/successors";
import type { Pod } from "../../../src/model/kubernetes";

const node = {
  metadata: { name: "new", creationTimestamp: "2026" },
  status: { allocatable: { cpu: "8", pods: "110" } },
};

const CONDITIONS = {
  Ready: { type: "Ready", status: "True" },
  crashing: { type: "Ready", status: "False" },
  Pending: { type: "PodScheduled", status: "False" },
};

function pod(cpu: number, is: keyof typeof CONDITIONS, born = "2027", kind = "ReplicaSet") {
  const ownerReferences = [{ apiVersion: "apps/v1", kind, name: "app", controller: true }];
  const containers = [{ args: [], resources: { requests: { cpu: `${cpu}` } } }];
  return {
    metadata: { name: "p", namespace: "n", creationTimestamp: born, ownerReferences },
    spec: { containers },
    status: { conditions: [CONDITIONS[is]] },
  } as Pod;
}

describe("a displaced pod is crowded out", () => {
  const displaced = pod(3, "Pending");
  const waited = pod(6, "Ready", "2025");
  const cases: [rule: string, running: Pod[], rivals: Pod[], isSo: boolean][] = [
    ["by a pod that was Pending before the successor came", [waited], [], true],
    ["not by one that crashes there", [pod(6, "crashing", "2025")], [], false],
    ["not by the other displaced pods", [pod(6, "Ready"), pod(1, "Ready", "2025")], [], false],
    ["when the next successor holds its rivals too", [waited], [pod(5, "Pending")], true],
    ["not when they could take its place there", [waited], [pod(6, "Pending")], false],
    ["whatever pods are Pending that fit no such node", [waited], [pod(9, "Pending")], true],
    [
      "not when DaemonSets leave too little for its rivals",
      [waited, pod(1, "Ready", "2027", "DaemonSet")],
      [pod(5, "Pending")],
      false,
    ],
  ];
  for (const [rule, pods, rivals, isSo] of cases) {
    it(rule, () => {
      expect(isCrowdedOut([displaced], [displaced, ...rivals], { node, pods })).to.equal(isSo);
    });
  }
});
