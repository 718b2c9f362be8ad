import { expect } from "chai";
import { findDeadlock } from "../../../src/plan/forecast";
import type { Blockage } from "../../../src/plan/obstacles";
import { outdated, setUp, upToDate, type Scene } from "../../support/planner";

describe("the forecast of a run", () => {
  const noSurge = { surge: 0, unavailable: 1 };
  const cases: Record<string, Scene & { stops?: { blockage: Blockage; created: number } }> = {
    "sees a plain roll through": { minSize: 2, members: [outdated(1), outdated(2)] },
    "sees a roll with no surge through": {
      minSize: 2,
      ...noSurge,
      members: [outdated(1), outdated(2)],
    },
    "counts on a dead node's successor": {
      minSize: 2,
      ...noSurge,
      members: [outdated(1), outdated(2, { state: "down" })],
    },
    "counts on a server that is still joining": {
      minSize: 2,
      ...noSurge,
      members: [outdated(1), upToDate(2, { state: "joining" })],
    },
    "stops at once when a node that stays is down and there is no surge": {
      minSize: 2,
      ...noSurge,
      members: [outdated(1), upToDate(2, { state: "down" })],
      stops: { blockage: { kind: "too few Ready", servers: ["s2"], floor: 1 }, created: 0 },
    },
    "stops after the canary when a node that stays is down": {
      minSize: 2,
      members: [outdated(1), upToDate(2, { state: "down" })],
      stops: { blockage: { kind: "too few Ready", servers: ["s2"], floor: 2 }, created: 1 },
    },
    "stops in another cluster when there is no room for a canary": {
      minSize: 1,
      ...noSurge,
      members: [outdated(1, { state: "no node" })],
      run: { foreignCluster: true },
      stops: { blockage: { kind: "foreign cluster" }, created: 0 },
    },
  };
  for (const [rule, { stops, ...scene }] of Object.entries(cases)) {
    it(rule, () => {
      const { settings, members, run } = setUp(scene);
      const found = findDeadlock(settings, members, [], {
        ...run,
        canaryJoined: false,
        canaryPassed: false,
      });
      expect(found).to.deep.equal(stops && { ...stops, deleted: new Set() });
    });
  }
});
