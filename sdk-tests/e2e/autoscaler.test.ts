// One stack's life, in order: the real engine, Kubernetes plugin, Helm release and API server.
// No autoscaler runs. The simulator adds servers from what its Deployment and Secret say.

import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import YAML from "yaml";
import { watchNodeGroups } from "../../src/automation";
import { Annotation, TaintKey } from "../../src/model/keys";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { prepareContainer } from "../support/container";
import { startControlPlane, type ControlPlane } from "../support/controlPlane";
import { startDaemon } from "../support/daemon";
import { createStack, type RunOptions, type TestStack } from "../support/engine";
import { eventually } from "../support/eventually";
import { runAsSteps } from "../support/steps";

const UPSTREAM_CHART = process.env.TEST_AUTOSCALER_CHART;
const chart = { path: path.resolve(UPSTREAM_CHART ?? `${__dirname}/../support/stand-in-chart`) };
const whichChart = UPSTREAM_CHART
  ? `the chart in ${UPSTREAM_CHART}`
  : "a stand-in chart (set TEST_AUTOSCALER_CHART to the upstream chart's folder)";

const ROLE = "node-role.kubernetes.io/worker";
const AUTOSCALER = "hcloud-nodegroup/autoscaler=true";
const LABELER = "app.kubernetes.io/name=hcloud-nodegroup-labeler";
const LIMITED = { key: "class", value: "limited", effect: "NoSchedule" };

const workers = {
  serverType: "cpx32",
  location: "nbg1",
  minSize: 2,
  maxSize: 5,
  nodeLabels: { [ROLE]: "true" },
  taints: ["class=limited:NoSchedule"],
  priority: 10,
};
const builders = { serverType: "cpx42", location: "fsn1", minSize: 0, maxSize: 3 };

describe(`the autoscaler, with ${whichChart}`, function () {
  this.timeout(600_000);
  runAsSteps(this);

  let plane: ControlPlane;
  let simulator: Omit<RunningSimulator, "kubernetes">;
  let stack: TestStack;
  let ids: Record<string, string>;

  before(async () => {
    plane = await startControlPlane();
    const apiServer = { url: plane.url, token: plane.adminToken, caPem: plane.caPem };
    simulator = await startSimulator({ apiServer });
    simulator.hetzner.addNetwork("prod");
    const program = "sdk-tests/e2e/programs/autoscaled.ts";
    stack = await createStack({ program, kubernetes: true, plugin: true, env: simulator.env });
  });

  after(async () => {
    await stack?.dispose();
    await simulator?.stop();
    await plane?.stop();
  });

  /** The token is left to `HCLOUD_TOKEN`. */
  const args = (groups: object, shared?: object) => ({
    cluster: { ...simulator.cluster, hcloudToken: undefined, network: "prod" },
    groups,
    shared: shared && { chart, ...shared },
  });
  const alone = (group = {}, options = {}) =>
    args({ workers: { ...workers, ...group, autoscaler: { chart, ...options } } });

  async function up(given: object, options?: RunOptions) {
    const result = await stack.up(given, options);
    ids = result.outputs;
    return result;
  }

  async function list(kind: string, selector = "") {
    const json = await plane.kubectl(["get", kind, "-A", "-l", selector, "-o", "json"]);
    return JSON.parse(json).items as any[];
  }

  async function only(kind: string, selector: string) {
    const items = await list(kind, selector);
    expect(items).to.have.length(1);
    return items[0];
  }

  const node = async (name: string) => (await plane.request("GET", `/api/v1/nodes/${name}`)).body;
  const serverIds = () => simulator.hetzner.servers().map(({ id }) => id);

  /** What the autoscaler's pod would read. */
  async function deployed() {
    const deployment = await only("deployments", AUTOSCALER);
    const { command, env, dispose } = await prepareContainer(plane, deployment);
    const config = JSON.parse(fs.readFileSync(env.HCLOUD_CLUSTER_CONFIG_FILE!, "utf8"));
    dispose();
    const { template } = deployment.spec;
    const pools = command.flatMap((flag) => /^--nodes=(.*)/.exec(flag)?.[1] ?? []);
    const checksum = template.metadata.annotations["checksum/hcloud-cluster-config"];
    return { command, env, config, pools, template, checksum };
  }

  async function scaleUp(name: string, ignoreServerLabels = true) {
    const { pools, env, config } = await deployed();
    const [, , serverType, location] = pools.find((pool) => pool.endsWith(name))!.split(":");
    const pool = {
      name,
      serverType: serverType!,
      location: location!,
      network: env.HCLOUD_NETWORK,
    };
    return simulator.scaleUp(pool, config.nodeConfigs[name], { ignoreServerLabels });
  }

  /** Runs the labeler's container as a process, with its service account's token. */
  async function withLabeler(action: (token: string) => Promise<void>) {
    const container = await prepareContainer(plane, await only("deployments", LABELER));
    const daemon = startDaemon(process.execPath, container.command.slice(1), container.env);
    try {
      await action(container.token);
      daemon.assertRunning();
      expect(daemon.output()).not.to.include("could not");
    } finally {
      await daemon.stop();
      container.dispose();
    }
  }

  it("is previewed before the group has an id", async () => {
    const { steps } = await stack.preview(alone());
    expect(steps.map(({ type }) => type)).to.include("kubernetes:helm.sh/v3:Release");
    expect(simulator.hetzner.servers()).to.be.empty;
  });

  it("is refused at preview, with every fault at once", async () => {
    const b = { ...builders, cluster: { publicIpv6: false, network: null } };
    const { log } = await stack.preview(args({ a: builders, b }, {}), { expectFailure: true });
    expect(log).to.include(`nodeGroups["b"].cluster.network: is no network, but network`);
    expect(log).to.include(`nodeGroups["b"].cluster.publicIpv6: is false, but true`);
    expect(log).not.to.match(/\n\s+at /);
  });

  it("is refused a second time for one cluster", async () => {
    const group = { ...builders, autoscaler: { chart } };
    const { log } = await stack.preview(args({ a: group, b: group }), { expectFailure: true });
    expect(log).to.match(/cluster: has the autoscaler "[ab]" already/);
  });

  it("is installed with the group as a pool", async () => {
    await up(alone());
    const { pools, env, config, template } = await deployed();
    expect(pools).to.deep.equal([`2:5:cpx32:nbg1:${ids.workers}`]);
    expect(env).to.include(simulator.env);
    expect(config.nodeConfigs[ids.workers!].labels).to.include(workers.nodeLabels);
    expect(template.spec.containers[0].image).to.match(/:v1\.34\.\d+$/);
    expect((await stack.preview(alone())).changes).to.deep.equal({});
  });

  it("gets its server the group's label, its taints and a DaemonSet's pod, with no pulumi up", async () => {
    const labels = { app: "agent" };
    const spec = {
      nodeSelector: { [ROLE]: "true" },
      tolerations: [LIMITED],
      containers: [{ name: "agent", image: "agent" }],
    };
    await plane.request("POST", "/apis/apps/v1/namespaces/default/daemonsets", {
      metadata: { name: "agent" },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });

    const early = await scaleUp(ids.workers!);
    await eventually(async () => {
      const { metadata, spec } = await node(early.name);
      expect(spec.taints.map(({ key }: any) => key)).to.include(TaintKey.unlabeled);
      expect(metadata.labels).not.to.have.property(ROLE);
    });

    await withLabeler(async () => {
      const late = await scaleUp(ids.workers!, false);
      for (const { name } of [early, late]) {
        await eventually(async () => {
          const { metadata, spec } = await node(name);
          expect(metadata.labels).to.include(workers.nodeLabels);
          expect(metadata.annotations).to.have.property(Annotation.labeled);
          expect(metadata.annotations).not.to.have.property(Annotation.owned);
          expect(spec.taints).to.deep.equal([LIMITED]);
          const pod = (await list("pods", "app=agent")).find((p) => p.spec.nodeName === name);
          expect(pod?.status.phase).to.equal("Running");
        });
      }
    });
  });

  it("gives the labeler rights on Nodes alone", () =>
    withLabeler(async (token) => {
      const headers = { authorization: `Bearer ${token}` };
      for (const [method, target] of [
        ["GET", "namespaces/kube-system/secrets"],
        ["GET", "pods"],
        ["DELETE", `nodes/${simulator.hetzner.servers()[0]!.name}`],
      ] as const) {
        const { status } = await plane.request(method, `/api/v1/${target}`, undefined, headers);
        expect(status, target).to.equal(403);
      }
    }));

  it("makes servers that are current, whether or not it labels them", async () => {
    const before = serverIds();
    await up(alone());
    expect(serverIds()).to.have.length(4).and.deep.equal(before);
  });

  it("restarts for a change of its config, and not for other changes", async () => {
    const before = await deployed();
    const planned = (await stack.preview(alone({ expireAfter: "720h" }))).steps;
    expect(planned.filter(({ type }) => type.includes("kubernetes"))).to.be.empty;
    await up(alone({ expireAfter: "720h" }));
    expect((await deployed()).template).to.deep.equal(before.template);

    await up(alone({}, { flags: { "max-nodes-total": 1000000 } }));
    const flagged = await deployed();
    expect(flagged.command).to.include("--max-nodes-total=1000000");
    expect(flagged.checksum).to.equal(before.checksum);

    const { steps } = await up(alone({ serverLabels: { cost: "web" } }));
    expect((await deployed()).checksum).not.to.equal(before.checksum);
    const order = steps.map(({ op, type }) => `${op} ${type.split(":").pop()}`);
    expect(order).to.include.members(["update Release", "delete-replaced Secret"]);
    expect(order.indexOf("delete-replaced Secret")).to.be.above(order.indexOf("update Release"));
  });

  const bad = { kubeletArgs: { "max-pods": 50 }, rollingUpdate: { joinTimeout: "10s" } };
  const state = async () => {
    const { config, template } = await deployed();
    return { config, template, servers: serverIds() };
  };

  for (const flags of [[], ["--continue-on-error"]]) {
    it(
      ["keeps the old template when the new one does not join", ...flags].join(", with "),
      async () => {
        const [before, watch] = [await state(), watchNodeGroups()];
        simulator.machines.faults.neverJoin = () => true;
        await stack.up(alone(bad), { expectFailure: true, flags, onEvent: watch.onEvent });
        delete simulator.machines.faults.neverJoin;

        expect(watch.failures.map(({ code }) => code)).to.deep.equal(["canary-failed"]);
        expect(await state()).to.deep.equal(before);
      },
    );
  }

  it("keeps it while a pause keeps the new one's canary from passing", async () => {
    const before = await state();
    const pause = ["configmap", "-n", "kube-system", `${ids.workers}.pause`];
    await plane.kubectl(["create", ...pause]);
    const { log } = await up(alone({ ...bad, serverLabels: { cost: "other" } }));
    await plane.kubectl(["delete", ...pause]);

    expect(log).to.include("is not accepted");
    expect(await state()).to.deep.equal(before);
  });

  it("becomes a shared one in one pulumi up, which replaces no server", async () => {
    const before = serverIds();
    await up(args({ workers, builders }, {}));
    expect(serverIds()).to.deep.equal(before);
    expect((await deployed()).pools).to.have.members([
      `2:5:cpx32:nbg1:${ids.workers}`,
      `0:3:cpx42:fsn1:${ids.builders}`,
    ]);
    const ranks = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-priority-expander";
    expect(YAML.parse((await plane.request("GET", ranks)).body.data.priorities)).to.deep.equal({
      0: [`^${ids.builders}$`],
      10: [`^${ids.workers}$`],
    });
    for (const kind of ["deployments", "clusterrolebindings"]) await only(kind, LABELER);
  });

  it("is shared through the plugin too, which replaces neither it nor a server", async () => {
    const before = serverIds();
    const groups = { workers, builders: { ...builders, maxSize: 4 } };
    const { changes } = await up({ ...args(groups, {}), host: "plugin" });
    expect(changes).to.have.all.keys("update");
    expect(serverIds()).to.deep.equal(before);
    expect((await deployed()).pools).to.have.members([
      `2:5:cpx32:nbg1:${ids.workers}`,
      `0:4:cpx42:fsn1:${ids.builders}`,
    ]);
    expect(stack.rawState()).not.to.include(simulator.hcloudToken).and.not.include("__provider");
  });

  it("leaves out a group whose type is withdrawn, and keeps the others", async () => {
    simulator.hetzner.setStock("cpx42", "withdrawn");
    const { log } = await up(args({ workers, builders }, {}));
    simulator.hetzner.setStock("cpx42", "available");
    expect(log).to.include(`node group "builders" is left out of the autoscaler`);
    expect((await deployed()).pools).to.deep.equal([`2:5:cpx32:nbg1:${ids.workers}`]);
  });

  it("goes back to one group, and drops the labeler with the label that needed it", async () => {
    await up(args({ workers, builders }, {}));
    await withLabeler(async () => {
      const { name } = await scaleUp(ids.workers!);
      await eventually(async () =>
        expect((await node(name)).metadata.labels).to.have.property(ROLE),
      );
    });
    await up(alone({ nodeLabels: {} }));
    expect((await deployed()).pools).to.deep.equal([`2:5:cpx32:nbg1:${ids.workers}`]);
    expect(await list("deployments", LABELER)).to.be.empty;
    expect(await list("nodes", ROLE)).to.be.empty;
  });

  it("has the labeler give a custom string's nodes all labels and taints", async () => {
    const cluster = { bootstrap: { custom: { userData: "#!/bin/sh\njoin hcloud://$ID\n" } } };
    const taints = ["class=limited:NoExecute"];
    const custom = { ...builders, cluster, nodeLabels: { team: "ci" }, taints };
    const { log } = await up(args({ workers, custom }, {}));
    expect(log).to.match(/node group "custom": .* the next pulumi up replaces it/);
    await withLabeler(async () => {
      const { name } = await scaleUp(ids.custom!);
      await eventually(async () => {
        const { metadata, spec } = await node(name);
        expect(metadata.labels).to.include({ team: "ci", "hcloud-nodegroup/name": "custom" });
        expect(spec.taints).to.deep.equal([{ ...LIMITED, effect: "NoExecute" }]);
      });
    });
  });

  it("keeps credentials out of the state and the logs", () => {
    const { hcloudToken, bootstrap } = simulator.cluster;
    for (const secret of [hcloudToken, bootstrap.k3s.token, plane.adminToken, btoa(hcloudToken)]) {
      expect(stack.rawState().includes(secret), "in the state").to.equal(false);
      expect(stack.transcript.includes(secret), "in the logs").to.equal(false);
    }
  });

  it("goes with the last autoscaled group, before the servers that it made", async () => {
    const { steps } = await up(args({}, {}));
    const deleted = steps.filter(({ op }) => op === "delete").map(({ type }) => type);
    const release = deleted.indexOf("kubernetes:helm.sh/v3:Release");
    expect(release).to.be.within(
      0,
      deleted.findIndex((type) => type.endsWith("ServerGroup")),
    );
    expect(simulator.hetzner.servers()).to.be.empty;
    expect(await list("deployments,nodes")).to.be.empty;
    expect(await list("clusterroles,configmaps", LABELER)).to.be.empty;
    // The node passwords are k3s's, and the garbage collector takes its time over them.
    const secrets = await list("secrets");
    expect(secrets.filter(({ type }) => !type.endsWith("/node-password"))).to.be.empty;
  });
});
