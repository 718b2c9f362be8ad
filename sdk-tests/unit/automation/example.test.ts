import { expect } from "chai";
import { objectionsTo } from "../../../examples/automation/gate";
import { summary } from "../../../examples/automation/summary";
import type { GroupPlan, PlannedChange } from "../../../src/automation";

const plan = (given: Partial<GroupPlan>): GroupPlan => ({
  group: "web",
  urn: "",
  changes: [],
  left: [],
  warnings: [],
  ...given,
});
const going = (action: "replace" | "remove"): PlannedChange => ({
  action,
  server: "a",
  reasons: [],
  message: "",
});

describe("the example's gate", () => {
  it("counts the servers that the controller replaces afterwards, and no other that is left", () => {
    const left = ["background", "paused"].map((heldBy) => ({
      server: "b",
      reasons: [],
      heldBy,
      message: "",
    }));
    const plans = [plan({ changes: [going("replace")], left })];
    expect(objectionsTo(plans, 1)).to.eql(["Servers to replace or remove: 2. The limit is 1."]);
  });

  it("counts what all groups replace and remove, and lets the limit itself pass", () => {
    const plans = [plan({ changes: [going("replace")] }), plan({ changes: [going("remove")] })];
    expect(objectionsTo(plans, 2)).to.be.empty;
    expect(objectionsTo(plans, 1)).to.eql(["Servers to replace or remove: 2. The limit is 1."]);
  });

  it("refuses an unknown plan, unless the group can only be created", () => {
    const unknown = { cause: "inputs", message: "" } as const;
    expect(objectionsTo([plan({ unknown })], 9)).to.deep.equal(["A group's plan is unknown."]);
    expect(objectionsTo([plan({ unknown: { ...unknown, newServers: 0 } })], 9)).to.be.empty;
  });

  it("refuses to delete a group, and to start a roll that is blocked", () => {
    const changes = (["delete-group", "stop"] as const).map((action) => ({ action, message: "" }));
    expect(objectionsTo([plan({ changes })], 9)).to.have.length(2);
  });
});

describe("the example's summary", () => {
  it("keeps a message in one code span, whatever it holds", () => {
    const warnings = [{ code: "arg", message: "`` @all\n# <img> [x](y) `" } as const];
    expect(summary("Applied", { plans: [plan({ warnings })] })).to.equal(
      "## Node groups: Applied\n\n### Warnings\n\n- `web`: ``` `` @all # <img> [x](y) ` ```",
    );
  });
});
