import { expect } from "chai";
import type { Displaced } from "../../../src/model/groupRecord";
import { canaryPasses } from "../../../src/plan/canary";
import { rolledBackMembers } from "../../../src/plan/rollout";
import { calledOff, drainsAllowed } from "../../../src/plan/verification";
import { outdated, plan, setUp, successorOf, upToDate } from "../../support/planner";
import type { Scene, Sketch } from "../../support/planner";

const from = (...serverIds: number[]): Displaced => ({
  workload: { apiVersion: "apps/v1", kind: "Deployment", namespace: "n", name: "web" },
  ready: 2,
  serverIds,
  template: "before",
});

function sceneOf(members: Sketch[], run: Scene["run"] = {}) {
  const scene = { minSize: 2, members, run: { verifies: true, canaryJoined: true, ...run } };
  return [plan(scene).rollout, setUp(scene).run] as const;
}

const busy = { pods: 1 };
const JOINED = [outdated(1, busy), successorOf(1), outdated(2, busy)];
const DRAINED = [outdated(1, { ...busy, phase: "verifying" }), ...JOINED.slice(1)];
const CANARY = { canaryPassed: false };

describe("the drains that may begin", () => {
  const cases: [rule: string, members: Sketch[], run: Scene["run"], count: number][] = [
    ["are one, until the canary has passed", JOINED, CANARY, 1],
    [
      "are none while the canary's pods are awaited",
      DRAINED,
      { ...CANARY, displaced: [from(1)] },
      0,
    ],
    [
      "are not limited by a node that waits for its own pods",
      DRAINED,
      { displaced: [from(1)] },
      Infinity,
    ],
    ["are none while a deleted node's pods are missing", JOINED, { displaced: [from(9)] }, 0],
    ...(["deleting", "rebuilding"] as const).map((phase): (typeof cases)[number] => [
      `are none while the pods of a server that is ${phase} are missing`,
      [outdated(1, { phase }), outdated(2, busy), successorOf(2)],
      { displaced: [from(1)] },
      0,
    ]),
    ["are none while a health check fails", JOINED, { checksHold: false }, 0],
  ];
  for (const [rule, members, run, count] of cases) {
    it(rule, () => expect(drainsAllowed(...sceneOf(members, run))).to.equal(count));
  }
});

describe("a canary that has joined", () => {
  const moved = { ...CANARY, hasMovedPods: true };
  const cases: [rule: string, members: Sketch[], run: Scene["run"], passes: boolean][] = [
    ["does not pass before a node has given up its pods", JOINED, CANARY, false],
    ["passes when no node has any", [outdated(1), successorOf(1), outdated(2)], CANARY, true],
    ["does not pass while they are missing", DRAINED, { ...moved, displaced: [from(1)] }, false],
    ["does not pass while a check fails", DRAINED, { ...moved, checksHold: false }, false],
    ["passes when they are back", DRAINED, moved, true],
  ];
  for (const [rule, members, run, passes] of cases) {
    it(rule, () => expect(canaryPasses(...sceneOf(members, run))).to.equal(passes));
  }
});

describe("a rollback", () => {
  const removed = (members: Sketch[]) =>
    rolledBackMembers(sceneOf(members, { rollingBack: true })[0]).map(({ server }) => server.id);

  it("removes a successor whose predecessor can serve again", () => {
    expect(removed(DRAINED)).to.eql([11]);
  });

  it("keeps one whose predecessor is down", () => {
    expect(removed([outdated(1, { state: "down" }), successorOf(1)])).to.be.empty;
  });

  it("of a revert keeps the server that was there first", () => {
    expect(removed([upToDate(1), successorOf(1, { outdated: true })])).to.be.empty;
  });
});

describe("a shrink takes a good server that an earlier run has cordoned", () => {
  const surplus = (reverted: boolean) => {
    const members = [
      upToDate(1, { phase: "waitingToDrain" }),
      upToDate(2),
      outdated(3, { reverted }),
    ];
    const [slot] = plan({ minSize: 2, maxSize: 2, members }).rollout.remove;
    return (slot.upToDate ?? slot.outdated)?.server.id;
  };

  it("before an outdated one", () => expect(surplus(false)).to.equal(1));
  it("after one whose template has been reverted", () => expect(surplus(true)).to.equal(3));
});

describe("pods that an earlier template's roll has displaced", () => {
  const [rollout] = sceneOf([outdated(1), upToDate(2)]);

  it("are waited for only on behalf of the servers that still go", () => {
    expect(calledOff([from(1, 2)], "now", rollout)).to.eql([from(2)]);
  });

  it("are all waited for if the template is the same", () => {
    expect(calledOff([from(1, 2)], "before", rollout)).to.be.empty;
  });
});
