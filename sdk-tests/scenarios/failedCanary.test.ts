import { expect } from "chai";
import { KubernetesCluster } from "../../src/testing";
import { addTaint, CNI_TAINT, crashOnBigger, onBiggerNode } from "../support/badTemplates";
import { cli } from "../support/cli";
import { BAD_TEMPLATE, BIGGER, failureOf, HOUR, MARK, MINUTE } from "../support/group";
import {
  NO_LOAD_BALANCERS,
  NO_SURGE,
  running,
  SHIELD,
  TestGroup,
  wasKilled,
} from "../support/group";
import { VirtualController } from "../support/virtualController";
import type { Args } from "../support/virtualStack";

const LABEL = "hcloud-nodegroup/failed-canary";
const EXCLUDED = "hcloud-nodegroup/exclude-from-load-balancers";
const TAINT =
  "status-taint.cluster-autoscaler.kubernetes.io/hcloud-nodegroup-failed-canary:NoSchedule";
const KEPT = /was kept, powered on and tainted, and is billed\. The next pulumi up deletes it/;

const keeping = ({ rollingUpdate, ...args }: Args = {}) =>
  running({ size: 2, ...args, rollingUpdate: { keepFailedCanary: true, ...rollingUpdate } });

async function fail(group: TestGroup, changes: Args = BAD_TEMPLATE) {
  const before = group.created.length;
  const error = await failureOf(group.up(changes));
  return { group, error, canary: group.created[before] };
}

const labelled = ({ members }: TestGroup) => members.filter(({ labels }) => LABEL in labels);

function expectKept({ group, error, canary }: Awaited<ReturnType<typeof fail>>) {
  expect(error).to.match(KEPT).and.contain(`hcloud-nodegroup delete ${canary.name}`);
  expect(labelled(group)).to.deep.equal([canary]);
  expect(canary.status).to.equal("running");
  expect(canary.labels).to.have.property(EXCLUDED);
  const node = group.node(canary);
  expect(node.cordoned).to.equal(true);
  expect(node.taints).to.include(TAINT);
  expect(node.labels).to.have.property(NO_LOAD_BALANCERS);
  expect(node.annotations).to.include({ [SHIELD]: "true" });
  expect(group.kubernetes.pods(canary.name)).to.be.empty;
}

async function expectOldNodesServe(group: TestGroup) {
  await group.clock.advance(MINUTE);
  for (const server of group.old) {
    expect(group.node(server)).to.deep.include({ cordoned: false, taints: [] });
  }
  expect(group.kubernetes.availableReplicas("web")).to.equal(group.old.length);
}

/** The canary of a good template hangs, and joins once the run has ended. */
async function lateJoiner(args?: Args) {
  const group = await keeping(args);
  group.machines.faults.neverJoin = () => true;
  const failed = await fail(group, BIGGER);
  delete group.machines.faults.neverJoin;
  await group.clock.run(group.machines.join(failed.canary));
  await group.clock.advance(MINUTE);
  expect(group.kubernetes.isReady(failed.canary.name)).to.equal(true);
  return failed;
}

describe("the error about a server that did not join", () => {
  it("says how to log in to one that is kept, and what to read", async () => {
    const group = new TestGroup({ size: 1, ...BAD_TEMPLATE });
    const { error, canary: server } = await fail(group);
    expect(error)
      .to.match(/running \((\S+)\).*`ssh root@\1`.*Hetzner Console/)
      .and.contain(`hcloud server reset-password ${server.name}`)
      .and.match(/cloud-init status --long.*cloud-init-output\.log.*journalctl -u k3s-agent/)
      .and.not.contain("hcloud-nodegroup-join");
  });

  it("offers no SSH to a group without keys", async () => {
    const group = new TestGroup({ size: 1, cluster: { ...BAD_TEMPLATE.cluster, sshKeys: [] } });
    expect((await fail(group)).error)
      .to.contain("Hetzner has mailed")
      .and.not.contain("ssh root");
  });

  it("names the join unit where the user data has one", async () => {
    const group = new TestGroup({ size: 1, cloudInit: { runcmd: ["true"] } });
    expect((await fail(group)).error).to.contain("systemctl status hcloud-nodegroup-join.service");
  });

  it("sends nobody to a canary that was removed, and says how to keep the next", async () => {
    const noNode = await fail(await running({ size: 1 }));
    const group = await running({ size: 1 });
    onBiggerNode(group, (name) => addTaint(group, name, CNI_TAINT));
    for (const { error } of [noNode, await fail(group, BIGGER)]) {
      expect(error).to.match(/It was removed.*rollingUpdate\.keepFailedCanary/);
      expect(error).not.to.match(/ssh|console|journalctl|cloud-init|kubectl describe/i);
    }
  });

  it("sends nobody to a later server that was tried again", async () => {
    const group = await running({ size: 3 });
    group.machines.faults.neverJoin = (server) => server === group.created[1];
    expect((await group.up(BIGGER)).warn.join())
      .to.contain("did not join")
      .and.not.match(/ssh|journalctl/);
  });
});

describe("keepFailedCanary", () => {
  it("keeps one that never registered, under a Node that the autoscaler knows it by", async () => {
    const failed = await fail(await keeping());
    const { group, canary, error } = failed;
    expectKept(failed);
    expect(error).to.contain("ssh root@").and.not.contain("removed");
    expect(group.kubernetes.node(canary.name)?.spec?.providerID).to.equal(`hcloud://${canary.id}`);
    expect(await group.clock.run(group.world.scaleDown(canary))).to.equal(false);
    expect(group.deleted).to.be.empty;
  });

  it("tells of the failure in one Event, which claims no taint before there is one", async () => {
    const { group, canary } = await fail(await keeping());
    const failures = group.kubernetes.events().filter(({ reason }) => reason === "Failed");
    expect(failures).to.have.length(1);
    expect(failures[0].message).to.contain(`${canary.name} is to be drained, tainted and kept`);
  });

  it("gives no pod and no traffic to one that joins after the run", async () => {
    const failed = await lateJoiner();
    const { group } = failed;
    const balancer = group.hetzner.addLoadBalancer("front");
    balancer.labelSelectors.add(`hcloud/node-group=${group.id},!${EXCLUDED}`);
    await group.addApp({ replicas: 6 });
    expectKept(failed);
    expect(group.hetzner.targetsOf(balancer)).to.deep.equal(group.old);
  });

  it("warns when it may not create the Node, and keeps the server all the same", async () => {
    const group = await keeping();
    group.kubernetes.faults.request = ({ method, path }) =>
      method === "POST" && /^\/api\/v1\/nodes(\?|$)/.test(path)
        ? { kind: "error", status: 403 }
        : undefined;
    const said: string[] = [];
    const error = await failureOf(group.up(BAD_TEMPLATE, { onLog: (_, text) => said.push(text) }));
    expect(error).to.contain("was kept").and.not.contain("tainted");
    expect(said.join()).to.contain("may not create nodes");
    expect(labelled(group)).to.deep.equal(group.created);
    await group.up();
    expect(group.members).to.deep.equal(group.old);
  });

  it("keeps one that joined and could not take pods", async () => {
    const group = await keeping();
    onBiggerNode(group, (name) => addTaint(group, name, CNI_TAINT));
    const failed = await fail(group, BIGGER);
    expectKept(failed);
    expect(failed.error).to.contain(`kubectl describe node ${failed.canary.name}`);
  });

  const obstacles: Record<string, (group: TestGroup, name: string) => unknown> = {
    "does not drain": ({ kubernetes }, nodeName) => {
      kubernetes.addPod({ name: "stuck", nodeName });
      kubernetes.faults.request = ({ path }) =>
        path.includes("/eviction") ? { kind: "error", status: 429 } : undefined;
    },
    "has a local volume": ({ kubernetes }, nodeName) =>
      kubernetes.addPod({ name: "db", nodeName, localVolume: true }),
    "has delete protection": ({ hetzner }, name) => (hetzner.server(name)!.protected = true),
  };
  for (const [how, obstruct] of Object.entries(obstacles)) {
    it(`does not say that it has tainted one that ${how}`, async () => {
      const group = await keeping();
      onBiggerNode(group, (name) => [addTaint(group, name, CNI_TAINT), obstruct(group, name)]);
      const { error, canary } = await fail(group, BIGGER);
      expect(error)
        .to.contain(`${canary.name} is still there, and is billed, but was not tainted`)
        .and.contain("ssh root@")
        .and.not.match(/was removed|pulumi up deletes it/);
      expect(group.node(canary).taints).not.to.include(TAINT);
      expect([labelled(group), group.deleted]).to.deep.equal([[], []]);
    });
  }

  for (const strategy of ["replace", "rebuild"]) {
    it(`gives the pods back that did not run on it (${strategy})`, async () => {
      const group = await keeping({ rollingUpdate: { strategy } });
      await group.addApp();
      group.kubernetes.faults.crash = ({ spec }) => spec.nodeName === group.created[0]?.name;
      expectKept(await fail(group, { kubeletArgs: { "max-pods": "200" } }));
      await expectOldNodesServe(group);
      await group.up();
      expect(group.members).to.deep.equal(group.old);
      await group.expectSettled();
    });
  }

  it("keeps one that a health check fails", async () => {
    const healthChecks = [{ apiVersion: "v1", kind: "Node", name: "absent", condition: "Ready" }];
    const group = await keeping({ rollingUpdate: { healthChecks } });
    await group.addApp();
    expectKept(await fail(group, BIGGER));
    await expectOldNodesServe(group);
  });

  it("keeps the throwaway that tries a template for the autoscaler", async () => {
    const group = await keeping({ size: undefined, minSize: 0, maxSize: 3 });
    const { userData } = group.stack.pool!;
    expectKept(await fail(group));
    expect(group.stack.pool?.userData).to.equal(userData);
    await group.up();
    expect(group.members).to.be.empty;
  });

  it("leaves a new group's servers as they are, since they have no canary", async () => {
    const group = new TestGroup({ size: 2, rollingUpdate: { keepFailedCanary: true } });
    expect((await fail(group)).error).to.match(/were kept.*billed.*ssh root@/);
    expect([group.members.length, labelled(group)]).to.deep.equal([2, []]);
  });

  it("costs one node with no surge, however often it is tried", async () => {
    const group = await keeping({ size: 3, rollingUpdate: NO_SURGE });
    expectKept(await fail(group));
    expectKept(await fail(group));
    await group.up();
    expect([group.members.length, labelled(group)]).to.deep.equal([3, []]);
    expect([group.fewestServing, group.mostServers]).to.deep.equal([2, 3]);
  });

  it("never marks a rebuilt server for deletion", async () => {
    const group = await keeping({ rollingUpdate: { ...NO_SURGE, strategy: "rebuild" } });
    expect((await fail(group)).error).to.match(/rebuilt server.*It was kept.*ssh root@/);
    expect(labelled(group)).to.be.empty;
    await group.up();
    expect(group.members).to.deep.equal(group.old);
  });

  it("keeps no server that fails after the canary has passed", async () => {
    const group = await keeping();
    group.machines.faults.neverJoin = (server) => server !== group.created[0];
    expect((await fail(group, BIGGER)).error).to.contain("new servers have failed");
    expect([group.members.length, labelled(group)]).to.deep.equal([2, []]);
  });

  it("replaces no server when it is set", async () => {
    const group = await running({ size: 2 });
    await group.up({ rollingUpdate: { keepFailedCanary: true } });
    expect(group.created).to.be.empty;
  });
});

describe("a kept canary", () => {
  const nextRuns = {
    "the same template": BIGGER,
    "the same template and room for both": { ...BIGGER, rollingUpdate: { maxSurge: 3 } },
    "another template": { serverType: "cpx22" },
    "the arg switched off": { ...BIGGER, rollingUpdate: { keepFailedCanary: false } },
    "a larger size": { size: 3 },
    "no diff at all": {},
  };
  for (const [name, changes] of Object.entries(nextRuns)) {
    it(`is named by preview and deleted first, even if it has joined since: ${name}`, async () => {
      const { group, canary } = await lateJoiner();
      await group.addApp({ replicas: 2 });
      const { plan } = await group.preview(changes);
      expect(plan).to.include(`remove ${canary.name}: it is a failed canary that was kept`);

      await group.rest(0);
      await group.up(changes);
      expect(group.events.slice(0, 2).map(({ what, name }) => [what, name])).to.deep.equal([
        ["off", canary.name],
        ["delete", canary.name],
      ]);
      expect(group.members).to.have.length("size" in changes ? 3 : 2);
      expect(group.kubernetes.node(canary.name)).to.equal(undefined);
      await group.expectSettled(changes);
    });
  }

  it("proves no template, although it is Ready", async () => {
    const group = await keeping({ size: undefined, minSize: 2, maxSize: 4 });
    await group.addApp();
    crashOnBigger(group);
    await fail(group, BIGGER);
    expectKept(await fail(group, BIGGER));
    expect(group.stack.pool?.template.offers[0].serverType).to.equal("cpx32");
    expect(group.mostServers).to.equal(3);
  });

  it("does not make another cluster the group's, although it is Ready there", async () => {
    const { group, canary } = await fail(await keeping());
    const cluster = new KubernetesCluster({ clock: group.clock, random: group.world.random });
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    await group.clock.run(
      cluster.systemTransport({
        method: "POST",
        path: "/api/v1/nodes",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ metadata: { name: canary.name }, status }),
      }),
    );
    cluster.patchNode(canary.name, { spec: { taints: [] } });
    expect(cluster.isReady(canary.name)).to.equal(true);
    expect(await failureOf(group.destroy({ cluster }))).to.contain("another cluster");
    expect(group.deleted).to.be.empty;
  });

  it("stops a destroy through another cluster, even as the only server", async () => {
    const { group } = await fail(await keeping({ size: 1, rollingUpdate: NO_SURGE }));
    const cluster = new KubernetesCluster({ clock: group.clock, random: group.world.random });
    expect(await failureOf(group.destroy({ cluster }))).to.contain("another cluster");
    expect(group.members).to.deep.equal(group.created);
  });

  it("goes with the group", async () => {
    const { group, canary } = await fail(await keeping());
    await group.destroy();
    expect(group.hetzner.servers().filter(({ status }) => status !== "deleting")).to.be.empty;
    expect(group.kubernetes.node(canary.name)).to.equal(undefined);
  });

  it("is not deleted through a cluster in which it cannot be drained", async () => {
    const { group } = await lateJoiner();
    const cluster = new KubernetesCluster({ clock: group.clock, random: group.world.random });
    expect(await failureOf(group.up(BIGGER, { cluster }))).to.contain("another cluster");
    expect(group.deleted).to.be.empty;
  });

  it("is refused for adoption, which would delete a server that someone has put to work", async () => {
    const group = new TestGroup({ size: 1, adopt: "pool=old" });
    await group.addStranger({ labels: { pool: "old", [LABEL]: "true" } });
    expect(await failureOf(group.up())).to.contain(`remove its label ${LABEL}`);
    expect(group.deleted).to.be.empty;
  });

  it("leaves room for a server that is adopted", async () => {
    const { group, canary } = await fail(
      await keeping({ size: undefined, minSize: 2, maxSize: 3 }),
    );
    const stranger = await group.addStranger({ labels: { pool: "old" } });
    await group.up({ adopt: "pool=old" });
    expect(group.members).to.include(stranger);
    expect(group.deleted).to.deep.equal([canary]);
  });

  it("stays for its delete protection, and preview says so", async () => {
    const { group, canary } = await fail(await keeping());
    canary.protected = true;
    expect((await group.preview()).info.join()).to.match(
      /leave \S+ \(it is a failed canary.*delete protection/,
    );
    await group.up();
    expect(labelled(group)).to.deep.equal([canary]);
    expect(await failureOf(group.up(BIGGER))).to.contain("1 server that should go cannot");
  });

  for (const how of ["never joins", "runs no pod"]) {
    it(`is gone after the next up, wherever a run is killed: it ${how}`, async function () {
      this.timeout(300_000);
      for (let call = 1, isKilled = true; isKilled; call++) {
        const group = await keeping({
          rollingUpdate: { joinTimeout: "2m", workloadTimeout: "1m" },
        });
        await group.addApp();
        crashOnBigger(group);
        let calls = 0;
        const kill = () => (++calls === call ? ("after" as const) : undefined);
        const attempt = () =>
          wasKilled(group.up(how === "never joins" ? BAD_TEMPLATE : BIGGER, { kill })).catch(
            (error) => {
              expect(error.message).to.match(KEPT);
              return false;
            },
          );
        // The second run deletes what the first has kept.
        isKilled = (await attempt()) || (await attempt());
        await group.up();
        expect(group.members, `killed after call ${call}`).to.deep.equal(group.old);
        expect(group.kubernetes.nodes()).to.have.length(2);
        await expectOldNodesServe(group);
        await group.expectSettled();
      }
    });
  }

  it("shows in status and list, as neither capacity nor a dead node", async () => {
    const { group, canary } = await fail(await keeping());
    await group.clock.advance(2 * HOUR);
    for (const options of [{}, { env: { HCLOUD_TOKEN: undefined } }]) {
      const { code, stdout } = await cli(group.world, ["status", "-o", "json"], options);
      const [report] = JSON.parse(stdout).groups;
      expect([code, report.failedCanaries]).to.deep.equal([0, [canary.name]]);
      expect(report.nodes).to.include({ ready: 2, target: 2, dead: 0, cordoned: 0 });
    }
    expect((await cli(group.world, ["status"])).stdout).to.contain(
      `${canary.name} was kept, powered on, and is billed. The next pulumi up deletes it`,
    );
    expect((await cli(group.world, ["list"])).stdout)
      .to.match(new RegExp(`${canary.name} +workers +FailedCanary `))
      .and.contain("2/2");
  });

  it("is deleted by the command", async () => {
    const { group, canary } = await fail(await keeping());
    expect((await cli(group.world, ["delete", canary.name, "--yes"])).code).to.equal(0);
    expect(group.members).to.deep.equal(group.old);
  });
});

describe("the controller, beside a kept canary", () => {
  const TENDED = { controller: { install: false } };

  it("leaves it alone, even when it has died, until an up", async () => {
    const { group, canary } = await lateJoiner(TENDED);
    const controller = new VirtualController(group.world);
    await group.rest(MINUTE);
    await group.clock.run(group.machines.hang(canary));
    const passes = controller.told("pass began").length;
    await group.clock.advance(3 * HOUR);
    expect(group.hetzner.requests.filter(({ route }) => !route.startsWith("GET"))).to.be.empty;
    expect(controller.told("pass began")).to.have.length(passes);
    expect(labelled(group)).to.deep.equal([canary]);
    await group.up();
    expect(group.deleted).to.deep.equal([canary]);
  });

  it("taints its Node, if a killed run has not", async () => {
    const group = await keeping(TENDED);
    await group.killUp(BAD_TEMPLATE, /PATCH .*failed-canary/);
    new VirtualController(group.world);
    await group.clock.advance(5 * MINUTE);
    expect(group.node(group.created[0]).taints).to.include(TAINT);
  });

  it("refills the slot that it has cost", async () => {
    const { group, canary } = await fail(await keeping({ ...TENDED, rollingUpdate: NO_SURGE }));
    new VirtualController(group.world);
    await group.clock.advance(30 * MINUTE);
    expect(group.members.filter(({ name }) => group.kubernetes.isReady(name))).to.have.length(2);
    expect(labelled(group)).to.deep.equal([canary]);
  });

  it("has the whole surge for its own work, and keeps no canary of its own", async () => {
    const { group, canary } = await fail(await keeping(TENDED));
    const [marked] = group.old;
    group.machines.faults.neverJoin = () => group.created.length < 4;
    marked.labels = { ...marked.labels, [MARK]: "" };
    new VirtualController(group.world);
    await group.clock.advance(2 * HOUR);
    expect(group.deleted).to.deep.equal([...group.created.slice(1, 3), marked]);
    expect([labelled(group), group.mostServers]).to.deep.equal([[canary], 4]);
  });

  it("backs off when the canary has taken the last of the quota", async () => {
    const { group } = await fail(await keeping(TENDED));
    group.hetzner.serverLimit = 3;
    group.old[0].labels = { ...group.old[0].labels, [MARK]: "" };
    new VirtualController(group.world);
    await group.clock.advance(20 * MINUTE);
    expect(group.requests("POST /servers").length).to.be.within(2, 8);
  });
});
