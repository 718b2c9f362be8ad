import { expect } from "chai";
import {
  createSimulator,
  type KubernetesFault,
  type Pod,
  VirtualClock,
} from "../../../src/testing";
import { apiClient, withToken } from "../../support/kubernetesApi";
import { rejectionOf } from "../../support/failure";

const NODES = "/api/v1/nodes";
const SECOND = 1000;

async function clusterOf(...names: string[]) {
  const clock = new VirtualClock();
  const durations = { podStart: 5 * SECOND, podStop: 10 * SECOND, volumeDetach: 20 * SECOND };
  const { hetzner, kubernetes, machines } = createSimulator({ clock, kubernetes: { durations } });
  for (const name of names) await machines.join(hetzner.addServer({ name }));
  await clock.advance(SECOND);
  const transport = withToken(kubernetes.transport, kubernetes.token);
  const api = apiClient(transport);
  const evict = async ({ metadata: { namespace, name } }: Pod, deleteOptions = {}) => {
    const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction`;
    return (await api.send("POST", path, { metadata: { name }, deleteOptions })).status;
  };
  const loads = () => names.map((name) => kubernetes.pods(name).length);
  return { clock, kubernetes, machines, transport, api, evict, loads };
}

describe("the simulated cluster", () => {
  describe("scheduling", () => {
    it("spreads pods, which become available after their start", async () => {
      const { clock, kubernetes, loads } = await clusterOf("a", "b", "c");
      kubernetes.addApp({ name: "web", replicas: 6 });
      await clock.advance(4 * SECOND);
      expect([loads(), kubernetes.availableReplicas("web")]).to.deep.equal([[2, 2, 2], 0]);
      await clock.advance(2 * SECOND);
      expect(kubernetes.availableReplicas("web")).to.equal(6);
    });

    it("takes a node with a PreferNoSchedule taint only when the others are full", async () => {
      const { clock, kubernetes, loads } = await clusterOf("soft", "hard", "cordoned", "free");
      kubernetes.patchNode("soft", {
        spec: { taints: [{ key: "a", effect: "PreferNoSchedule" }] },
      });
      kubernetes.patchNode("hard", { spec: { taints: [{ key: "a", effect: "NoSchedule" }] } });
      kubernetes.patchNode("cordoned", { spec: { unschedulable: true } });
      kubernetes.addApp({ name: "web", replicas: 113 });
      await clock.advance(SECOND);
      expect(loads()).to.deep.equal([3, 0, 0, 110]);
    });

    it("keeps a pod pending until a node has its label", async () => {
      const { clock, kubernetes, loads } = await clusterOf("a", "b");
      kubernetes.addApp({ name: "web", replicas: 2, nodeSelector: { pool: "web" } });
      await clock.advance(60 * SECOND);
      expect(loads()).to.deep.equal([0, 0]);
      kubernetes.patchNode("b", { metadata: { labels: { pool: "web" } } });
      await clock.run(kubernetes.until(() => kubernetes.availableReplicas("web") === 2));
      expect(loads()).to.deep.equal([0, 2]);
    });

    it("scales an app down, and removes it with its budget", async () => {
      const { clock, kubernetes, api, loads } = await clusterOf("a");
      const app = { name: "web", namespace: "shop", budget: { minAvailable: 3 } };
      const budgets = async () =>
        (await api.send("GET", "/apis/policy/v1/poddisruptionbudgets")).body;
      for (const replicas of [3, 1]) {
        kubernetes.addApp({ ...app, replicas });
        await clock.advance(60 * SECOND);
        expect([loads(), (await budgets()).items.length]).to.deep.equal([[replicas], 1]);
      }
      kubernetes.removeApp("shop/web");
      await clock.advance(60 * SECOND);
      expect([loads(), (await budgets()).items]).to.deep.equal([[0], []]);
    });

    it("lets a DaemonSet follow a label", async () => {
      const { clock, kubernetes, loads } = await clusterOf("a", "b");
      kubernetes.addDaemonSet({ name: "agent", nodeSelector: { role: "worker" } });
      for (const [role, expected] of [
        ["worker", [1, 0]],
        [null, [0, 0]],
      ]) {
        kubernetes.patchNode("a", { metadata: { labels: { role } } });
        await clock.advance(60 * SECOND);
        expect(loads()).to.deep.equal(expected);
      }
    });
  });

  describe("draining", () => {
    it("frees a budget when the successor is Ready, and logs each attempt", async () => {
      const { clock, kubernetes, evict } = await clusterOf("a");
      kubernetes.addApp({ name: "web", replicas: 2, budget: { minAvailable: 1 } });
      await clock.advance(60 * SECOND);
      const [first, second] = kubernetes.pods();
      await evict(first);
      await evict(second);
      await clock.advance(6 * SECOND);
      await evict(second);
      expect(kubernetes.evictions.map(({ pod, status }) => [pod, status])).to.deep.equal([
        [first, 201],
        [second, 429],
        [second, 201],
      ]);
    });

    it("lets pending and finished pods past a budget", async () => {
      const { clock, kubernetes, evict } = await clusterOf("a");
      kubernetes.addApp({ name: "web", replicas: 1, budget: { maxUnavailable: 0 } });
      expect(await evict(kubernetes.pods()[0])).to.equal(201);
      await clock.advance(60 * SECOND);
      const [pod] = kubernetes.pods();
      expect(await evict(pod)).to.equal(429);
      kubernetes.finishPod(pod.metadata.name);
      expect(await evict(pod)).to.equal(201);
    });

    it("brings back no bare pod, and a tolerant one even to a cordoned node", async () => {
      const { clock, kubernetes, evict } = await clusterOf("a");
      kubernetes.addPod({ name: "bare", safeToEvict: false });
      kubernetes.addApp({ name: "sticky", replicas: 1, stateful: true, tolerateEverything: true });
      await clock.advance(60 * SECOND);
      const [bare, sticky] = kubernetes.pods();
      expect(bare.metadata.annotations).to.deep.equal({
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
      });
      kubernetes.patchNode("a", { spec: { unschedulable: true } });
      await Promise.all([evict(bare), evict(sticky)]);
      await clock.advance(60 * SECOND);
      const pods = kubernetes.pods("a");
      expect(pods.map((pod) => pod.metadata.name)).to.deep.equal(["sticky-0"]);
      expect(pods[0].metadata.uid).not.to.equal(sticky.metadata.uid);
    });

    it("ends a pod by its grace period, but on a dead node only once that is back", async () => {
      const { clock, kubernetes, machines, evict, loads } = await clusterOf("live", "dead");
      const pods = ["live", "dead"].map((name) => kubernetes.addPod({ name, nodeName: name }));
      await machines.kill("dead");
      for (const pod of pods) await evict(pod, { gracePeriodSeconds: 1 });
      await clock.advance(SECOND);
      expect(loads()).to.deep.equal([0, 1]);
      await clock.advance(3600 * SECOND);
      expect(loads()).to.deep.equal([0, 1]);
      await machines.revive("dead");
      await clock.advance(SECOND);
      expect(loads()).to.deep.equal([0, 0]);
    });

    it("moves an app off a dead node after five minutes", async () => {
      const { clock, kubernetes, machines } = await clusterOf("a", "b");
      kubernetes.addApp({ name: "web", replicas: 2 });
      await clock.advance(60 * SECOND);
      await machines.kill("a");
      await clock.advance(299 * SECOND);
      expect(kubernetes.availableReplicas("web")).to.equal(1);
      await clock.advance(10 * SECOND);
      expect(kubernetes.availableReplicas("web")).to.equal(2);
    });

    it("deletes pods past their budget for a NoExecute taint", async () => {
      const { clock, kubernetes } = await clusterOf("a");
      kubernetes.addApp({ name: "web", replicas: 2, budget: { maxUnavailable: 0 } });
      await clock.advance(60 * SECOND);
      kubernetes.patchNode("a", { spec: { taints: [{ key: "a", effect: "NoExecute" }] } });
      await clock.advance(1);
      expect(kubernetes.availableReplicas("web")).to.equal(0);
    });

    it("detaches a volume a while after its pod is gone, but not a held one", async () => {
      const { clock, kubernetes, machines, evict, loads } = await clusterOf("a");
      const attached = () => kubernetes.node("a")?.status?.volumesAttached?.length;
      await machines.holdVolume("a");
      await evict(kubernetes.addPod({ name: "db", volume: true, nodeName: "a" }));
      await clock.advance(29 * SECOND);
      expect([loads(), attached()]).to.deep.equal([[0], 2]);
      await clock.advance(SECOND);
      expect(attached()).to.equal(1);
      await machines.releaseVolume("a");
      expect(attached()).to.equal(undefined);
    });
  });

  describe("faults", () => {
    const cases: [KubernetesFault, outcome: number | string, carriedOut: boolean][] = [
      [{ kind: "error", status: 429 }, 429, false],
      [{ kind: "gateway", status: 502 }, 502, false],
      [{ kind: "drop" }, "ECONNRESET", false],
      [{ kind: "lose-reply" }, "ECONNRESET", true],
      [{ kind: "hang" }, "aborted", false],
    ];
    for (const [fault, outcome, carriedOut] of cases) {
      it(`${fault.kind}: the request is ${carriedOut ? "" : "not "}carried out`, async () => {
        const { kubernetes, transport } = await clusterOf("a");
        kubernetes.faults.request = () => fault;
        const client = new AbortController();
        const request = { method: "DELETE", path: `${NODES}/a`, headers: {} };
        const answer = transport({ ...request, signal: client.signal });
        client.abort({ code: "aborted" });
        expect(await answer.then(({ status }) => status).catch((e) => e.code)).to.equal(outcome);
        expect(kubernetes.node("a") === undefined).to.equal(carriedOut);
        expect(kubernetes.requests.map(({ method }) => method)).to.deep.equal(["DELETE"]);
      });
    }

    it("a restart ends watches, refuses connections and forgets the history", async () => {
      const { clock, kubernetes, api } = await clusterOf("a", "b");
      const { metadata } = (await api.send("GET", `${NODES}?limit=1`)).body;
      const path = `${NODES}?watch=true&resourceVersion=${metadata.resourceVersion}`;
      const watch = api.watch(path);
      kubernetes.deleteNode("b");
      kubernetes.restart(10 * SECOND);
      expect((await watch).map(({ type }) => type)).to.deep.equal(["DELETED"]);
      expect(await rejectionOf(api.send("GET", "/version"))).to.include({ code: "ECONNREFUSED" });
      await clock.advance(10 * SECOND);
      expect((await api.watch(path))[0].object.code).to.equal(410);
      expect((await api.send("GET", `${NODES}?continue=${metadata.continue}`)).status).to.equal(
        410,
      );
    });

    it("a watch that falls far behind gets 410", async () => {
      const { kubernetes, api } = await clusterOf("a");
      const { resourceVersion } = kubernetes.node("a")!.metadata;
      for (let n = 0; n < 2001; n++)
        kubernetes.patchNode("a", { metadata: { labels: { n: `${n}` } } });
      const [event] = await api.watch(`${NODES}?watch=true&resourceVersion=${resourceVersion}`);
      expect(event.object.code).to.equal(410);
    });

    it("aborting a watch fails its reader", async () => {
      const { transport } = await clusterOf();
      const client = new AbortController();
      const path = `${NODES}?watch=true`;
      const { body } = await transport({ method: "GET", path, headers: {}, signal: client.signal });
      const next = (body as AsyncIterable<string>)[Symbol.asyncIterator]().next();
      client.abort("enough");
      expect(await rejectionOf(next)).to.equal("enough");
    });

    it("the version, the token and the uid can change", async () => {
      const { kubernetes, api } = await clusterOf();
      const { uid } = kubernetes;
      kubernetes.changeUid();
      kubernetes.version = "v1.35.0+k3s1";
      const { metadata } = (await api.send("GET", "/api/v1/namespaces/kube-system")).body;
      expect(metadata.uid).to.equal(kubernetes.uid).and.not.equal(uid);
      expect((await api.send("GET", "/version")).body.gitVersion).to.equal("v1.35.0+k3s1");
      kubernetes.token = "another";
      expect((await api.send("GET", "/version")).status).to.equal(401);
    });

    it("a broken invariant fails the run, not the request that broke it", async () => {
      const { clock, kubernetes, api } = await clusterOf("a");
      kubernetes.onChange(() => expect(kubernetes.isReady("a"), "a is Ready").to.equal(true));
      expect((await api.send("DELETE", `${NODES}/a`)).status).to.equal(200);
      expect((await rejectionOf(clock.advance(1))).message).to.contain("a is Ready");
    });
  });
});
