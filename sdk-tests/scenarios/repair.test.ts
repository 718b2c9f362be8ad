import { expect } from "chai";
import type { ApiCall, HetznerFault } from "../../src/testing";
import {
  BIGGER,
  DAY,
  HOUR,
  MARK,
  MINUTE,
  running,
  SECOND,
  slowWorld,
  type TestGroup,
  wasKilled,
} from "../support/group";
import type { Args, ProcessOptions } from "../support/virtualStack";

const TENDED = { controller: { install: false } };
const OUT_OF_SERVICE = "node.kubernetes.io/out-of-service";
const TAINT = `${OUT_OF_SERVICE}=hcloud-nodegroup:NoExecute`;
/** Upstream's own. */
const WAITS = { podGc: 20 * SECOND, forceDetach: 6 * MINUTE };

/** The commands that Hetzner has been sent for a server, whether or not it took them. */
const commands = (group: TestGroup, { id }: { id: number }) =>
  group.hetzner.requests
    .filter((call) => call.id === id && call.method !== "GET" && call.method !== "PUT")
    .map(({ route, method }) => (method === "DELETE" ? "delete" : route.split("/").at(-1)));

const reasonsOf = (group: TestGroup, name: string) =>
  group.kubernetes
    .events()
    .filter(({ involvedObject }) => involvedObject?.name === name)
    .map(({ reason }) => reason);

const onReset = (fault: HetznerFault) => (call: ApiCall) =>
  call.route.endsWith("/reset") ? fault : undefined;

/** Five nodes, of which `dead` runs the StatefulSet `db`. It has not died yet. */
async function withDatabase(args: Args, app = {}, cloudController = false) {
  const world = slowWorld({ kubernetes: { durations: WAITS }, machines: { cloudController } });
  const group = await running({ size: 5, repairAfter: "10m", ...args }, world);
  await group.addApp({ name: "db", replicas: 1, stateful: true, volume: true, ...app });
  const dead = group.hetzner.server(group.kubernetes.pods()[0].spec.nodeName!)!;

  let backAt: number | undefined;
  const taintedWhile: string[] = [];
  group.kubernetes.onChange(({ kind, type, object }: any) => {
    const isBack = group.kubernetes.availableReplicas("db") === 1;
    backAt = isBack ? (backAt ?? group.clock.now()) : undefined;
    const isTainted = object.spec?.taints?.some(({ key }: any) => key === OUT_OF_SERVICE);
    if (kind === "Node" && type === "MODIFIED" && isTainted) taintedWhile.push(dead.status);
  });
  return { group, dead, taintedWhile, backAt: () => backAt ?? Infinity };
}

async function withHungNode(args: Args = TENDED, app = {}) {
  const scene = await withDatabase(args, app);
  await scene.group.clock.run(scene.group.machines.hang(scene.dead));
  await scene.group.rest(11 * MINUTE);
  return scene;
}

describe("a dead node in a group with a controller", () => {
  it("is reset, and stays if that brings it back", async () => {
    const { group, dead } = await withHungNode();
    const { plan, warn, info } = await group.preview();
    expect(plan).to.deep.equal([
      `reset ${dead.name}: unhealthy: not Ready for 11m, repairAfter 10m. ` +
        `It has 5m to be Ready before it is due for replacement`,
    ]);
    expect([...warn, ...info].join()).to.not.contain("leave");

    expect((await group.up()).progress).to.include(`waiting for ${dead.name} to come back`);
    expect(commands(group, dead)).to.deep.equal(["reset"]);
    expect(group.kubernetes.isReady(dead.name)).to.equal(true);
    expect([group.created, group.lastRollout.left]).to.deep.equal([[], []]);
    expect(reasonsOf(group, dead.name).slice(-2)).to.deep.equal(["Reset", "Available"]);
    await group.expectSettled();
  });

  it("is replaced if the reset does not help, and gives up its volume before its successor is there", async () => {
    const { group, dead, taintedWhile, backAt } = await withHungNode();
    group.machines.faults.neverRecover = () => true;
    await group.up();
    expect(commands(group, dead)).to.deep.equal(["reset", "poweroff", "delete"]);
    expect(new Set(taintedWhile)).to.deep.equal(new Set(["off"]));
    const [successor] = group.created;
    const [{ at: resetAt }] = group.requests("POST /servers/{id}/actions/reset");
    expect(group.timeOf("create", successor) - resetAt).to.be.within(299 * SECOND, 310 * SECOND);
    expect(backAt()).to.be.below(group.timeOf("ready", successor));
    expect(group.lastRollout.replaced[0].reasons.join()).to.contain("a reset has not cured it");
  });

  for (const [rule, later, expected] of [
    ["is replaced if it dies again within a day", 23 * HOUR, ["poweroff", "delete"]],
    ["is reset again if it dies after more than a day", DAY + HOUR, ["reset"]],
  ] as const) {
    it(rule, async () => {
      const { group, dead } = await withHungNode();
      await group.up();
      await group.rest(later);
      await group.clock.run(group.machines.hang(dead));
      await group.rest(11 * MINUTE);
      await group.up();
      expect(commands(group, dead)).to.deep.equal(expected);
    });
  }

  it("is reset at most once and ends up repaired, wherever the run is killed", async () => {
    for (let nth = 1, isKilled = true; isKilled; nth++) {
      for (const when of ["before", "after"] as const) {
        const { group, dead, taintedWhile } = await withHungNode();
        group.machines.faults.neverRecover = () => true;
        let calls = 0;
        const kill: ProcessOptions["kill"] = () => (++calls === nth ? when : undefined);
        isKilled = await wasKilled(group.up({}, { kill }));
        await group.up();
        expect(commands(group, dead).filter((each) => each === "reset").length).to.be.at.most(1);
        expect(taintedWhile).to.not.include("running");
        expect(group.deleted).to.deep.equal([dead]);
        await group.expectSettled();
      }
    }
  });

  it("is not reset twice when the reply is lost", async () => {
    const { group, dead } = await withHungNode();
    group.hetzner.faults.request = onReset({ kind: "lose-reply" });
    await group.up();
    expect(commands(group, dead)).to.deep.equal(["reset"]);
    expect(group.deleted).to.be.empty;
  });

  it("is reset later if Hetzner refuses at first", async () => {
    const { group, dead } = await withHungNode();
    group.hetzner.faults.request = onReset({ kind: "error", code: "locked" });
    group.clock.after(10 * SECOND, () => delete group.hetzner.faults.request);
    await group.up();
    expect(commands(group, dead)).to.deep.equal(["reset", "reset"]);
    expect(group.deleted).to.be.empty;
  });

  it("is replaced if Hetzner keeps refusing the reset", async () => {
    const { group, dead } = await withHungNode();
    group.hetzner.faults.request = onReset({ kind: "error", code: "maintenance" });
    await group.up();
    expect(commands(group, dead).slice(0, 4)).to.deep.equal([
      "reset",
      "reset",
      "reset",
      "poweroff",
    ]);
    expect(reasonsOf(group, dead.name)).to.include("ResetFailed");
    expect(group.deleted).to.deep.equal([dead]);
  });

  it("is not reset if it comes back at the last moment", async () => {
    const { group, dead } = await withHungNode();
    group.hetzner.faults.request = ({ id }) => {
      if (id === dead.id) void group.machines.revive(dead);
      return undefined;
    };
    await group.up();
    expect(commands(group, dead)).to.be.empty;
    expect(group.node(dead).annotations).to.not.have.property("hcloud-nodegroup/reset-at");
  });

  it("is reset although a local volume holds it, once, and is neither switched off nor replaced", async () => {
    const { group, dead } = await withHungNode(TENDED, { localVolume: true });
    group.machines.faults.neverRecover = () => true;
    await group.up();
    expect(group.lastRollout.left.map(({ heldBy }) => heldBy)).to.deep.equal(["local volume"]);
    await group.clock.advance(3 * DAY);
    await group.expectSettled();
    expect(commands(group, dead)).to.deep.equal(["reset"]);
  });

  it("is reset although it has delete protection, and the roll that it blocked goes on", async () => {
    const { group, dead } = await withHungNode();
    dead.protected = true;
    expect((await group.preview(BIGGER)).plan.join()).to.not.contain("stop");
    await group.up(BIGGER);
    expect(commands(group, dead)).to.deep.equal(["reset"]);
    expect(group.deleted).to.have.length(4);
  });

  it("is replaced with no reset when a person has marked it", async () => {
    const { group, dead } = await withHungNode();
    dead.labels = { ...dead.labels, [MARK]: "" };
    await group.up();
    expect(commands(group, dead)).to.deep.equal(["shutdown", "poweroff", "delete"]);
  });

  it("is not reset into the rescue system", async () => {
    const { group, dead } = await withHungNode();
    dead.rescueEnabled = true;
    expect((await group.preview()).plan.join()).to.contain(`wait for ${dead.name} to come back`);
    await group.up();
    expect(commands(group, dead)).to.deep.equal(["shutdown", "poweroff", "delete"]);
  });

  it("is left alone in a paused group", async () => {
    const { group, dead } = await withHungNode();
    await group.up({ rollingUpdate: { paused: true } });
    expect(commands(group, dead)).to.be.empty;
    expect(group.lastRollout.left.map(({ heldBy }) => heldBy)).to.deep.equal(["paused"]);
  });

  describe("whose server is off", () => {
    async function switchedOff() {
      const scene = await withDatabase(TENDED);
      scene.group.hetzner.setPower(scene.dead.id, "off");
      await scene.group.rest(MINUTE);
      return scene;
    }

    it("is out of service until someone starts the server", async () => {
      const { group, dead } = await switchedOff();
      expect((await group.up()).plan).to.deep.equal([`node ${dead.name}: add taint ${TAINT}`]);
      await group.rest(MINUTE);
      expect(group.kubernetes.availableReplicas("db")).to.equal(1);

      group.hetzner.setPower(dead.id, "running");
      expect((await group.up()).plan).to.deep.equal([`node ${dead.name}: remove taint ${TAINT}`]);
      await group.rest();
      expect(group.node(dead).taints).to.be.empty;
    });

    it("is powered on at repairAfter, with the taint lifted first", async () => {
      const { group, dead, taintedWhile } = await switchedOff();
      await group.up();
      await group.rest(10 * MINUTE);
      await group.up();
      expect(commands(group, dead)).to.deep.equal(["poweron"]);
      expect(new Set(taintedWhile)).to.deep.equal(new Set(["off"]));
      expect(group.node(dead).taints).to.not.include(TAINT);
    });

    it("keeps a taint that a person has set", async () => {
      const { group, dead } = await switchedOff();
      const taint = { key: OUT_OF_SERVICE, value: "nodeshutdown", effect: "NoExecute" };
      group.kubernetes.patchNode(dead.name, { spec: { taints: [taint] } });
      await group.expectSettled();
      group.hetzner.setPower(dead.id, "running");
      await group.rest();
      await group.expectSettled();
    });
  });
});

describe("a StatefulSet on a dead node, in a group with no controller", () => {
  for (const cloudController of [false, true]) {
    it(`is back before the hung server is deleted, ${cloudController ? "with" : "without"} a cloud controller`, async () => {
      const { group, dead, taintedWhile, backAt } = await withDatabase({}, {}, cloudController);
      await group.clock.run(group.machines.hang(dead));
      await group.rest(11 * MINUTE);
      await group.up();
      await group.clock.advance(10 * MINUTE);
      expect(commands(group, dead)).to.deep.equal(["shutdown", "poweroff", "delete"]);
      expect(new Set(taintedWhile)).to.deep.equal(new Set(["off"]));
      expect(backAt() - group.timeOf("off", dead)).to.be.below(45 * SECOND);
    });
  }

  it("does not wait for the successor if the server is off already", async () => {
    const { group, dead, backAt } = await withDatabase({});
    group.hetzner.setPower(dead.id, "off");
    await group.rest(11 * MINUTE);
    await group.up();
    expect(backAt()).to.be.below(group.timeOf("ready", group.created[0]));
  });

  it("is freed when the server has been deleted, and the refill does not wait for that", async () => {
    const { group, dead, backAt } = await withDatabase({});
    group.hetzner.removeServer(dead.id);
    const goneAt = group.clock.now();
    await group.up();
    await group.clock.advance(10 * MINUTE);
    expect(group.timeOf("create", group.created[0]) - goneAt).to.be.below(10 * SECOND);
    expect(backAt() - goneAt).to.be.below(90 * SECOND);
    expect(group.kubernetes.node(dead.name)).to.equal(undefined);
  });

  it("holds up a deleted server's Node for two minutes at most", async () => {
    const { group, dead } = await withDatabase({});
    await group.clock.run(group.machines.holdVolume(dead));
    group.hetzner.removeServer(dead.id);
    const goneAt = group.clock.now();
    await group.up();
    expect(group.clock.now() - goneAt).to.be.within(2 * MINUTE, 2.5 * MINUTE);
    expect(group.kubernetes.node(dead.name)).to.equal(undefined);
  });

  it("is left alone while the node stays, since nothing would lift the taint", async () => {
    const { group, dead } = await withDatabase({ repairAfter: undefined });
    group.hetzner.setPower(dead.id, "off");
    await group.rest();
    await group.up({ nodeLabels: { tier: "a" } });
    expect(group.node(dead).taints).to.not.include(TAINT);
  });
});

describe("the brake on repair", () => {
  for (const [which, args] of [
    ["with", TENDED],
    ["without", {}],
  ] as const) {
    it(`shows in the preview, in lastRollout and in an Event, ${which} a controller`, async () => {
      const group = await running({ size: 5, repairAfter: "10m", ...args });
      const dead = group.members.slice(0, 2);
      for (const server of dead) await group.clock.run(group.machines.kill(server));
      await group.rest(11 * MINUTE);

      expect((await group.preview()).info).to.include(
        `leave ${dead[0].name} (unhealthy: not Ready for 11m, repairAfter 10m): many nodes are down at once`,
      );
      await group.up();
      expect(group.lastRollout.left.map(({ name, heldBy }) => [name, heldBy])).to.deep.equal(
        dead.map(({ name }) => [name, "outage"]),
      );
      expect(reasonsOf(group, group.id).filter((each) => each === "RepairStopped")).to.have.length(
        1,
      );
      expect(dead.flatMap((server) => commands(group, server))).to.be.empty;
      await group.expectSettled();

      for (const server of dead) await group.clock.run(group.machines.revive(server));
      await group.up();
      expect(group.lastRollout.left).to.be.empty;
    });
  }
});
