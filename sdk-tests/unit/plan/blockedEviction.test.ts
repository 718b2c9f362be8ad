import { expect } from "chai";
import { adviseOn, describeBudget } from "../../../src/messages/drain";
import { formatSelector } from "../../../src/model/budgets";
import type { Pod } from "../../../src/model/kubernetes";
import { explainRefusal, remedyFor, replicasBeside } from "../../../src/plan/blockedEviction";
import type { Remedy } from "../../../src/plan/blockedEviction";
import type { BudgetCounts, BudgetObstacle } from "../../../src/plan/obstacles";

const refusal: BudgetObstacle = { kind: "budget", pod: "db/pg-0", budget: "db/pg", answer: "no" };

function pod(name: string, ready: boolean, owner?: string): Pod {
  const controller = { apiVersion: "apps/v1", kind: "StatefulSet", controller: true };
  const ownerReferences = owner ? [{ ...controller, name: owner }] : [];
  const conditions = [{ type: "Ready", status: ready ? "True" : "False" }];
  return { metadata: { namespace: "db", name, ownerReferences }, status: { conditions } };
}

const budget = (disruptionsAllowed: number, currentHealthy: number, expectedPods: number) => ({
  metadata: { name: "pg" },
  status: { disruptionsAllowed, currentHealthy, desiredHealthy: 1, expectedPods },
});

describe("explainRefusal", () => {
  it("names one replica that is down, and counts the others", () => {
    const pods = [pod("pg-2", false), pod("pg-0", true), pod("pg-1", false)];
    expect(describeBudget(explainRefusal(refusal, budget(0, 1, 3), pods))).to.equal(
      "budget db/pg allows 0: 1 of 3 healthy, pg-1 is not Ready, 1 more not Ready",
    );
  });

  it("does not blame a pod that has finished", () => {
    const finished = { ...pod("pg-1", false), status: { phase: "Succeeded" } };
    expect(explainRefusal(refusal, undefined, [finished]).unready).to.be.empty;
  });

  it("quotes the answer when the status has moved on, or was never worked out", () => {
    for (const each of [budget(1, 2, 2), budget(0, 0, 0)]) {
      expect(describeBudget(explainRefusal(refusal, each, []))).to.match(/allows 0: "no"$/);
    }
  });
});

describe("replicasBeside", () => {
  const pods = [pod("pg-0", true, "pg"), pod("pg-1", true, "pg"), pod("a", true), pod("b", true)];

  it("finds the pods of the same controller", () => {
    expect(replicasBeside("db/pg-0", pods)).to.deep.equal(pods.slice(0, 2));
  });

  it("takes no two bare pods for replicas", () => {
    expect(replicasBeside("db/a", pods)).to.deep.equal([pods[2]]);
  });
});

describe("remedyFor", () => {
  const cases: [rule: string, BudgetCounts | undefined, unready: string[], Remedy][] = [
    ["frees a pod that is down itself", { healthy: 0, needed: 1 }, ["db/pg-0"], "evict unhealthy"],
    ["restores a replica that is down", { healthy: 2, needed: 2 }, ["db/pg-1"], "restore replicas"],
    ["restores one with no pod", { healthy: 1, needed: 1, expected: 2 }, [], "restore replicas"],
    ["restores what only the answer misses", { healthy: 2, needed: 3 }, [], "restore replicas"],
    ["adds to a single replica", { healthy: 1, needed: 1, expected: 1 }, [], "add a replica"],
    ["spares one of several", { healthy: 2, needed: 2, expected: 2 }, [], "allow one"],
    ["does not guess", undefined, [], "inspect"],
  ];
  for (const [rule, counts, names, remedy] of cases) {
    it(rule, () => {
      const unready = names.map((name) => ({ pod: name, state: "not Ready" }) as const);
      expect(remedyFor({ ...refusal, counts, unready })).to.equal(remedy);
    });
  }

  it("never loosens the budget of a last healthy replica", () => {
    for (const needed of [0, 1, 2]) {
      for (const expected of [undefined, 1, 2, 3]) {
        const advice = adviseOn({ ...refusal, counts: { healthy: 1, needed, expected } });
        expect(advice).to.match(/leave the budget as it is|wait until it is Ready before/);
      }
    }
  });
});

describe("a budget's selector", () => {
  it("is written as the API takes it", () => {
    const matchExpressions = [
      { key: "a", operator: "In", values: ["1", "2"] },
      { key: "b", operator: "NotIn", values: ["3"] },
      { key: "c", operator: "Exists" },
      { key: "d", operator: "DoesNotExist" },
    ];
    expect(formatSelector({ matchLabels: { app: "pg" }, matchExpressions })).to.equal(
      "app=pg,a in (1,2),b notin (3),c,!d",
    );
  });
});
