import { expect } from "chai";
import { cli, type CliOptions } from "../../support/cli";
import { BIGGER, MARK, MINUTE, running, type TestGroup } from "../../support/group";
import { VirtualProcess } from "../../support/virtualStack";

const CONTROLLED = { controller: { install: false } };

describe("the command's reconcile", () => {
  let group: TestGroup;
  const run = (args: string[] = [], options?: CliOptions) =>
    cli(group.world, ["reconcile", ...args], options);
  const json = async (...args: string[]) => {
    const { code, stdout } = await run([...args, "-o", "json"]);
    return { code, groups: JSON.parse(stdout).groups };
  };
  const writes = () =>
    [...group.kubernetes.requests, ...group.hetzner.requests].filter((r) => r.method !== "GET");
  const interruptAfter = (ms: number): CliOptions => {
    let isSet = false;
    return {
      onRequest(_, interrupt) {
        if (!isSet) group.clock.after(ms, interrupt);
        isSet = true;
      },
    };
  };

  beforeEach(async () => (group = await running({ ...CONTROLLED, size: 2 })));
  afterEach(() => group.world.close());

  it("takes one Hetzner request and no lease when there is nothing to do", async () => {
    expect(await run()).to.eql({ code: 0, stdout: "workers: nothing to do\n", stderr: "" });
    expect(group.hetzner.requests).to.have.length(1);
    expect(writes()).to.be.empty;
  });

  it("restores the floor and replaces a marked server, with a log and Events", async () => {
    group.hetzner.removeServer(group.old[0].id);
    group.old[1].labels[MARK] = "yes";
    const { code, stdout, stderr } = await run([" Workers\n"]);
    expect({ code, stdout }).to.eql({ code: 0, stdout: "workers: 2 created, 1 replaced\n" });
    expect(stderr).to.include(`Deleted server ${group.old[1].id}`);
    expect(group.members).to.eql(group.created).and.have.length(2);
    expect(group.kubernetes.nodes()).to.have.length(2);
    expect(group.kubernetes.events().map(({ reason }) => reason)).to.include("RunFinished");
    expect(group.kubernetes.leases()).to.be.empty;
  });

  it("prints the plan with --dry-run, and only reads", async () => {
    const [gone, marked] = group.old;
    group.hetzner.removeServer(gone.id);
    marked.labels[MARK] = "yes";
    expect(await run(["--dry-run"])).to.include({
      code: 0,
      stdout:
        `workers: a pass would make 3 changes\n` +
        `  replace ${marked.name}: marked ${MARK}=yes\n` +
        `  create 2 servers (cpx32 in nbg1)\n` +
        `  delete the Node ${gone.name}: its server is gone\n`,
    });
    const { groups } = await json("--dry-run");
    expect(groups[0]).to.include({ id: group.id, name: "workers", result: "planned" });
    expect(groups[0].changes[0]).to.include({ action: "replace", server: marked.name });
    expect(writes()).to.be.empty;
  });

  it("is what replace, resume and delete point to, in place of pulumi up", async () => {
    for (const args of [
      ["replace", group.old[0].name],
      ["resume", "workers"],
      ["delete", group.old[1].name, "--dry-run"],
    ]) {
      const { stderr } = await cli(group.world, args);
      expect(stderr)
        .to.match(/the controller/i)
        .and.not.include("pulumi up");
    }
  });

  it("names the servers that wait for a window", async () => {
    await group.up({ maintenanceWindows: [{ schedule: "0 22 * * *", duration: "1h" }] });
    group.old[0].labels[MARK] = "yes";
    const { code, groups } = await json();
    expect(code).to.equal(0);
    expect(groups[0].result).to.equal("idle");
    expect(groups[0].left[0]).to.include({
      server: group.old[0].name,
      heldBy: "maintenance window",
    });
  });

  it("does not blame the window for a dead node that stays", async () => {
    await group.up({ maintenanceWindows: [{ schedule: "0 22 * * *", duration: "1h" }] });
    group.old[0].labels[MARK] = "yes";
    await group.clock.run(group.machines.kill(group.old[0]));
    await group.clock.advance(2 * MINUTE);
    const { groups } = await json("--dry-run");
    expect(groups[0].warnings[0].message).to.contain("until repairAfter (10m) has passed");
  });

  it("exits with 1 when a pass fails, and with 3 while it backs off", async () => {
    group.hetzner.removeServer(group.old[0].id);
    group.hetzner.serverLimit = 1;
    const failed = await json();
    expect(failed.code).to.equal(1);
    expect(failed.groups[0]).to.include({ result: "failed", code: "quota" });

    await group.rest(0);
    const waiting = await json();
    expect(waiting.code).to.equal(3);
    expect(waiting.groups[0].message).to.equal("nothing can be done yet");
    expect(waiting.groups[0].backOff[0]).to.include({ scope: "launches", code: "quota" });
    expect(group.requests("POST /servers")).to.be.empty;
  });

  it("does not wait for an up that has the group", async () => {
    const up = group.stack.upIn(new VirtualProcess(group.world), group.with({ size: 3 }));
    await group.clock.run(group.kubernetes.until(() => group.kubernetes.leases().length > 0));
    await group.clock.advance(1000);
    const { code, groups } = await json();
    expect(code).to.equal(0);
    expect(groups[0]).to.include({ result: "skipped", code: "busy" });
    await group.clock.run(up);
  });

  it("lets its groups take turns, and does not wait for another run's turn", async () => {
    const db = await running({ ...CONTROLLED, size: 1 }, group.world, "db");
    const markAll = () =>
      [...group.members, ...db.members].forEach((s) => (s.labels[MARK] = "yes"));
    markAll();
    expect((await json()).groups.map((each: any) => each.result)).to.eql(["done", "done"]);

    const other = await running({ size: 20 }, group.world, "other");
    const up = other.stack.upIn(new VirtualProcess(group.world), other.with(BIGGER));
    await group.clock.advance(5 * MINUTE);
    markAll();
    const startedAt = group.clock.now();
    const { code, groups } = await json();
    expect(code).to.equal(0);
    expect(groups.map((each: any) => each.code)).to.eql(["busy", "busy"]);
    expect(group.clock.now() - startedAt).to.be.below(MINUTE);
    await group.clock.run(up);
  });

  it("exits with 3 while too many nodes are down to repair", async () => {
    for (const server of group.old) await group.clock.run(group.machines.kill(server));
    await group.clock.advance(11 * MINUTE);
    const { code, groups } = await json();
    expect(code).to.equal(3);
    expect(groups[0].left.map((each: any) => each.heldBy)).to.eql(["outage", "outage"]);
    expect(group.kubernetes.events().map(({ reason }) => reason)).to.include("RepairStopped");
  });

  it("serves the others beside a newer record, and exits with 3", async () => {
    void group.kubernetes.systemTransport({
      method: "POST",
      path: "/api/v1/namespaces/kube-system/configmaps",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({
        metadata: { name: "later", labels: { "hcloud-nodegroup/summary": "true" } },
        data: { "summary.json": '{"formatVersion":2}' },
      }),
    });
    await group.clock.advance(1000);
    group.hetzner.removeServer(group.old[0].id);
    const { code, groups } = await json();
    expect(code).to.equal(3);
    expect(groups.map((each: any) => [each.name, each.result, each.code])).to.have.deep.members([
      [null, "skipped", "newer-record"],
      ["workers", "done", null],
    ]);
  });

  it("serves only the groups that are named, and refuses one without controller", async () => {
    const db = await running({ ...CONTROLLED, size: 1 }, group.world, "db");
    await running({ size: 1 }, group.world, "plain");
    group.hetzner.removeServer(db.members[0].id);
    expect((await run(["workers"])).stdout).to.equal("workers: nothing to do\n");

    const refused = await run(["db", "plain"]);
    expect(refused.code).to.equal(1);
    expect(refused.stderr).to.include("controller is not set for plain");
    expect((await run(["bd"])).stderr).to.include('there is no group "bd"');
    expect(db.members).to.be.empty;
    expect((await json()).groups.map((each: any) => each.name)).to.eql(["db", "workers"]);
  });

  it("fails, with nothing changed, when Hetzner refuses its token", async () => {
    const { code, stderr } = await run([], { env: { HCLOUD_TOKEN: "x".repeat(64) } });
    expect(code).to.equal(1);
    expect(stderr).to.include("unauthorized");
    expect(writes()).to.be.empty;
  });

  it("logs one JSON object a line with --watch --json, until Ctrl-C", async () => {
    group.clock.after(10 * MINUTE, () => group.hetzner.removeServer(group.old[0].id));
    const { code, stdout } = await run(["--watch", "--json"], interruptAfter(20 * MINUTE));
    const entries = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(code).to.equal(130);
    expect(entries.find(({ reason }) => reason === "Launched")).to.include({ group: group.id });
    expect(group.members).to.have.length(2);
  });

  it("releases its leases at a Ctrl-C in a pass", async () => {
    group.old[0].labels[MARK] = "yes";
    expect(await run([], interruptAfter(MINUTE / 2))).to.include({ code: 130, stdout: "" });
    expect(group.created).to.have.length(1);
    expect(group.kubernetes.leases()).to.be.empty;
  });

  for (const args of ["--watch --dry-run", "--listen :8080", "--watch --listen nowhere"]) {
    it(`refuses ${args}`, async () => {
      const { code, stderr } = await run(args.split(" "));
      expect(code).to.equal(2);
      expect(stderr).to.include(args.includes("listen") ? "--listen" : "--dry-run");
    });
  }
});
