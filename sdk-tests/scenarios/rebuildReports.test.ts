import { expect } from "chai";
import { watchNodeGroups } from "../../src/automation";
import type { LogEntry } from "../../src/controller/log";
import { Telemetry } from "../../src/controller/telemetry";
import { cli } from "../support/cli";
import { BAD_TEMPLATE, failureOf, HOUR, MARK, MINUTE, names, NO_SURGE } from "../support/group";
import { running, SECOND, slowWorld, wasKilled, type TestGroup } from "../support/group";
import { VirtualController } from "../support/virtualController";
import { VirtualProcess, type Args } from "../support/virtualStack";

const NEW_IMAGE = { image: "debian-12" };
const WHY = "image ubuntu-24.04 → debian-12";
const NO_TOKEN = { env: { HCLOUD_TOKEN: undefined } };
const WIPE = /POST .*\/actions\/rebuild/;

async function rebuilding({ rollingUpdate, ...args }: Args = {}) {
  const group = await running(
    { size: 2, ...args, rollingUpdate: { strategy: "rebuild", ...rollingUpdate } },
    slowWorld({ hetzner: { durations: { rebuild: 30 * SECOND } } }),
  );
  await group.addApp();
  return group;
}

const rebuiltIn = ({ lastRollout }: TestGroup) => names(lastRollout.rebuilt ?? []);

describe("lastRollout of a rebuild", () => {
  it("has each server as rebuilt, with its times in order, and the spare as created and removed", async () => {
    const group = await rebuilding();
    await group.up(NEW_IMAGE);
    const { created, rebuilt = [], replaced, removed } = group.lastRollout;
    expect(names(rebuilt)).to.have.members(names(group.old));
    for (const { reasons, drainStartedAt, drainedAt, rebuiltAt, availableAt } of rebuilt) {
      const times = [drainStartedAt, drainedAt, rebuiltAt, availableAt];
      expect(reasons).to.deep.equal([WHY]);
      expect(times.filter(Boolean).sort()).to.deep.equal(times);
    }
    expect(replaced).to.be.empty;
    expect([...created, ...removed].map(({ name, reasons }) => [name, ...reasons])).to.deep.equal([
      [group.created[0].name, "it is a spare while servers are rebuilt"],
      [group.created[0].name, "it was only a spare"],
    ]);
    await group.expectSettled(NEW_IMAGE);
  });

  it("is as it was for a group that rebuilds nothing, and so is the output servers", async () => {
    const group = await running({ size: 1 });
    await group.up(NEW_IMAGE);
    expect(group.lastRollout).not.to.have.property("rebuilt");
    expect(group.stack.rollout!.outputs.servers[0]).not.to.have.property("provisionedAt");
  });

  it("has the canary even if the status may not be written", async () => {
    const group = await rebuilding();
    group.kubernetes.faults.request = ({ method, path, body }: any) =>
      method !== "GET" && `${path} ${body}`.includes(`${group.id}.rollout`)
        ? { kind: "error", status: 403 }
        : undefined;
    await group.up(NEW_IMAGE);
    expect(rebuiltIn(group)).to.have.members(names(group.old));
  });

  for (const [how, rollingUpdate] of Object.entries({ "a spare": {}, "no surge": NO_SURGE })) {
    it(`has each server once with ${how}, after a kill at any change at Hetzner`, async () => {
      for (let at = 0; ; at++) {
        const group = await rebuilding({ rollingUpdate });
        let calls = 0;
        const kill = ({ api }: { api: string }) =>
          api === "hetzner" && calls++ === at ? ("after" as const) : undefined;
        if (!(await wasKilled(group.up(NEW_IMAGE, { kill }))))
          return void expect(at).to.be.above(4);
        await group.clock.advance(2 * MINUTE);
        await group.up(NEW_IMAGE);

        const { created, rebuilt = [], replaced, removed } = group.lastRollout;
        expect(names(rebuilt), `kill ${at}`).to.have.members(names(group.old));
        for (const { reasons } of rebuilt) expect(reasons, `kill ${at}`).to.include(WHY);
        expect([created, removed, replaced].map(names), `kill ${at}`).to.deep.equal([
          names(group.created),
          names(group.created),
          [],
        ]);
      }
    });
  }

  it("tells a watch what a failed roll has wiped", async () => {
    const group = await rebuilding({ rollingUpdate: NO_SURGE });
    const watch = watchNodeGroups();
    await failureOf(group.up(BAD_TEMPLATE, { onEvent: watch.onEvent }));
    const [{ outcome, rebuilt = [] }] = watch.results;
    expect([outcome, rebuilt.length, rebuilt[0].availableAt]).to.deep.equal([
      "stopped",
      1,
      undefined,
    ]);
  });
});

describe("a rebuild under way", () => {
  it("counts the servers in its progress line, and not the spares", async () => {
    const group = await rebuilding({ size: 3 });
    const { progress } = await group.up(NEW_IMAGE);
    const stages = progress
      .map((line) => line.split(":")[0])
      .filter((stage, index, all) => stage !== all[index - 1]);
    expect(stages).to.deep.equal(["canary", "rebuilding 2/3", "rebuilding 3/3", "removing spares"]);
  });

  for (const [how, rollingUpdate] of Object.entries({ "a spare": {}, "no surge": NO_SURGE })) {
    it(`keeps a server's number in its progress line until it is back, with ${how}`, async () => {
      const group = await rebuilding({ size: 3, rollingUpdate });
      const { progress } = await group.up(NEW_IMAGE);
      const stagesOf = (name: string) => [
        ...new Set(
          progress.filter((line) => line.includes(name)).map((line) => line.split(":")[0]),
        ),
      ];
      expect(rebuiltIn(group).map(stagesOf), progress.join("\n")).to.deep.equal([
        ["canary"],
        ["rebuilding 2/3"],
        ["rebuilding 3/3"],
      ]);
    });
  }

  it("does not say that it deletes a server whose drain is cut short", async () => {
    const rollingUpdate = { ...NO_SURGE, deleteAfterDrainTimeout: true, drainTimeout: "1m" };
    const group = await rebuilding({ rollingUpdate });
    await group.addApp({ name: "pg", budget: { maxUnavailable: 0 } });
    group.old[0].labels[MARK] = "true";
    const said = (await group.up()).warn.join();
    expect(said).to.include("stop the server with the pod").and.include("Stopping it, as");
  });

  it("has an Event for each phase, and none that calls it off", async () => {
    const group = await rebuilding();
    const earlier = group.kubernetes.events().length;
    await group.up(NEW_IMAGE);
    const events = group.kubernetes.events().slice(earlier);
    for (const { name } of group.old) {
      const own = events.filter(({ involvedObject }) => involvedObject.name === name);
      expect(own.map(({ reason }) => reason).join(" ")).to.equal(
        "Retiring Draining Verifying Drained ShuttingDown Rebuilding Rebuilt Joining Available",
      );
      expect(own[0].message).to.equal(`Rebuilding it in place: ${WHY}`);
    }
    expect(events.at(-1)!.message).to.equal("Servers: 1 created, 2 rebuilt, 1 removed");
  });

  for (const [how, rollingUpdate] of Object.entries({ "a spare": {}, "no surge": NO_SURGE })) {
    it(`is healthy to status all along with ${how}, with a token and without`, async () => {
      const group = await rebuilding({ rollingUpdate });
      let isDone = false;
      const process = new VirtualProcess(group.world);
      const up = group.stack.upIn(process, group.with(NEW_IMAGE)).finally(() => (isDone = true));
      const seen: string[] = [];
      while (!isDone) {
        await group.clock.advance(10 * SECOND);
        for (const view of [{}, NO_TOKEN]) {
          const { code, stdout } = await cli(group.world, ["status"], view);
          expect(code, stdout).to.equal(0);
          seen.push(stdout);
        }
      }
      await up;
      expect(seen.join()).to.include("1 of 2 rebuilt, running");
    });
  }
});

describe("the command, in a group that rebuilds", () => {
  it("shows a killed rebuild, its spare and what is yet to come", async () => {
    const group = await rebuilding();
    for (const server of group.old) server.labels[MARK] = "true";
    await group.killUp({}, WIPE);
    await group.clock.advance(2 * MINUTE);

    const [row] = JSON.parse((await cli(group.world, ["list", "-o", "json"])).stdout).groups;
    expect(row).to.include({ strategy: "rebuild", target: 2 });
    expect(row.servers.map((s: Args) => [s.state, s.toBeRebuilt, s.spare])).to.have.deep.members([
      ["Rebuilding", true, false],
      ["Ready", true, false],
      ["Ready", false, true],
    ]);
    const { stdout } = await cli(group.world, ["list"]);
    expect(stdout).to.include("Rebuilding,NoRun").and.include("Ready,Spare");
    expect(stdout).to.include("(to be rebuilt)");

    for (const view of [{}, NO_TOKEN]) {
      const status = await cli(group.world, ["status"], view);
      expect(status.stdout).to.include("0 of 2 rebuilt").and.include("Stalled:");
      expect(status.stdout).not.to.include("Dead node");
    }
  });

  it("stays stalled for as long as a killed canary is off, even without a token", async () => {
    const group = await rebuilding({ rollingUpdate: NO_SURGE });
    await group.killUp(NEW_IMAGE, WIPE);
    await group.clock.advance(2 * HOUR);
    expect((await cli(group.world, ["status"], NO_TOKEN)).stdout).to.include("Stalled:");
    const { plan } = await group.preview(NEW_IMAGE);
    expect(plan.filter((line) => line.includes("an earlier run has begun"))).to.have.length(1);
  });

  it("names maxSurge: 0 in status when no spare could be ordered", async () => {
    const group = await rebuilding();
    group.hetzner.setStock("cpx32", "sold-out");
    await failureOf(group.up(NEW_IMAGE));
    expect((await cli(group.world, ["status"])).stdout).to.include("rollingUpdate.maxSurge: 0");
  });

  it("says that a mark rebuilds, and what holds that", async () => {
    const group = await rebuilding();
    const [{ name }] = group.old;
    group.old[0].protected = true;
    const { stderr } = await cli(group.world, ["replace", name]);
    expect(stderr).to.include(`${name} stays while it has rebuild protection`);
    expect(stderr).to.include("Run pulumi up to rebuild the marked servers.");
  });

  it("plans a rebuild and its spare in a dry run", async () => {
    const group = await rebuilding({ controller: { install: false } });
    group.old[0].labels[MARK] = "true";
    const { stdout } = await cli(group.world, ["reconcile", "--dry-run", "-o", "json"]);
    const actions = JSON.parse(stdout).groups[0].changes.map(({ action }: Args) => action);
    expect(actions).to.deep.equal(["rebuild", "create-spare"]);
  });
});

describe("a controller's rebuilds", () => {
  async function watched() {
    const group = await rebuilding({ controller: true });
    const log: LogEntry[] = [];
    const telemetry = new Telemetry({ clock: group.clock, secrets: [], log: (e) => log.push(e) });
    new VirtualController(group.world, { observe: telemetry.observe });
    return { group, log, scrape: () => telemetry.metrics.registry.metrics() };
  }

  it("are in its log, and in its metrics as rebuilding and never as deleting", async () => {
    const { group, log, scrape } = await watched();
    group.old[0].labels[MARK] = "true";
    const phases = new Set<string>();
    for (let i = 0; i < 600 && !log.some(({ reason }) => reason === "Rebuilt"); i++) {
      await group.clock.advance(3 * SECOND);
      for (const [, phase] of (await scrape()).matchAll(/phase="(\w+)"} [1-9]/g)) phases.add(phase);
    }
    expect([...phases])
      .to.include("rebuilding")
      .and.not.include("deleting");
    expect(log.map(({ msg }) => msg).join()).to.include("a pass begins, to launch a spare");
  });

  it("are all in the next lastRollout, those of earlier rolls too", async () => {
    const { group } = await watched();
    for (const server of group.old) {
      server.labels[MARK] = "true";
      await group.clock.advance(HOUR);
    }
    await group.up();
    expect(rebuiltIn(group)).to.have.members(names(group.old));
    for (const { provisionedAt } of group.stack.rollout!.outputs.servers) {
      expect(Date.parse(provisionedAt!)).to.be.closeTo(group.clock.now(), 2 * HOUR);
    }
    await group.expectSettled();
  });
});
