// An installed controller at work, with the rights that it was given.

import { expect } from "chai";
import type { ConfigMap } from "../../src/clients/kubernetes/configMaps";
import { storedGroupIn } from "../../src/clients/kubernetes/groupRecords";
import { Probes } from "../../src/controller/probes";
import { standingOf } from "../../src/plan/served";
import type { HttpRequest } from "../../src/testing";
import { BIGGER, HOUR, MINUTE, running, SECOND, slowWorld } from "../support/group";
import { followInstalled, isAllowed } from "../support/installed";
import { apiClient } from "../support/kubernetesApi";
import { VirtualController } from "../support/virtualController";
import { createWorld, VirtualProcess, type Args } from "../support/virtualStack";

const BACKGROUND = { size: 3, controller: true, rollingUpdate: { background: true } };

async function served(args: Args, world = slowWorld()) {
  const installed = followInstalled(world);
  const group = await running(args, world);
  const denied = new Set<string>();
  const transport = (request: HttpRequest) => {
    const { method, path } = request;
    if (!isAllowed(installed, method, path)) denied.add(`${method} ${path}`);
    return world.kubernetes.transport(request);
  };
  const controller = new VirtualController(world, {
    installation: installed.ofKind("Deployment")[0].metadata.name,
    cluster: { token: world.kubernetes.token, transport } as typeof world.kubernetes,
  });
  return { group, installed, denied, controller };
}

describe("an installed controller", () => {
  it("has the right to each request of a refill, a repair and a roll with a health check", async () => {
    const world = slowWorld();
    const kind = { apiVersion: "example.com/v1", kind: "Database" };
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    world.kubernetes.defineKind(kind).put({ metadata: { name: "pg" }, status });
    const healthChecks = [{ ...kind, name: "pg", condition: "Ready" }];
    const args = { ...BACKGROUND, rollingUpdate: { background: true, healthChecks } };
    const { group, denied, controller } = await served(args, world);
    await group.addApp({ budget: { maxUnavailable: 1 } });
    await group.addApp({ name: "db", stateful: true });

    group.hetzner.removeServer(group.members[0].id);
    await group.clock.advance(HOUR);
    group.hetzner.setPower(group.members[0].id, "off");
    await group.clock.advance(HOUR);
    expect(group.members.filter(({ name }) => group.kubernetes.isReady(name))).to.have.length(3);
    await group.up(BIGGER);
    expect(group.types()).to.include("cpx32");
    await group.clock.advance(HOUR);
    controller.kill();

    expect(group.types()).to.eql(["cpx42", "cpx42", "cpx42"]);
    expect([...denied]).to.be.empty;
  });

  it("has the right to each request of a rebuild, and may delete Secrets only for that", async () => {
    const rollingUpdate = { background: true, strategy: "rebuild" };
    const { group, installed, denied, controller } = await served({
      ...BACKGROUND,
      size: 2,
      rollingUpdate,
    });
    const mayDelete = () =>
      isAllowed(installed, "DELETE", "/api/v1/namespaces/kube-system/secrets/any");
    group.kubernetes.addDaemonSet({ name: "cni" });
    group.kubernetes.faults.leak = () => true;
    await group.up({ image: "debian-13" });
    await group.clock.advance(20 * MINUTE);
    controller.kill();

    expect(group.members).to.eql(group.old);
    expect(group.members.map(({ image }) => image?.name)).to.eql(["debian-13", "debian-13"]);
    expect([...denied]).to.be.empty;
    expect(mayDelete()).to.equal(true);
    await group.up({ image: "debian-13", rollingUpdate: { strategy: "replace" } });
    expect(mayDelete()).to.equal(false);
  });

  it("may read no other Secret, and write no other ConfigMap or Lease", async () => {
    const { group, installed, controller } = await served({ size: 1, controller: true });
    controller.kill();
    const home = "/api/v1/namespaces/kube-system";
    const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
    const requests = [
      `GET ${home}/secrets/${group.id}.user-data`,
      `GET ${home}/secrets/hcloud`,
      `GET ${home}/secrets`,
      `PUT ${home}/secrets/${group.id}.user-data`,
      `POST ${home}/configmaps`,
      `PUT ${home}/configmaps/coredns`,
      `PUT ${home}/configmaps/${group.id}.controller`,
      `DELETE ${home}/configmaps/${group.id}.pause`,
      `GET /api/v1/namespaces/default/configmaps`,
      `PUT ${leases}/kube-scheduler`,
      `POST ${home}/pods`,
    ];
    const allowed = requests.filter((each) =>
      isAllowed(installed, ...(each.split(" ") as [string, string])),
    );
    expect(allowed).to.eql(requests.slice(0, 1));
  });

  it("is brought to a safe point in mid-roll before it loses a right", async () => {
    const { group, installed, denied, controller } = await served(BACKGROUND);
    await group.addApp();
    await group.up(BIGGER);
    await group.clock.run(new Promise((resolve) => group.hetzner.onCreate(resolve)));
    await group.clock.advance(10 * SECOND);

    const { id, outputs } = group.stack.controller!;
    await group.clock.run(new VirtualProcess(group.world).controller.delete(id, outputs));
    const servers = group.members.map(({ name }) => name);
    expect([installed.keys(), group.kubernetes.leases()]).to.eql([[], []]);
    expect([...denied].filter((request) => !request.startsWith("GET"))).to.be.empty;

    // Its pod may take a while to end.
    await group.clock.advance(30 * MINUTE);
    controller.kill();
    expect(group.members.map(({ name }) => name)).to.eql(servers);
  });

  it("is not ready for its first group until it has reached Hetzner", async () => {
    const world = createWorld();
    const probes = new Probes(world.clock);
    world.hetzner.faults.request = () => ({ kind: "gateway", status: 503 });
    const observe = probes.observe.bind(probes);
    const controller = new VirtualController(world, { installation: "new", observe });
    for (let seconds = 0; seconds < 600; seconds += 10) {
      await world.clock.advance(10 * SECOND);
      expect(probes.isReady).to.equal(false);
    }
    delete world.hetzner.faults.request;
    await world.clock.advance(10 * MINUTE);
    expect(probes.isReady).to.equal(true);

    const requests = world.hetzner.requests.length;
    await world.clock.advance(HOUR);
    controller.kill();
    expect(world.hetzner.requests).to.have.length(requests);
  });

  describe("when the group moves to another cluster", () => {
    async function moving(controller: Args = {}) {
      const [world, next] = [createWorld(), createWorld({ seed: 2 })];
      const installed = followInstalled(world);
      const group = await running({ size: 0, controller }, world);
      const process = new VirtualProcess(world);
      const { kubernetes: connect } = process.host.world;
      const elsewhere = new VirtualProcess(world, { cluster: next.kubernetes }).host.world;
      const kubeconfig = next.clusterArgs.kubeconfig as string;
      Object.assign(process.host.world, {
        kubernetes: (given: string) =>
          (given.includes(next.kubernetes.token) ? elsewhere.kubernetes : connect)(given),
      });
      const args = group.with({ cluster: { kubeconfig } });
      const move = () => world.clock.run(group.stack.upIn(process, args));
      return { world, group, move, installed, installedThere: followInstalled(next) };
    }

    it("is removed from the old one, where it would take the new servers for never joined", async () => {
      const { move, installed, installedThere } = await moving();
      await move();
      expect(installed.keys()).to.be.empty;
      expect(installedThere.ofKind("Deployment")).to.have.length(1);
    });

    it("leaves nothing there that a controller of your own would act on", async () => {
      const { world, group, move } = await moving({ install: false });
      await move();
      const map = world.kubernetes.configMaps().find(({ metadata }) => metadata.name === group.id);
      expect(standingOf(storedGroupIn(map as ConfigMap))).to.include({ isServed: false });
      const secret = `/api/v1/namespaces/kube-system/secrets/${group.id}.user-data`;
      const { status } = await apiClient(world.kubernetes.systemTransport).send("GET", secret);
      expect(status).to.equal(404);
    });

    it("is warned of if the old one cannot be reached", async () => {
      const { world, move } = await moving();
      world.kubernetes.restart(Infinity);
      expect((await move()).warn.join()).to.contain("its controller was not removed");
    });
  });
});
