import { expect } from "chai";
import type { Baseline } from "../../../src/model/groupRecord";
import type { Node } from "../../../src/model/kubernetes";
import type { Taint } from "../../../src/model/types";
import { baselineOf, findUnfitness, type Daemons } from "../../../src/plan/availability";

const taint = (key: string, effect = "NoSchedule", value?: string) =>
  ({ key, effect, ...(value && { value }) }) as Taint;
const tainted = (...taints: Taint[]) => ({ spec: { taints } });
const condition = (type: string, status: string) => ({
  status: { conditions: [{ type, status }] },
});

const BASELINE: Baseline = {
  taints: ["all:NoSchedule", "starting:NoSchedule"],
  daemonSets: ["n/cni"],
  csiDrivers: ["csi.hetzner.cloud"],
};
const HEALTHY: Daemons = {
  ready: ["n/cni"],
  unready: [],
  csiDrivers: ["csi.hetzner.cloud"],
  watchedMs: 0,
};
const CRASHING = { daemonSet: "n/cni", pod: "n/cni-x", state: "not Ready" } as const;
const SETTINGS = { taints: [taint("ours")], startupTaints: [taint("starting")] };

describe("a Ready successor", () => {
  const cases: [rule: string, node: Partial<Node>, daemons: Partial<Daemons>, kind?: string][] = [
    ["is fit when it has what its predecessor has", {}, {}],
    ["is unfit when cordoned", { spec: { unschedulable: true } }, {}, "cordoned"],
    ["is unfit under pressure", condition("MemoryPressure", "True"), {}, "condition"],
    ["is unfit with no network", condition("NetworkUnavailable", "True"), {}, "condition"],
    ["is fit when the pressure has passed", condition("DiskPressure", "False"), {}],
    ["is unfit with a taint of its own", tainted(taint("x", "NoExecute")), {}, "taint"],
    ["is fit with a soft taint", tainted(taint("x", "PreferNoSchedule")), {}],
    ["is fit with a declared taint", tainted(taint("ours")), {}],
    [
      "is fit with its predecessor's taint, of any value",
      tainted(taint("all", "NoSchedule", "2")),
      {},
    ],
    [
      "is unfit with a startup taint, even its predecessor's",
      tainted(taint("starting")),
      {},
      "taint",
    ],
    ["is unfit while a daemon is not Ready", {}, { ready: [], unready: [CRASHING] }, "DaemonSet"],
    ["is fit whatever a new daemon does", {}, { unready: [{ ...CRASHING, daemonSet: "n/new" }] }],
    ["gives a DaemonSet time to make its pod", {}, { ready: [], watchedMs: 9000 }, "DaemonSet"],
    ["is fit once a DaemonSet has passed it over", {}, { ready: [], watchedMs: 10_000 }],
    ["is unfit until a CSI driver has registered", {}, { csiDrivers: [] }, "CSI driver"],
    ["is fit when CSI drivers may not be read", {}, { csiDrivers: undefined }],
  ];
  for (const [rule, node, daemons, kind] of cases) {
    it(rule, () => {
      const whole = { metadata: { name: "new" }, ...node };
      const unfit = findUnfitness(whole, BASELINE, { ...HEALTHY, ...daemons }, SETTINGS);
      expect(unfit?.kind).to.equal(kind);
    });
  }
});

describe("a predecessor's baseline", () => {
  const cordon = taint("node.kubernetes.io/unschedulable");
  const node = { metadata: { name: "old" }, ...tainted(taint("all"), cordon) };

  it("has its hard taints but the cordon, its Ready daemons and its drivers", () => {
    expect(baselineOf(node, HEALTHY)).to.eql({ ...BASELINE, taints: ["all:NoSchedule"] });
  });

  it("has no driver while a daemon is broken, which may be the driver's", () => {
    expect(baselineOf(node, { ...HEALTHY, unready: [CRASHING] }).csiDrivers).to.be.empty;
  });
});
