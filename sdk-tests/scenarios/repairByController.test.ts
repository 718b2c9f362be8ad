import { expect } from "chai";
import { HOUR, MINUTE, running, SECOND } from "../support/group";
import { VirtualController } from "../support/virtualController";

const TAINT = "node.kubernetes.io/out-of-service=hcloud-nodegroup:NoExecute";
const RESET = "POST /servers/{id}/actions/reset";

async function tended() {
  const group = await running({ size: 3, controller: { install: false } });
  const controller = new VirtualController(group.world);
  await group.rest(MINUTE);
  return { group, controller, server: group.members[0] };
}

describe("repair by the controller", () => {
  it("resets a hung server after ten minutes, and orders none", async () => {
    const { group, server } = await tended();
    await group.clock.run(group.machines.hang(server));
    const diedAt = group.clock.now();
    await group.clock.advance(30 * MINUTE);
    const [reset, ...others] = group.requests(RESET);
    expect(reset.at - diedAt).to.be.within(10 * MINUTE - SECOND, 10 * MINUTE + 10 * SECOND);
    expect([others, group.created]).to.deep.equal([[], []]);
    expect(group.kubernetes.isReady(server.name)).to.equal(true);
  });

  it("replaces a server with no second reset, after a restart in between", async () => {
    const { group, controller, server } = await tended();
    group.machines.faults.neverRecover = () => true;
    await group.clock.run(group.machines.hang(server));
    await group.clock.advance(11 * MINUTE);
    controller.kill();
    new VirtualController(group.world);
    await group.clock.advance(10 * MINUTE);
    expect(group.requests(RESET)).to.have.length(1);
    expect(group.deleted).to.deep.equal([server]);
    expect(group.members).to.have.length(3);
  });

  it("frees the pods of a server that is switched off, and lifts the taint when it is back", async () => {
    const { group, server } = await tended();
    group.hetzner.setPower(server.id, "off");
    await group.clock.advance(MINUTE);
    expect(group.node(server).taints).to.include(TAINT);
    group.hetzner.setPower(server.id, "running");
    await group.clock.advance(MINUTE);
    expect(group.node(server).taints).to.be.empty;
  });

  it("frees a dead node's pods although no successor can be had", async () => {
    const { group, server } = await tended();
    await group.addApp({ name: "db", stateful: true, volume: true });
    group.hetzner.setStock("cpx32", "sold-out");
    group.machines.faults.neverRecover = () => true;
    await group.clock.run(group.machines.hang(server));
    await group.clock.advance(20 * MINUTE);
    expect([server.status, group.deleted]).to.deep.equal(["off", []]);
    expect(group.kubernetes.availableReplicas("db")).to.equal(3);

    group.hetzner.setStock("cpx32", "available");
    await group.clock.advance(HOUR);
    expect(group.deleted).to.deep.equal([server]);
  });

  it("does nothing while Hetzner cannot be read", async () => {
    const { group, server } = await tended();
    group.hetzner.faults.request = () => ({ kind: "gateway", status: 503 });
    await group.clock.run(group.machines.hang(server));
    await group.clock.advance(30 * MINUTE);
    expect(group.requests(RESET)).to.be.empty;
    expect(group.node(server).annotations).to.not.have.property("hcloud-nodegroup/reset-at");

    delete group.hetzner.faults.request;
    await group.clock.advance(15 * MINUTE);
    expect(group.kubernetes.isReady(server.name)).to.equal(true);
  });
});
