import { expect } from "chai";
import { KubernetesError } from "../../../src/clients/kubernetes/client";
import type { HealthCheck } from "../../../src/model/types";
import { HealthCheckReader } from "../../../src/reconcile/healthCheckReader";
import { DATABASES } from "../../support/healthChecks";
import { cluster } from "../../support/kubernetesClient";

const READY = { ...DATABASES, condition: "Ready" };
const DISCOVERY = "/apis/example.com/v1";

function database(name: string, status: string, metadata: object = {}) {
  return { metadata: { name, ...metadata }, status: { conditions: [{ type: "Ready", status }] } };
}

function setUp() {
  const world = cluster();
  const { clock, kubernetes, client } = world;
  const readerOf = (...checks: HealthCheck[]) => {
    const reader = new HealthCheckReader(client, checks);
    return {
      failure: () => clock.run(reader.firstFailure()),
      unknownKinds: () => clock.run(reader.unknownKinds()),
    };
  };
  const failureOf = (changes: object) => readerOf({ ...READY, ...changes }).failure();
  const refuse = (status: number, part: string) =>
    (kubernetes.faults.request = ({ path }) =>
      path.includes(part) ? { kind: "error", status } : undefined);
  return { ...world, readerOf, failureOf, refuse };
}

describe("HealthCheckReader", () => {
  it("asks nothing when there are no checks", async () => {
    const { kubernetes, readerOf } = setUp();
    expect([await readerOf().failure(), await readerOf().unknownKinds()]).to.eql([undefined, []]);
    expect(kubernetes.requests).to.deep.equal([]);
  });

  it("reports the first check that fails, and sees it recover", async () => {
    const { kubernetes, readerOf } = setUp();
    const databases = kubernetes.defineKind(DATABASES);
    const [a, b, c] = ["a", "b", "c"].map((name) => ({ ...READY, name }));
    const reader = readerOf(a, b, c);
    databases.put(database("a", "True"));
    databases.put(database("b", "False"));
    expect(await reader.failure()).to.include({ kind: "not met", check: b, object: "default/b" });
    databases.put(database("b", "True"));
    expect(await reader.failure()).to.eql({ kind: "no object", check: c, namespace: "default" });
    databases.put(database("c", "True"));
    expect(await reader.failure()).to.equal(undefined);
    expect(kubernetes.requests.filter(({ path }) => path === DISCOVERY)).to.have.length(1);
  });

  it("looks in all namespaces, unless it has a namespace or a name", async () => {
    const { kubernetes, failureOf } = setUp();
    const databases = kubernetes.defineKind(DATABASES);
    databases.put(database("pg", "True"));
    databases.put(database("pg", "False", { namespace: "shop" }));
    expect(await failureOf({})).to.include({ object: "shop/pg" });
    expect(await failureOf({ name: "pg", namespace: "shop" })).to.include({ object: "shop/pg" });
    expect(await failureOf({ name: "pg" })).to.equal(undefined);
    expect(await failureOf({ namespace: "default" })).to.equal(undefined);
    expect(await failureOf({ namespace: "no" })).to.include({ kind: "no object", namespace: "no" });
  });

  it("judges only what its selector matches", async () => {
    const { kubernetes, failureOf } = setUp();
    const databases = kubernetes.defineKind(DATABASES);
    databases.put(database("a", "True", { labels: { tier: "a" } }));
    databases.put(database("b", "False"));
    expect(await failureOf({ selector: "tier in (a, c)" })).to.equal(undefined);
    expect(await failureOf({ selector: "!tier" })).to.include({ object: "default/b" });
    expect(await failureOf({ selector: "tier=c" })).to.include({ kind: "no object" });
  });

  it("keeps a name out of the query", async () => {
    const { kubernetes, failureOf } = setUp();
    kubernetes.defineKind(DATABASES).put(database("pg", "True"));
    expect(await failureOf({ name: "pg?a=b" })).to.include({ kind: "no object" });
  });

  it("finds a built-in kind in any letter case, and ignores a namespace that it cannot have", async () => {
    const { addNode, failureOf } = setUp();
    await addNode("a");
    const nodes = { apiVersion: "v1", kind: "node", namespace: "shop" };
    expect(await failureOf(nodes)).to.equal(undefined);
    expect(await failureOf({ ...nodes, condition: "Ready=False" })).to.include({ object: "a" });
  });

  it("takes the plural from discovery", async () => {
    const { kubernetes, failureOf } = setUp();
    kubernetes.defineKind({ ...DATABASES, plural: "stores" }).put(database("pg", "True"));
    expect(await failureOf({})).to.equal(undefined);
  });

  it("finds a failure on any page", async () => {
    const { kubernetes, failureOf } = setUp();
    const databases = kubernetes.defineKind(DATABASES);
    for (let n = 1000; n < 2100; n++)
      databases.put(database(`d${n}`, n === 1700 ? "False" : "True"));
    expect(await failureOf({})).to.include({ object: "default/d1700" });
  });

  it("follows a kind that is installed, removed and installed anew", async () => {
    const { kubernetes, readerOf } = setUp();
    const reader = readerOf(READY);
    for (const plural of ["databases", "stores"]) {
      expect(await reader.failure()).to.deep.equal({ kind: "unknown kind", check: READY });
      const databases = kubernetes.defineKind({ ...DATABASES, plural });
      databases.put(database("pg", "True"));
      expect(await reader.failure()).to.equal(undefined);
      databases.undefine();
    }
  });

  it("lists each unknown kind once, and reads no object for that", async () => {
    const { kubernetes, readerOf } = setUp();
    kubernetes.defineKind(DATABASES);
    const [kind, version] = [
      { ...READY, kind: "Queue" },
      { ...READY, apiVersion: "example.com/v2" },
    ];
    const reader = readerOf(READY, kind, { ...kind, name: "a" }, version);
    expect(await reader.unknownKinds()).to.deep.equal([kind, version]);
    expect(kubernetes.requests.filter(({ path }) => path.includes("databases"))).to.deep.equal([]);
  });

  it("fails a check that it may not read, and names the right", async () => {
    const { kubernetes, failureOf, refuse } = setUp();
    kubernetes.defineKind(DATABASES).put(database("pg", "True"));
    refuse(403, "/databases");
    const forbidden = { kind: "forbidden", resource: "databases.example.com" };
    expect(await failureOf({})).to.include({ ...forbidden, verb: "list" });
    expect(await failureOf({ name: "pg" })).to.include({
      ...forbidden,
      verb: "get",
      namespace: "default",
    });
    refuse(403, "/pods");
    expect(await failureOf({ apiVersion: "v1", kind: "Pod" })).to.include({ resource: "pods" });
  });

  it("does not call a kind unknown when discovery is refused", async () => {
    const { readerOf, refuse } = setUp();
    refuse(403, DISCOVERY);
    expect(await readerOf(READY).unknownKinds()).to.deep.equal([]);
    expect(await readerOf(READY).failure()).to.eql({
      kind: "forbidden",
      check: READY,
      verb: "get",
    });
  });

  it("rides out a passing error, and fails the check on a lasting one", async () => {
    const { kubernetes, failureOf, failNext, refuse } = setUp();
    kubernetes.defineKind(DATABASES).put(database("pg", "True"));
    failNext({ kind: "error", status: 503 }, { kind: "drop" });
    expect(await failureOf({})).to.equal(undefined);
    refuse(500, "/databases");
    expect(await failureOf({})).to.include({ kind: "api error", status: 500 });
  });

  it("blames no check for a revoked token or an API server that is down", async () => {
    const { kubernetes, failureOf } = setUp();
    const thrown = () => failureOf({}).catch((error: unknown) => error);
    kubernetes.token = "another";
    expect(await thrown())
      .to.be.instanceOf(KubernetesError)
      .and.include({ status: 401 });
    kubernetes.restart(Infinity);
    expect(await thrown())
      .to.be.instanceOf(KubernetesError)
      .and.include({ status: undefined });
  });
});
