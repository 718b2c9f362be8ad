import { expect } from "chai";
import { Random } from "../../../src/testing/random";

describe("Random", () => {
  it("repeats for one seed and differs for another", () => {
    expect(new Random(7).string(20)).to.equal(new Random(7).string(20));
    expect(new Random(7).string(20)).not.to.equal(new Random(8).string(20));
  });

  it("includes both ends of a range", () => {
    const random = new Random();
    const seen = new Set(Array.from({ length: 100 }, () => random.int(2, 4)));
    expect([...seen]).to.have.members([2, 3, 4]);
  });
});
