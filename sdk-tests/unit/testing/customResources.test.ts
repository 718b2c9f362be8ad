import { expect } from "chai";
import { KubernetesCluster } from "../../../src/testing";
import { DATABASES } from "../../support/healthChecks";
import { apiClient, type ApiClient } from "../../support/kubernetesApi";

const ROOT = "/apis/example.com/v1";

describe("the simulator's custom resources", () => {
  let cluster: KubernetesCluster;
  let api: ApiClient;

  beforeEach(() => {
    cluster = new KubernetesCluster();
    api = apiClient(cluster.systemTransport);
  });
  afterEach(() => cluster.close());

  it("are in discovery while they are defined", async () => {
    const kind = cluster.defineKind({ ...DATABASES, namespaced: false });
    const { resources } = (await api.send("GET", ROOT)).body;
    expect(resources[0]).to.include({ name: "databases", kind: "Database", namespaced: false });
    expect(resources[1]).to.include({ name: "databases/status", kind: "Database" });
    kind.undefine();
    const answer = await cluster.systemTransport({ method: "GET", path: ROOT, headers: {} });
    expect(answer).to.deep.include({ status: 404, body: ["404 page not found\n"] });
  });

  it("are served until they are removed", async () => {
    const kind = cluster.defineKind(DATABASES);
    const path = `${ROOT}/namespaces/shop/databases/pg`;
    kind.put({ metadata: { name: "pg", namespace: "shop" }, status: { phase: "Up" } });
    expect((await api.send("GET", path)).body).to.deep.include({
      ...DATABASES,
      status: { phase: "Up" },
    });
    kind.remove("pg", "shop");
    expect((await api.send("GET", path)).status).to.equal(404);
  });

  it("get a new generation for a new spec, and not for a new status", () => {
    const kind = cluster.defineKind(DATABASES);
    const writes = [{ spec: 1 }, { spec: 1, status: "Up" }, { spec: 2, status: "Up" }];
    const stored = writes.map((write) => kind.put({ metadata: { name: "pg" }, ...write }));
    expect(stored.map(({ metadata }) => metadata.generation)).to.deep.equal([1, 1, 2]);
  });

  it("cannot be defined twice", () => {
    cluster.defineKind(DATABASES);
    expect(() => cluster.defineKind(DATABASES)).to.throw(/"databases" already exists/);
  });
});
