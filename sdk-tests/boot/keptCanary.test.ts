import { expect } from "chai";
import { TaintKey } from "../../src/model/keys";
import { deployApp, podsOfApp } from "./support/app";
import type { Guest } from "./support/guests";
import { BootScene, isReady, patiently } from "./support/scene";

describe("a kept canary that joins after its run has failed", function () {
  const scene = BootScene.of(this, "debian-13");
  const empty = { size: undefined, minSize: 0, maxSize: 1 };
  let guest: Guest;

  it("runs on, with the logs that the error names", async () => {
    await scene.up(empty);
    const rollingUpdate = { keepFailedCanary: true, joinTimeout: "30s" };
    const change = { ...empty, rollingUpdate, kubeletArgs: { "max-pods": "37" } };
    const { log } = await scene.up(change, { expectFailure: true });
    guest = await scene.guest();
    for (const command of ["cloud-init status --long", "journalctl -u kubelet"]) {
      expect(log).to.contain(command);
      expect((await guest.run(command)).stderr).to.equal("");
    }
  });

  it("takes over the tainted Node, and gets no pod", async () => {
    await deployApp(scene.plane);
    const node = await patiently(async () => {
      const node = await scene.nodeOf(guest);
      expect(isReady(node), "Ready").to.equal(true);
      return node;
    });
    expect(node.status.capacity.pods).to.equal("37");
    expect(node.spec.unschedulable).to.equal(true);
    expect(node.spec.taints.map(({ key }: any) => key)).to.include(TaintKey.failedCanary);
    expect((await podsOfApp(scene.plane)).map(({ spec }) => spec.nodeName)).to.eql([undefined]);
  });

  it("is deleted by the next up, with its Node", async () => {
    await scene.up(empty);
    expect(scene.hetzner.servers()).to.be.empty;
    expect((await scene.plane.send("GET", "/api/v1/nodes")).items).to.be.empty;
  });
});
