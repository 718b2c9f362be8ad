import { expect } from "chai";
import fc from "fast-check";
import { groupId } from "../../../src/model/groupId";

describe("groupId", () => {
  it("joins the names and the suffix", () => {
    expect(groupId("Prod.EU", "gpu_pool", "x7k2p")).to.equal("prod-eu-gpu-pool-x7k2p");
  });

  it("keeps a short name whole beside a long one", () => {
    expect(groupId("c".repeat(63), "db", "x7k2p")).to.equal(`${"c".repeat(37)}-db-x7k2p`);
    expect(groupId("eu", "n".repeat(63), "x7k2p")).to.equal(`eu-${"n".repeat(37)}-x7k2p`);
  });

  it("always fits a host name, with its suffix whole", () => {
    const name = fc.string({ maxLength: 80, size: "max" });
    fc.assert(
      fc.property(name, name, (cluster, group) => {
        expect(groupId(cluster, group, "x7k2p"))
          .to.match(/^([a-z0-9]+-)*x7k2p$/)
          .and.have.length.at.most(46);
      }),
      { seed: 1 },
    );
  });
});
