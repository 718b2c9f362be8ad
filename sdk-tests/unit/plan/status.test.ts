import { expect } from "chai";
import type { GroupSettings } from "../../../src/model/types";
import { firstNotUp } from "../../../src/plan/status";
import { member, type Sketch } from "../../support/planner";

describe("the server that keeps a new group below its minSize", () => {
  const among = (...members: Sketch[]) =>
    firstNotUp(members.map(member), { minSize: 1, skipAwait: false } as GroupSettings)?.server.id;

  it("is none, once enough are Ready", () => {
    expect(among({ id: 1, state: "down" }, { id: 2 })).to.equal(undefined);
  });

  for (const state of ["ready", "down"] as const) {
    it(`is found beside a kept canary that is ${state}`, () => {
      expect(among({ id: 1, state, failedCanary: true }, { id: 2, state: "down" })).to.equal(2);
    });
  }
});
