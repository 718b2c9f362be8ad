// What the package relies on in a Kubernetes API. It runs on the embedded one and on a real one.

import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import type { AppOptions, BudgetOptions, Simulator, Transport } from "../../src/testing";
import { eventually } from "./eventually";
import { apiClient, type ApiClient } from "./kubernetesApi";

export interface ContractSubject extends Pick<Simulator, "hetzner" | "machines"> {
  /** With an administrator's token, unless a request brings its own. */
  transport: Transport;
  addApp(app: AppOptions): unknown;
  addSecondBudget(app: string, budget: BudgetOptions): unknown;
  addDaemonSet(daemonSet: Pick<AppOptions, "name" | "nodeSelector">): unknown;
  /** The path of a collection whose history does not reach back to the start. */
  collectionWithNoHistory(): string | Promise<string>;
  stop(): unknown;
}

const NODES = "/api/v1/nodes";
const PODS = "/api/v1/namespaces/default/pods";
const CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps";
const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
const BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
const OTHER_UID = "00000000-0000-4000-8000-ffffffffffff";

const names = (list: any) => list.items.map((item: any) => item.metadata.name);
const readiness = (object: any) =>
  object.status.conditions?.find((condition: any) => condition.type === "Ready")?.status;
const taints = (node: any) => (node.spec.taints ?? []).map((t: any) => `${t.key}:${t.effect}`);

export function kubernetesContract(start: () => Promise<ContractSubject>) {
  let subject: ContractSubject;
  let api: ApiClient;

  before(async () => {
    subject = await start();
    api = apiClient(subject.transport);
  });
  after(() => subject?.stop());

  const get = async (path: string) => (await api.send("GET", path)).body;
  const getNode = (name: string) => get(`${NODES}/${name}`);
  const podsOn = (node: string) => get(`/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`);

  async function refuses(
    code: number,
    reason: string,
    method: string,
    path: string,
    body?: unknown,
  ) {
    const answer = await api.send(method, path, body);
    expect(answer.body).to.include({ kind: "Status", status: "Failure", code, reason });
    expect(answer.status).to.equal(code);
    return answer.body;
  }

  /** A Ready node, labelled `pool`, that its controllers have finished with. */
  async function addNode(name: string, pool = name) {
    await subject.machines.join(subject.hetzner.addServer({ name }), { labels: { pool } });
    return eventually(async () => {
      const node = await getNode(name);
      expect(taints(node)).to.deep.equal([]);
      return node;
    });
  }

  /** An app on a node of the same name. Resolves with its pods once they are Ready. */
  async function addApp(name: string, replicas: number, budget?: BudgetOptions) {
    await addNode(name);
    await subject.addApp({ name, replicas, budget, nodeSelector: { pool: name } });
    return eventually(async () => {
      const { items } = await podsOn(name);
      expect(items.map(readiness)).to.deep.equal(Array(replicas).fill("True"));
      if (budget)
        expect((await get(`${BUDGETS}/${name}`)).status.currentHealthy).to.equal(replicas);
      return items;
    });
  }

  const evictionOf = ({ metadata: { name, uid } }: any, preconditions = { uid }) =>
    [
      `${PODS}/${name}/eviction`,
      {
        apiVersion: "policy/v1",
        kind: "Eviction",
        metadata: { name },
        deleteOptions: { preconditions },
      },
    ] as const;
  const evict = (pod: any) => api.send("POST", ...evictionOf(pod));

  describe("the server", () => {
    it("tells its version and the uid of kube-system", async () => {
      const version = await get("/version");
      expect(version).to.include({ major: "1", minor: "34" });
      expect(version.gitVersion).to.match(/^v1\.34\.\d+/);
      expect((await get("/api/v1/namespaces/kube-system")).metadata.uid).to.match(/^[\da-f-]{36}$/);
    });

    it("refuses a wrong token", async () => {
      const { status, body } = await api.send("GET", NODES, undefined, {
        authorization: "Bearer x",
      });
      expect([status, body.reason]).to.deep.equal([401, "Unauthorized"]);
    });

    it("names what it does not find", async () => {
      const { message, details } = await refuses(404, "NotFound", "GET", `${NODES}/none`);
      expect(message).to.equal('nodes "none" not found');
      expect(details).to.deep.equal({ name: "none", kind: "nodes" });
      await refuses(404, "NotFound", "PATCH", `${NODES}/none`, {});
      await refuses(404, "NotFound", "DELETE", `${NODES}/none`);
    });
  });

  describe("nodes", () => {
    it("start with the not-ready taint, and their names are unique", async () => {
      const { status, body } = await api.send("POST", NODES, { metadata: { name: "bare" } });
      expect([status, body.kind]).to.deep.equal([201, "Node"]);
      expect(taints(body)).to.deep.equal(["node.kubernetes.io/not-ready:NoSchedule"]);
      await refuses(409, "AlreadyExists", "POST", NODES, { metadata: { name: "bare" } });
    });

    it("are listed by name and label, in pages of one snapshot", async () => {
      for (const name of ["page-c", "page-a", "page-b"]) await addNode(name, "paged");
      const first = await get(`${NODES}?labelSelector=pool%3Dpaged&limit=2`);
      await api.send("DELETE", `${NODES}/page-c`);
      const token = encodeURIComponent(first.metadata.continue);
      const second = await get(`${NODES}?labelSelector=pool%3Dpaged&limit=2&continue=${token}`);
      expect([names(first), names(second)]).to.deep.equal([["page-a", "page-b"], ["page-c"]]);
      expect(second.metadata.resourceVersion).to.equal(first.metadata.resourceVersion);
      expect(second.metadata).not.to.have.property("continue");
      expect(first.items[0]).not.to.have.property("kind");
    });

    it("are selected with every operator", async () => {
      await Promise.all(["select-a", "select-b"].map((name) => addNode(name)));
      await api.send("PATCH", `${NODES}/select-a`, { metadata: { labels: { empty: "" } } });
      const select = async (term: string) => {
        const selector = encodeURIComponent(`pool in (select-a, select-b),${term}`);
        return names(await get(`${NODES}?labelSelector=${selector}`));
      };
      for (const term of ["empty", "empty=", "pool==select-a", "pool notin (select-b)"]) {
        expect(await select(term), term).to.deep.equal(["select-a"]);
      }
      for (const term of ["!empty", "empty!=", "pool!=select-a"]) {
        expect(await select(term), term).to.deep.equal(["select-b"]);
      }
      await refuses(400, "BadRequest", "GET", `${NODES}?labelSelector=a%20b`);
      await refuses(400, "BadRequest", "GET", `${NODES}?fieldSelector=colour%3Dred`);
    });

    it("take a merge patch, in which null removes and a list replaces", async () => {
      await addNode("merged");
      const patch = async (body: object) => (await api.send("PATCH", `${NODES}/merged`, body)).body;
      await patch({ spec: { taints: [{ key: "a", effect: "NoSchedule" }] } });
      const node = await patch({
        metadata: { labels: { pool: null, added: "" } },
        spec: { unschedulable: false, taints: [{ key: "b", value: "", effect: "NoSchedule" }] },
      });
      expect(node.metadata.labels).to.include({ added: "", "kubernetes.io/os": "linux" });
      expect(node.metadata.labels).not.to.have.property("pool");
      expect(node.spec.taints).to.deep.equal([{ key: "b", effect: "NoSchedule" }]);
      expect(node.spec).not.to.have.property("unschedulable");
      expect((await patch({ spec: { taints: [] } })).spec).not.to.have.property("taints");
    });

    it("refuse a patch of an old version, and keep their version when nothing changes", async () => {
      const { resourceVersion } = (await addNode("versioned")).metadata;
      const path = `${NODES}/versioned`;
      const labels = { a: "b" };
      const changed = await api.send("PATCH", path, { metadata: { labels } });
      await refuses(409, "Conflict", "PATCH", path, { metadata: { resourceVersion, labels } });
      const same = await api.send("PATCH", path, { metadata: { labels } });
      expect(same.body.metadata.resourceVersion).to.equal(changed.body.metadata.resourceVersion);
    });

    it("refuse bad labels and taints, another provider id and another uid", async () => {
      await addNode("strict");
      const taint = { key: "a", effect: "NoSchedule" };
      for (const patch of [
        { metadata: { labels: { a: "-6" } } },
        { metadata: { labels: { "a/b/c": "d" } } },
        { metadata: { uid: OTHER_UID } },
        { spec: { taints: [{ key: "a", effect: "Never" }] } },
        { spec: { taints: [taint, { ...taint, value: "b" }] } },
        { spec: { providerID: "hcloud://0" } },
      ]) {
        await refuses(422, "Invalid", "PATCH", `${NODES}/strict`, patch);
      }
    });

    it("change their status only through the subresource, and their spec never through it", async () => {
      await addNode("split");
      const volumesAttached = [{ name: "volume", devicePath: "" }];
      const ignored = await api.send("PATCH", `${NODES}/split`, { status: { volumesAttached } });
      expect(ignored.body.status).not.to.have.property("volumesAttached");
      const patch = { spec: { unschedulable: true }, status: { volumesAttached } };
      const { body } = await api.send("PATCH", `${NODES}/split/status`, patch);
      expect(body.status.volumesAttached).to.deep.equal(volumesAttached);
      expect(body.spec).not.to.have.property("unschedulable");
    });

    it("have the server's own time of their last heartbeat, but for the first", async () => {
      const status = (lastHeartbeatTime: string) => ({
        conditions: [{ type: "Ready", status: "True", lastHeartbeatTime }],
      });
      const heartbeats = ({ metadata }: any) =>
        metadata.managedFields.filter((each: any) =>
          /f:lastHeartbeatTime/.test(JSON.stringify(each)),
        );
      const node = {
        metadata: { name: "skewed", labels: { a: "" } },
        status: status("2001-01-01T00:00:00Z"),
      };
      const { body: created } = await api.send("POST", NODES, node);
      expect(heartbeats(created)).to.deep.equal([]);
      const patch = { status: status("2001-01-01T00:05:00Z") };
      const [{ time }] = heartbeats(
        (await api.send("PATCH", `${NODES}/skewed/status`, patch)).body,
      );
      expect(Date.parse(time)).to.be.at.least(Date.parse(created.metadata.creationTimestamp));
      await api.send("DELETE", `${NODES}/skewed`);
    });

    it("are deleted only under their own uid", async () => {
      const { uid } = (await addNode("doomed")).metadata;
      const path = `${NODES}/doomed`;
      await refuses(409, "Conflict", "DELETE", path, { preconditions: { uid: OTHER_UID } });
      expect((await api.send("DELETE", path, { preconditions: { uid } })).status).to.equal(200);
      await refuses(404, "NotFound", "GET", path);
    });

    it("carry the unschedulable taint while they are cordoned", async () => {
      await addNode("cordoned");
      for (const expected of [["node.kubernetes.io/unschedulable:NoSchedule"], []]) {
        const spec = { unschedulable: expected.length > 0 };
        await api.send("PATCH", `${NODES}/cordoned`, { spec });
        await eventually(async () => expect(taints(await getNode("cordoned"))).to.eql(expected));
      }
    });
  });

  describe("a watch", () => {
    it("catches up from a version, follows a selection, and ends at its timeout", async () => {
      await addNode("watched", "elsewhere");
      const { resourceVersion } = (await get(NODES)).metadata;
      for (const labels of [{ pool: "watched" }, { more: "labels" }, { pool: "elsewhere" }]) {
        await api.send("PATCH", `${NODES}/watched`, { metadata: { labels } });
      }
      const query = `labelSelector=pool%3Dwatched&timeoutSeconds=1&resourceVersion=${resourceVersion}`;
      const events = await api.watch(`${NODES}?watch=true&${query}`);
      expect(events.map(({ type }) => type)).to.deep.equal(["ADDED", "MODIFIED", "DELETED"]);
      expect(events[0].object).to.include({ kind: "Node", apiVersion: "v1" });
    });

    it("starts with what exists when it is given version 0", async () => {
      await addNode("existing");
      const events = await api.watch(
        `${NODES}?watch=1&resourceVersion=0&labelSelector=pool%3Dexisting&timeoutSeconds=1`,
      );
      expect(events[0].type).to.equal("ADDED");
      expect(events[0].object.metadata.name).to.equal("existing");
    });

    it("sends a bookmark past the changes that it does not select", async () => {
      await addNode("unselected");
      await eventually(async () => {
        const since = (await get(NODES)).metadata.resourceVersion;
        const query = `labelSelector=nothing&allowWatchBookmarks=true&resourceVersion=${since}`;
        const events = api.watch(`${NODES}?watch=true&timeoutSeconds=4&${query}`);
        // Only a change that comes while the watch is open earns a bookmark.
        await sleep(500);
        await api.send("PATCH", `${NODES}/unselected`, { metadata: { labels: { since } } });
        const last = (await events).at(-1);
        expect(last?.type).to.equal("BOOKMARK");
        expect(Number(last.object.metadata.resourceVersion)).to.be.above(Number(since));
      });
    });

    it("reports a version that is too old as an event with 410", async () => {
      const collection = await subject.collectionWithNoHistory();
      const [event] = await api.watch(
        `${collection}?watch=true&timeoutSeconds=1&resourceVersion=1`,
      );
      expect(event.type).to.equal("ERROR");
      expect(event.object).to.include({ kind: "Status", code: 410, reason: "Expired" });
    });
  });

  describe("evictions", () => {
    it("end a pod, whose successor waits while the node is cordoned", async () => {
      const [pod] = await addApp("moved", 1);
      await api.send("PATCH", `${NODES}/moved`, { spec: { unschedulable: true } });
      const { status, body } = await evict(pod);
      expect([status, body.kind, body.status]).to.deep.equal([201, "Status", "Success"]);
      await eventually(async () => expect(names(await podsOn("moved"))).to.deep.equal([]));
      await refuses(404, "NotFound", "POST", ...evictionOf(pod));
      await addNode("moved-here", "moved");
      await eventually(async () => {
        expect((await podsOn("moved-here")).items.map(readiness)).to.deep.equal(["True"]);
      });
    });

    it("spare a pod with another uid", async () => {
      const [pod] = await addApp("spared", 1);
      await refuses(409, "Conflict", "POST", ...evictionOf(pod, { uid: OTHER_UID }));
      expect((await get(`${PODS}/${pod.metadata.name}`)).metadata.deletionTimestamp).to.equal(
        undefined,
      );
    });

    it("stop at a budget, which the answer names", async () => {
      const [first, second] = await addApp("guarded", 3, { maxUnavailable: "10%" });
      await api.send("PATCH", `${NODES}/guarded`, { spec: { unschedulable: true } });
      expect((await evict(first)).status).to.equal(201);
      await eventually(async () => {
        const { message, details } = await refuses(
          429,
          "TooManyRequests",
          "POST",
          ...evictionOf(second),
        );
        expect(message).to.equal(
          "Cannot evict pod as it would violate the pod's disruption budget.",
        );
        expect(details.causes).to.deep.equal([
          {
            reason: "DisruptionBudget",
            message: "The disruption budget guarded needs 2 healthy pods and has 2 currently",
          },
        ]);
      });
    });

    it("fail with 500 when two budgets select the pod", async () => {
      const [pod] = await addApp("twice", 2, { minAvailable: 1 });
      await subject.addSecondBudget("twice", { minAvailable: 1 });
      const { status, body } = await evict(pod);
      expect(status).to.equal(500);
      expect(body.message).to.contain("more than one PodDisruptionBudget");
    });

    it("leave a pod terminating on a dead node, until the Node is deleted", async () => {
      const [pod] = await addApp("dead", 1);
      await subject.machines.kill("dead");
      await eventually(async () => {
        expect(taints(await getNode("dead"))).to.include(
          "node.kubernetes.io/unreachable:NoSchedule",
        );
        expect((await podsOn("dead")).items.map(readiness)).to.deep.equal(["False"]);
      });
      expect((await evict(pod)).status).to.equal(201);
      expect((await evict(pod)).status).to.equal(201);
      const { metadata } = await get(`${PODS}/${pod.metadata.name}`);
      expect(metadata.deletionTimestamp).to.be.a("string");
      expect(metadata.deletionGracePeriodSeconds).to.equal(30);
      await api.send("DELETE", `${NODES}/dead`);
      await eventually(async () => expect(names(await podsOn("dead"))).to.deep.equal([]));
    });

    it("are overruled by the out-of-service taint, which clears a dead node past any budget", async () => {
      await addApp("fenced", 1, { maxUnavailable: 0 });
      await subject.machines.kill("fenced");
      const key = "node.kubernetes.io/out-of-service";
      const taint = { key, value: "hcloud-nodegroup", effect: "NoExecute" };
      await api.send("PATCH", `${NODES}/fenced`, { spec: { taints: [taint] } });
      await eventually(async () => expect(names(await podsOn("fenced"))).to.deep.equal([]));
      expect(taints(await getNode("fenced"))).to.include(`${key}:NoExecute`);
    });
  });

  describe("pods", () => {
    it("are listed by node in pages, and deleted past any budget", async () => {
      const pods = await addApp("deleted", 3, { maxUnavailable: 0 });
      const page = await get("/api/v1/pods?fieldSelector=spec.nodeName%3Ddeleted&limit=2");
      expect(names(page)).to.deep.equal(names({ items: pods.slice(0, 2) }));
      expect(page.metadata.continue).to.be.a("string");
      expect(pods[0].metadata.ownerReferences[0]).to.include({
        kind: "ReplicaSet",
        controller: true,
      });
      const path = `${PODS}/${pods[0].metadata.name}`;
      const { status, body } = await api.send("DELETE", path, { gracePeriodSeconds: 0 });
      expect([status, body.kind]).to.deep.equal([200, "Pod"]);
      await refuses(404, "NotFound", "GET", path);
    });

    it("of a DaemonSet run on a cordoned node", async () => {
      await addNode("daemon");
      await api.send("PATCH", `${NODES}/daemon`, { spec: { unschedulable: true } });
      await subject.addDaemonSet({ name: "daemon", nodeSelector: { pool: "daemon" } });
      await eventually(async () => {
        const { items } = await podsOn("daemon");
        expect(items.map(readiness)).to.deep.equal(["True"]);
        expect(items[0].metadata.ownerReferences[0]).to.include({
          kind: "DaemonSet",
          name: "daemon",
        });
      });
      const [{ spec }] = (await get("/apis/apps/v1/daemonsets")).items;
      expect(spec.template.spec.nodeSelector).to.deep.equal({ pool: "daemon" });
    });
  });

  for (const [kind, collection, contents] of [
    ["ConfigMaps", CONFIG_MAPS, (text: string) => ({ data: { text } })],
    ["Leases", LEASES, (text: string) => ({ spec: { holderIdentity: text } })],
  ] as const) {
    describe(kind, () => {
      it("have one winner for each create, update and delete", async () => {
        const path = `${collection}/contested`;
        const object = { metadata: { name: "contested", labels: { ours: "" } }, ...contents("a") };
        const { status, body: first } = await api.send("POST", collection, object);
        expect(status).to.equal(201);
        await refuses(409, "AlreadyExists", "POST", collection, object);
        expect(names(await get(`${collection}?labelSelector=ours`))).to.deep.equal(["contested"]);

        const { body: second } = await api.send("PUT", path, { ...first, ...contents("b") });
        await refuses(409, "Conflict", "PUT", path, { ...first, ...contents("c") });
        expect(await get(path)).to.deep.include(contents("b"));

        const since = ({ metadata: { uid, resourceVersion } }: any) => ({
          preconditions: { uid, resourceVersion },
        });
        await refuses(409, "Conflict", "DELETE", path, since(first));
        expect((await api.send("DELETE", path, since(second))).status).to.equal(200);
        await refuses(404, "NotFound", "GET", path);
      });

      it("need their namespace", async () => {
        const path = collection.replace("kube-system", "nowhere");
        await refuses(404, "NotFound", "POST", path, { metadata: { name: "lost" } });
      });
    });
  }

  describe("an Event", () => {
    const eventsIn = (namespace: string) => `/api/v1/namespaces/${namespace}/events`;
    const EVENTS = eventsIn("kube-system");
    const event = (name: string, fields: object = {}) => ({
      metadata: { name, labels: { story: name.split(".")[0] } },
      involvedObject: { apiVersion: "v1", kind: "Node", name: "unborn", uid: "unborn" },
      type: "Normal",
      reason: "Launched",
      action: "Launched",
      reportingComponent: "contract",
      reportingInstance: "one",
      eventTime: "2027-01-01T00:00:00.000001Z",
      ...fields,
    });
    const takes = async (path: string, body: object) =>
      expect((await api.send("POST", path, body)).status).to.equal(201);

    it("needs no Node, and is found as kubectl describe looks for it, sorted by name", async () => {
      const involvedObject = { kind: "Node", name: "told", uid: "told" };
      for (const name of ["told.2", "told.1"]) await takes(EVENTS, event(name, { involvedObject }));
      await refuses(409, "AlreadyExists", "POST", EVENTS, event("told.1"));
      const fields = Object.entries({ ...involvedObject, namespace: "" });
      const selector = fields.map(([key, value]) => `involvedObject.${key}%3D${value}`).join(",");
      for (const query of [`fieldSelector=${selector}`, "labelSelector=story%3Dtold"]) {
        expect(names(await get(`/api/v1/events?${query}`))).to.deep.equal(["told.1", "told.2"]);
      }
    });

    it("of a Node is in default, or with an eventTime in kube-system", async () => {
      const untimed = event("untimed", { eventTime: undefined });
      await refuses(422, "Invalid", "POST", EVENTS, untimed);
      await takes(eventsIn("default"), untimed);
      await refuses(422, "Invalid", "POST", eventsIn("kube-public"), event("astray"));
    });

    it("with an eventTime says who reports what, in at most 1,024 bytes", async () => {
      for (const field of ["reportingComponent", "reportingInstance", "action", "reason"]) {
        await refuses(422, "Invalid", "POST", EVENTS, event("bare", { [field]: undefined }));
      }
      await refuses(422, "Invalid", "POST", EVENTS, event("long", { message: "é".repeat(513) }));
      await takes(EVENTS, event("long", { message: "é".repeat(512) }));
      const eventTime = "2027-01-01T00:00:00.000Z";
      await refuses(400, "BadRequest", "POST", EVENTS, event("coarse", { eventTime }));
    });
  });

  describe("a Lease", () => {
    it("takes times with six decimals only", async () => {
      const lease = (renewTime: string) => ({ metadata: { name: "timed" }, spec: { renewTime } });
      await refuses(400, "BadRequest", "POST", LEASES, lease("2027-01-01T00:00:00.000Z"));
      expect(
        (await api.send("POST", LEASES, lease("2027-01-01T00:00:00.000000Z"))).status,
      ).to.equal(201);
    });

    it("has the server's own time of each renewal, as the Date header has of a reply", async () => {
      const path = `${LEASES}/skewed`;
      const renewed = (lease: object, year: number) =>
        api.send("PUT", path, { ...lease, spec: { renewTime: `${year}-01-01T00:00:00.000000Z` } });
      const timeOf = ({ metadata }: any) => Date.parse(metadata.managedFields[0].time);
      const { body: first } = await renewed({ metadata: { name: "skewed" } }, 2001);
      await sleep(1000);
      const { resourceVersion } = first.metadata;
      const { body } = await renewed({ metadata: { name: "skewed", resourceVersion } }, 2002);
      expect(timeOf(body)).to.be.above(timeOf(first));
      const { headers } = await subject.transport({ method: "GET", path: "/version", headers: {} });
      expect(Date.parse(headers.date!)).to.be.within(timeOf(body), timeOf(body) + 60_000);
    });

    it("is updated only with a version, and not under the uid of one that is gone", async () => {
      const [path, lease] = [`${LEASES}/updated`, { metadata: { name: "updated" } }];
      const { status, body } = await api.send("PUT", path, lease);
      expect(status).to.equal(201);
      await refuses(422, "Invalid", "PUT", path, lease);
      await api.send("DELETE", path);
      await refuses(409, "Conflict", "PUT", path, body);
    });
  });
}
