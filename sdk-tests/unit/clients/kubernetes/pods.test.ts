import { expect } from "chai";
import { KubernetesClient } from "../../../../src/clients/kubernetes/client";
import { podsIn } from "../../../../src/clients/kubernetes/pods";
import { VirtualClock } from "../../../../src/testing";

describe("podsIn", () => {
  const container = { image: "web", args: ["-v"], resources: { requests: { cpu: "1" } } };
  const state = { waiting: { reason: "CrashLoopBackOff" } };
  const pod = (name: string) => ({
    metadata: { name, managedFields: [{}] },
    spec: { nodeName: "a", containers: [{ ...container, env: [{ name: "A", value: "b" }] }] },
    status: { phase: "Running", containerStatuses: [{ state, imageID: "sha256:0" }] },
  });
  const page = JSON.stringify({ metadata: {}, items: [pod("web"), pod("db")] });
  const transport = async () => ({ status: 200, headers: {}, body: [page] });

  it("keeps the wanted pods, with what places them and says why they are not Ready", async () => {
    const client = new KubernetesClient(transport, new VirtualClock());
    const pods = await podsIn(client, "shop", { wanted: (each) => each.metadata.name === "web" });
    expect(pods).to.deep.equal([
      {
        metadata: { name: "web" },
        spec: { nodeName: "a", containers: [container] },
        status: { phase: "Running", containerStatuses: [{ state }] },
      },
    ]);
  });
});
