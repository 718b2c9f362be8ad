// What a controller must not do, and must go on doing, while nobody watches.

import { expect } from "chai";
import { BAD_TEMPLATE, BIGGER, failureOf, HOUR, MARK, MINUTE, names } from "../support/group";
import { NO_SURGE, running, TestGroup } from "../support/group";
import { dryRun, editRecord, pass, storedRecord } from "../support/recorded";
import { VirtualController } from "../support/virtualController";
import type { Args } from "../support/virtualStack";

const controlled = (args: Args = {}) =>
  running({ size: 3, controller: { install: false }, ...args });

const STALE = { kind: "skipped", why: "stale record" };

/** Returns what puts the record back as it is now. */
function backUp(group: TestGroup) {
  const saved = storedRecord(group);
  return () => editRecord(group, (record) => Object.assign(record, saved));
}

describe("a record that is older than the servers, as after a restore of etcd", () => {
  for (const [what, changes] of Object.entries({ template: BIGGER, size: { size: 5 } })) {
    it(`does not bring back its ${what}, and is served again after an up`, async () => {
      const group = await controlled();
      const restore = backUp(group);
      await group.up(changes);
      await restore();
      await group.rest();
      const controller = new VirtualController(group.world);
      await group.clock.advance(10 * MINUTE);
      expect(controller.told("pass ended")[0].outcome).to.eql(STALE);
      expect(await dryRun(group)).to.eql(STALE);
      expect(group.events).to.be.empty;

      await group.up(changes);
      group.hetzner.removeServer(group.old[0].id);
      await group.clock.advance(5 * MINUTE);
      expect(group.created).to.have.length(1);
    });
  }

  it("is updated by an up although its settings are the program's", async () => {
    const group = await controlled();
    const restore = backUp(group);
    await group.up(BIGGER);
    await group.up();
    await restore();
    expect(await pass(group)).to.include(STALE);
    await group.up();
    expect(await pass(group)).to.include({ kind: "done" });
    await group.expectSettled();
  });

  it("is not seen in the canary of an up that was killed, or that failed to turn the controller off", async () => {
    const group = await controlled();
    await group.killUp(BIGGER, /unschedulable/);
    await group.clock.advance(MINUTE);
    expect(await pass(group)).to.include({ kind: "done" });
    await failureOf(group.up({ ...BAD_TEMPLATE, controller: false }));
    expect(await pass(group)).to.include({ kind: "done" });
  });

  it("is not seen in servers that were adopted from a later group", async () => {
    const group = await controlled();
    const later = new TestGroup({ size: 1, controller: { install: false } }, group.world, "later");
    await later.up();
    const adopt = `hcloud/node-group=${later.id}`;
    await group.up({ size: 4, adopt });
    expect(later.members).to.be.empty;
    expect(group.members.at(-1)!.labels).not.to.have.property("hcloud-nodegroup/revision");
  });
});

describe("the floor is restored", () => {
  it("beside servers whose volumes keep them from following the group to another location", async () => {
    const group = await controlled({ rollingUpdate: { background: true } });
    await group.up({ location: "fsn1" });
    await group.addApp({ name: "db", stateful: true, volume: true });
    await group.rest();
    group.hetzner.removeServer(group.old[2].id);
    const { result } = await pass(group);
    expect(result.left.map(({ heldBy }: any) => heldBy)).to.eql(["volume", "volume"]);
    expect(group.created).to.have.length(1);
    expect(await failureOf(group.up({ location: "fsn1" }))).to.contain("volumes cannot move");
  });

  it("although a label cannot be put back, which holds up only planned replacements", async () => {
    const group = await controlled({ serverLabels: { team: "a" } });
    const [locked, marked, gone] = group.old;
    delete locked.labels.team;
    marked.labels[MARK] = "yes";
    group.hetzner.faults.request = ({ method }) =>
      method === "PUT" ? { kind: "error", status: 423, code: "locked" } : undefined;
    group.hetzner.removeServer(gone.id);
    const { kind, error, backOff } = await pass(group);
    expect([kind, error.code, backOff]).to.eql(["failed", "locked", {}]);
    expect(names(group.members)).to.eql(names([locked, marked, ...group.created]));
    expect(group.created).to.have.length(1);
  });
});

describe("an unattended controller", () => {
  it("leaves a dead server with a local volume running while launches back off", async () => {
    const group = await controlled({ size: 6 });
    const [server, other] = group.old;
    group.kubernetes.addPod({ name: "db", localVolume: true, nodeName: server.name });
    new VirtualController(group.world);
    group.hetzner.setStock("cpx32", "sold-out");
    group.hetzner.removeServer(other.id);
    group.machines.faults.neverRecover = () => true;
    await group.clock.run(group.machines.hang(server));
    await group.clock.advance(HOUR);
    expect(group.requests("POST /servers/{id}/actions/reset")).to.have.length(1);
    expect(server.status).to.equal("running");
  });

  it("tries a failed drain again only in the next window", async () => {
    const maintenanceWindows = [{ schedule: "0 2 * * *", duration: "10m" }];
    const group = await controlled({ maintenanceWindows, rollingUpdate: { drainTimeout: "1m" } });
    await group.addApp({ budget: { maxUnavailable: 0 } });
    group.old[0].labels[MARK] = "yes";
    const opensAt = new Date(group.clock.now() + 24 * HOUR).setUTCHours(2, 0, 0, 0);
    await group.clock.advance(opensAt + MINUTE - group.clock.now());
    const { backOff } = await pass(group);
    expect(backOff.replacements.until).to.equal(opensAt + 24 * HOUR);

    await group.clock.advance(2 * HOUR);
    expect((await pass(group)).result.left[0]).to.include({ heldBy: "back-off" });
    expect(group.node(group.old[0]).cordoned).to.equal(false);
  });

  it("gives up no expired node, with no surge, for a type that is listed as sold out", async () => {
    const group = await controlled({ expireAfter: "2h", rollingUpdate: NO_SURGE });
    group.hetzner.setStock("cpx32", "unavailable");
    new VirtualController(group.world);
    await group.clock.advance(4 * HOUR);
    expect(storedRecord(group).backOff).to.have.all.keys("replacements");
    expect(group.events).to.be.empty;
  });
});
