import { expect } from "chai";
import { BIGGER, failureOf, MINUTE, names, running, SECOND } from "../../support/group";
import { VirtualProcess } from "../../support/virtualStack";

describe("the canary's result", () => {
  it("is in the report of the same up", async () => {
    const group = await running({ size: 2 });
    await group.up(BIGGER);
    expect(names(group.lastRollout.created)).to.deep.equal(names(group.created)).and.have.length(2);
    await group.expectSettled(BIGGER);
  });

  it("does not spare a later up its own canary", async () => {
    const group = await running({ size: 3, rollingUpdate: { maxSurge: 3 } });
    await group.killUp(BIGGER, /PATCH .*draining/);
    expect(group.stack.serverGroup?.outputs.canary).to.contain('"canaryPassed":true');
    group.hetzner.removeServer(group.created[0].id);
    await group.rest();

    await group.up(BIGGER);
    expect(group.events.slice(0, 2).map(({ what }) => what)).to.deep.equal(["create", "ready"]);
  });
});

describe("a provider that shuts down", () => {
  async function blockedRoll() {
    const group = await running({ size: 1 });
    await group.addApp({ budget: { minAvailable: 1 } });
    const process = new VirtualProcess(group.world);
    const failure = failureOf(group.stack.upIn(process, group.with(BIGGER)));
    await group.clock.advance(5 * MINUTE);
    expect(group.kubernetes.leases()).to.have.length(2);
    return { group, process, failure };
  }

  it("stops its rolls and releases their leases", async () => {
    const { group, process, failure } = await blockedRoll();
    await group.clock.run(process.shutDown!());
    expect(group.kubernetes.leases()).to.be.empty;
    expect(await failure).to.include("Pulumi was stopped");
  });

  it("does not wait long for an API server that is down", async () => {
    const { group, process } = await blockedRoll();
    group.kubernetes.restart(Infinity);
    const started = group.clock.now();
    await group.clock.run(process.shutDown!());
    expect(group.clock.now() - started).to.be.below(5 * SECOND);
  });
});
