import { expect } from "chai";
import { Annotation, Label } from "../../../src/model/keys";
import type { Node, NodePatch } from "../../../src/model/kubernetes";
import type { Labels } from "../../../src/model/types";
import { cordonPatch, stoppingPatch } from "../../../src/plan/retirement";

const excluded = { [Label.excludeFromLoadBalancers]: "" };
const retiring = (marks: string, phase = "draining") => ({
  [Annotation.retiring]: marks,
  [Annotation.phase]: phase,
});

type NodeSketch = { labels?: Labels; annotations?: Labels; unschedulable?: boolean };

function node({ labels, annotations, unschedulable }: NodeSketch = {}): Node {
  return { metadata: { name: "a", labels, annotations }, spec: { unschedulable } };
}

describe("cordonPatch", () => {
  const cordon = (marks: string, labels: Labels = {}): NodePatch => ({
    metadata: { labels, annotations: retiring(marks) },
    spec: { unschedulable: true },
  });

  const cases: {
    rule: string;
    node?: NodeSketch;
    leaveLoadBalancers?: boolean;
    hasVolume?: boolean;
    patch?: NodePatch;
  }[] = [
    { rule: "cordons a node, and notes that it did", patch: cordon("draining,cordoned") },
    {
      rule: "takes a node out of the load balancers when asked to",
      leaveLoadBalancers: true,
      patch: cordon("draining,cordoned,excluded", excluded),
    },
    {
      rule: "does not claim what a person had done already",
      node: { unschedulable: true, labels: excluded },
      leaveLoadBalancers: true,
      patch: cordon("draining"),
    },
    {
      rule: "notes a volume before the drain detaches it",
      hasVolume: true,
      patch: cordon("draining,cordoned,volume"),
    },
    {
      rule: "announces the drain of a node that was waiting, and keeps what there is to undo",
      node: { unschedulable: true, annotations: retiring("draining,cordoned", "waitingToDrain") },
      patch: cordon("draining,cordoned"),
    },
    {
      rule: "does not cordon twice",
      node: { unschedulable: true, annotations: retiring("draining,cordoned") },
    },
  ];

  for (const { rule, leaveLoadBalancers = false, hasVolume = false, ...given } of cases) {
    it(rule, () => {
      const actual = cordonPatch(node(given.node), {
        phase: "draining",
        leaveLoadBalancers,
        hasVolume,
      });
      expect(actual).to.deep.equal(given.patch);
    });
  }

  it("leaves a node in its load balancers while a hook holds its drain", () => {
    const hooked = node({ annotations: { "pre-drain.hcloud-nodegroup/x": "" } });
    const how = { phase: "waitingToDrain", leaveLoadBalancers: true, hasVolume: false } as const;
    expect(cordonPatch(hooked, how)?.metadata).to.deep.equal({
      labels: {},
      annotations: retiring("draining,cordoned", "waitingToDrain"),
    });
  });
});

describe("stoppingPatch", () => {
  const cases: { rule: string; before: string; stopping: boolean; after?: string | null }[] = [
    { rule: "records a shutdown", before: "draining", stopping: true, after: "draining,stopping" },
    { rule: "records it only once", before: "draining,stopping", stopping: true },
    { rule: "takes it back", before: "draining,stopping", stopping: false, after: "draining" },
    { rule: "leaves no empty annotation", before: "stopping", stopping: false, after: null },
  ];

  for (const { rule, before, stopping, after } of cases) {
    it(rule, () => {
      const patch = stoppingPatch(node({ annotations: retiring(before) }), stopping);
      expect(patch?.metadata?.annotations?.[Annotation.retiring]).to.equal(after);
    });
  }
});
