import { expect } from "chai";
import Mocha from "mocha";
import { runAsSteps } from "../support/steps";

describe("a suite of steps", () => {
  it("ends at its own first failure, nested steps and all, and at no other suite's", async () => {
    const root = new Mocha.Suite("", new Mocha.Context());
    const ran: string[] = [];
    function addSteps(parent: Mocha.Suite, ...steps: string[]) {
      const suite = Mocha.Suite.create(parent, steps.join());
      for (const step of steps) {
        suite.addTest(
          new Mocha.Test(step, () => {
            ran.push(step);
            expect(step).not.to.equal("fails");
          }),
        );
      }
      return suite;
    }
    const failing = addSteps(root, "first", "fails", "after it");
    addSteps(failing, "nested");
    for (const suite of [failing, addSteps(root, "another's first", "another's last")]) {
      runAsSteps(suite);
    }

    const runner = new Mocha.Runner(root);
    await new Promise((done) => runner.run(done));
    runner.dispose();
    expect(ran).to.eql(["first", "fails", "another's first", "another's last"]);
  });
});
