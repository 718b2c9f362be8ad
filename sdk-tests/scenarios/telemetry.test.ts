import { expect } from "chai";
import { jsonLine, type LogEntry } from "../../src/controller/log";
import { Telemetry } from "../../src/controller/telemetry";
import { BIGGER, DAY, HOUR, MARK, MINUTE, running, type TestGroup } from "../support/group";
import { VirtualController } from "../support/virtualController";
import type { Args } from "../support/virtualStack";

/** The world begins on a Friday, and this is two days later. */
const SUNDAYS = [{ schedule: "0 2 * * 0", duration: "4h" }];

async function watched(args: Args = {}) {
  const group = await running({ size: 3, controller: true, ...args });
  const seen = watch(group);
  await group.clock.advance(MINUTE);
  return { group, ...seen };
}

function watch(group: TestGroup, hcloudToken = group.hetzner.token) {
  const log: LogEntry[] = [];
  const { clock } = group;
  const telemetry = new Telemetry({ clock, secrets: [hcloudToken], log: (e) => log.push(e) });
  const runner = { command: "hcloud-nodegroup controller", user: "pod-1" };
  const { observe } = telemetry;
  const controller = new VirtualController(group.world, { observe, runner, hcloudToken });
  const scrape = () => telemetry.metrics.registry.metrics();
  /** `series` is a name and the labels after `group`, such as `servers phase="failed"`. */
  const metric = async (series: string) => {
    const [name, labels] = series.split(/ (.*)/);
    const start = `hcloud_nodegroup_${name}{group="${group.id}"${labels ? `,${labels}` : ""}} `;
    const line = (await scrape()).split("\n").find((each) => each.startsWith(start));
    return line === undefined ? undefined : Number(line.slice(start.length));
  };
  return { log, scrape, metric, controller, probes: telemetry.probes };
}

const mark = (group: TestGroup, server = group.members[0]) => (server.labels[MARK] = "true");

async function sellOutAndDelete(group: TestGroup) {
  group.hetzner.setStock("cpx32", "sold-out");
  group.hetzner.removeServer(group.members[0].id);
  await group.clock.advance(40 * MINUTE);
}

describe("the controller's log", () => {
  it("says nothing more while nothing changes, even of a server that has to wait", async () => {
    const { group, log } = await watched({ maintenanceWindows: SUNDAYS });
    mark(group);
    await group.clock.advance(DAY);
    expect(log.map(({ msg }) => msg)).to.deep.equal([
      "the controller has started",
      "3 servers, 0 outdated",
      "3 servers, 1 outdated; 1 held: no maintenance window is open",
    ]);
  });

  it("says what each pass is for, and does not call a dead node outdated", async () => {
    const { group, log } = await watched();
    const [dead, gone] = group.members;
    await group.clock.run(group.machines.hang(dead));
    await group.clock.advance(30 * MINUTE);
    group.hetzner.removeServer(gone.id);
    await group.clock.advance(10 * MINUTE);
    const lines = log.map(({ msg }) => msg);
    expect(lines).to.include.members([
      "3 servers, 1 dead, 0 outdated",
      `a pass begins, to reset ${dead.name}`,
      `a pass begins, to restore minSize; delete the leftover Node of ${gone.name}`,
    ]);
    expect(lines.join()).not.to.contain("1 outdated");
  });

  it("tells each step of a replacement, with its group, its node and the Event's reason", async () => {
    const { group, log } = await watched();
    const [old] = group.members;
    mark(group, old);
    await group.clock.advance(20 * MINUTE);
    const steps = log.filter(({ node }) => node === old.name);
    expect(steps.map(({ reason }) => reason)).to.include.members([
      "Retiring",
      "Draining",
      "Deleted",
    ]);
    expect(JSON.parse(jsonLine(steps.at(-1)!, 0))).to.deep.equal({
      time: "1970-01-01T00:00:00.000Z",
      level: "info",
      msg: `Deleted server ${old.id}`,
      group: group.id,
      reason: "Deleted",
      node: old.name,
    });
  });

  it("gives a failure its code and evidence, and says that the controller tries again", async () => {
    const { group, log } = await watched();
    await sellOutAndDelete(group);
    const failure = log.find(({ level }) => level === "error")!;
    expect(failure).to.deep.include({
      code: "sold-out",
      offers: [{ serverType: "cpx32", location: "nbg1" }],
    });
    expect(failure.msg).to.contain("The controller tries again by itself");
  });

  it("suspects the join token when servers stop joining, and counts them as dead", async () => {
    const { group, log } = await watched();
    group.machines.faults.neverJoin = () => true;
    group.hetzner.removeServer(group.members[0].id);
    await group.clock.advance(30 * MINUTE);
    const errors = log.filter(({ level }) => level === "error");
    expect(errors.map(({ code }) => code)).to.deep.equal(["join-timeout", "canary-failed"]);
    for (const { msg } of errors) expect(msg).to.contain("the join token may have expired");
    expect(log.map(({ msg }) => msg)).to.include("3 servers, 1 dead, 0 outdated");
  });

  it("explains a back-off from before its start", async () => {
    const { group, controller } = await watched();
    await sellOutAndDelete(group);
    controller.kill();
    const { log } = watch(group);
    await group.clock.advance(MINUTE);
    expect(log.find(({ code }) => code === "sold-out")?.msg).to.match(
      /^no server is launched for \d+m.*, after \d attempts in vain: sold-out$/,
    );
  });

  it("hides the token, the user data and secret values", async () => {
    const group = await running({ size: 1, controller: true });
    const { token, transport } = group.hetzner;
    const [{ userData }] = group.members;
    const message = `refused ${userData} for ${token}`;
    const body = [JSON.stringify({ error: { code: "json_error", message } })];
    const echoing: typeof transport = async (request) =>
      request.method === "POST" ? { status: 400, headers: {}, body } : transport(request);
    Object.assign(group.hetzner, { transport: echoing });
    const { log } = watch(group);
    mark(group);
    await group.clock.advance(10 * MINUTE);
    const text = log.map(({ msg }) => msg).join("\n");
    expect(text).to.contain("refused [secret] for [secret]").and.not.contain(token);
  });

  it("says what to do about a refused token, once", async () => {
    const group = await running({ size: 1, controller: true });
    const { log } = watch(group, "x".repeat(64));
    await group.clock.advance(2 * HOUR);
    const errors = log.filter(({ level }) => level === "error");
    expect(errors.map(({ hetznerCode }) => hetznerCode)).to.deep.equal(["unauthorized"]);
    expect(errors[0].msg).to.contain("gets a new token from pulumi up");
  });
});

describe("the controller's Events", () => {
  it("name the controller as their source, unlike those of an up", async () => {
    const { group } = await watched();
    const sources = () =>
      group.kubernetes.events().map((e: any) => `${e.source.component} ${e.reportingInstance}`);
    const ofUp = sources();
    mark(group);
    await group.clock.advance(20 * MINUTE);
    expect(new Set(sources().filter((each) => !ofUp.includes(each)))).to.deep.equal(
      new Set(["hcloud-nodegroup-controller pod-1"]),
    );
  });
});

describe("the controller's metrics", () => {
  it("count servers by phase, outdated and held ones, and their cost", async () => {
    const rollingUpdate = { background: true };
    const { group, metric } = await watched({ maintenanceWindows: SUNDAYS, rollingUpdate });
    const before = (await metric('monthly_cost currency="EUR"'))!;
    await group.up(BIGGER);
    await group.clock.advance(10 * MINUTE);
    expect(await metric('servers phase="available"')).to.equal(3);
    expect(await metric('servers phase="failed"')).to.equal(0);
    expect(await metric("target_servers")).to.equal(3);
    expect(await metric("outdated_servers")).to.equal(2);
    expect(await metric('held_servers hold="maintenance window"')).to.equal(2);
    expect(await metric("maintenance_window_open")).to.equal(0);
    expect(await metric('monthly_cost currency="EUR"')).to.be.above(before);
  });

  it("show a blocked drain as draining, in a pass that is running", async () => {
    const { group, metric } = await watched();
    await group.addApp({ budget: { maxUnavailable: 0 } });
    mark(group);
    await group.clock.advance(12 * MINUTE);
    expect(await metric('servers phase="draining"')).to.equal(1);
    expect(await metric("pass_running")).to.equal(1);
    expect(await metric('back_off_seconds scope="launches",code="interrupted"')).to.equal(
      undefined,
    );
  });

  it("take an idle look for a success, but none during a back-off of launches", async () => {
    const { group, metric } = await watched();
    const age = async () =>
      group.clock.now() - 1000 * (await metric("last_success_timestamp_seconds"))!;
    await group.clock.advance(3 * HOUR);
    expect(await age()).to.be.at.most(6 * MINUTE);

    await sellOutAndDelete(group);
    expect(await age()).to.be.above(30 * MINUTE);
    expect(await metric('back_off_seconds scope="launches",code="sold-out"')).to.be.above(0);
    expect(await metric('failures_total code="sold-out"')).to.be.above(1);

    group.hetzner.setStock("cpx32", "available");
    await group.clock.advance(2 * HOUR);
    expect(await age()).to.be.at.most(6 * MINUTE);
    expect(await metric('back_off_seconds scope="launches",code="sold-out"')).to.equal(undefined);
  });

  it("go with their group", async () => {
    const { group, scrape } = await watched();
    const { id } = group;
    expect(await scrape()).to.contain(id);
    await group.destroy();
    await group.clock.advance(MINUTE);
    expect(await scrape()).not.to.contain(id);
  });
});

describe("the controller's probes", () => {
  for (const api of ["hetzner", "kubernetes"] as const) {
    it(`find it alive and not ready while ${api} is down`, async () => {
      const { group, probes, scrape, log } = await watched();
      expect(probes.isReady).to.equal(true);
      group[api].faults.request = () => ({ kind: "gateway", status: 503 }) as const;
      for (let minutes = 0; minutes < 120; minutes++) {
        await group.clock.advance(MINUTE);
        expect(probes.isAlive).to.equal(true);
      }
      expect(probes.isReady).to.equal(false);
      expect(await scrape()).to.contain(`hcloud_nodegroup_api_up{api="${api}"} 0`);
      expect(log.filter(({ level }) => level === "error")).to.have.length(1);

      delete group[api].faults.request;
      await group.clock.advance(10 * MINUTE);
      expect(probes.isReady).to.equal(true);
    });
  }

  it("find it stuck once its loop has stopped going round", async () => {
    const { group, probes, controller } = await watched();
    controller.kill();
    await group.clock.advance(30 * MINUTE);
    expect(probes.isAlive).to.equal(false);
  });
});
