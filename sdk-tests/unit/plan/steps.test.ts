import { expect } from "chai";
import { settledReplacements } from "../../../src/plan/rollout";
import { limitsFor } from "../../../src/plan/size";
import type { Step } from "../../../src/plan/steps";
import { outdated, plan, successorOf, upToDate, type Scene } from "../../support/planner";

function inWords(step: Step): string {
  if (step.kind !== "launch") {
    return `${step.kind} ${step.member.server.id}${step.pendingReplacement ? ", pending" : ""}`;
  }
  const { canary, purpose, predecessor } = step;
  return [canary && "canary", purpose, predecessor && `for ${predecessor.serverId}`]
    .filter(Boolean)
    .join(" ");
}

const NO_SURGE = { surge: 0, unavailable: 1 };
const BEFORE_CANARY = { run: { canaryPassed: false } };

describe("the planner", () => {
  const cases: Record<string, Scene & { steps: string[] }> = {
    "leaves an up-to-date group alone": { minSize: 1, members: [upToDate(1)], steps: [] },
    "keeps servers above minSize": { minSize: 1, members: [upToDate(1), upToDate(2)], steps: [] },
    "starts a new group's servers at once": {
      minSize: 2,
      members: [],
      ...BEFORE_CANARY,
      steps: ["addition", "addition"],
    },
    "counts a server that is on order": {
      minSize: 2,
      members: [],
      run: { launching: [{ kind: "launch", purpose: "addition", canary: false }] },
      steps: ["addition"],
    },
    "starts a roll with one canary": {
      minSize: 2,
      surge: 2,
      unavailable: 1,
      members: [outdated(1), outdated(2)],
      ...BEFORE_CANARY,
      steps: ["canary surge for 1"],
    },
    "does nothing else until the canary is Ready": {
      minSize: 2,
      surge: 2,
      unavailable: 1,
      members: [outdated(1), outdated(2), successorOf(1, { state: "joining" })],
      ...BEFORE_CANARY,
      steps: [],
    },
    "makes room for the canary with one node when there is no surge": {
      minSize: 3,
      surge: 0,
      unavailable: 3,
      members: [outdated(1), outdated(2), outdated(3)],
      ...BEFORE_CANARY,
      steps: ["drain 1"],
    },
    "surges as far as maxSurge allows": {
      minSize: 3,
      surge: 2,
      members: [outdated(1), outdated(2), outdated(3)],
      steps: ["surge for 1", "surge for 2"],
    },
    "adds missing capacity before a surge": {
      minSize: 2,
      members: [outdated(1)],
      steps: ["addition", "surge for 1"],
    },
    "keeps the old node until its successor is Ready": {
      minSize: 1,
      members: [outdated(1), successorOf(1, { state: "joining" })],
      steps: [],
    },
    "drains the old node once its successor is Ready": {
      minSize: 1,
      members: [outdated(1), successorOf(1)],
      steps: ["drain 1"],
    },
    "removes a node only when it is drained": {
      minSize: 1,
      members: [outdated(1, { phase: "draining" }), successorOf(1)],
      steps: [],
    },
    "removes a drained node": {
      minSize: 1,
      members: [outdated(1, { phase: "drained" }), successorOf(1)],
      steps: ["delete 1"],
    },
    "drains again a node that a killed run cordoned": {
      minSize: 1,
      members: [outdated(1, { phase: "waitingToDrain" }), successorOf(1)],
      steps: ["drain 1"],
    },
    "drains a node that is not Ready too": {
      minSize: 1,
      members: [outdated(1, { state: "down" }), successorOf(1)],
      steps: ["drain 1"],
    },
    "replaces broken nodes first, then the emptiest": {
      minSize: 3,
      surge: 3,
      members: [
        outdated(1, { pods: 2 }),
        outdated(2, { pods: 1 }),
        outdated(3, { pods: 9, state: "down" }),
      ],
      steps: ["surge for 3", "surge for 2", "surge for 1"],
    },
    "records a pending replacement when there is no surge": {
      minSize: 2,
      ...NO_SURGE,
      members: [outdated(1, { phase: "drained" }), outdated(2)],
      steps: ["delete 1, pending"],
    },
    "records a pending replacement when a successor fails during its predecessor's deletion": {
      minSize: 0,
      members: [
        outdated(1, { phase: "deleting" }),
        successorOf(1, { state: "down", givenUp: true }),
      ],
      run: { windingDown: true },
      steps: ["drain 11, pending"],
    },
    "completes a pending replacement, above minSize too, before the next goes": {
      minSize: 1,
      ...NO_SURGE,
      members: [outdated(2)],
      pendingReplacements: [{ serverId: 1 }],
      steps: ["refill for 1"],
    },
    "spares no Ready node while another is down": {
      minSize: 2,
      ...NO_SURGE,
      members: [outdated(1), upToDate(2, { state: "down" })],
      steps: [],
    },
    "removes a failed successor before it tries another": {
      minSize: 1,
      members: [outdated(1), successorOf(1, { state: "no node", givenUp: true })],
      steps: ["delete 11"],
    },
    "removes the successor after a revert": {
      minSize: 1,
      members: [upToDate(1), successorOf(1, { outdated: true })],
      steps: ["drain 11"],
    },
    "cuts to maxSize from the outdated": {
      minSize: 1,
      maxSize: 2,
      members: [upToDate(1), outdated(2, { pods: 9 }), upToDate(3)],
      steps: ["drain 2"],
    },
    "never cuts a protected server": {
      minSize: 0,
      maxSize: 0,
      members: [upToDate(1, { protected: true }), upToDate(2)],
      steps: ["drain 2"],
    },
    "replaces nothing while paused, but grows": {
      minSize: 2,
      paused: true,
      members: [outdated(1)],
      steps: ["addition"],
    },
    "begins no more than maxReplacements": {
      minSize: 3,
      surge: 3,
      maxReplacements: 2,
      members: [outdated(1), outdated(2), outdated(3), successorOf(3, { state: "joining" })],
      steps: ["surge for 1"],
    },
    "starts nothing new after a failure, but finishes what is drained": {
      minSize: 3,
      surge: 3,
      run: { windingDown: true },
      members: [
        outdated(1, { phase: "drained" }),
        successorOf(1),
        outdated(2),
        successorOf(2),
        outdated(3),
      ],
      steps: ["delete 1"],
    },
    "lets no old server go in another cluster until a new one has joined": {
      minSize: 1,
      maxSize: 1,
      ...NO_SURGE,
      run: { canaryPassed: false, foreignCluster: true },
      members: [outdated(1, { state: "no node" }), outdated(2, { state: "no node" })],
      steps: [],
    },
    "tries a template on a throwaway when no roll would": {
      minSize: 0,
      maxSize: 3,
      members: [],
      run: { canaryPassed: false, mode: "trial" },
      steps: ["canary trial"],
    },
    "does not count a throwaway, and removes it": {
      minSize: 1,
      members: [upToDate(1), upToDate(2, { trial: true })],
      steps: ["drain 2"],
    },
    "takes a label that points at a newer server for no succession": {
      minSize: 1,
      members: [upToDate(1, { replaces: 2 }), upToDate(2, { replaces: 2 })],
      steps: [],
    },
  };
  for (const [rule, { steps, ...scene }] of Object.entries(cases)) {
    it(rule, () => expect(plan(scene).steps.map(inWords)).to.deep.equal(steps));
  }

  const targets: [rule: string, scene: Scene, target: number][] = [
    [
      "counts a server and its successor once",
      { minSize: 0, members: [outdated(1), successorOf(1), outdated(2)] },
      2,
    ],
    [
      "counts a pending replacement",
      { minSize: 0, members: [outdated(2)], pendingReplacements: [{ serverId: 1 }] },
      2,
    ],
    ["is raised to minSize", { minSize: 3, members: [upToDate(1)] }, 3],
    ["is cut to maxSize", { minSize: 0, maxSize: 1, members: [upToDate(1), upToDate(2)] }, 1],
  ];
  for (const [rule, scene, target] of targets) {
    it(`has a target that ${rule}`, () => expect(plan(scene).rollout.target).to.equal(target));
  }

  it("settles a pending replacement only when its successor is Ready", () => {
    const pendingReplacements = [{ serverId: 1 }, { serverId: 2 }, { serverId: 3 }];
    const { rollout } = plan({
      minSize: 0,
      members: [successorOf(1), successorOf(2, { state: "joining" })],
      pendingReplacements,
    });
    expect(settledReplacements(rollout, pendingReplacements)).to.deep.equal([{ serverId: 1 }]);
  });

  const percentages = [
    { surge: 25, unavailable: 25, of: 10, limits: [3, 2] },
    { surge: 10, unavailable: 10, of: 1, limits: [1, 0] },
    { surge: 0, unavailable: 10, of: 3, limits: [0, 1] },
    { surge: 7, unavailable: 29, of: 100, limits: [7, 29] },
  ];
  for (const { surge, unavailable, of, limits } of percentages) {
    it(`reads surge ${surge}% and ${unavailable}% unavailable of ${of} as ${limits.join(" and ")}`, () => {
      const amounts = { maxSurge: { percent: surge }, maxUnavailable: { percent: unavailable } };
      expect(limitsFor(amounts, of)).to.deep.equal({
        maxSurge: limits[0],
        maxUnavailable: limits[1],
      });
    });
  }
});
