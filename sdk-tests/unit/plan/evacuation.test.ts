import { expect } from "chai";
import { MINUTE } from "../../../src/model/duration";
import type { LabelSelector, Pod } from "../../../src/model/kubernetes";
import { judgeShortfall } from "../../../src/plan/evacuation";
import { findExhaustedBudgets, toEvictee } from "../../../src/plan/evictees";

const pod = (nodeName?: string, type = "Ready", status = "False"): Pod => ({
  metadata: { name: "web", namespace: "n", labels: { app: "web" } },
  spec: { nodeName },
  status: { conditions: [{ type, status }] },
});

describe("a shortfall in a group's deletion", () => {
  const noSandbox = pod("new", "PodReadyToStartContainers");
  const cases: [rule: string, pods: Pod[], minutes: number, verdict: string, mayGrow?: boolean][] =
    [
      ["is waited for while a pod starts", [pod("new")], 9, "wait"],
      ["fails when the pod has not got Ready in time", [pod("new"), pod()], 10, "failed"],
      ["fails when no pod has been made", [], 10, "failed"],
      ["gives the scheduler a minute", [pod()], 0.9, "wait"],
      ["is given up when the scheduler has found no node", [pod()], 1, "nowhere to go"],
      ["gives the autoscaler the whole timeout", [pod()], 9, "wait", true],
      ["is given up when the autoscaler has added no node", [pod()], 10, "nowhere to go", true],
      ["is not failed by a pod on a node that goes too", [pod("old")], 1, "nowhere to go"],
      ["gives a sandbox the whole timeout", [noSandbox], 9, "wait"],
      ["is given up when the pod gets no sandbox", [noSandbox], 10, "nowhere to go"],
    ];
  for (const [rule, pods, minutes, verdict, mayGrow = false] of cases) {
    it(rule, () => {
      const wait = {
        waitedMs: minutes * MINUTE,
        timeoutMs: 10 * MINUTE,
        leaving: new Set(["old"]),
        mayGrow,
      };
      expect(judgeShortfall(pods, wait)).to.equal(verdict);
    });
  }
});

describe("a budget that allows no disruption", () => {
  const holds = (selector: LabelSelector | undefined, { namespace = "n", ready = "True" } = {}) => {
    const status = { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1 };
    const budget = { metadata: { namespace, name: "b" }, spec: { selector }, status };
    return findExhaustedBudgets([budget], [toEvictee(pod("old", "Ready", ready))]).length > 0;
  };

  it("holds every pod with an empty selector, and none with no selector", () => {
    expect([holds({}), holds(undefined)]).to.eql([true, false]);
  });

  it("holds no pod of another namespace, and none that is not Ready", () => {
    expect([holds({}, { namespace: "m" }), holds({}, { ready: "False" })]).to.eql([false, false]);
  });

  it("selects by expressions", () => {
    const by = (key: string, operator: string, values?: string[]) =>
      holds({ matchExpressions: [{ key, operator, values }] });
    expect([
      by("app", "In", ["web"]),
      by("tier", "NotIn", ["db"]),
      by("app", "Exists"),
      by("tier", "DoesNotExist"),
    ]).not.to.include(false);
    expect([
      by("app", "In", ["db"]),
      by("app", "NotIn", ["web"]),
      by("tier", "Exists"),
      by("app", "DoesNotExist"),
    ]).not.to.include(true);
  });
});
