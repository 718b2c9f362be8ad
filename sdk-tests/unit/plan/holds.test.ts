import { expect } from "chai";
import type { Node } from "../../../src/model/kubernetes";
import type { Deferral } from "../../../src/plan/runState";
import { findOwnNode } from "../../../src/plan/ownNode";
import type { ReplacementReason } from "../../../src/plan/reasons";
import { planRollout } from "../../../src/plan/rollout";
import { outdated, plan, setUp, successorOf, upToDate, type Scene } from "../../support/planner";

const DRIFT = { kind: "server type", actual: "a", wanted: "b" } as const;
const EXPIRED = { kind: "expired", ageMs: 2, limitMs: 1 } as const;
const MARKED = { kind: "marked", value: "true" } as const;
const UNHEALTHY = { kind: "unhealthy", downForMs: 2, limitMs: 1 } as const;
const NEVER_JOINED = { kind: "never joined", hasNode: false, waitedMs: 1 } as const;

/** What a scene holds, and the steps that it takes. */
function outcome(scene: Scene) {
  const { rollout, steps } = plan(scene);
  return [
    ...rollout.held.map(({ member, hold }) => `hold ${member.server.id}: ${hold}`),
    ...steps.map((step) =>
      step.kind === "launch"
        ? `launch for ${step.predecessor?.serverId ?? "the floor"}`
        : `${step.kind} ${step.member.server.id}`,
    ),
  ];
}

describe("a deferral", () => {
  const cases: [Deferral, ReplacementReason[], boolean][] = [
    ["maintenance window", [DRIFT, EXPIRED, MARKED], true],
    ["maintenance window", [DRIFT, UNHEALTHY], false],
    ["background", [EXPIRED], true],
    ["background", [{ kind: "interrupted" }], false],
    ["back-off", [MARKED], true],
    ["back-off", [DRIFT, NEVER_JOINED], false],
    ["maxReplacements", [DRIFT], true],
    ["maxReplacements", [DRIFT, EXPIRED], false],
    ["maxReplacements", [MARKED], false],
  ];
  for (const [deferral, reasons, isHeld] of cases) {
    const why = reasons.map(({ kind }) => kind).join(", ");
    it(`for ${deferral} ${isHeld ? "holds" : "does not hold"} a server that goes for: ${why}`, () => {
      const { settings, members, run } = setUp({ members: [outdated(1)], minSize: 1 });
      const { held } = planRollout(settings, [{ ...members[0], reasons }], [], {
        ...run,
        deferral,
      });
      expect(held.map(({ hold }) => hold)).to.deep.equal(isHeld ? [deferral] : []);
    });
  }

  const run = { deferral: "maintenance window" } as const;

  it("holds no replacement that has a successor or a cordon", () => {
    const members = [
      outdated(1),
      successorOf(1),
      outdated(2, { phase: "waitingToDrain" }),
      outdated(3),
    ];
    const { rollout } = plan({ members, minSize: 3, run });
    expect(rollout.held.map(({ member }) => member.server.id)).to.deep.equal([3]);
  });

  it("holds neither the floor nor a shrink", () => {
    const members = [outdated(1), outdated(2)];
    expect(outcome({ members, minSize: 3, run })).to.include("launch for the floor");
    expect(outcome({ members, minSize: 1, maxSize: 1, run })).to.include("drain 2");
  });
});

describe("the run's own node", () => {
  const on = (isOnlyHome: boolean) => ({ run: { ownNode: { name: "s1", isOnlyHome } } });
  const NO_SURGE = { surge: 0, unavailable: 2 };
  const cases: { rule: string; scene: Scene; then: string[] }[] = [
    {
      rule: "goes last, although it is the emptiest",
      scene: { members: [outdated(1), outdated(2, { pods: 9 })], minSize: 2, ...on(false) },
      then: ["launch for 2"],
    },
    {
      rule: "is not drained beside the node that its pod would move to",
      scene: { members: [outdated(1), outdated(2)], minSize: 2, ...NO_SURGE, ...on(false) },
      then: ["drain 2"],
    },
    {
      rule: "goes before its successor if there is another home",
      scene: { members: [outdated(1), upToDate(2)], minSize: 2, ...NO_SURGE, ...on(false) },
      then: ["drain 1"],
    },
    {
      rule: "is held if it is the only home and there is no surge",
      scene: { members: [outdated(1)], minSize: 1, ...NO_SURGE, ...on(true) },
      then: ["hold 1: own node"],
    },
    {
      rule: "waits for its successor if it is the only home, whatever maxUnavailable allows",
      scene: { members: [outdated(1)], minSize: 1, unavailable: 1, ...on(true) },
      then: ["launch for 1"],
    },
    {
      rule: "waits for it even if an earlier run has cordoned it",
      scene: {
        members: [outdated(1, { phase: "waitingToDrain" })],
        minSize: 1,
        unavailable: 1,
        ...on(true),
      },
      then: ["launch for 1"],
    },
    {
      rule: "is drained once the successor is available",
      scene: { members: [outdated(1), successorOf(1)], minSize: 1, ...on(true) },
      then: ["drain 1"],
    },
    {
      rule: "stays in a shrink",
      scene: {
        members: [upToDate(1), upToDate(2, { pods: 9 })],
        minSize: 1,
        maxSize: 1,
        ...on(false),
      },
      then: ["drain 2"],
    },
  ];
  for (const { rule, scene, then } of cases) {
    it(rule, () => expect(outcome(scene)).to.deep.equal(then));
  }

  const node = (name: string, spec: Node["spec"] = {}, status = "True"): Node => ({
    metadata: { name },
    spec,
    status: { conditions: [{ type: "Ready", status }] },
  });
  const tainted = (key: string) => ({ taints: [{ key, effect: "NoSchedule" as const }] });
  const others: [string, Node, boolean][] = [
    ["a control-plane node", node("b", tainted("node-role.kubernetes.io/control-plane")), true],
    ["a node with its own node's taint", node("b", tainted("ours")), true],
    ["a node with another taint", node("b", tainted("theirs")), false],
    ["a cordoned node", node("b", { unschedulable: true }), false],
    ["a dead node", node("b", {}, "Unknown"), false],
  ];
  for (const [what, other, isHome] of others) {
    it(`has ${isHome ? "another" : "no other"} home in ${what}`, () => {
      const own = findOwnNode("a", [node("a", tainted("ours")), other]);
      expect(own?.isOnlyHome).to.equal(!isHome);
    });
  }
});
