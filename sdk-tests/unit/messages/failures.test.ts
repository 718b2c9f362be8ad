import { expect } from "chai";
import { describeError } from "../../../src/messages/failures";
import { errorFor, RolloutError } from "../../../src/reconcile/failures";

const protectedServer = (server: string) => ({
  error: new RolloutError({ code: "delete-protection", server }),
  kept: server,
});

describe("the message for several failed steps", () => {
  it("is that of the first, with the servers that the others kept", () => {
    expect(describeError(errorFor(["a", "b"].map(protectedServer)))).to.match(
      /^a has delete protection.* try again\. 1 other server could not be deleted either: b\.$/,
    );
  });

  it("names ten servers at most", () => {
    const steps = Array.from({ length: 100 }, (_, index) => protectedServer(`s${index}`));
    expect(describeError(errorFor(steps))).to.match(/ 99 other servers .* s9, s10 and 89 more\.$/);
  });

  it("is missing when the first is a bug, so that the host shows its stack", () => {
    const steps = [{ error: new TypeError("oops") }, protectedServer("b")];
    expect(describeError(errorFor(steps))).to.equal(undefined);
  });
});
