// What `controller: true` installs, on the real engine and API server. Its container runs as a process,
// with the script, the settings and the service account's token that the cluster has for it.

import { expect } from "chai";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { BUDGETS, setMinAvailable } from "../support/budget";
import { prepareContainer, type Container } from "../support/container";
import { startControlPlane, type ControlPlane } from "../support/controlPlane";
import { freePorts, startDaemon, type Daemon } from "../support/daemon";
import { createStack, type TestStack } from "../support/engine";
import { LIFECYCLE_PROGRAM } from "../support/engine/scene";
import { eventually } from "../support/eventually";
import { runAsSteps } from "../support/steps";

const DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments";
const CONTROLLER = "app.kubernetes.io/name=hcloud-nodegroup-controller";
const APP_IS_UP = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  namespace: "default",
  selector: "app=shop",
  condition: "Available",
};

describe("the installed controller, on a real control plane", function () {
  this.timeout(600_000);
  runAsSteps(this);

  let plane: ControlPlane;
  let simulator: Omit<RunningSimulator, "kubernetes">;
  let stack: TestStack;
  let container: Container;
  let controller: Daemon | undefined;
  let port: number;

  before(async () => {
    plane = await startControlPlane();
    const apiServer = { url: plane.url, token: plane.adminToken, caPem: plane.caPem };
    simulator = await startSimulator({ apiServer });
    stack = await createStack({ program: LIFECYCLE_PROGRAM, env: simulator.env });
    const restricted = "pod-security.kubernetes.io/enforce=restricted";
    await plane.kubectl(["label", "namespace", "kube-system", restricted]);

    const { outputs } = await up();
    const [metadata, labels] = [{ name: "shop", labels: { app: "shop" } }, { app: "shop" }];
    const selector = { matchLabels: labels };
    // Each pod fills a server.
    const containers = [{ name: "shop", image: "shop", resources: { requests: { cpu: "3" } } }];
    const spec = { nodeSelector: outputs.web.nodeSelector, containers };
    const template = { metadata: { labels }, spec };
    await plane.send("POST", DEPLOYMENTS, { metadata, spec: { replicas: 3, selector, template } });
    await plane.send("POST", BUDGETS, { metadata, spec: { selector, minAvailable: 0 } });
    await keepAvailable(2);
  });

  afterEach(function () {
    if (this.currentTest?.isFailed()) console.log(controller?.output());
  });

  after(async () => {
    await controller?.stop();
    container?.dispose();
    await stack?.dispose();
    await simulator?.stop();
    await plane?.stop();
  });

  function up({ serverType = "cpx32", background = true } = {}) {
    const group = { location: "nbg1", controller: true, repairAfter: "1m" };
    const rollingUpdate = { background, joinTimeout: "1m", healthChecks: [APP_IS_UP] };
    const groups = {
      batch: { ...group, serverType: "cpx32", minSize: 1, maxSize: 2 },
      web: { ...group, serverType, size: 3, rollingUpdate },
    };
    return stack.up({ cluster: { ...simulator.cluster, kubeconfig: plane.kubeconfig }, groups });
  }

  async function list(kinds: string, selector: string): Promise<any[]> {
    return JSON.parse(await plane.kubectl(["get", kinds, "-A", "-l", selector, "-o", "json"]))
      .items;
  }

  async function start() {
    [port] = (await freePorts(1)) as [number];
    controller = startDaemon(process.execPath, container.command.slice(1), {
      ...container.env,
      HCLOUD_NODEGROUP_SERVICE_ACCOUNT: container.credentials,
      HCLOUD_NODEGROUP_LISTEN: `127.0.0.1:${port}`,
    });
    await eventually(async () => expect((await page("/readyz")).status).to.equal(200));
  }

  const page = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
  const serversOf = (group: string) =>
    simulator.hetzner.servers().filter(({ name }) => name.includes(`-${group}-`));
  const namesOf = (group: string) => serversOf(group).map(({ name }) => name);
  const refusals = () =>
    plane
      .audited()
      .filter(({ responseStatus }) => responseStatus.code === 403)
      .map(({ verb, requestURI }) => `${verb} ${requestURI}`);

  /** A refusal fails the test at once, even one that the controller could do without. */
  async function until(check: () => unknown) {
    await eventually(() => refusals().length > 0 || check(), 300_000);
    expect(refusals(), "the requests that RBAC refused").to.deep.equal([]);
    controller?.assertRunning();
  }

  /** Each of the group's servers has a Node that takes pods, and no run is at work. */
  async function isWhole(group: string, size: number) {
    const nodes = await list("nodes", `hcloud-nodegroup/name=${group}`);
    const serving = nodes.filter(({ spec }) => !spec.taints?.length);
    expect(nodes).to.have.length(size);
    expect(serving.map(({ metadata }) => metadata.name)).to.have.members(namesOf(group));
    expect(await plane.kubectl(["get", "leases", "-A", "-o", "name"])).not.to.include("hcloud");
  }

  const keepAvailable = (pods: number) => setMinAvailable(plane, "shop", pods);

  it("is one Deployment for both groups, whose pod meets the restricted standard", async () => {
    const deployments = await list("deployments", CONTROLLER);
    expect(deployments).to.have.length(1);
    await eventually(async () => expect(await list("pods", CONTROLLER)).to.have.length(1));

    container = await prepareContainer(plane, deployments[0]);
    await start();
    expect((await page("/healthz")).status).to.equal(200);
  });

  it("may read no other Secret, and change no other ConfigMap", async () => {
    const [{ metadata }] = await list("deployments", CONTROLLER);
    const user = `--as=system:serviceaccount:kube-system:${metadata.name}`;
    const rights = [
      "get secrets/other",
      "list secrets",
      "update configmaps/coredns",
      "create configmaps",
      "update leases/kube-scheduler",
      "create pods",
    ];
    for (const right of rights) {
      const asked = plane.kubectl(["auth", "can-i", ...right.split(" "), "-nkube-system", user]);
      expect(await asked.catch(() => "no"), right).to.equal("no");
    }
    expect(await plane.kubectl(["auth", "can-i", "patch", "nodes", user])).to.equal("yes\n");
  });

  it("restores a server that was deleted in the console", async () => {
    const [lost] = serversOf("batch");
    simulator.hetzner.removeServer(lost!.id);
    await until(async () => {
      expect(namesOf("batch")).not.to.include(lost!.name);
      await isWhole("batch", 1);
    });
  });

  it("resets a server that hangs, and replaces it when it dies again", async () => {
    const before = namesOf("web");
    const [sick] = serversOf("web");
    const resets = () => simulator.hetzner.requests.filter(({ path }) => path.endsWith("/reset"));
    await simulator.machines.hang(sick!);
    await until(async () => {
      expect(simulator.machines.get(sick!)!.state).to.equal("joined");
      await isWhole("web", 3);
    });
    expect(namesOf("web")).to.deep.equal(before);

    await simulator.machines.kill(sick!);
    await until(async () => {
      expect(namesOf("web")).not.to.include(sick!.name);
      await isWhole("web", 3);
    });
    expect(resets()).to.have.length(1);
    await keepAvailable(2);
  });

  it("finishes a background roll, although it is killed in a drain", async () => {
    const outdated = () => serversOf("web").filter(({ serverType }) => serverType.name !== "cpx42");
    await controller!.stop();
    const { outputs } = await up({ serverType: "cpx42" });
    expect(outputs.web.lastRollout.left.map(({ heldBy }: any) => heldBy)).to.deep.equal([
      "background",
      "background",
    ]);

    await keepAvailable(3);
    await start();
    await until(() => expect(controller!.output()).to.include("default/shop"));
    await controller!.stop();
    expect(outdated()).to.have.length(2);

    await keepAvailable(2);
    await start();
    await until(async () => {
      expect(outdated()).to.be.empty;
      await isWhole("web", 3);
    });
    await keepAvailable(2);
  });

  it("tells of its work in Events, JSON logs and metrics", async () => {
    const events = await list("events", "hcloud-nodegroup/name=web");
    const own = events.filter((each) => each.reportingComponent === "hcloud-nodegroup-controller");
    expect(own.map(({ reason }) => reason)).to.include.members(["Launched", "Deleted"]);

    const lines = controller!.output().trim().split("\n").slice(1);
    for (const line of lines) expect(JSON.parse(line)).to.include.keys("time", "level", "msg");
    await eventually(async () => {
      const metrics = await (await page("/metrics")).text();
      expect(metrics).to.match(/^hcloud_nodegroup_servers\{.*-web-.*"available".*\} 3$/m);
    });
  });

  it("hands a roll to an up that arrives in the middle of it", async () => {
    await controller!.stop();
    await up({ serverType: "cpx52" });
    await keepAvailable(3);
    await start();
    await until(() => expect(controller!.output()).to.include("default/shop"));

    const running = up({ serverType: "cpx52", background: false });
    await until(() => expect(controller!.output()).to.include('"code":"yielded"'));
    await keepAvailable(2);
    await running;
    expect(serversOf("web").map(({ serverType }) => serverType.name)).to.deep.equal(
      Array(3).fill("cpx52"),
    );
    await until(() => isWhole("web", 3));
  });

  it("goes with its last group, and revives neither", async () => {
    await plane.send("DELETE", `${BUDGETS}/shop`);
    const since = simulator.hetzner.requests.length;
    await stack.destroy();

    const requests = simulator.hetzner.requests.slice(since);
    expect(requests.filter(({ method, path }) => method === "POST" && /servers$/.test(path))).to.be
      .empty;
    expect(simulator.hetzner.servers()).to.be.empty;
    const kinds = "deploy,sa,secrets,cm,leases,roles,rolebindings,clusterroles,clusterrolebindings";
    const objects = (await plane.kubectl(["get", kinds, "-nkube-system", "-oname"])).split("\n");
    const isOurs = (name: string) => /hcloud|sim-/.test(name) && !name.includes(".node-password.");
    expect(objects.filter(isOurs)).to.deep.equal([]);
  });
});
