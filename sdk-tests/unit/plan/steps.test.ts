import { expect } from "chai";
import { settledDebts, budgetFor } from "../../../src/plan/rollout";
import type { Step } from "../../../src/plan/steps";
import { plan, type Scene, type Sketch } from "../../support/planner";

function inWords(step: Step): string {
  if (step.kind !== "launch") {
    return `${step.kind} ${step.member.server.id}${"debt" in step && step.debt ? ", owed" : ""}`;
  }
  const { canary, purpose, predecessor } = step;
  return [canary && "canary", purpose, predecessor && `for ${predecessor.serverId}`]
    .filter(Boolean)
    .join(" ");
}

const current = (id: number, rest?: Partial<Sketch>): Sketch => ({ id, ...rest });
const old = (id: number, rest?: Partial<Sketch>): Sketch => ({ id, outdated: true, ...rest });
const heir = (replaces: number, rest?: Partial<Sketch>): Sketch => ({
  id: 10 + replaces,
  replaces,
  ...rest,
});
const NO_SURGE = { surge: 0, unavailable: 1 };
const UNPROVEN = { pace: { proven: false } };

describe("the planner", () => {
  const cases: Record<string, Scene & { steps: string[] }> = {
    "leaves a converged group alone": { minSize: 1, members: [current(1)], steps: [] },
    "keeps servers above minSize": { minSize: 1, members: [current(1), current(2)], steps: [] },
    "starts a new group's servers at once": {
      minSize: 2,
      members: [],
      ...UNPROVEN,
      steps: ["addition", "addition"],
    },
    "counts a server that is on order": {
      minSize: 2,
      members: [],
      underWay: { launching: [undefined], begun: new Set(), replacementLimit: 9 },
      steps: ["addition"],
    },
    "starts a roll with one canary": {
      minSize: 2,
      surge: 2,
      unavailable: 1,
      members: [old(1), old(2)],
      ...UNPROVEN,
      steps: ["canary surge for 1"],
    },
    "does nothing else until the canary is Ready": {
      minSize: 2,
      surge: 2,
      unavailable: 1,
      members: [old(1), old(2), heir(1, { state: "joining" })],
      ...UNPROVEN,
      steps: [],
    },
    "makes room for the canary with one node when there is no surge": {
      minSize: 3,
      surge: 0,
      unavailable: 3,
      members: [old(1), old(2), old(3)],
      ...UNPROVEN,
      steps: ["drain 1"],
    },
    "surges as far as the window goes": {
      minSize: 3,
      surge: 2,
      members: [old(1), old(2), old(3)],
      steps: ["surge for 1", "surge for 2"],
    },
    "adds missing capacity before a surge": {
      minSize: 2,
      members: [old(1)],
      steps: ["addition", "surge for 1"],
    },
    "keeps the old node until its successor is Ready": {
      minSize: 1,
      members: [old(1), heir(1, { state: "joining" })],
      steps: [],
    },
    "drains the old node once its successor is Ready": {
      minSize: 1,
      members: [old(1), heir(1)],
      steps: ["drain 1"],
    },
    "removes a node only when it is drained": {
      minSize: 1,
      members: [old(1, { stage: "draining" }), heir(1)],
      steps: [],
    },
    "removes a drained node": {
      minSize: 1,
      members: [old(1, { stage: "drained" }), heir(1)],
      steps: ["remove 1"],
    },
    "drains again a node that a killed run cordoned": {
      minSize: 1,
      members: [old(1, { stage: "cordoned" }), heir(1)],
      steps: ["drain 1"],
    },
    "drains a node that is not Ready too": {
      minSize: 1,
      members: [old(1, { state: "down" }), heir(1)],
      steps: ["drain 1"],
    },
    "replaces broken nodes first, then the emptiest": {
      minSize: 3,
      surge: 3,
      members: [old(1, { pods: 2 }), old(2, { pods: 1 }), old(3, { pods: 9, state: "down" })],
      steps: ["surge for 3", "surge for 2", "surge for 1"],
    },
    "records the server owed when there is no surge": {
      minSize: 2,
      ...NO_SURGE,
      members: [old(1, { stage: "drained" }), old(2)],
      steps: ["remove 1, owed"],
    },
    "makes an owed server good, above minSize too, before the next goes": {
      minSize: 1,
      ...NO_SURGE,
      members: [old(2)],
      owed: [{ serverId: 1 }],
      steps: ["refill for 1"],
    },
    "spares no Ready node while another is down": {
      minSize: 2,
      ...NO_SURGE,
      members: [old(1), current(2, { state: "down" })],
      steps: [],
    },
    "removes a failed successor before it tries another": {
      minSize: 1,
      members: [old(1), heir(1, { state: "no node", failed: true })],
      steps: ["remove 11"],
    },
    "removes the successor after a revert": {
      minSize: 1,
      members: [current(1), heir(1, { outdated: true })],
      steps: ["drain 11"],
    },
    "cuts to maxSize from the outdated": {
      minSize: 1,
      maxSize: 2,
      members: [current(1), old(2, { pods: 9 }), current(3)],
      steps: ["drain 2"],
    },
    "never cuts a protected server": {
      minSize: 0,
      maxSize: 0,
      members: [current(1, { protected: true }), current(2)],
      steps: ["drain 2"],
    },
    "replaces nothing while paused, but grows": {
      minSize: 2,
      paused: true,
      members: [old(1)],
      steps: ["addition"],
    },
    "begins no more than maxReplacements": {
      minSize: 3,
      surge: 3,
      maxReplacements: 2,
      members: [old(1), old(2), old(3), heir(3, { state: "joining" })],
      steps: ["surge for 1"],
    },
    "starts nothing new after a failure, but finishes what is drained": {
      minSize: 3,
      surge: 3,
      pace: { windingDown: true },
      members: [old(1, { stage: "drained" }), heir(1), old(2), heir(2), old(3)],
      steps: ["remove 1"],
    },
    "lets no old server go in another cluster until a new one has joined": {
      minSize: 1,
      maxSize: 1,
      ...NO_SURGE,
      pace: { proven: false, foreignCluster: true },
      members: [old(1, { state: "no node" }), old(2, { state: "no node" })],
      steps: [],
    },
    "tries a template on a throwaway when no roll would": {
      minSize: 0,
      maxSize: 3,
      members: [],
      pace: { proven: false, onlyProve: "trial" },
      steps: ["canary trial"],
    },
    "does not count a throwaway, and removes it": {
      minSize: 1,
      members: [current(1), current(2, { trial: true })],
      steps: ["drain 2"],
    },
    "takes a label that points at a newer server for no succession": {
      minSize: 1,
      members: [current(1, { replaces: 2 }), current(2, { replaces: 2 })],
      steps: [],
    },
  };
  for (const [rule, { steps, ...scene }] of Object.entries(cases)) {
    it(rule, () => expect(plan(scene).steps.map(inWords)).to.deep.equal(steps));
  }

  const targets: [rule: string, scene: Scene, target: number][] = [
    [
      "counts a server and its successor once",
      { minSize: 0, members: [old(1), heir(1), old(2)] },
      2,
    ],
    ["counts a server that is owed", { minSize: 0, members: [old(2)], owed: [{ serverId: 1 }] }, 2],
    ["is raised to minSize", { minSize: 3, members: [current(1)] }, 3],
    ["is cut to maxSize", { minSize: 0, maxSize: 1, members: [current(1), current(2)] }, 1],
  ];
  for (const [rule, scene, target] of targets) {
    it(`has a target that ${rule}`, () => expect(plan(scene).roll.target).to.equal(target));
  }

  it("settles a debt only when its successor is Ready", () => {
    const owed = [{ serverId: 1 }, { serverId: 2 }, { serverId: 3 }];
    const { roll } = plan({ minSize: 0, members: [heir(1), heir(2, { state: "joining" })], owed });
    expect(settledDebts(roll, owed)).to.deep.equal([{ serverId: 1 }]);
  });

  const percentages = [
    { surge: 25, unavailable: 25, of: 10, window: [3, 2] },
    { surge: 10, unavailable: 10, of: 1, window: [1, 0] },
    { surge: 0, unavailable: 10, of: 3, window: [0, 1] },
    { surge: 7, unavailable: 29, of: 100, window: [7, 29] },
  ];
  for (const { surge, unavailable, of, window } of percentages) {
    it(`reads surge ${surge}% and ${unavailable}% unavailable of ${of} as ${window.join(" and ")}`, () => {
      const amounts = { maxSurge: { percent: surge }, maxUnavailable: { percent: unavailable } };
      expect(budgetFor(amounts, of)).to.deep.equal({
        maxSurge: window[0],
        maxUnavailable: window[1],
      });
    });
  }
});
