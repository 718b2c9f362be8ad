import { expect } from "chai";
import type { Displaced } from "../../../src/model/groupRecord";
import type { Pod } from "../../../src/model/kubernetes";
import { countExpected, countLasting, findShortfall } from "../../../src/plan/workloads";
import { podsByWorkload, spreadKeepsOff } from "../../../src/plan/workloads";
import { withDisplaced, withoutRecovered, workloadsLosing } from "../../../src/plan/workloads";

const WEB = { apiVersion: "apps/v1", kind: "Deployment", namespace: "n", name: "web" };

function pod({
  kind = "ReplicaSet",
  owner = "web-a",
  hash = "a",
  is = "Ready",
  ...rest
}: any = {}) {
  const ownerReferences = [{ apiVersion: "apps/v1", kind, name: owner, controller: true }];
  const labels = { "pod-template-hash": hash };
  const condition = {
    Ready: { type: "Ready", status: "True" },
    starting: { type: "Ready", status: "False" },
    unschedulable: { type: "PodScheduled", status: "False", message: "no room" },
  }[is as string];
  return {
    metadata: { name: "p", namespace: "n", labels, ownerReferences, ...rest.metadata },
    spec: rest.spec,
    status: { conditions: [condition] },
  } as Pod;
}

const displaced = (ready: number, ...serverIds: number[]): Displaced => ({
  workload: WEB,
  ready,
  serverIds,
  template: "t",
});

describe("a pod's workload", () => {
  const keysOf = (...pods: Pod[]) => [...podsByWorkload(pods).keys()];

  it("is its Deployment, whichever version it is of", () => {
    expect(keysOf(pod(), pod({ owner: "web-b", hash: "b" }))).to.eql(["Deployment n/web"]);
  });

  it("is any other controller as it is", () => {
    const pods = [pod({ owner: "solo" }), pod({ kind: "Cluster", owner: "pg-a" })];
    expect(keysOf(...pods)).to.eql(["ReplicaSet n/solo", "Cluster n/pg-a"]);
  });

  const notAwaited = {
    "a Job's pod": pod({ kind: "Job" }),
    "a DaemonSet's pod": pod({ kind: "DaemonSet" }),
    "a bare pod": pod({ metadata: { ownerReferences: [] } }),
    "a pod that is not Ready": pod({ is: "starting" }),
    "a pod that is terminating": pod({ metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } }),
    "a pod that tolerates the cordon": pod({ spec: { tolerations: [{ operator: "Exists" }] } }),
  };
  for (const [name, each] of Object.entries(notAwaited)) {
    it(`is not waited for after the loss of ${name}`, () => {
      expect(workloadsLosing([each])).to.be.empty;
    });
  }
});

describe("a workload's shortfall", () => {
  const starting = pod({ is: "starting" });

  it("is measured against what it had, or what it now wants if that is less", () => {
    const pods = [pod(), pod(), starting];
    expect(findShortfall(displaced(3), pods, 9)).to.include({ ready: 2, wanted: 3 });
    expect(findShortfall(displaced(3), pods, 2)).to.equal(undefined);
    expect(findShortfall(displaced(2), pods, 3)).to.equal(undefined);
  });

  it("names the newest pod that is not Ready", () => {
    const born = (name: string, year: number) =>
      pod({ is: "unschedulable", metadata: { name, creationTimestamp: `${year}-01-01` } });
    expect(findShortfall(displaced(1), [born("old", 2025), born("new", 2026)])?.pod).to.eql({
      pod: "n/new",
      state: "unschedulable",
      says: "no room",
    });
  });

  describe("waits for the emptied Node's deletion", () => {
    const hard = { topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "DoNotSchedule" };
    const spread = (changes = {}, is = "unschedulable") =>
      pod({ is, spec: { topologySpreadConstraints: [{ ...hard, ...changes }] } });
    const cases: [rule: string, pods: Pod[], waits: boolean][] = [
      ["under a hard spread over hostnames", [spread()], true],
      ["not under a soft one", [spread({ whenUnsatisfiable: "ScheduleAnyway" })], false],
      ["not under one over zones", [spread({ topologyKey: "topology.kubernetes.io/zone" })], false],
      ["not under one that honours the cordon", [spread({ nodeTaintsPolicy: "Honor" })], false],
      [
        "not while another pod has a node and is not Ready",
        [spread(), spread({}, "starting")],
        false,
      ],
      ["not when no pod has been made", [], false],
    ];
    for (const [rule, pods, waits] of cases) {
      it(rule, () => expect(findShortfall(displaced(2), pods)?.awaitsNodeDeletion).to.equal(waits));
    }
  });
});

describe("the pods that a workload can expect to keep", () => {
  const node = (name: string) => ({ metadata: { name, creationTimestamp: "2026" } });
  const on = (nodeName: string, creationTimestamp: string) =>
    pod({ spec: { nodeName }, metadata: { creationTimestamp } });
  const count = (each: Pod) => countLasting([each], { leaving: [node("a")], surge: [node("b")] });

  it("leave out those on a node that goes with no successor", () => {
    expect([count(on("a", "2027")), count(on("c", "2027"))]).to.eql([0, 1]);
  });

  it("leave out those that were Pending until the surge made room", () => {
    expect([count(on("b", "2025")), count(on("b", "2027"))]).to.eql([0, 1]);
  });
});

describe("the pods that a workload must get back", () => {
  const failingOn = (nodeName: string) => pod({ is: "starting", spec: { nodeName } });
  const count = (each: Pod, most: number) =>
    countExpected([pod(), each], { leaving: [], surge: [] }, { newNodes: new Set(["new"]), most });

  it("include one that has failed on a new node, and not one on any other", () => {
    expect([count(failingOn("new"), 2), count(failingOn("old"), 2)]).to.eql([2, 1]);
  });

  it("leave out one that has never been Ready", () => {
    expect([count(failingOn("new"), 1), count(failingOn("new"), 0)]).to.eql([1, 1]);
  });
});

describe("a hard spread keeps a pod off a node", () => {
  const labelSelector = { matchLabels: { "pod-template-hash": "a" } };
  const hard = { topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "DoNotSchedule" };
  const spread = pod({
    spec: { topologySpreadConstraints: [{ ...hard, labelSelector, maxSkew: 2 }] },
  });
  const cases: [rule: string, other: Pod, keepsOff: boolean][] = [
    ["that has maxSkew pods which its selector matches", pod({ owner: "api-a" }), true],
    ["not for pods that it does not match", pod({ hash: "b" }), false],
    ["not for pods of another namespace", pod({ metadata: { namespace: "m" } }), false],
  ];
  for (const [rule, other, keepsOff] of cases) {
    it(rule, () => expect(spreadKeepsOff(spread, [pod(), other])).to.equal(keepsOff));
  }
});

describe("the record of displaced workloads", () => {
  it("keeps the count from before the first of two drains", () => {
    expect(withDisplaced([displaced(3, 1)], [displaced(2, 2)])).to.eql([displaced(3, 1, 2)]);
  });

  it("keeps a workload until the pods of its last server are back", () => {
    expect(withoutRecovered([displaced(3, 1, 2)], [displaced(3, 1)])).to.eql([displaced(3, 2)]);
    expect(withoutRecovered([displaced(3, 2)], [displaced(3, 2)])).to.be.empty;
  });
});
