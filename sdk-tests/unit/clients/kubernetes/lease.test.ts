import { expect } from "chai";
import { Lease, liveHolderOf, readHolder } from "../../../../src/clients/kubernetes/lease";
import { failureOf, HOUR, MINUTE, SECOND } from "../../../support/group";
import { cluster } from "../../../support/kubernetesClient";

describe("a lease", () => {
  async function held() {
    const world = cluster();
    const [mine, theirs] = ["me", "them"].map((holder) => new Lease(world.client, "turn", holder));
    await world.clock.run(mine.acquire(() => expect.fail("it was free")));
    return { ...world, mine, theirs };
  }

  it("is waited for as long as its holder renews it, and taken when it is released", async () => {
    const { clock, client } = cluster();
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
    await clock.run(turn, 2 * SECOND);
    expect([mine.valid, theirs.valid]).to.deep.equal([false, true]);
  });

  for (const mayWatch of [true, false]) {
    describe(mayWatch ? "that is watched" : "that may not be watched", () => {
      async function waitedForAnHour() {
        const world = cluster();
        const { clock, client, kubernetes } = world;
        kubernetes.faults.request = ({ path }) =>
          !mayWatch && path.includes("watch=") ? { kind: "error", status: 403 } : undefined;
        const running = new AbortController();
        const mine = new Lease(client.with({ signal: running.signal }), "turn", "me");
        const theirs = new Lease(client, "turn", "them");
        await clock.run(mine.acquire(() => undefined));
        mine.keep().catch(() => undefined);
        const turn = theirs.acquire(() => undefined);
        await clock.advance(HOUR);
        return { ...world, running, mine, theirs, turn };
      }

      it("costs few requests to wait for, and is taken soon after its release", async () => {
        const { clock, kubernetes, running, mine, turn } = await waitedForAnHour();
        const reads = kubernetes.requests.filter(({ method }) => method === "GET");
        expect(reads.length).to.be.at.most(mayWatch ? 6 : 90);
        running.abort();
        await clock.run(mine.release());
        await clock.run(turn, mayWatch ? 0 : MINUTE);
      });

      it("lapses after a kill, and not before its holder knows", async () => {
        const { clock, running, mine, turn } = await waitedForAnHour();
        running.abort();
        await clock.run(turn, mayWatch ? 20 * SECOND : 2 * MINUTE);
        expect(mine.valid).to.equal(false);
      });

      it("goes, once it is offered, to the run that has waited longest", async () => {
        const { clock, client, mine, theirs, turn } = await waitedForAnHour();
        const later = new Lease(client, "turn", "later");
        void later.acquire(() => undefined);
        await clock.advance(10 * SECOND);
        expect(mine.isClaimed).to.equal(false);
        mine.isOffered = true;
        await clock.advance(70 * SECOND);
        expect([mine.isClaimed, mine.valid]).to.deep.equal([true, true]);

        mine.handOver();
        await clock.run(turn, 10 * SECOND);
        expect([mine.valid, theirs.valid, later.valid]).to.deep.equal([false, true, false]);
      });

      it("is claimed no longer when its offer is taken back", async () => {
        const { clock, mine } = await waitedForAnHour();
        mine.isOffered = true;
        await clock.advance(70 * SECOND);
        mine.isOffered = false;
        await clock.advance(10 * SECOND);
        expect([mine.isClaimed, mine.valid]).to.deep.equal([false, true]);
      });

      it("stays its holder's through an outage of the API server", async () => {
        const { clock, kubernetes, mine, theirs } = await waitedForAnHour();
        for (const seconds of [3, 14, 19, 25, 70, 130]) {
          kubernetes.restart(seconds * SECOND);
          await clock.advance(5 * MINUTE);
          expect([mine.valid, theirs.valid]).to.deep.equal([true, false]);
        }
      });
    });
  }

  it("tells a person what holds it, and since when", async () => {
    const { clock, client } = cluster();
    const runner = { command: "hcloud-nodegroup delete", user: "ana@laptop" };
    const mine = new Lease(client, "turn", "me", runner);
    const takenAt = clock.now();
    await clock.run(mine.acquire(() => undefined));
    void mine.keep();
    await clock.advance(HOUR);
    const holder = await clock.run(readHolder(client, "turn"));
    expect(holder).to.include({ identity: "me", ...runner });
    expect(holder?.since).to.be.closeTo(takenAt, 2 * SECOND);
  });

  it("is not taken for lapsed when only its watch hangs", async () => {
    const { clock, kubernetes, mine, theirs } = await held();
    kubernetes.faults.request = ({ path }) =>
      path.includes("watch=") ? { kind: "hang" } : undefined;
    void mine.keep();
    void theirs.acquire(() => undefined);
    await clock.advance(5 * MINUTE);
    expect([mine.valid, theirs.valid]).to.deep.equal([true, false]);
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

  for (const renewTime of ["2001-01-01T00:00:00.000000Z", "2099-01-01T00:00:00.000000Z"]) {
    it(`is judged by the API server's clock when its holder writes ${renewTime}`, async () => {
      const { clock, client } = cluster();
      const body = { metadata: { name: "turn" }, spec: { holderIdentity: "them", renewTime } };
      const path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
      await clock.run(client.call({ method: "POST", path, body }));
      expect(await clock.run(liveHolderOf(client, "turn"))).to.equal("them");
      const stopped = new AbortController();
      const mine = new Lease(client.with({ signal: stopped.signal }), "turn", "me");
      mine.acquire(() => undefined).catch(() => undefined);
      await clock.advance(19 * SECOND);
      expect(mine.valid).to.equal(false);

      stopped.abort();
      await clock.advance(HOUR);
      expect(await clock.run(liveHolderOf(client, "turn"))).to.equal(undefined);
      await clock.run(new Lease(client, "turn", "me").acquire(() => expect.fail("it waited")));
    });
  }

  it("is not trusted after the machine has slept, until it is renewed", async () => {
    const { clock, client } = cluster();
    let slept = 0;
    Object.assign(clock, { date: () => clock.now() + slept });
    const mine = new Lease(client, "turn", "me");
    await clock.run(mine.acquire(() => undefined));
    void mine.keep();
    slept = HOUR;
    expect(mine.valid).to.equal(false);
    await clock.advance(5 * SECOND);
    expect(mine.valid).to.equal(true);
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

describe("the lease of a run that yields", () => {
  const yielding = (client: ReturnType<typeof cluster>["client"], holder: string) =>
    new Lease(client, "turn", holder, {}, true);

  it("goes to its claimant when it is released, even before the claim was noticed", async () => {
    const { clock, client } = cluster();
    const mine = yielding(client, "me");
    await clock.run(mine.acquire(() => undefined));
    const theirs = new Lease(client, "turn", "them");
    const turn = theirs.acquire(() => undefined);
    await clock.advance(SECOND);
    expect(mine.wantedBy).to.equal(undefined);

    await clock.run(mine.release());
    await clock.run(turn, SECOND);
    expect(theirs.wasHandedOver).to.equal(true);
  });

  it("is open to another that yields only while its holder is blocked", async () => {
    const { clock, client } = cluster();
    const mine = yielding(client, "me");
    await clock.run(mine.acquire(() => undefined));
    void mine.keep();
    void yielding(client, "them").acquire(() => undefined);
    for (const isBlocked of [false, true, false]) {
      mine.isOffered = isBlocked;
      await clock.advance(MINUTE);
      expect([mine.isClaimed, mine.wantedBy]).to.deep.equal([isBlocked, undefined]);
    }
  });
});
