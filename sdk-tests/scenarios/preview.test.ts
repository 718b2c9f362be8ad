import { expect } from "chai";
import { BIGGER, failureOf, NO_SURGE, running } from "../support/group";

describe("a preview", () => {
  for (const [surge, rollingUpdate, created] of [
    ["no surge", NO_SURGE, 0],
    ["a surge", {}, 1],
  ] as const) {
    it(`promises no replacement that a dead node would block, with ${surge}`, async () => {
      const group = await running({ size: 3, rollingUpdate });
      const [dead, marked] = group.members;
      await group.clock.run(group.machines.kill(dead));
      marked.labels = { ...marked.labels, "hcloud-nodegroup/needs-update": "" };
      await group.rest();

      const { plan, info, warn } = await group.preview();
      expect(plan).to.deep.equal([
        ...(created > 0 ? ["create 1 server (cpx32 in nbg1)"] : []),
        "stop with an error, because the roll is blocked",
      ]);
      expect(info.join("\n")).to.match(
        new RegExp(`leave ${marked.name} .*the roll stops before it`),
      );

      const failure = await failureOf(group.up());
      expect(failure).to.include(warn[0].replace(/^.*will fail with this: /, ""));
      expect(failure).to.include(`${dead.name} is not Ready`);
      expect([group.created.length, group.deleted.length]).to.deep.equal([created, 0]);
    });
  }

  it("warns of nothing when the dead node is replaced too", async () => {
    const group = await running({ size: 3, rollingUpdate: NO_SURGE });
    await group.clock.run(group.machines.kill(group.members[0]));
    await group.rest();
    const { plan, warn } = await group.preview(BIGGER);
    expect(warn).to.be.empty;
    expect(plan.filter((line) => line.startsWith("replace "))).to.have.length(3);
    await group.up(BIGGER);
    expect(group.types()).to.deep.equal(["cpx42", "cpx42", "cpx42"]);
  });
});
