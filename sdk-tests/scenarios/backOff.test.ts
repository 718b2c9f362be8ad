// Each pass here is a new process, so whatever it knows of earlier failures comes from the record.

import { expect } from "chai";
import { describeEvent } from "../../src/messages/groupEvents";
import { BIGGER, failureOf, HOUR, joinWith, MARK, MINUTE, names } from "../support/group";
import { NO_SURGE, running, SECOND, TestGroup } from "../support/group";
import { dryRun, pass, storedRecord } from "../support/recorded";
import type { Args } from "../support/virtualStack";

const CONTROLLED = { size: 3, controller: { install: false } };
const TOKEN = "simula.tedjointoken0001";

const controlled = (args: Args = {}) => running({ ...CONTROLLED, ...args });
const mark = ({ members }: TestGroup, index = 0) => (members[index].labels[MARK] = "true");
const loseOne = ({ hetzner, members }: TestGroup) => hetzner.removeServer(members.at(-1)!.id);
const orders = (group: TestGroup) => group.requests("POST /servers").length;

/** A pass every five minutes, whether or not it is due. */
async function passesFor(group: TestGroup, ms: number) {
  const outcomes = [];
  for (const end = group.clock.now() + ms; group.clock.now() < end;) {
    outcomes.push(await pass(group));
    await group.clock.advance(5 * MINUTE);
  }
  return outcomes;
}

describe("when launches keep failing", () => {
  it("the wait doubles from a minute up to an hour, and an Event says why", async () => {
    const group = await controlled();
    group.hetzner.setStock("cpx32", "sold-out");
    loseOne(group);
    const waits: number[] = [];
    let said = "";
    while (waits.length < 8) {
      const { events } = await pass(group);
      const event = events.find(({ reason }: any) => reason === "BackingOff");
      waits.push(event.waitMs / MINUTE);
      said = describeEvent(event);
      await group.clock.advance(event.waitMs - 10 * SECOND);
      const before = orders(group);
      expect(await pass(group)).to.include({ kind: "done" });
      expect(orders(group)).to.equal(before);
      await group.clock.advance(15 * SECOND);
    }
    expect(waits).to.eql([1, 2, 4, 8, 16, 32, 60, 60]);
    expect(said).to.match(/^Launching no server for 1h.*8 attempts.*sold-out/);
  });

  const troubles: Record<string, (group: TestGroup) => () => unknown> = {
    "an expired join token": ({ machines }) => {
      machines.revokeToken(TOKEN);
      return () => machines.acceptToken(TOKEN);
    },
    "no quota": ({ hetzner }) => {
      hetzner.serverLimit = 2;
      return () => (hetzner.serverLimit = 10);
    },
    "servers that vanish as they are built": ({ hetzner }) => {
      hetzner.faults.create = () => "vanish";
      return () => (hetzner.faults.create = undefined);
    },
  };
  for (const [trouble, begin] of Object.entries(troubles)) {
    it(`for ${trouble}, they come down to one attempt an hour, and resume when it is over`, async () => {
      const group = await controlled();
      const end = begin(group);
      loseOne(group);
      await passesFor(group, 4 * HOUR);
      const late = await passesFor(group, 4 * HOUR);
      expect(late.filter(({ kind }) => kind === "failed").length).to.be.within(3, 4);
      expect(group.mostServers).to.be.at.most(4);
      end();
      await passesFor(group, HOUR + 10 * MINUTE);
      expect(group.members.filter(({ name }) => group.kubernetes.isReady(name))).to.have.length(3);
      expect(storedRecord(group)).not.to.have.property("backOff");
    });
  }

  it("for a deleted snapshot, the record has Hetzner's refusal", async () => {
    const group = new TestGroup(CONTROLLED);
    const snapshot = group.hetzner.addSnapshot();
    await group.up({ image: snapshot.id });
    snapshot.deleted = group.clock.now();
    loseOne(group);
    expect((await pass(group)).backOff.launches.failure).to.deep.include({ code: "sold-out" });
  });

  it("a crash loop is counted, although no pass lives to see its failure", async () => {
    const group = await controlled();
    loseOne(group);
    for (let crashes = 0; crashes < 60; crashes++) {
      const crash = new AbortController();
      group.hetzner.faults.request = ({ route }) => {
        if (route !== "POST /servers") return undefined;
        crash.abort(new Error("crashed"));
        return { kind: "error", code: "unavailable" };
      };
      await pass(group, { signal: crash.signal }).catch(({ message }) =>
        expect(message).to.equal("crashed"),
      );
      await group.clock.advance(MINUTE);
    }
    expect(orders(group)).to.be.within(5, 8);
  });

  it("the wait ends with the first server that joins, even if that pass never does", async () => {
    const group = await controlled();
    group.hetzner.setStock("cpx32", "sold-out");
    loseOne(group);
    await passesFor(group, 2 * HOUR);
    group.hetzner.setStock("cpx32", "available");
    await group.clock.advance(HOUR);
    mark(group);
    const crash = new AbortController();
    group.hetzner.onPowerOff(() => crash.abort(new Error("crashed")));
    expect(await failureOf(pass(group, { signal: crash.signal }))).to.equal("crashed");
    expect(storedRecord(group)).not.to.have.property("backOff");
  });

  it("a group with no surge loses one node to it, and no more", async () => {
    const group = await controlled({ rollingUpdate: NO_SURGE });
    group.machines.revokeToken(TOKEN);
    for (const index of [0, 1, 2]) mark(group, index);
    await passesFor(group, 4 * HOUR);
    expect(group.fewestServing).to.equal(2);
  });

  it("the dry run lists no launch, and the rest of the work goes on", async () => {
    const group = await controlled();
    group.hetzner.setStock("cpx32", "sold-out");
    loseOne(group);
    await pass(group);
    loseOne(group);
    const { preview, backOff } = await dryRun(group);
    expect(preview.changes.map(({ kind }: any) => kind)).to.eql(["delete Node"]);
    expect(backOff.launches.attempts).to.equal(1);
    await pass(group);
    expect(group.kubernetes.nodes()).to.have.length(1);
  });
});

describe("a planned replacement that has failed", () => {
  async function blocked(args: Args = {}) {
    const group = await controlled(args);
    await group.addApp({ budget: { minAvailable: 3 } });
    return group;
  }

  it("waits with its node back in service, and holds up neither the floor nor itself for good", async () => {
    const group = await blocked();
    mark(group);
    const { backOff } = await pass(group);
    expect(backOff).to.have.all.keys("replacements");
    expect(backOff.replacements.failure).to.include({ code: "drain-timeout" });

    group.hetzner.removeServer(group.old[2].id);
    const { result } = await pass(group);
    expect(result.left).to.have.length(1);
    expect(result.left[0]).to.include({ name: group.old[0].name, heldBy: "back-off" });
    expect(group.node(group.old[0]).cordoned).to.equal(false);
    expect(group.created).to.have.length(2);
    expect(group.mostServers).to.equal(4);

    group.kubernetes.setBudget("web", undefined);
    await passesFor(group, 20 * MINUTE);
    expect(names(group.deleted)).to.eql([group.old[0].name]);
    expect(storedRecord(group)).not.to.have.property("backOff");
  });

  it("waits for longer after a rollback, up to a day", async () => {
    const group = await controlled();
    await group.addApp();
    group.kubernetes.faults.crash = ({ spec }) => !names(group.old).includes(spec.nodeName!);
    const waits: number[] = [];
    mark(group);
    while (waits.length < 7) {
      const { events } = await pass(group);
      const { waitMs, scope } = events.find(({ reason }: any) => reason === "BackingOff");
      expect(scope).to.equal("replacements");
      waits.push(waitMs / HOUR);
      await group.clock.advance(waitMs + MINUTE);
    }
    expect(waits).to.eql([1, 2, 4, 8, 16, 24, 24]);
  });

  it("in an up is not taken up at once by the controller", async () => {
    const group = await blocked();
    mark(group);
    expect(await failureOf(group.up())).to.contain("did not drain");
    const { result, backOff } = await pass(group);
    expect(backOff.replacements.attempts).to.equal(1);
    expect(result.left[0].heldBy).to.equal("back-off");
  });

  it("for want of room for a surge leaves the floor its quota", async () => {
    const group = await controlled();
    group.hetzner.serverLimit = 3;
    mark(group);
    expect((await pass(group)).backOff).to.have.all.keys("replacements");
    loseOne(group);
    await pass(group);
    expect(group.members).to.have.length(3);
  });
});

describe("an up", () => {
  async function backingOff() {
    const group = await controlled();
    group.machines.revokeToken(TOKEN);
    loseOne(group);
    await passesFor(group, 3 * HOUR);
    return group;
  }

  it("does not wait for a back-off, and ends it by succeeding", async () => {
    const group = await backingOff();
    const rotated = joinWith("rotate.djointoken000002");
    group.machines.acceptToken("rotate.djointoken000002");
    expect((await group.preview(rotated)).plan).to.include("end the controller's back-off");
    await group.up(rotated);
    expect(storedRecord(group)).not.to.have.property("backOff");
    await group.expectSettled(rotated);
  });

  it("leaves it as it is by failing", async () => {
    const group = await backingOff();
    const { backOff } = storedRecord(group);
    await failureOf(group.up(BIGGER));
    expect(storedRecord(group).backOff).to.eql(backOff);
  });
});
