import { expect } from "chai";
import { Census } from "../../../src/explain/census";
import { roomOn, type Room } from "../../../src/explain/room";
import { leftOver } from "../../../src/explain/packing";
import { findStranded } from "../../../src/explain/stranded";
import type { Pod } from "../../../src/model/kubernetes";

function pod(name: string, cpu: unknown, spec: object = {}, kind = "ReplicaSet"): Pod {
  const ownerReferences = [{ apiVersion: "apps/v1", kind, name, controller: true }];
  const containers = [{ args: [], resources: { requests: { cpu } } }];
  return {
    metadata: { name, namespace: "n", ownerReferences },
    spec: { nodeName: "old", containers, ...spec },
  };
}

function censusOf(pods: Pod[]) {
  const census = new Census(new Set(["old", "older"]));
  for (const each of pods) census.count(each);
  return census;
}

const room = (census: Census, name: string, cpu: string, labels = {}): Room =>
  roomOn({ metadata: { name, labels }, status: { allocatable: { cpu, pods: "110" } } }, census);

const affinity = (term: object) => ({
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } },
  },
});
const named = (name: string) =>
  affinity({ matchFields: [{ key: "metadata.name", operator: "In", values: [name] }] });

describe("the pods that are stranded, with the nodes a (ssd) and b of two cores each", () => {
  const onSsd = { nodeSelector: { disk: "ssd" } };
  const onB = { nodeName: "b" };
  const cases: [rule: string, pods: Pod[], stranded: string[]][] = [
    ["are none when the room is filled exactly", [pod("x", "2"), pod("y", "2000m")], []],
    ["include one that only both nodes together could take", [pod("x", "3")], ["n/x"]],
    ["are none when a choosy pod needs the first node", [pod("x", "2"), pod("y", "1", onSsd)], []],
    [
      "include one whose room is in use",
      [pod("busy", "1", onB), pod("x", "2"), pod("y", "2")],
      ["n/y"],
    ],
    [
      "are none when a placeholder gives way",
      [pod("warm", "2", { ...onB, priority: -1 }), pod("x", "2"), pod("y", "2")],
      [],
    ],
    [
      "are none when a finished pod has left its room",
      [{ ...pod("done", "2", onB), status: { phase: "Succeeded" } }, pod("x", "2"), pod("y", "2")],
      [],
    ],
    [
      "include one that names its own node, and not one that names another",
      [pod("x", "1", named("old")), pod("y", "1", named("b"))],
      ["n/x"],
    ],
    [
      "include no Job's and no DaemonSet's",
      [pod("x", "9", {}, "Job"), pod("y", "9", {}, "DaemonSet")],
      [],
    ],
    ["include none whose spec cannot be read", [pod("x", "plenty")], []],
  ];
  for (const [rule, pods, stranded] of cases) {
    it(rule, () => {
      const census = censusOf(pods);
      const rooms = [room(census, "a", "2", { disk: "ssd" }), room(census, "b", "2")];
      expect(findStranded(census.movers, { rooms }).flatMap((each) => each.pods)).to.eql(stranded);
    });
  }
});

describe("packing", () => {
  it("fits full nodes onto as many of their own size, although first fit does not", () => {
    const census = censusOf([
      ...["5", "3", "2"].map((cpu, n) => pod(`x${n}`, cpu)),
      ...["4", "3", "3"].map((cpu, n) => pod(`y${n}`, cpu, { nodeName: "older" })),
    ]);
    const pods = census.movers.map(({ node, needs }) => ({ node, needs: needs! }));
    const successors = { ...room(census, "new", "10"), count: 2 };
    expect(leftOver(pods, [successors])).to.have.length(1);
    expect(leftOver(pods, [successors], [successors])).to.be.empty;
  });
});
