import { expect } from "chai";
import { type AppOptions, type BudgetOptions, startSimulator } from "../../src/testing";
import { connect } from "../../src/testing/machines/client";
import { kubernetesContract } from "../support/contract";
import { type ControlPlane, startControlPlane } from "../support/controlPlane";
import { eventually } from "../support/eventually";

describe("a real Kubernetes API", function () {
  this.timeout(600_000);
  let plane: ControlPlane;
  let simulator: Pick<Awaited<ReturnType<typeof startSimulator>>, "hetzner" | "machines" | "stop">;

  async function create(group: string, plural: string, name: string, spec: object) {
    const path = `/apis/${group}/v1/namespaces/default/${plural}`;
    const { status, body } = await plane.request("POST", path, { metadata: { name }, spec });
    expect(status, body.message).to.equal(201);
  }

  function workload({ name, nodeSelector }: Pick<AppOptions, "name" | "nodeSelector">) {
    const spec = { nodeSelector, containers: [{ name: "main", image: "pause" }] };
    const labels = { app: name };
    return { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } };
  }

  function addBudget(name: string, app: string, budget: BudgetOptions) {
    const selector = { matchLabels: { app } };
    return create("policy", "poddisruptionbudgets", name, { ...budget, selector });
  }

  /** The API server starts to keep a kind's history when the kind is defined. */
  async function collectionWithNoHistory() {
    const schema = { openAPIV3Schema: { type: "object" } };
    await plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
      metadata: { name: "latecomers.example.com" },
      spec: {
        group: "example.com",
        scope: "Cluster",
        names: { kind: "Latecomer", plural: "latecomers" },
        versions: [{ name: "v1", served: true, storage: true, schema }],
      },
    });
    const path = "/apis/example.com/v1/latecomers";
    await eventually(async () => {
      expect((await plane.request("GET", `${path}?resourceVersion=0`)).status).to.equal(200);
    });
    return path;
  }

  kubernetesContract(async () => {
    plane = await startControlPlane();
    const apiServer = { url: plane.url, caPem: plane.caPem, token: plane.adminToken };
    simulator = await startSimulator({ apiServer });
    return {
      ...simulator,
      transport: connect(apiServer),
      collectionWithNoHistory,
      async addApp(app) {
        await create("apps", "deployments", app.name, { ...workload(app), replicas: app.replicas });
        if (app.budget) await addBudget(app.name, app.name, app.budget);
      },
      addSecondBudget: (app, budget) => addBudget(`${app}-too`, app, budget),
      addDaemonSet: (daemonSet) =>
        create("apps", "daemonsets", daemonSet.name, workload(daemonSet)),
    };
  });
  after(() => plane?.stop());

  it("holds machines to a kubelet's rights", async () => {
    const server = simulator.hetzner.addServer({ name: "presumptuous" });
    await simulator.machines.join(server, { labels: { "node-role.kubernetes.io/worker": "" } });
    expect(simulator.machines.get(server)?.failure).to.contain("not allowed to set");
  });
});
