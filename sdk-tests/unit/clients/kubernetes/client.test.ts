import { expect } from "chai";
import { waitForCluster } from "../../../../src/clients/kubernetes/cluster";
import { countPods } from "../../../../src/clients/kubernetes/pods";
import { failureOf, HOUR, MINUTE } from "../../../support/group";
import { cluster } from "../../../support/kubernetesClient";

describe("a request to Kubernetes", () => {
  const PATH = "/api/v1/namespaces/default";

  it("rides out throttling, a broken connection, a hang and a restart", async () => {
    const { clock, kubernetes, client, failNext } = cluster();
    kubernetes.restart(MINUTE);
    failNext(
      { kind: "error", status: 429 },
      { kind: "drop" },
      { kind: "hang" },
      { kind: "gateway", status: 503 },
    );
    expect(await clock.run(client.get(PATH))).to.have.nested.property("metadata.name", "default");
  });

  it("gives up on an API server that stays away", async () => {
    const { clock, kubernetes, client } = cluster();
    kubernetes.restart(Infinity);
    expect(await failureOf(clock.run(client.get(PATH), 4 * MINUTE))).to.contain("ECONNREFUSED");
  });

  it("takes only the API's own 404 for gone, and no web page for an answer", async () => {
    const { clock, client, failNext } = cluster();
    expect(await clock.run(client.get(`${PATH}-not`))).to.equal(undefined);
    for (const status of [404, 200]) {
      failNext({ kind: "gateway", status });
      expect(await failureOf(clock.run(client.get(PATH)))).to.contain("not the API's");
    }
  });

  it("reads every page of a list", async () => {
    const { clock, kubernetes, client, addNode } = cluster();
    await addNode("a");
    for (let n = 0; n < 1100; n++) kubernetes.addPod({ name: `pod-${n}`, nodeName: "a" });
    expect((await clock.run(countPods(client))).get("a")?.pods).to.equal(1100);
  });

  it("allows a starting API server to refuse the credentials for a moment, but no longer", async () => {
    const { clock, kubernetes, client, failNext } = cluster();
    const wait = () =>
      clock.run(
        waitForCluster(client, HOUR, () => undefined),
        MINUTE,
      );
    failNext({ kind: "error", status: 401 }, { kind: "error", status: 403 });
    expect(await wait()).to.equal(kubernetes.uid);
    kubernetes.token = "another";
    expect(await failureOf(wait())).to.match(/401.*kubeconfig's user/);
  });
});
