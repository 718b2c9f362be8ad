// One group's life, in order: the real engine, etcd, API server, scheduler and controller manager.

import { expect } from "chai";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { Label } from "../../src/model/keys";
import { startSimulator, type RunningSimulator, type Transport } from "../../src/testing";
import { connect } from "../../src/testing/machines/client";
import { startControlPlane, type ControlPlane } from "../support/controlPlane";
import { createStack, type RunOptions, type TestStack } from "../support/engine";
import { LIFECYCLE_PROGRAM, said } from "../support/engine/scene";
import { eventually } from "../support/eventually";
import { runAsSteps } from "../support/steps";

const REPLICAS = 6;
const ROLE = "node-role.kubernetes.io/worker";
const PODS = "/api/v1/namespaces/default/pods";
const DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments";
const BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

const condition = (object: any, type: string) =>
  object.status.conditions?.find((each: any) => each.type === type && each.status === "True");
const isAvailable = (pod: any) => !pod.metadata.deletionTimestamp && condition(pod, "Ready");

/** Sees every change to a pod, from the API server's own watch. */
class PodHistory {
  /** By name, as last seen, the deleted ones too. */
  readonly pods = new Map<string, any>();
  fewestAvailable = Infinity;
  private readonly controller = new AbortController();
  private ended?: Promise<unknown>;

  static async start(plane: ControlPlane, api: Transport) {
    const history = new PodHistory();
    const { items, metadata } = (await plane.request("GET", PODS)).body;
    for (const pod of items) history.pods.set(pod.metadata.name, pod);
    const path = `${PODS}?watch=true&resourceVersion=${metadata.resourceVersion}`;
    const { signal } = history.controller;
    const { body } = await api({ method: "GET", path, headers: {}, signal });
    history.ended = history.follow(Readable.from(body)).catch((error) => error);
    return history;
  }

  get available() {
    return [...this.pods.values()].filter(isAvailable);
  }

  async stop() {
    this.controller.abort();
    await this.ended;
  }

  private async follow(input: Readable) {
    for await (const line of createInterface({ input })) {
      const { object } = JSON.parse(line);
      this.pods.set(object.metadata.name, object);
      this.fewestAvailable = Math.min(this.fewestAvailable, this.available.length);
    }
  }
}

describe("a node group on a real control plane", function () {
  this.timeout(600_000);
  runAsSteps(this);

  let plane: ControlPlane;
  let api: Transport;
  let simulator: Omit<RunningSimulator, "kubernetes">;
  let stack: TestStack;
  let outputs: Record<string, any>;
  let group: object = {
    serverType: "cpx32",
    location: "nbg1",
    size: 3,
    nodeLabels: { [ROLE]: "true", tier: "web" },
    taints: ["class=limited:NoSchedule"],
  };

  before(async () => {
    plane = await startControlPlane();
    const apiServer = { url: plane.url, token: plane.adminToken, caPem: plane.caPem };
    api = connect(apiServer);
    simulator = await startSimulator({ apiServer });
    stack = await createStack({ program: LIFECYCLE_PROGRAM, env: simulator.env });
  });

  after(async () => {
    await stack?.dispose();
    await simulator?.stop();
    await plane?.stop();
  });

  const args = () => ({ cluster: simulator.cluster, groups: { workers: group } });

  /** The change stays for the steps that follow. */
  async function up(change = {}, options?: RunOptions) {
    group = { ...group, ...change };
    const result = await stack.up(args(), options);
    outputs = result.outputs.workers;
    return result;
  }

  const list = async (path: string): Promise<any[]> => (await plane.send("GET", path)).items;
  const nodes = () => list("/api/v1/nodes");
  const nameOf = ({ metadata }: any): string => metadata.name;
  const servers = () => simulator.hetzner.servers().map(({ name }) => name);
  const serverTypes = () => simulator.hetzner.servers().map(({ serverType }) => serverType.name);
  const taintsOf = ({ spec }: any): string[] =>
    (spec.taints ?? []).map(({ key, value = "", effect }: any) => `${key}=${value}:${effect}`);

  /** Returns when the disruption controller has seen it, with the whole app available. */
  async function keepAvailable(minAvailable: number) {
    await plane.send("PATCH", `${BUDGETS}/web`, { spec: { minAvailable } });
    await eventually(async () => {
      const { metadata, status } = await plane.send("GET", `${BUDGETS}/web`);
      expect(status).to.include({
        observedGeneration: metadata.generation,
        currentHealthy: REPLICAS,
      });
    });
  }

  /** Runs a roll to its end, and checks that the app never fell below its budget. */
  async function rollUnderApp(change = {}) {
    const history = await PodHistory.start(plane, api);
    try {
      await up(change);
      await eventually(() => {
        const hosts = history.available.map(({ spec }) => spec.nodeName);
        expect(hosts.filter((name) => servers().includes(name))).to.have.length(REPLICAS);
      });
    } finally {
      await history.stop();
    }
    expect(history.fewestAvailable).to.equal(REPLICAS - 1);
    expect((await nodes()).map(nameOf)).to.have.members(servers());
    return history;
  }

  it("comes up with Ready nodes that have its labels and taints", async () => {
    await up();
    const all = await nodes();
    expect(all.map(nameOf)).to.have.members(servers()).and.have.length(3);
    for (const node of all) {
      expect(condition(node, "Ready"), "Ready").to.exist;
      expect(node.metadata.labels).to.include({ [ROLE]: "true", tier: "web" });
      expect(taintsOf(node)).to.deep.equal(["class=limited:NoSchedule"]);
    }
  });

  it("runs a Deployment that uses its nodeSelector and tolerations", async () => {
    const { nodeSelector, tolerations } = outputs;
    const [metadata, labels] = [{ name: "web" }, { app: "web" }];
    const selector = { matchLabels: labels };
    const spec = { nodeSelector, tolerations, containers: [{ name: "web", image: "web" }] };
    const template = { metadata: { labels }, spec };
    await plane.send("POST", DEPLOYMENTS, {
      metadata,
      spec: { replicas: REPLICAS, selector, template },
    });
    await plane.send("POST", BUDGETS, { metadata, spec: { selector, minAvailable: 0 } });
    await keepAvailable(REPLICAS - 1);
    expect(servers()).to.include.members((await list(PODS)).map(({ spec }) => spec.nodeName));
  });

  it("rolls with the app always available, and evicts each pod once", async () => {
    const first = (await list(PODS)).map(nameOf);
    const { pods } = await rollUnderApp({ serverType: "cpx42" });
    const evicted = [...pods.values()].filter(
      (pod) => condition(pod, "DisruptionTarget")?.reason === "EvictionByEvictionAPI",
    );
    expect(evicted.map(nameOf)).to.have.members(first);
    expect(pods.size).to.equal(2 * REPLICAS);
    expect(serverTypes()).to.deep.equal(["cpx42", "cpx42", "cpx42"]);
  });

  it("has nothing to do after that", async () => {
    expect((await stack.preview(args())).changes).to.deep.equal({});
  });

  it("names a budget that blocks, and times out with the pods and their servers kept", async () => {
    await keepAvailable(REPLICAS);
    const pods = await list(PODS);
    const change = { serverType: "cpx52", rollingUpdate: { drainTimeout: "8s" } };
    const result = await up(change, { expectFailure: true });

    const progress = result.messages.filter(({ ephemeral }) => ephemeral).map(({ text }) => text);
    expect(progress.join("\n")).to.match(
      /^canary: draining \S+, waiting for the eviction of pod default\/web-\S+: budget default\/web allows 0/m,
    );
    expect(said(result)).to.match(/did not drain within 8s: .*budget default\/web/);
    expect((await list(PODS)).filter(isAvailable).map(nameOf)).to.have.members(pods.map(nameOf));
    expect(servers()).to.include.members(pods.map(({ spec }) => spec.nodeName));
    expect((await nodes()).filter(({ spec }) => spec.unschedulable)).to.have.length(1);
  });

  it("tells that story to kubectl, and the story of the nodes that are gone", async () => {
    const cordoned = nameOf((await nodes()).find(({ spec }) => spec.unschedulable));
    expect(await plane.kubectl(["describe", "node", cordoned])).to.match(
      /Launched[^]*Retiring[^]*Draining[^]*Blocked.*budget default\/web[^]*Failed.*drain-timeout/,
    );
    const record = ["describe", "configmap", "-n", "kube-system", outputs.groupId];
    expect(await plane.kubectl(record)).to.match(/Warning +RunFailed.*drain-timeout/);

    const events = ["get", "events", "-n", "kube-system", "-l", `${Label.name}=workers`];
    const story = await plane.kubectl(events);
    expect(story.match(/(Deleted|Run\w+)(?= +(node|configmap)\/)/g)).to.deep.equal([
      "RunFinished",
      ...["Deleted", "Deleted", "Deleted", "RunFinished"],
      "RunFailed",
    ]);
  });

  it("resumes at the next up, with the servers that it had made", async () => {
    const made = servers().filter((_, index) => serverTypes()[index] === "cpx52");
    await keepAvailable(REPLICAS - 1);
    await rollUnderApp({ rollingUpdate: {} });
    expect(serverTypes()).to.deep.equal(["cpx52", "cpx52", "cpx52"]);
    expect(made).not.to.be.empty;
    expect(servers()).to.include.members(made);
    for (const node of await nodes()) {
      expect(taintsOf(node)).to.deep.equal(["class=limited:NoSchedule"]);
    }
  });

  it("rebuilds its servers under a spare, and gives each a fresh Node", async () => {
    const ids = () => simulator.hetzner.servers().map(({ id }) => id);
    const [before, oldUids] = [ids(), (await nodes()).map(({ metadata }) => metadata.uid)];
    await plane.kubectl(["label", "nodes", "--all", "stale=yes"]);
    await rollUnderApp({ image: "debian-12", rollingUpdate: { strategy: "rebuild" } });

    expect(ids()).to.deep.equal(before);
    const { rebuilt, created, removed } = outputs.lastRollout;
    expect(rebuilt.map(({ name }: any) => name)).to.have.members(servers());
    expect([created.length, removed.length], "the spare").to.deep.equal([1, 1]);
    for (const node of await nodes()) {
      expect(oldUids).not.to.include(node.metadata.uid);
      expect(node.metadata.labels).to.include({ tier: "web" }).and.not.have.property("stale");
      expect(taintsOf(node)).to.deep.equal(["class=limited:NoSchedule"]);
    }
  });

  it("edits labels and taints in place, and leaves those of others", async () => {
    const [before, pods] = [servers(), (await list(PODS)).filter(isAvailable).map(nameOf)];
    await plane.kubectl(["label", "nodes", "--all", "owner=someone"]);
    await plane.kubectl(["taint", "nodes", "--all", "theirs=yes:PreferNoSchedule"]);
    await up({ nodeLabels: { tier: "api", zone: "a" }, taints: ["dedicated:PreferNoSchedule"] });

    expect(servers()).to.deep.equal(before);
    expect((await list(PODS)).filter(isAvailable).map(nameOf)).to.have.members(pods);
    for (const node of await nodes()) {
      expect(node.metadata.labels).to.include({ tier: "api", zone: "a", owner: "someone" });
      expect(node.metadata.labels).not.to.have.property(ROLE);
      expect(taintsOf(node)).to.have.members([
        "dedicated=:PreferNoSchedule",
        "theirs=yes:PreferNoSchedule",
      ]);
    }
  });

  it("is destroyed leaving no server, Node, Lease or ConfigMap", async () => {
    const leftovers = async () => {
      const leases = await list("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases");
      const all = [...(await nodes()), ...leases, ...(await list("/api/v1/configmaps"))];
      return all.filter(
        ({ metadata }) =>
          metadata.labels?.[Label.summary] !== undefined ||
          /hcloud-nodegroup|^sim-workers/.test(metadata.name),
      );
    };
    expect(await leftovers(), "three Nodes, the record and the status").to.have.length(5);
    await plane.send("DELETE", `${BUDGETS}/web`);

    await stack.destroy();
    expect(servers()).to.be.empty;
    expect((await leftovers()).map(nameOf)).to.be.empty;
  });
});
