// A roll that a budget blocks, as a person on call and a script meet it: the real engine, API server,
// controller manager and kubectl, and the built command as a process.

import { execFile } from "node:child_process";
import path from "node:path";
import { expect } from "chai";
import { watchNodeGroups } from "../../src/automation";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { BUDGETS, setMinAvailable } from "../support/budget";
import { startControlPlane, type ControlPlane } from "../support/controlPlane";
import { createStack, type RunOptions, type TestStack } from "../support/engine";
import { LIFECYCLE_PROGRAM, said } from "../support/engine/scene";
import { REPOSITORY } from "../support/engine/workspace";
import { eventually } from "../support/eventually";
import { runAsSteps } from "../support/steps";

const PODS = "/api/v1/namespaces/default/pods";
const DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments";
const RBAC = "/apis/rbac.authorization.k8s.io/v1";

/** All that the security page of release 0.1.0 asked for. Events are not among it. */
const FIRST_RIGHTS = {
  everywhere: [
    { resources: ["namespaces"], verbs: ["get"] },
    { resources: ["nodes"], verbs: ["get", "list", "watch", "patch", "delete"] },
    { resources: ["pods"], verbs: ["get", "list"] },
    { resources: ["pods/eviction"], verbs: ["create"] },
  ],
  inKubeSystem: [
    { resources: ["leases", "configmaps"], verbs: ["get", "create", "update", "delete"] },
  ],
};

describe("a roll that a budget blocks, on a real control plane", function () {
  this.timeout(600_000);
  runAsSteps(this);

  let plane: ControlPlane;
  let simulator: Omit<RunningSimulator, "kubernetes">;
  let stack: TestStack;
  /** The servers that `db` begins with, and the node among them that the budget holds. */
  let old: string[];
  let blocked: string;
  const watch = watchNodeGroups();

  before(async () => {
    plane = await startControlPlane();
    const apiServer = { url: plane.url, token: plane.adminToken, caPem: plane.caPem };
    simulator = await startSimulator({ apiServer });
    stack = await createStack({ program: LIFECYCLE_PROGRAM, env: simulator.env });

    const { outputs } = await up({ serverType: "cpx32" });
    old = dbServers();
    const [metadata, labels] = [{ name: "pg" }, { app: "pg" }];
    const selector = { matchLabels: labels };
    // Each pod fills a server.
    const containers = [{ name: "pg", image: "pg", resources: { requests: { cpu: "3" } } }];
    const spec = { nodeSelector: outputs.db.nodeSelector, containers };
    const template = { metadata: { labels }, spec };
    await plane.send("POST", DEPLOYMENTS, { metadata, spec: { replicas: 3, selector, template } });
    await plane.send("POST", BUDGETS, { metadata, spec: { selector, minAvailable: 0 } });
    await keepAvailable(3);
  });

  after(async () => {
    await stack?.dispose();
    await simulator?.stop();
    await plane?.stop();
  });

  function up(
    { serverType = "cpx42", rollingUpdate = {}, kubeconfig = simulator.kubeconfig },
    options?: RunOptions,
  ) {
    const group = { serverType, location: "nbg1" };
    const groups = { api: { ...group, size: 1 }, db: { ...group, size: 3, rollingUpdate } };
    const cluster = { ...simulator.cluster, kubeconfig };
    return stack.up({ cluster, groups }, { onEvent: watch.onEvent, ...options });
  }

  /** With a kubeconfig, and no Hetzner token unless `env` has one. */
  function command(args: string[], env = {}) {
    const main = path.join(REPOSITORY, "dist/cli/main.js");
    const options = { env: { KUBECONFIG: plane.kubeconfigFile, ...env } };
    return new Promise<{ code: unknown; stdout: string }>((resolve) =>
      execFile(process.execPath, [main, ...args], options, (error, stdout) =>
        resolve({ code: error?.code ?? 0, stdout }),
      ),
    );
  }

  async function statusOfDb() {
    const { code, stdout } = await command(["status", "db", "-o", "json"], simulator.env);
    return { code, ...JSON.parse(stdout).groups[0] };
  }

  const dbServers = () =>
    simulator.hetzner.servers().flatMap(({ name }) => (name.includes("-db-") ? [name] : []));
  const resultOf = (name: string) => watch.results.find(({ group }) => group === name)!;
  const names = (entries: readonly { name: string }[]) => entries.map(({ name }) => name);
  const cordoned = () =>
    plane.kubectl(["get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name"]);

  const keepAvailable = (pods: number) => setMinAvailable(plane, "pg", pods);

  /** The kubeconfig of a service account that has `FIRST_RIGHTS`. */
  async function kubeconfigWithFirstRights() {
    const metadata = { name: "deployer" };
    const subjects = [{ kind: "ServiceAccount", namespace: "default", ...metadata }];
    const roles = [
      ["ClusterRole", `${RBAC}/clusterrole`, FIRST_RIGHTS.everywhere],
      ["Role", `${RBAC}/namespaces/kube-system/role`, FIRST_RIGHTS.inKubeSystem],
    ] as const;
    for (const [kind, prefix, rights] of roles) {
      const rules = rights.map((rule) => ({ apiGroups: ["*"], ...rule }));
      const roleRef = { kind, ...metadata };
      await plane.send("POST", `${prefix}s`, { metadata, rules });
      await plane.send("POST", `${prefix}bindings`, { metadata, subjects, roleRef });
    }
    await plane.kubectl(["create", "serviceaccount", metadata.name]);
    const token = await plane.kubectl(["create", "token", metadata.name]);
    return plane.kubeconfig.replace(plane.adminToken, token.trim());
  }

  it("gives a script the failure's code and evidence, and the other group's result", async () => {
    await up({ rollingUpdate: { drainTimeout: "5s" } }, { expectFailure: true });

    const [failure, ...others] = watch.failures;
    expect(others).to.be.empty;
    expect(failure).to.include({ group: "db", code: "drain-timeout", budget: "default/pg" });
    blocked = failure.node!;
    expect(old).to.include(blocked);
    const pod = await plane.send("GET", `${PODS}/${failure.pod!.replace("default/", "")}`);
    expect(pod.spec.nodeName).to.equal(blocked);

    expect(resultOf("api").outcome).to.equal("finished");
    expect(resultOf("api").replaced).to.have.length(1);
  });

  it("shows in status, with no Hetzner token", async () => {
    const { code, stdout } = await command(["status"]);
    expect(stdout)
      .to.match(/^db: 0 of 3 replaced, stopped .* ago, blocked by budget default\/pg$/m)
      .and.match(/^api: 1\/1 Ready$/m);
    expect(code).to.equal(3);
    expect((await command(["status", "api"])).code).to.equal(0);
  });

  it("shows in kubectl describe node", async () => {
    expect(await plane.kubectl(["describe", "node", blocked])).to.match(
      /Retiring .*cpx32 → cpx42.*Draining .*Warning +Blocked .*budget default\/pg.*Warning +Failed .*drain-timeout/s,
    );
  });

  it("is paused from another terminal, and its up succeeds with the node in service", async () => {
    const progress: string[] = [];
    const running = up({}, { onMessage: ({ text }) => progress.push(text) });
    await eventually(() => expect(progress.join("\n")).to.contain("budget default/pg"));
    const { roll, lease } = await statusOfDb();
    expect(roll.state).to.be.oneOf(["running", "blocked"]);
    expect(lease.command).to.contain("pulumi");

    expect((await command(["pause", "db", "--reason", "replica lag"])).code).to.equal(0);
    expect(said(await running)).to.match(/replica lag.*hcloud-nodegroup resume/);
    expect(progress.join("\n")).to.contain("pausing");
    expect(names(resultOf("db").left)).to.have.members(old);
    expect(await cordoned()).to.equal("");
    expect(await statusOfDb()).to.nested.include({ code: 0, "roll.state": "paused" });
  });

  it("stays paused through an up, once the budget allows an eviction", async () => {
    await keepAvailable(2);
    const before = dbServers();
    expect(said(await up({}))).to.contain("hcloud-nodegroup resume");
    expect(dbServers()).to.deep.equal(before).and.include.members(old);
  });

  it("goes on after resume, and tells the whole story in Events", async () => {
    expect((await command(["resume", "db"])).code).to.equal(0);
    await up({ rollingUpdate: { maxReplacements: 1 } });

    const [replaced, ...others] = resultOf("db").replaced;
    expect([replaced.name, ...names(others)]).to.deep.equal([blocked]);
    const times = [replaced.drainStartedAt, replaced.drainedAt, replaced.deletedAt];
    expect(times).not.to.include(undefined);
    expect(times).to.deep.equal(times.toSorted());

    const story = ["get", "events", "-n", "kube-system", "-l", "hcloud-nodegroup/name=db"];
    expect(await plane.kubectl(story)).to.match(
      /Launched .*Blocked .*RunFailed .*Paused .*CalledOff .*Resumed .*Deleted .*RunFinished /s,
    );
  });

  it("is finished by a user with no right to write Events, who is told so once", async () => {
    const result = await up({ kubeconfig: await kubeconfigWithFirstRights() });

    expect(said(result).match(/may not create events/g)).to.have.length(1);
    expect(watch.failures).to.be.empty;
    expect(resultOf("db").replaced).to.have.length(2);
    expect(dbServers().filter((name) => !old.includes(name))).to.have.length(3);
    expect(dbServers()).to.have.length(3);
    await keepAvailable(2);
    expect(await statusOfDb()).to.nested.include({ code: 0, "roll.state": "idle" });
  });
});
