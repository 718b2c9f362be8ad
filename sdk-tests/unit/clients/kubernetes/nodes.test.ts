import { expect } from "chai";
import { NodeStore } from "../../../../src/clients/kubernetes/nodes";
import { failureOf, MINUTE, SECOND } from "../../../support/group";
import { cluster } from "../../../support/kubernetesClient";

describe("the watch on Nodes", () => {
  async function watching() {
    const world = cluster();
    await world.addNode("a");
    const store = new NodeStore(world.client);
    await world.clock.run(store.load());
    const ended = store.watch(() => undefined).catch((error: Error) => error.message);
    await world.clock.advance(SECOND);
    return {
      ...world,
      store,
      ended,
      names: () => store.all().map(({ metadata }) => metadata.name),
    };
  }

  const mishaps: Record<string, (world: Awaited<ReturnType<typeof watching>>) => unknown> = {
    nothing: () => undefined,
    "its end": ({ kubernetes }) => kubernetes.endWatches(),
    "a compaction": ({ kubernetes }) => {
      kubernetes.endWatches();
      kubernetes.patchNode("a", { metadata: { labels: { missed: "yes" } } });
      kubernetes.compact();
    },
    "a restart": ({ kubernetes }) => kubernetes.restart(20 * SECOND),
    "a hang": ({ kubernetes, failNext }) => (failNext({ kind: "hang" }), kubernetes.endWatches()),
    "a refusal": ({ kubernetes, failNext }) => (
      failNext({ kind: "gateway", status: 502 }),
      kubernetes.endWatches()
    ),
  };
  for (const [mishap, cause] of Object.entries(mishaps)) {
    it(`misses no change after ${mishap}`, async () => {
      const world = await watching();
      cause(world);
      world.kubernetes.deleteNode("a");
      await world.addNode("b");
      await world.clock.advance(MINUTE);
      expect([world.names(), world.store.current]).to.deep.equal([["b"], true]);
    });
  }

  it("is not trusted while the API server is away, and fails when that lasts", async () => {
    const { clock, kubernetes, store, ended } = await watching();
    kubernetes.restart(Infinity);
    await clock.advance(2 * SECOND);
    expect(store.current).to.equal(false);
    expect(await clock.run(ended, 5 * MINUTE)).to.contain("did not answer");
  });
});

describe("an edit to a Node", () => {
  async function loaded() {
    const world = cluster();
    await world.addNode("a");
    const store = new NodeStore(world.client);
    await world.clock.run(store.load());
    const taint = () =>
      world.clock.run(
        store.edit("a", ({ spec }) => ({
          spec: { taints: [...(spec?.taints ?? []), { key: "ours", effect: "NoSchedule" }] },
        })),
      );
    return { ...world, store, taint };
  }

  it("does not overwrite a taint that someone has set meanwhile", async () => {
    const { kubernetes, taint } = await loaded();
    kubernetes.patchNode("a", { spec: { taints: [{ key: "theirs", effect: "NoSchedule" }] } });
    await taint();
    expect(kubernetes.node("a")!.spec!.taints!.map(({ key }) => key)).to.eql(["theirs", "ours"]);
  });

  it("is dropped when the Node is gone", async () => {
    const { kubernetes, store, taint } = await loaded();
    kubernetes.deleteNode("a");
    await taint();
    expect(store.all()).to.be.empty;
  });

  it("gives up when the Node never holds still", async () => {
    const { kubernetes, taint } = await loaded();
    kubernetes.faults.request = () =>
      void kubernetes.patchNode("a", {
        metadata: { labels: { n: `${kubernetes.requests.length}` } },
      });
    expect(await failureOf(taint())).to.contain("something keeps changing it");
  });
});
