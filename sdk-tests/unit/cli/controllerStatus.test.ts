import { expect } from "chai";
import type { StatusReport } from "../../../src/cli/status/report";
import { cli, type CliOptions } from "../../support/cli";
import { BIGGER, DAY, HOUR, MINUTE, running, type TestGroup } from "../../support/group";
import { VirtualController } from "../../support/virtualController";
import type { Args } from "../../support/virtualStack";

const NO_TOKEN = { env: { HCLOUD_TOKEN: undefined } };
/** The world begins on Friday, 1 January 2027. */
const SUNDAYS = [{ schedule: "0 2 * * 0", duration: "4h" }];
const IN_WINDOWS = { maintenanceWindows: SUNDAYS, rollingUpdate: { background: true } };
const DEPLOYMENTS = "/apis/apps/v1/namespaces/kube-system/deployments";

async function db(args: Args = {}) {
  const group = await running({ size: 3, controller: true, ...args }, undefined, "db");
  await setPods(group, 1);
  return group;
}

function installation({ kubernetes }: TestGroup) {
  const labels = kubernetes.configMaps().map(({ metadata }) => metadata.labels);
  return labels.flatMap((each) => each?.["hcloud-nodegroup/controller"] ?? [])[0];
}

/** As the Deployment controller would report it. */
async function setPods(group: TestGroup, available: number, wanted = 1) {
  const lastTransitionTime = new Date(group.clock.now()).toISOString();
  const status = available >= wanted ? "True" : "False";
  const conditions = [{ type: "Available", status, lastTransitionTime }];
  await group.kubernetes.systemTransport({
    method: "PATCH",
    path: `${DEPLOYMENTS}/${installation(group)}/status`,
    headers: { "content-type": "application/merge-patch+json" },
    body: JSON.stringify({ status: { availableReplicas: available, conditions } }),
  });
}

async function status(group: TestGroup, options?: CliOptions) {
  const { code, stdout } = await cli(group.world, ["status"], options);
  const json = await cli(group.world, ["status", "-o", "json"], options);
  const [report] = (JSON.parse(json.stdout) as StatusReport).groups;
  return { ...report, code, text: stdout, next: report.problems.flatMap(({ next }) => next) };
}

describe("the status of a group with a controller", () => {
  it("says that it is running", async () => {
    const group = await db();
    const { code, text, controller } = await status(group);
    expect(code).to.equal(0);
    expect(text).to.contain("db: 3/3 Ready\n  Controller: running\n");
    expect(controller).to.deep.equal({
      state: "running",
      deployment: `kube-system/${installation(group)}`,
      unavailableSince: null,
      unserved: null,
      backOff: [],
      window: null,
    });
  });

  it("gives a pod ten minutes to start, and then calls for a person", async () => {
    const group = await db();
    await setPods(group, 0);
    expect(await status(group)).to.include({ code: 0 });
    await group.clock.advance(11 * MINUTE);
    const { code, text, problems, next } = await status(group);
    expect({ code, kinds: problems.map(({ kind }) => kind) }).to.deep.equal({
      code: 3,
      kinds: ["controller-down"],
    });
    expect(text).to.contain("has had no available pod for 11m");
    expect(next).to.include(`kubectl logs deployment/${installation(group)} -n kube-system`);
  });

  it("is not taken in by a Deployment that is scaled to zero, or gone", async () => {
    const group = await db();
    await setPods(group, 0, 0);
    expect((await status(group)).next.join()).to.contain("--replicas=1");
    const path = `${DEPLOYMENTS}/${installation(group)}`;
    await group.kubernetes.systemTransport({ method: "DELETE", path, headers: {} });
    expect(await status(group)).to.deep.include({ code: 3, next: ["pulumi up"] });
  });

  it("does without the right to get Deployments", async () => {
    const group = await db();
    group.kubernetes.faults.request = ({ path }) =>
      path.includes("/deployments") ? { kind: "error", status: 403 } : undefined;
    const { code, controller } = await status(group);
    expect({ code, state: controller?.state }).to.deep.equal({ code: 0, state: "unknown" });
  });

  it("looks for no Deployment with install: false", async () => {
    const group = await running({ size: 1, controller: { install: false } });
    const { code, controller } = await status(group);
    expect({ code, state: controller?.state }).to.deep.equal({ code: 0, state: "external" });
  });

  for (const [view, options] of Object.entries({ with: {}, without: NO_TOKEN })) {
    it(`does not call a roll stalled that waits for its window, ${view} a token`, async () => {
      const group = await db(IN_WINDOWS);
      await group.up(BIGGER);
      await group.clock.advance(DAY);
      const { code, text, roll, controller } = await status(group, options);
      expect(code).to.equal(0);
      expect(roll).to.include({ state: "deferred", replaced: 1, total: 3 });
      expect(text).to.match(/^db: 1 of 3 replaced, waiting for the maintenance window in 1d/);
      expect(controller?.window).to.deep.equal({ open: false, until: "2027-01-03T02:00:00.000Z" });
    });
  }

  it("shows the controller at work on a background roll, and nothing once it is done", async () => {
    const group = await db({ rollingUpdate: { background: true } });
    await group.up(BIGGER);
    new VirtualController(group.world);
    await group.clock.advance(MINUTE / 2);
    const during = await status(group);
    expect(during.text).to.contain("1 of 3 replaced, running");
    expect(during.lease?.command).to.equal("hcloud-nodegroup controller");
    expect(during.controller?.backOff).to.deep.equal([]);
    await group.clock.advance(HOUR);
    expect((await status(group)).roll.state).to.equal("idle");
  });

  it("says why the controller backs off, and so does list", async () => {
    const group = await db();
    new VirtualController(group.world);
    group.hetzner.setStock("cpx32", "sold-out");
    group.hetzner.removeServer(group.members[0].id);
    await group.clock.advance(40 * MINUTE);
    const { code, text, controller } = await status(group);
    const line = /Back-off: no server is launched for .* in vain: sold-out \(cpx32 in nbg1\)/;
    expect(code).to.equal(3);
    expect(text).to.match(line).and.contain("The controller tries again by itself.");
    expect(controller?.backOff[0]).to.nested.include({
      scope: "launches",
      "failure.code": "sold-out",
    });
    expect((await cli(group.world, ["list"])).stdout).to.match(line);
  });

  it("leaves a dead node to the controller", async () => {
    const group = await db();
    await group.clock.run(group.machines.kill(group.members[0]));
    await group.clock.advance(5 * MINUTE);
    const { next } = await status(group);
    expect(next).to.deep.equal([`kubectl logs deployment/${installation(group)} -n kube-system`]);
  });

  it("points to reconcile for a dead node with install: false", async () => {
    const group = await running({ size: 3, controller: { install: false } });
    await group.clock.run(group.machines.kill(group.members[0]));
    await group.clock.advance(5 * MINUTE);
    expect((await status(group)).next).to.deep.equal([`hcloud-nodegroup reconcile ${group.id}`]);
  });
});

describe("the preview of a group with a controller", () => {
  it("warns once its Deployment has long had no pod, and of the roll that will wait", async () => {
    const group = await db({ rollingUpdate: { background: true } });
    await setPods(group, 0);
    expect((await group.preview()).warn).to.deep.equal([]);
    await group.clock.advance(HOUR);
    const { warn } = await group.preview(BIGGER);
    expect(warn).to.have.length(1);
    expect(warn[0]).to.match(/no available pod.*does not go on after its canary.*kubectl describe/);
  });
});
