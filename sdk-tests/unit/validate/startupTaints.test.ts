import { expect } from "chai";
import { DISTRIBUTIONS } from "../../../src/bootstrap";
import { formatTaint } from "../../../src/model/labels";
import { UNKNOWN } from "../../../src/model/unknown";
import { parseCluster, parseGroup } from "../../../src/validate/parse";
import { accepted, argsWith, CLUSTER, itRefuses } from "../../support/specArgs";

const evicting = (...keys: string[]) => keys.map((key) => `${key}:NoExecute`);

describe("startupTaints", () => {
  it("are the cluster's and then the group's, whose value wins", () => {
    const { startupTaints } = accepted({
      cluster: { startupTaints: ["cni=a:NoExecute", "csi:NoSchedule"] },
      startupTaints: [{ key: "cni", value: "b", effect: "NoExecute" }, "cni:NoSchedule"],
    });
    expect(startupTaints?.map(formatTaint)).to.deep.equal([
      "cni=b:NoExecute",
      "csi:NoSchedule",
      "cni:NoSchedule",
    ]);
  });

  it("are left out when there are none", () => {
    expect(accepted({ startupTaints: [] }).startupTaints).to.equal(undefined);
  });

  it("are unknown while either list is", () => {
    for (const changes of [{ startupTaints: [UNKNOWN] }, { cluster: { startupTaints: UNKNOWN } }]) {
      const { parsed, issues } = parseGroup("workers", argsWith(changes), DISTRIBUTIONS);
      expect([parsed.startupTaints, issues]).to.deep.equal([UNKNOWN, []]);
    }
  });

  it("are taken on a cluster that is read with no group", () => {
    const { parsed, issues } = parseCluster(
      { ...CLUSTER, startupTaints: evicting("a") },
      DISTRIBUTIONS,
    );
    expect(issues).to.deep.equal([]);
    expect(parsed).not.to.have.property("startupTaints");
  });

  it("may share a key with a taint of another effect", () => {
    expect(
      accepted({ taints: ["a:NoSchedule"], startupTaints: evicting("a") }).startupTaints,
    ).to.have.length(1);
  });

  itRefuses([
    ["text that is no taint", { startupTaints: ["cni"] }, "startupTaints[0]", /is not a taint/],
    [
      "two taints in one text, without their values, which may be secrets",
      { startupTaints: ["a=secret:NoExecute,b=secret"] },
      "startupTaints[0]",
      /^"a=…:NoExecute,b=…" is not a taint/,
    ],
    [
      "a key of the nodes' lifecycle",
      { cluster: { startupTaints: ["node.kubernetes.io/not-ready:NoSchedule"] } },
      "cluster.startupTaints[0]",
      /is reserved/,
    ],
    [
      "two values for one key and effect",
      { startupTaints: ["a=1:NoSchedule", "a=2:NoSchedule"] },
      "startupTaints[1]",
      /of startupTaints\[0\] with another value/,
    ],
    [
      "one that is in taints too, at its index as written",
      { taints: ["a=1:NoExecute"], startupTaints: evicting("b", "b", "a") },
      "startupTaints[2]",
      /key and effect of one of the group's taints/,
    ],
    [
      "one of the cluster's that is in taints too",
      { taints: evicting("a"), cluster: { startupTaints: evicting("a") } },
      "cluster.startupTaints[0]",
      /key and effect of one of the group's taints/,
    ],
    [
      "more than six NoExecute ones in all",
      { startupTaints: evicting(..."abcd"), cluster: { startupTaints: evicting(..."defg") } },
      "startupTaints",
      /7 NoExecute startup taints, and it may have 6/,
    ],
  ]);
});
