import { expect } from "chai";
import { createSimulator, VirtualClock } from "../../../src/testing";
import { MINUTE, SECOND } from "../../support/group";

const OUT_OF_SERVICE = { key: "node.kubernetes.io/out-of-service", effect: "NoExecute" };

/** The StatefulSet `db` runs on `a`, with upstream's waits. */
async function cluster() {
  const clock = new VirtualClock();
  const durations = { podGc: 20 * SECOND, forceDetach: 6 * MINUTE };
  const { hetzner, kubernetes, machines } = createSimulator({ clock, kubernetes: { durations } });
  const server = hetzner.addServer({ name: "a" });
  await machines.join(server);
  kubernetes.addApp({ name: "db", replicas: 1, stateful: true, volume: true });
  await clock.advance(SECOND);
  await machines.join(hetzner.addServer({ name: "b" }));

  const act = async (action: string) => {
    const path = `/servers/${server.id}/actions/${action}`;
    const headers = { authorization: `Bearer ${hetzner.token}` };
    expect((await hetzner.transport({ method: "POST", path, headers })).status).to.equal(201);
    await clock.advance(MINUTE);
  };
  const isUpAfter = async (ms: number) => {
    await clock.advance(ms);
    return kubernetes.availableReplicas("db") === 1;
  };
  return { kubernetes, machines, server, act, isUpAfter };
}

describe("a simulated node that is dead", () => {
  it("ignores a shutdown while it hangs, and comes back with a reset", async () => {
    const { kubernetes, machines, server, act } = await cluster();
    await machines.hang(server);
    await act("shutdown");
    expect([server.status, kubernetes.isReady("a")]).to.deep.equal(["running", false]);
    await act("reset");
    expect([server.status, kubernetes.isReady("a")]).to.deep.equal(["running", true]);
    await act("shutdown");
    expect(server.status).to.equal("off");
  });

  it("hangs again after a reset if it never recovers, and only a poweroff stops it", async () => {
    const { kubernetes, machines, server, act } = await cluster();
    machines.faults.neverRecover = () => true;
    await act("reset");
    await act("shutdown");
    expect([server.status, kubernetes.isReady("a")]).to.deep.equal(["running", false]);
    await act("poweroff");
    expect(server.status).to.equal("off");
  });

  it("holds a volume for six minutes after its Node is deleted", async () => {
    const { kubernetes, machines, isUpAfter } = await cluster();
    await machines.kill("a");
    kubernetes.deleteNode("a");
    expect(await isUpAfter(6 * MINUTE)).to.equal(false);
    expect(await isUpAfter(SECOND)).to.equal(true);
  });

  it("gives up its pods and volumes at the next pod GC once it is out of service", async () => {
    const { kubernetes, machines, isUpAfter } = await cluster();
    await machines.kill("a");
    kubernetes.patchNode("a", { spec: { taints: [OUT_OF_SERVICE] } });
    expect(await isUpAfter(19 * SECOND)).to.equal(false);
    expect(await isUpAfter(2 * SECOND)).to.equal(true);
    expect(kubernetes.node("a")?.status?.volumesAttached).to.equal(undefined);
  });

  it("gains nothing from a taint if its Node is deleted before the pod GC has come by", async () => {
    const { kubernetes, machines, isUpAfter } = await cluster();
    await machines.kill("a");
    kubernetes.patchNode("a", { spec: { taints: [OUT_OF_SERVICE] } });
    kubernetes.deleteNode("a");
    expect(await isUpAfter(5 * MINUTE)).to.equal(false);
  });
});
