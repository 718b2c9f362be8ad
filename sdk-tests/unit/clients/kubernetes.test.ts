import { expect } from "chai";
import { KubernetesClient } from "../../../src/clients/kubernetes/client";
import { waitForCluster } from "../../../src/clients/kubernetes/cluster";
import { Lease } from "../../../src/clients/kubernetes/lease";
import { NodeStore } from "../../../src/clients/kubernetes/nodes";
import { countPods } from "../../../src/clients/kubernetes/pods";
import type { KubernetesFault } from "../../../src/testing";
import { failureOf, HOUR, MINUTE, SECOND } from "../../support/group";
import { createWorld } from "../../support/virtualStack";

function cluster() {
  const { clock, kubernetes, hetzner, machines } = createWorld();
  const authorization = `Bearer ${kubernetes.token}`;
  const controller = new AbortController();
  const client = new KubernetesClient(
    (request) =>
      kubernetes.transport({ ...request, headers: { ...request.headers, authorization } }),
    clock,
    { signal: controller.signal },
  );
  const failNext = (...faults: KubernetesFault[]) =>
    (kubernetes.faults.request = () => faults.shift());
  const addNode = async (name: string) => {
    await clock.run(machines.join(hetzner.addServer({ name })));
    await clock.advance(SECOND);
  };
  return { clock, kubernetes, client, controller, failNext, addNode };
}

describe("a request to Kubernetes", () => {
  const PATH = "/api/v1/namespaces/default";

  it("rides out throttling, a broken connection, a hang and a restart", async () => {
    const { clock, kubernetes, client, failNext } = cluster();
    kubernetes.restart(MINUTE);
    failNext(
      { kind: "error", status: 429 },
      { kind: "drop" },
      { kind: "hang" },
      { kind: "gateway", status: 503 },
    );
    expect(await clock.run(client.get(PATH))).to.have.nested.property("metadata.name", "default");
  });

  it("gives up on an API server that stays away", async () => {
    const { clock, kubernetes, client } = cluster();
    kubernetes.restart(Infinity);
    expect(await failureOf(clock.run(client.get(PATH), 4 * MINUTE))).to.contain("ECONNREFUSED");
  });

  it("takes only the API's own 404 for gone, and no web page for an answer", async () => {
    const { clock, client, failNext } = cluster();
    expect(await clock.run(client.get(`${PATH}-not`))).to.equal(undefined);
    for (const status of [404, 200]) {
      failNext({ kind: "gateway", status });
      expect(await failureOf(clock.run(client.get(PATH)))).to.contain("not the API's");
    }
  });

  it("reads every page of a list", async () => {
    const { clock, kubernetes, client, addNode } = cluster();
    await addNode("a");
    for (let n = 0; n < 1100; n++) kubernetes.addPod({ name: `pod-${n}`, nodeName: "a" });
    expect(await clock.run(countPods(client))).to.deep.equal(new Map([["a", 1100]]));
  });

  it("allows a starting API server to refuse the credentials for a moment, but no longer", async () => {
    const { clock, kubernetes, client, failNext } = cluster();
    const wait = () =>
      clock.run(
        waitForCluster(client, HOUR, () => undefined),
        MINUTE,
      );
    failNext({ kind: "error", status: 401 }, { kind: "error", status: 403 });
    expect(await wait()).to.equal(kubernetes.uid);
    kubernetes.token = "another";
    expect(await failureOf(wait())).to.match(/401.*kubeconfig's user/);
  });
});

describe("a lease", () => {
  async function held() {
    const world = cluster();
    const [mine, theirs] = ["me", "them"].map((holder) => new Lease(world.client, "turn", holder));
    await world.clock.run(mine.acquire(() => expect.fail("it was free")));
    return { ...world, mine, theirs };
  }

  it("is waited for as long as its holder renews it, and taken when it is released", async () => {
    const { clock, client, kubernetes } = cluster();
    const running = new AbortController();
    const mine = new Lease(client.with({ signal: running.signal }), "turn", "me");
    const theirs = new Lease(client, "turn", "them");
    await clock.run(mine.acquire(() => undefined));
    mine.keep().catch(() => undefined);
    const holders = new Set<string>();
    const turn = theirs.acquire((holder) => holders.add(holder));
    await clock.advance(15 * MINUTE);
    expect([mine.valid, theirs.valid, [...holders]]).to.deep.equal([true, false, ["me"]]);

    running.abort();
    await clock.run(mine.release());
    expect(kubernetes.leases()).to.be.empty;
    await clock.run(turn, 2 * SECOND);
    expect([mine.valid, theirs.valid]).to.deep.equal([false, true]);
  });

  it("lapses within half a minute of a kill, but only once its holder knows", async () => {
    const { clock, mine, theirs } = await held();
    await clock.run(
      theirs.acquire(() => undefined),
      30 * SECOND,
    );
    expect([mine.valid, theirs.valid]).to.deep.equal([false, true]);
  });

  it("is taken at once when it is long past", async () => {
    const { clock, theirs } = await held();
    await clock.advance(HOUR);
    await clock.run(theirs.acquire(() => expect.fail("it waited")));
    expect(theirs.valid).to.equal(true);
  });

  it("goes to only one of two that ask together", async () => {
    const { clock, client } = cluster();
    const leases = ["a", "b"].map((holder) => new Lease(client, "turn", holder));
    for (const lease of leases) void lease.acquire(() => undefined);
    await clock.advance(5 * SECOND);
    expect(leases.filter(({ valid }) => valid)).to.have.length(1);
  });

  it("stops the holder that has lost it, which then leaves it alone", async () => {
    const { clock, kubernetes, mine, theirs } = await held();
    await clock.run(theirs.acquire(() => undefined));
    expect(await failureOf(clock.run(mine.keep()))).to.contain(
      "lost the lease kube-system/turn to them",
    );
    await clock.run(mine.release());
    expect(kubernetes.leases()).to.have.length(1);
  });

  it("survives a lost reply and an outage, and is not trusted meanwhile", async () => {
    const { clock, kubernetes, mine, failNext } = await held();
    failNext({ kind: "lose-reply" });
    void mine.keep();
    await clock.advance(MINUTE);
    expect(mine.valid).to.equal(true);
    kubernetes.restart(MINUTE);
    await clock.advance(30 * SECOND);
    expect(mine.valid).to.equal(false);
    await clock.advance(MINUTE);
    expect(mine.valid).to.equal(true);
  });

  it("is released without an error when the API server is away", async () => {
    const { clock, kubernetes, mine } = await held();
    kubernetes.restart(Infinity);
    await clock.run(mine.release(), 5 * SECOND);
    expect(mine.valid).to.equal(false);
  });
});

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
