import { expect } from "chai";
import { failureOf, MINUTE } from "../../../support/group";
import { project } from "../../../support/hetznerClient";

describe("the catalogue", () => {
  it("is asked once by many groups, and again after a while", async () => {
    const { cloud, clock, catalogue, run } = project();
    await run(Promise.all([catalogue.serverTypes(), catalogue.serverTypes()]));
    expect(cloud.requests).to.have.length(1);
    await clock.advance(10 * MINUTE);
    await run(catalogue.serverTypes());
    expect(cloud.requests).to.have.length(2);
  });

  it("finds what the same up has created since it last asked", async () => {
    const { cloud, catalogue, run } = project();
    cloud.addNetwork("first");
    await run(Promise.all([catalogue.networkId("first"), catalogue.images("os=node")]));
    const [network, snapshot] = [
      cloud.addNetwork("second"),
      cloud.addSnapshot({ labels: { os: "node" } }),
    ];
    expect(await run(catalogue.networkId("second"))).to.equal(network.id);
    expect((await run(catalogue.images("os=node")))[0].id).to.equal(snapshot.id);
  });

  it("does not remember a failure", async () => {
    const { catalogue, failNext, run } = project();
    failNext({ kind: "error", code: "forbidden" });
    expect(await failureOf(run(catalogue.serverTypes()))).to.contain("forbidden");
    expect(await run(catalogue.serverTypes())).not.to.be.empty;
  });
});
