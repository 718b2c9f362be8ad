// How one rebuild is carried out, and what becomes of it when something goes wrong on the way.

import { expect } from "chai";
import type { ApiCall, HetznerFault, Transport } from "../../src/testing";
import { BAD_TEMPLATE, failureOf, HOUR, MARK, MINUTE, NO_SURGE } from "../support/group";
import { running, SECOND, slowWorld, wasKilled, type TestGroup } from "../support/group";
import { pass, startPass, storedRecord } from "../support/recorded";
import { VirtualProcess, type Args, type ProcessOptions } from "../support/virtualStack";

const NEW_IMAGE = { image: "debian-13" };
const REBUILD = "POST /servers/{id}/actions/rebuild";
const REBUILT_AT = "hcloud-nodegroup/provisioned-at";
const POWER = { "starts it": false, "leaves it off": true };

/** A group that rebuilds, with an app and a DaemonSet, in a cluster that is slow to tidy up. */
async function rebuilding(rollingUpdate: Args = NO_SURGE, args: Args = {}, staysOff = false) {
  const world = slowWorld({
    hetzner: { durations: { rebuild: 30 * SECOND } },
    kubernetes: { durations: { orphanedPods: 50 * SECOND } },
  });
  const settings = {
    size: 2,
    rollingUpdate: { strategy: "rebuild", joinTimeout: "2m", ...rollingUpdate },
    ...args,
  };
  const group = await running(settings, world);
  const { hetzner, kubernetes } = group;
  hetzner.faults.stayOffAfterRebuild = () => staysOff;
  kubernetes.addDaemonSet({ name: "cni" });
  await group.addApp();

  /** What each disk had on it when Hetzner took on its rebuild. */
  const wipes: { name: string; hasNode: boolean; pods: number }[] = [];
  hetzner.onRebuild(({ name }) => {
    const hasNode = kubernetes.node(name) !== undefined;
    wipes.push({ name, hasNode, pods: kubernetes.pods(name).length });
  });
  return Object.assign(group, { wipes });
}

type Rebuilding = Awaited<ReturnType<typeof rebuilding>>;

async function expectRebuilt(group: Rebuilding, wipes = group.old.length) {
  expect(group.members).to.deep.equal(group.old);
  expect(group.wipes).to.have.length(wipes);
  expect(group.wipes.filter(({ hasNode, pods }) => hasNode || pods > 0)).to.deep.equal([]);
  expect(group.killedPods).to.deep.equal([]);
  for (const server of group.members) {
    expect(server.image?.name).to.equal(NEW_IMAGE.image);
    expect(group.kubernetes.isReady(server.name)).to.equal(true);
    expect(group.node(server)).to.deep.include({ cordoned: false, taints: [] });
  }
  expect(storedRecord(group).owed).to.deep.equal([]);
  await group.expectSettled(NEW_IMAGE);
}

/** The first requests for a rebuild meet these faults, in turn. */
function failRebuilds({ hetzner }: TestGroup, ...faults: HetznerFault[]) {
  hetzner.faults.request = ({ route }: ApiCall) => (route === REBUILD ? faults.shift() : undefined);
}

function forbid({ kubernetes }: TestGroup, resource: string) {
  kubernetes.faults.request = ({ method, path }) =>
    method === "DELETE" && path.includes(`/${resource}/`)
      ? { kind: "error", status: 403, reason: "Forbidden" }
      : undefined;
}

describe("a rebuild", () => {
  for (const [what, staysOff] of Object.entries(POWER)) {
    it(`wipes each disk once, with no Node or pod left, if Hetzner ${what}`, async () => {
      const group = await rebuilding({}, {}, staysOff);
      expect((await group.up(NEW_IMAGE)).warn).to.deep.equal([]);
      await expectRebuilt(group);
      const started = group.requests("POST /servers/{id}/actions/poweron");
      expect(started).to.have.length(staysOff ? 2 : 0);
    });
  }

  it("drops the mark and the stale Node's labels, and keeps labels set on the server meanwhile", async () => {
    const group = await rebuilding();
    const [server] = group.old;
    server.labels[MARK] = "true";
    group.kubernetes.patchNode(server.name, { metadata: { labels: { stale: "yes" } } });
    group.hetzner.onRebuild(() => (server.labels.team = "ops"));
    await group.up();
    expect(server.labels).to.include({ team: "ops" }).and.include.keys(REBUILT_AT);
    expect(server.labels).not.to.have.property(MARK);
    expect(group.node(server).labels).not.to.have.property("stale");
  });

  it("cuts the power of a server that ignores the shutdown", async () => {
    const group = await rebuilding();
    group.hetzner.faults.ignoreShutdown = () => true;
    await group.up(NEW_IMAGE);
    expect(group.requests("POST /servers/{id}/actions/poweroff")).to.have.length(2);
    await expectRebuilt(group);
  });

  it("puts a server back in service, with its disk, if it stays on even so", async () => {
    const group = await rebuilding();
    const { hetzner, clock } = group;
    hetzner.faults.ignoreShutdown = () => true;
    hetzner.onPowerOff((server) => clock.after(0, () => void (server.status = "running")));
    expect(await failureOf(group.up(NEW_IMAGE))).to.include("it did not switch off");
    expect(group.wipes).to.be.empty;
    expect(group.old.map((server) => group.node(server).cordoned)).to.deep.equal([false, false]);
  });

  it("takes a server out of its load balancer, and back in", async () => {
    const group = await rebuilding();
    const balancer = group.hetzner.addLoadBalancer("web");
    const selector = `hcloud/node-group=${group.id},!hcloud-nodegroup/exclude-from-load-balancers`;
    balancer.labelSelectors.add(selector);
    const wasTarget: boolean[] = [];
    group.hetzner.onPowerOff((off) =>
      wasTarget.push(group.hetzner.targetsOf(balancer).includes(off)),
    );
    await group.up(NEW_IMAGE);
    expect(wasTarget).to.deep.equal([false, false]);
    expect(group.hetzner.targetsOf(balancer)).to.have.members(group.old);
  });

  it("shows the root password nowhere, even from a reply that makes no sense", async () => {
    const group = await rebuilding(NO_SURGE, { cluster: { sshKeys: [] } });
    const { transport } = group.hetzner;
    const garbled: Transport = async (request) => {
      const reply = await transport(request);
      const body = '{"action":"secret-root-password","root_password":"secret-root-password"}';
      const isFirst = request.path.endsWith("/rebuild") && group.wipes.length === 1;
      return isFirst
        ? {
            ...reply,
            body: (async function* () {
              yield body;
            })(),
          }
        : reply;
    };
    Object.assign(group.hetzner, { transport: garbled });
    const events: unknown[] = [];
    const result = await group.up(NEW_IMAGE, { onEvent: (event) => events.push(event) });
    const { kubernetes, stack } = group;
    const all = [
      result,
      events,
      stack.serverGroup,
      stack.rollout,
      kubernetes.configMaps(),
      kubernetes.events(),
    ];
    expect(JSON.stringify(all)).not.to.contain("root-password");
    await expectRebuilt(group);
  });
});

describe("the stale Node of a rebuilt server", () => {
  it("does not keep its node password", async () => {
    const group = await rebuilding();
    group.kubernetes.faults.leak = () => true;
    await group.up(NEW_IMAGE);
    await expectRebuilt(group);
  });

  it("is enough to delete where Secrets may not be, with one warning", async () => {
    const group = await rebuilding();
    forbid(group, "secrets");
    const { warn } = await group.up(NEW_IMAGE);
    expect(warn).to.have.length(1);
    expect(warn[0]).to.contain("may not delete secrets in kube-system");
    await expectRebuilt(group);
  });

  it("has its pods waited out where they may not be deleted", async () => {
    const group = await rebuilding({}, { size: 1 });
    forbid(group, "pods");
    expect((await group.up(NEW_IMAGE)).warn.join()).to.contain("may not delete pods");
    await expectRebuilt(group);
  });

  it("does not vouch for the DaemonSets of the next", async () => {
    const group = await rebuilding();
    group.kubernetes.faults.crash = ({ metadata }) => metadata.name.startsWith("cni");
    expect(await failureOf(group.up(NEW_IMAGE))).to.contain("the DaemonSet default/cni");
    expect(group.wipes).to.have.length(1);
  });

  it("stops the rebuild for as long as a finalizer keeps it", async () => {
    const group = await rebuilding({}, { size: 1 });
    const { transport } = group.kubernetes;
    const keepNodes: Transport = (request) =>
      transport(
        request.method === "DELETE" && request.path.includes("/nodes/")
          ? { ...request, method: "GET", body: undefined }
          : request,
      );
    Object.assign(group.kubernetes, { transport: keepNodes });
    expect(await failureOf(group.up(NEW_IMAGE))).to.contain("See to the Node's finalizers");
    expect(group.wipes).to.deep.equal([]);
    Object.assign(group.kubernetes, { transport });
    await group.up(NEW_IMAGE);
    await expectRebuilt(group);
  });
});

describe("the request for a rebuild", () => {
  const passing: Record<string, HetznerFault[]> = {
    "its reply is lost": [{ kind: "lose-reply" }],
    "it never arrives": [{ kind: "drop" }, { kind: "hang" }, { kind: "gateway", status: 502 }],
    "the server is locked": [{ kind: "error", code: "locked" }],
  };
  for (const [trouble, faults] of Object.entries(passing)) {
    it(`wipes the disk once if ${trouble}`, async () => {
      const group = await rebuilding();
      failRebuilds(group, ...faults);
      await group.up(NEW_IMAGE);
      await expectRebuilt(group);
    });
  }

  it("is not repeated for a server that has taken pods while Hetzner was out of reach", async () => {
    const group = await rebuilding();
    let isDown = false;
    group.hetzner.faults.request = ({ route }) => {
      if (isDown) return { kind: "drop" };
      isDown = route === REBUILD;
      return isDown ? { kind: "lose-reply" } : undefined;
    };
    await failureOf(group.up(NEW_IMAGE));
    const [{ name }] = group.wipes;
    group.kubernetes.addPod({ name: "newcomer", nodeName: name });
    await group.clock.advance(HOUR);
    group.hetzner.faults.request = undefined;
    await group.up(NEW_IMAGE);
    expect(group.kubernetes.pods(name).map(({ metadata }) => metadata.name)).to.include("newcomer");
    await expectRebuilt(group);
  });

  const refusals = { protected: "has rebuild protection", invalid_input: "Hetzner refused" };
  for (const [code, words] of Object.entries(refusals)) {
    it(`puts the server back as it was on ${code}`, async () => {
      const group = await rebuilding();
      failRebuilds(group, { kind: "error", code });
      expect(await failureOf(group.up(NEW_IMAGE))).to.contain(words);
      await group.clock.advance(5 * MINUTE);
      expect(group.wipes).to.deep.equal([]);
      expect(group.old.every(({ name }) => group.kubernetes.isReady(name))).to.equal(true);
      await group.up(NEW_IMAGE);
      await expectRebuilt(group);
    });
  }

  it("is not sent for a server that gets rebuild protection as it shuts down", async () => {
    const group = await rebuilding();
    group.hetzner.onPowerOff((server) => (server.protected = true));
    expect(await failureOf(group.up(NEW_IMAGE))).to.contain("has rebuild protection");
    await group.clock.advance(MINUTE);
    expect(group.requests(REBUILD)).to.deep.equal([]);
    expect(group.members.map(({ status }) => status)).to.deep.equal(["running", "running"]);
  });

  it("is not sent for a server that leaves the group as it shuts down", async () => {
    const group = await rebuilding();
    const [server] = group.old;
    server.labels[MARK] = "true";
    group.hetzner.onPowerOff(() => delete server.labels["hcloud/node-group"]);
    await group.up();
    expect(group.wipes).to.deep.equal([]);
    expect(server.status).to.equal("running");
  });
});

describe("a rebuild that fails", () => {
  it("is tried once more if its action fails", async () => {
    const group = await rebuilding();
    let actions = 0;
    group.hetzner.faults.rebuild = () => (++actions === 1 ? "wiped" : undefined);
    expect((await group.up(NEW_IMAGE)).warn.join()).to.contain("once more: Hetzner accepted");
    await expectRebuilt(group, 3);
  });

  it("stops the roll if that fails too, keeps the server, and is taken up by the next", async () => {
    const group = await rebuilding();
    group.hetzner.faults.rebuild = () => "intact";
    expect(await failureOf(group.up(NEW_IMAGE))).to.contain("accepted the request twice");
    expect(new Set(group.wipes.map(({ name }) => name)).size).to.equal(1);
    group.hetzner.faults.rebuild = undefined;
    await group.up(NEW_IMAGE);
    await expectRebuilt(group, 4);
  });

  it("costs one node of a bad template with no surge, which a revert rebuilds", async () => {
    const group = await rebuilding(NO_SURGE, NEW_IMAGE);
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.match(/the rebuilt server .* It was kept/);
    await group.up();
    expect(group.wipes.map(({ name }) => name)).to.deep.equal(Array(2).fill(group.wipes[0].name));
    await expectRebuilt(group, 2);
  });

  it("is repeated once for a machine that does not join a proven template, and never deleted", async () => {
    const group = await rebuilding({});
    group.machines.faults.neverJoin = (server) => server === group.old[1];
    const warnings: string[] = [];
    const onLog = (kind: string, text: string) => kind === "warn" && warnings.push(text);
    expect(await failureOf(group.up(NEW_IMAGE, { onLog }))).to.contain("the rebuilt server");
    expect(warnings.join()).to.contain(`rebuilding ${group.old[1].name} once more`);
    expect(group.wipes.filter(({ name }) => name === group.old[1].name)).to.have.length(2);
    expect(group.members).to.include.members(group.old);
  });

  it("does not go on for ever on a server that is marked again and again", async () => {
    const group = await rebuilding();
    const [server] = group.old;
    server.labels[MARK] = "true";
    group.hetzner.onWipe(() =>
      group.clock.after(35 * SECOND, () => (server.labels[MARK] = "true")),
    );
    expect(await failureOf(group.up())).to.contain("shut down for a rebuild 3 times in this run");
  });

  it("drains nothing if the image is gone", async () => {
    const group = await rebuilding(NO_SURGE, { controller: { install: false } });
    const snapshot = group.hetzner.addSnapshot();
    await group.up({ image: snapshot.id });
    await group.rest();
    snapshot.deleted = group.clock.now();
    group.old[0].labels[MARK] = "true";
    const { error } = await pass(group);
    expect(error.failure).to.deep.include({
      fault: { kind: "image", objection: { kind: "no image" } },
    });
    expect(group.events).to.deep.equal([]);
  });

  it("drains nothing for a version that is ahead of the API server", async () => {
    const group = await rebuilding();
    const error = await failureOf(group.up({ cluster: { kubernetesVersion: "1.99.0" } }));
    expect(error).to.contain("is newer than the API server");
    expect(group.events).to.deep.equal([]);
  });

  it("is backed off from by the controller", async () => {
    const group = await rebuilding(NO_SURGE, { controller: { install: false } });
    group.hetzner.faults.rebuild = () => "wiped";
    group.old[0].labels[MARK] = "true";
    for (let passes = 0; passes < 48; passes++) {
      await pass(group);
      await group.clock.advance(5 * MINUTE);
    }
    expect(group.wipes.length).to.be.within(4, 2 * 11);
    group.hetzner.faults.rebuild = undefined;
    await group.clock.advance(HOUR);
    await pass(group);
    expect(group.kubernetes.isReady(group.old[0].name)).to.equal(true);
    expect(storedRecord(group)).not.to.have.property("backOff");
  });
});

describe("a controller that waits for a rebuild", () => {
  it("hands the group to an up at once, which finishes that rebuild", async () => {
    const world = slowWorld({ hetzner: { durations: { rebuild: 8 * MINUTE } } });
    const rollingUpdate = { strategy: "rebuild", ...NO_SURGE };
    const group = await running({ size: 1, controller: { install: false }, rollingUpdate }, world);
    group.old[0].labels[MARK] = "true";
    const begun = new Promise((resolve) => group.hetzner.onRebuild(resolve));
    const passing = startPass(group, { yields: true }).then((outcome) => ({
      ...outcome,
      status: group.old[0].status,
    }));
    await group.clock.run(begun);
    await group.up({ serverLabels: { team: "ops" } });
    expect(await passing).to.include({ why: "yielded", status: "rebuilding" });
    expect(group.requests(REBUILD)).to.have.length(1);
    expect(group.kubernetes.isReady(group.old[0].name)).to.equal(true);
  });
});

describe("when no spare can be ordered", () => {
  const troubles: Record<string, (group: TestGroup) => unknown> = {
    "the type is sold out": ({ hetzner }) => hetzner.setStock("cpx32", "sold-out"),
    "the quota is used up": ({ hetzner }) => (hetzner.serverLimit = 2),
  };
  for (const [trouble, begin] of Object.entries(troubles)) {
    it(`because ${trouble}, no disk is wiped, and the error names maxSurge: 0`, async () => {
      const group = await rebuilding({ maxSurge: 1, maxUnavailable: 1 });
      begin(group);
      expect(await failureOf(group.up(NEW_IMAGE))).to.match(/spare server.*maxSurge: 0/);
      expect(group.events).to.deep.equal([]);
      await group.up({ ...NEW_IMAGE, rollingUpdate: NO_SURGE });
      expect(group.wipes).to.have.length(2);
    });
  }

  it("those that it has serve the roll", async () => {
    const group = await rebuilding({ maxSurge: 3 }, { size: 4 });
    group.hetzner.onCreate(() => group.hetzner.setStock("cpx32", "sold-out"));
    await group.up(NEW_IMAGE);
    expect(group.fewestServing).to.equal(4);
    await expectRebuilt(group);
  });
});

describe("a run that is killed in a rebuild", () => {
  const cases = [
    {
      name: "once the server has had time to take pods",
      limits: {},
      staysOff: false,
      pause: 4 * MINUTE,
    },
    {
      name: "at once, where Hetzner leaves the server off",
      limits: NO_SURGE,
      staysOff: true,
      pause: 0,
    },
  ];
  for (const { name, limits, staysOff, pause } of cases) {
    it(`after any change is finished by the next with one wipe, ${name}`, async () => {
      for (let at = 1, isKilled = true; isKilled; at++) {
        const group = await rebuilding(limits, { size: 1 }, staysOff);
        let changes = 0;
        // Nothing is decided by the roll's status.
        const kill: ProcessOptions["kill"] = ({ request: { body = "" } }) =>
          !body.includes(".rollout") && ++changes === at ? "after" : undefined;
        isKilled = await wasKilled(group.up(NEW_IMAGE, { kill }));
        await group.clock.advance(pause);
        await group.up(NEW_IMAGE);
        await expectRebuilt(group).catch((error) => {
          throw Object.assign(error, { message: `change ${at}: ${error.message}` });
        });
      }
    });
  }

  it("leaves a disk that a revert installs again", async () => {
    const group = await rebuilding(NO_SURGE, NEW_IMAGE);
    await group.killUp({ image: "ubuntu-24.04" }, /PUT \/servers.*provisioned-at/);
    await group.clock.advance(HOUR);
    await group.up();
    await expectRebuilt(group, 2);
  });

  it("leaves nothing to destroy, even while Hetzner still writes the disk", async () => {
    const world = slowWorld({ hetzner: { durations: { rebuild: 8 * MINUTE } } });
    const group = await running(
      { size: 1, rollingUpdate: { strategy: "rebuild", ...NO_SURGE } },
      world,
    );
    const process = new VirtualProcess(world);
    group.hetzner.onRebuild(() => process.kill());
    const up = group.stack.upIn(process, group.with(NEW_IMAGE));
    expect(await wasKilled(group.clock.run(up))).to.equal(true);
    await group.destroy();
    await group.clock.advance(MINUTE);
    expect([group.hetzner.servers(), group.kubernetes.nodes()]).to.deep.equal([[], []]);
  });
});
