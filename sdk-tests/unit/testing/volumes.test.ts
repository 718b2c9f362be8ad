import { expect } from "chai";
import { Client } from "../../../src/testing/machines/client";
import { createWorld, type World } from "../../support/virtualStack";

const MINUTE = 60_000;

describe("the simulator's volumes", () => {
  let world: World;

  beforeEach(async () => {
    world = createWorld();
    for (const name of ["a", "b"]) {
      await world.clock.run(world.machines.join(world.hetzner.addServer({ name })));
    }
    await world.clock.advance(MINUTE);
  });
  afterEach(() => world.close());

  const attached = () => world.hetzner.servers().map(({ volumes }) => [...volumes]);
  const hosts = () => world.kubernetes.pods().map(({ spec }) => spec.nodeName);

  async function list(plural: string) {
    const client = new Client(world.kubernetes.systemTransport, world.clock);
    return (await client.send<{ items: any[] }>("GET", `/api/v1/${plural}`)).body.items;
  }

  async function moveOffA() {
    world.kubernetes.patchNode("a", { spec: { unschedulable: true } });
    world.kubernetes.removePod("db-0");
    await world.clock.advance(MINUTE);
  }

  it("are served bound to their claims, a local one with affinity to its host", async () => {
    world.kubernetes.addApp({ name: "db", replicas: 1, localVolume: true });
    await world.clock.advance(MINUTE);
    const [[volume], [claim]] = [
      await list("persistentvolumes"),
      await list("persistentvolumeclaims"),
    ];
    expect([volume.status.phase, claim.status.phase]).to.deep.equal(["Bound", "Bound"]);
    expect(claim.spec.volumeName).to.equal(volume.metadata.name);
    expect(volume.spec.claimRef).to.include({ name: "local-db-0", uid: claim.metadata.uid });
    expect(volume.spec.nodeAffinity.required.nodeSelectorTerms).to.deep.equal([
      { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: ["a"] }] },
    ]);
    expect(attached()).to.deep.equal([[], []]);
  });

  it("keep a pod with a local one Pending until its host takes pods again", async () => {
    world.kubernetes.addApp({ name: "db", replicas: 1, localVolume: true });
    await world.clock.advance(MINUTE);
    await moveOffA();
    expect(hosts()).to.deep.equal([undefined]);
    world.kubernetes.patchNode("a", { spec: { unschedulable: false } });
    await world.clock.advance(MINUTE);
    expect(hosts()).to.deep.equal(["a"]);
  });

  it("follow their pod from server to server at Hetzner", async () => {
    world.kubernetes.addApp({ name: "db", replicas: 1, stateful: true, volume: true });
    await world.clock.advance(MINUTE);
    const [onA] = attached();
    expect(onA).to.have.length(1);
    await moveOffA();
    expect(attached()).to.deep.equal([[], onA]);
  });
});
