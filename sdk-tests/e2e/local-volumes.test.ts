// A StatefulSet on `local` volumes, bound by the real scheduler and controller manager.

import { expect } from "chai";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { startControlPlane, type ControlPlane } from "../support/controlPlane";
import { createStack, type TestStack } from "../support/engine";
import { LIFECYCLE_PROGRAM, said } from "../support/engine/scene";
import { eventually } from "../support/eventually";

const PODS = "/api/v1/namespaces/default/pods";
const VOLUMES = "/api/v1/persistentvolumes";
const storage = { storage: "1Gi" };
const access = { accessModes: ["ReadWriteOnce"] };
const containers = [{ name: "main", image: "main" }];

describe("local volumes on a real control plane", function () {
  this.timeout(600_000);

  let plane: ControlPlane;
  let simulator: Omit<RunningSimulator, "kubernetes">;
  let stack: TestStack;

  before(async () => {
    plane = await startControlPlane();
    const apiServer = { url: plane.url, token: plane.adminToken, caPem: plane.caPem };
    simulator = await startSimulator({ apiServer });
    stack = await createStack({ program: LIFECYCLE_PROGRAM, env: simulator.env });
  });

  after(async () => {
    await stack?.dispose();
    await simulator?.stop();
    await plane?.stop();
  });

  /** Returns the spec of a claim that binds to one of the disks. */
  async function addDisks(storageClassName: string, hosts: string[]) {
    await plane.send("POST", "/apis/storage.k8s.io/v1/storageclasses", {
      metadata: { name: storageClassName },
      provisioner: "kubernetes.io/no-provisioner",
      volumeBindingMode: "WaitForFirstConsumer",
    });
    for (const host of hosts) {
      const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [host] }];
      const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
      const local = { path: "/mnt/disk" };
      const spec = { ...access, storageClassName, capacity: storage, local, nodeAffinity };
      await plane.send("POST", VOLUMES, { metadata: { name: host }, spec });
    }
    return { ...access, storageClassName, resources: { requests: storage } };
  }

  async function addDatabase(hosts: string[]) {
    const [metadata, labels] = [{ name: "pg" }, { app: "pg" }];
    const selector = { matchLabels: labels };
    const template = { metadata: { labels }, spec: { containers } };
    const volumeClaimTemplates = [
      { metadata: { name: "data" }, spec: await addDisks("data", hosts) },
    ];
    await plane.send("POST", "/apis/apps/v1/namespaces/default/statefulsets", {
      metadata,
      spec: { replicas: hosts.length, serviceName: "pg", selector, template, volumeClaimTemplates },
    });
    await plane.send("POST", "/apis/policy/v1/namespaces/default/poddisruptionbudgets", {
      metadata,
      spec: { selector, maxUnavailable: 1 },
    });
  }

  async function addPodWithScratchSpace(host: string) {
    const ephemeral = { volumeClaimTemplate: { spec: await addDisks("scratch", [host]) } };
    const volumes = [{ name: "scratch", ephemeral }];
    const mounting = [{ ...containers[0], volumeMounts: [{ name: "scratch", mountPath: "/tmp" }] }];
    await plane.send("POST", PODS, {
      metadata: { name: "job" },
      spec: { containers: mounting, volumes },
    });
  }

  async function runningPods(): Promise<Record<string, string>> {
    const pods: any[] = (await plane.send("GET", PODS)).items;
    const running = pods.filter(({ status }) => status.phase === "Running");
    return Object.fromEntries(running.map(({ metadata }) => [metadata.name, metadata.uid]));
  }

  it("lose no disk to a change of type, while a node with an ephemeral one is replaced", async () => {
    const args = (serverType: string) => ({
      cluster: simulator.cluster,
      groups: { workers: { serverType, location: "nbg1", size: 3 } },
    });
    await stack.up(args("cpx32"));
    const [other, ...hosts] = simulator.hetzner.servers().map(({ name }) => name);
    await addDatabase(hosts);
    await addPodWithScratchSpace(other);
    await eventually(async () => expect(await runningPods()).to.have.keys("pg-0", "pg-1", "job"));
    const before = await runningPods();

    const result = await stack.up(args("cpx42"));
    const servers = simulator.hetzner.servers();
    expect(servers.map(({ name }) => name))
      .to.include.members(hosts)
      .and.not.include(other);
    expect(servers.map(({ serverType }) => serverType.name)).to.deep.equal([
      "cpx32",
      "cpx32",
      "cpx42",
    ]);
    expect(await runningPods()).to.deep.equal({ "pg-0": before["pg-0"], "pg-1": before["pg-1"] });
    expect(result.outputs.workers.lastRollout.left).to.have.deep.members(
      hosts.map((name) => ({
        name,
        reasons: ["server type cpx32 → cpx42"],
        heldBy: "local volume",
      })),
    );

    const preview = await stack.preview(args("cpx42"));
    expect(preview.changes).to.deep.equal({});
    for (const text of [said(result), said(preview)]) {
      for (const host of hosts) expect(text).to.contain(`${host} is held`);
    }
  });
});
